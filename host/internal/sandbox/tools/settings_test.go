package tools_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// samples are files of each format. HUNTER is each secret, and kept has what the copy must still say.
var samples = []struct{ name, text, kept string }{
	{"home/.config/go/env", "GOPRIVATE=corp.test\nGOPROXY=https://u:HUNTER@m.test,direct\nGOAUTH=echo HUNTER\n", "corp.test https://m.test,direct"},
	{"home/.config/pip/pip.conf", `[global]
index-url = https://u:HUNTER@m.test/simple
extra-index-url =
    https://HUNTER@a.test/simple
    # https://u:HUNTER@old.test/
    https://b.test/simple?t=HUNTER
proxy: u:HUNTER@proxy.test:3128
password = HUNTER
[install]
no_compile = true
`, "https://m.test/simple https://a.test/simple https://b.test/simple no-compile"},
	{"home/.config/uv/uv.toml", `exclude-newer = "2024-01-02" # HUNTER
https-proxy = "http://u:HUNTER@proxy.test"
[[index]]
name = "corp"
url = "https://u:HUNTER@m.test/simple"
default = true
[pip]
extra-index-url = ["https://u:HUNTER@a.test"]
`, "2024-01-02 corp https://m.test/simple default https://a.test"},
	{"home/.cargo/config.toml", `[source.crates-io]
replace-with = "corp"
[source.corp]
registry = "sparse+https://u:HUNTER@m.test/index/"
[registries]
corp = { index = "ssh://git@git.test/index", token = "HUNTER", credential-provider = ["x", "HUNTER"] }
[registry]
token = "HUNTER"
[http]
proxy = "proxy.test:3128"
[env]
API_TOKEN = { value = "HUNTER", force = true }
DATABASE_URL = "postgres://me:HUNTER@db/app"
[target.'cfg(unix)']
rustflags = ["-C", "target-cpu=native"]
`, "replace-with sparse+https://m.test/index/ ssh://git@git.test/index postgres://me@db/app target-cpu=native"},
	{"home/.yarnrc", "# yarn lockfile v1\nregistry \"https://u:HUNTER@m.test/\"\n\"@a:registry\" \"https://a.test/\"\n\"//m.test/:_authToken\" HUNTER\nstrict-ssl false\n", "https://m.test/ @a:registry strict-ssl"},
	{"home/.yarnrc.yml", `npmRegistryServer: "https://u:HUNTER@m.test"
npmAuthToken: HUNTER
httpProxy: http://proxy.test
npmScopes:
  a: {npmRegistryServer: "https://a.test", npmAuthIdent: "u:HUNTER"}
npmRegistries:
  //m.test: {npmAuthToken: HUNTER}
enableScripts: false
`, "https://m.test https://a.test enableScripts"},
	{"home/.config/pnpm/auth.ini", "@a:registry=https://a.test/\n//a.test/:_authToken=HUNTER\n", "https://a.test/"},
	{"home/.bunfig.toml", `[install]
registry = { url = "https://m.test", token = "HUNTER" }
[install.scopes]
a = "https://u:HUNTER@a.test/"
b = { username = "u", password = "HUNTER", url = "https://b.test/" }
`, "https://m.test https://a.test/ https://b.test/"},
	{"home/.m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<!-- <password>HUNTER</password> -->
<servers><server><id>corp</id><username>HUNTER</username><password><![CDATA[HUNTER]]></password>
<configuration><httpHeaders><property><name>X</name><value>HUNTER</value></property></httpHeaders></configuration></server></servers>
<proxies><proxy><host>proxy.test</host><password>HUNTER</password></proxy></proxies>
<mirrors><mirror><id>corp</id><name>A &amp; B</name><mirrorOf>*</mirrorOf><url>https://u:HUNTER@m.test/maven</url></mirror></mirrors>
<profiles><profile><id>p</id><properties><gpg.passphrase>HUNTER</gpg.passphrase><sonar.login>HUNTER</sonar.login><repo.url>https://a.test</repo.url></properties></profile></profiles>
</settings>
`, "<mirrorOf>*</mirrorOf> https://m.test/maven &amp; <repo.url>https://a.test"},
	{"home/.gradle/gradle.properties", `org.gradle.jvmargs=-Xmx2g \
    -Dhttp.proxyPassword=HUNTER
nexus : https\://u\:HUNTER@m.test/maven
login HUNTER
nexusPassword=HUNTER
! HUNTER \
org.gradle.caching=true
signing.key=a\
  org.gradle.x=HUNTER
systemProp.https.proxyHost=proxy.test
`, "-Xmx2g nexusPassword= nexus=https://m.test/maven org.gradle.caching=true"},
	{"home/.gradle/init.d/corp.gradle", `// was: password 'HUNTER'
/* token: HUNTER */
allprojects { repositories { maven {
  url 'https://u:HUNTER@m.test/maven'
  credentials {
    username = System.getenv("REPO_USER")
    password = System.getenv("REPO_PASSWORD") ?: "HUNTER"
  }
}
maven {
  credentials(HttpHeaderCredentials) {
    name = "Deploy"
    value = "HUNTER"
  }
} } }
println "done"
`, `https://m.test/maven REPO_PASSWORD "done"`},
	{"home/.config/mise/config.toml", "[tools]\nnode = '22'\n[env]\nANY = 'HUNTER'\n", "node 22"},
	{"home/.condarc", "channels:\n  - https://u:HUNTER@m.test/t/ab-HUNTER00-0000-0000-0000-000000000000/main\nanaconda_token: HUNTER\n", "https://m.test/main"},
}

func TestCopiesKeepRegistriesAndNoSecrets(t *testing.T) {
	for _, c := range samples {
		r := newRig(t)
		copied := r.copyOf(c.name, c.text)
		for part := range strings.FieldsSeq(c.kept) {
			if !strings.Contains(copied, part) {
				t.Errorf("%s lacks %s:\n%s", c.name, part, copied)
			}
		}
		if strings.Contains(copied, "HUNTER") || strings.Contains(copied, "proxy.test") || strings.Contains(copied, "force") {
			t.Errorf("%s has a secret or a proxy:\n%s", c.name, copied)
		}
		for how, saved := range map[string]string{"a BOM": "\uFEFF" + c.text, "CRLF": strings.ReplaceAll(c.text, "\n", "\r\n"), "UTF-16": inUTF16(c.text)} {
			check.Equal(t, c.name+" with "+how, strings.ReplaceAll(r.copyOf(c.name, saved), "\r", ""), copied)
		}

		r.Proxies = true
		copied = r.copyOf(c.name, c.text)
		check.Equal(t, c.name+" has its proxy", strings.Contains(copied, "proxy.test"), strings.Contains(c.text, "proxy.test"))
		check.Equal(t, c.name+" has a secret", strings.Contains(copied, "HUNTER"), false)
	}
}

func inUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestAFileThatCannotBeUnderstoodMakesItsToolFail(t *testing.T) {
	for _, c := range []struct{ name, text, line, want string }{
		{"home/.gitconfig", "[user\npassword = HUNTER", "git config -l", "bad config line 1"},
		{"home/.gitconfig", "[include]\npath = .gitconfig", "git config -l", "bad config line 1"},
		{"home/.npmrc", strings.Repeat("\n", 1<<20), "npm config get registry", ".invalid"},
		{"home/.config/go/env", "GOPROXY=\x00HUNTER", "go env GOPROXY", ".invalid"},
	} {
		t.Run(c.line, func(t *testing.T) {
			check.Need(t, strings.Fields(c.line)[0])
			r := newRig(t, "GOTOOLCHAIN=local", "GO_TELEMETRY_CHILD=2")
			r.write(c.name, c.text)
			kit := r.find()
			said := r.setting(kit, c.name).Text + strings.Join(kit.Warnings, "")
			check.Equal(t, "the file is named twice", strings.Count(said, r.root+"/"+c.name), 2)
			check.Equal(t, "it is quoted", strings.Contains(said, "HUNTER"), false)
			r.enter()
			if out, _ := r.run(c.line); !strings.Contains(out, c.want) {
				t.Errorf("got %s, want %s", out, c.want)
			}
		})
	}
}

// Cargo cannot be pointed at a copy.
func TestShellsThatAreNotIsolatedReadAHarmlessFileAsItIs(t *testing.T) {
	r := newRig(t)
	r.Isolated = false
	for text, same := range map[string]bool{"# Go faster.\n[build]\njobs = 2\n": true, "[registry]\n# token = 'HUNTER'\n": false} {
		r.write("home/.cargo/config.toml", text)
		check.Equal(t, text, r.setting(r.find(), "home/.cargo/config.toml").Same, same)
	}
}

func TestNoToolPassesOverAFileThatItCannotRead(t *testing.T) {
	r := newRig(t)
	r.Isolated = false
	r.write("home/.pip/pip.conf", "[global]\nindex-url = https://u:HUNTER@m.test/\ntimeout = 1\n")
	r.write("home/.config/pip/pip.conf", "[global]\ntimeout = 2\n")
	r.write("home/.config/uv/uv.toml", `index-url = "https://u:HUNTER@m.test/"`)
	r.write("home/.bunfig.toml", `install.registry = "https://u:HUNTER@m.test/"`)
	kit := r.find()
	pip := r.setting(kit, "home/.config/pip/pip.conf")
	check.Equal(t, "pip's variables", append(pip.Variables, r.setting(kit, "home/.pip/pip.conf").Variables...), []string{"PIP_CONFIG_FILE"})
	check.Equal(t, "pip has both files", strings.Contains(pip.Text, "index-url = https://m.test/\ntimeout = 2\n"), true)
	check.Equal(t, "uv must read its file", variable(kit, "UV_CONFIG_FILE"), r.Home+"/.config/uv/uv.toml")
	check.Equal(t, "Bun has no registry", strings.HasSuffix(variable(kit, "BUN_CONFIG_REGISTRY"), ".invalid/"), true)
}

func TestSettingsAboveTheProjectApply(t *testing.T) {
	r := newRig(t)
	r.Workspace = r.Home + "/corp/repository/part"
	check.Must(t, os.MkdirAll(r.Home+"/corp/repository/.git", 0o755))
	r.write("home/corp/.cargo/config.toml", "registry.default = 'corp'\nregistry.token = 'HUNTER'")
	r.write("home/corp/repository/.yarnrc", "# tracked")
	r.write("home/corp/.python-version", "3.13")
	r.write("home/.nvmrc", "22")
	kit := r.find()
	check.Equal(t, "Cargo's", r.setting(kit, "home/corp/.cargo/config.toml").Text, "[registry]\ndefault = 'corp'\n")
	check.Equal(t, "the repository's own is copied", slices.Contains(kit.Sources, r.Home+"/corp/repository/.yarnrc"), false)
	r.shows(kit, "home/corp/.python-version home/.nvmrc", "home/corp/other")
}

func TestANamedFileLosesThePasswordsInItsURLs(t *testing.T) {
	r := newRig(t, "PIP_CONSTRAINT=@/constraints")
	check.Equal(t, "the copy", r.copyOf("constraints", "-i https://u:HUNTER@m.test/\na==1\n"), "-i https://m.test/\na==1\n")
	r.shows(r.find(), "", "constraints")
}
