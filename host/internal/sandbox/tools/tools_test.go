package tools_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStoresAreFoundWhereTheUserPutThem(t *testing.T) {
	for _, c := range []struct{ variable, file, text, store string }{
		{store: "home/go/pkg/mod home/go/pkg home/.cache/go-build home/.cargo/registry home/.npm/_cacache home/.yarn/berry home/.m2/repository"},
		{variable: "XDG_CACHE_HOME=@/a", store: "a/pip a/uv a/ms-playwright a/pre-commit a/yarn a/node/corepack a/node-gyp"},
		{variable: "XDG_CACHE_HOME=relative", store: "home/.cache/pip"},
		{variable: "GOPATH=@/a:@/b", store: "a/pkg/mod"},
		{file: "home/.config/go/env", text: "GOMODCACHE=@/a\n", store: "a"},
		{variable: "GOMODCACHE=@/b", file: "home/.config/go/env", text: "GOMODCACHE=@/a\n", store: "b"},
		{variable: "A=@/a", file: "home/.npmrc", text: "cache=${A}/npm", store: "a/npm/_cacache"},
		{variable: "NPM_CONFIG_CACHE=@/a", store: "a/_cacache"},
		{variable: "npm_config_store_dir=@/a", store: "a"},
		{file: "home/.config/pnpm/rc", text: "store-dir=~/a\n", store: "home/a"},
		{file: "home/.config/pnpm/config.yaml", text: "storeDir: '@/a'\n", store: "a"},
		{file: "home/.yarnrc", text: `cache-folder "@/a"`, store: "a"},
		{file: "home/.yarnrc.yml", text: `globalFolder: "${HOME}/a"`, store: "home/a"},
		{file: "home/.bunfig.toml", text: "[install.cache]\ndir = '~/a'", store: "home/a"},
		{file: "home/.config/pip/pip.conf", text: "[global]\ncache_dir = @/a\n", store: "a"},
		{file: "home/.config/uv/uv.toml", text: `cache-dir = "@/a" # here`, store: "a"},
		{variable: "MAVEN_OPTS=-Xss1m -Dmaven.repo.local=@/a", store: "a"},
		{file: "home/.m2/settings.xml", text: "<settings><localRepository>${user.home}/a</localRepository></settings>", store: "home/a"},
		{variable: "GRADLE_USER_HOME=@/a", store: "a/caches a/wrapper"},
	} {
		r := newRig(t)
		if c.variable != "" {
			r.set(c.variable)
		}
		if c.file != "" {
			r.write(c.file, c.text)
		}
		kit := r.find()
		for name := range strings.FieldsSeq(c.store) {
			check.Equal(t, c.variable+c.text+": "+name+" is a store", slices.Contains(kit.Stores, r.root+"/"+name), true)
		}
		r.shows(kit, "", "home/.cache/other home/.npm/_logs home/.gradle/daemon home/.m2/settings.xml")
	}
}

func TestNoVariableShowsAFolderOfOtherThings(t *testing.T) {
	for _, dir := range []string{"@/home", "@/home/..", "/", "@/home/.cache", "@/home/.local", "@/home/.ssh", "@/alias", "@/work/link"} {
		r := newRig(t)
		r.write("home/.ssh/id", "")
		r.link("alias", "home")
		r.link("work/link", "@/home/Documents")
		for name := range strings.FieldsSeq("PATH JAVA_HOME PYENV_ROOT GOCACHE SSL_CERT_DIR GIT_TEMPLATE_DIR UV_TOOL_DIR") {
			r.set(name + "=" + dir)
		}
		r.shows(r.find(), "", "home/note home/.cache/other home/.local/share/notes home/.ssh/id home/Documents/a")
	}
}

func TestProgramsComeWithTheirPrefixes(t *testing.T) {
	r := newRig(t, "PATH=@/home/.local/bin:@/home/sdk/go/bin:@/home/project/bin:@/home/brew/bin:@/home/inplace/bin:/tmp:relative")
	for _, name := range strings.Fields(`home/python/bin/python3-config home/python/bin/python3 home/env/bin/tool home/env/lib/data
		home/js/node_modules/a/cli.js home/jdk/bin/java home/jdk/lib/jvm.cfg home/other/run home/other/.env home/perl/perl home/perl/notes
		home/sdk/go/pkg/tool/x home/sdk/go/bin/go home/project/bin/x home/project/.env home/brew/Cellar/a/1/bin/a home/brew/var/db
		home/inplace/pyvenv.cfg home/inplace/bin/x home/inplace/lib/x home/inplace/.env home/.ssh/id home/data`) {
		r.write(name, "")
	}
	check.Must(t, os.Chmod(r.Home+"/data", 0o644))
	r.write("home/env/pyvenv.cfg", "home = @/home/python/bin\r\n")
	r.write("home/.local/bin/script", "#! @/home/perl/perl -w\n")
	r.write("home/env/pip.conf", "[global]\nindex-url = https://u:HUNTER@m.test/\n")
	r.link("home/current", "jdk")
	r.link("home/brew/bin/a", "../Cellar/a/1/bin/a")
	for name, text := range map[string]string{
		"tool": "@/home/env/bin/tool", "cli": "../../js/node_modules/a/cli.js", "java": "@/home/current/bin/java", "run": "@/home/other/run",
		"key": "@/home/.ssh/id", "data": "@/home/data", "folder": "@/home/other", "loop": "../bin/loop", "gone": "@/gone",
	} {
		r.link("home/.local/bin/"+name, text)
	}
	kit := r.find()
	r.shows(kit, `home/.local/bin/script home/env/lib/data home/python/lib home/js/node_modules/b home/jdk/lib/jvm.cfg home/current/bin/java
		home/other/run home/perl/perl home/sdk/go/pkg/tool/x home/project/bin/x home/brew/Cellar/a home/inplace/lib/x`,
		"home/.local/share/x home/other/.env home/perl/notes home/project/.env home/brew/var/db home/inplace/.env home/.ssh/id home/data home/env/pip.conf")
	check.Equal(t, "a prefix's own settings", r.setting(kit, "home/env/pip.conf").Text, "[global]\nindex-url = https://m.test/\n")
	check.Equal(t, "the folder is a source", slices.Contains(kit.Sources, r.Home+"/.local/bin"), true)
}

func TestWhatShellsCanWriteShowsNothingMore(t *testing.T) {
	r := newRig(t, "PATH=@/work/bin:@/shared/bin:@/home/bin", "CARGO_HOME=@/work/cargo", "WITHHELD=SECRET")
	r.Untrusted = append(r.Untrusted, r.root+"/shared")
	r.write("home/private/program", "")
	r.write("home/private/config", "[user]\nname = SECRET\n")
	r.link("work/bin/a", "@/home/private/program")
	r.link("shared/bin/a", "@/home/private/program")
	r.write("shared/bin/b", "#!@/home/private/program\n")
	r.link("home/bin/a", "@/work/bin/a")
	r.link("home/bin/b", "@/shared/bin/b")
	r.link("home/.gitconfig", "@/work/gitconfig")
	r.write("work/gitconfig", "[core]\nhooksPath = ~/private\n[include]\npath = ~/private/config\n")
	r.link("home/.npmrc", "@/work/npmrc")
	r.write("work/npmrc", "store-dir=~/private\ncafile=~/private/config\nregistry=${WITHHELD}\n")
	r.link("home/.config/git", "@/work/git")
	r.link("work/git/config", "@/home/private/config")
	kit := r.find()
	r.shows(kit, "", "home/private/program home/private/config")
	check.Equal(t, "a copy has the private file", slices.ContainsFunc(kit.Settings, func(s tools.Setting) bool { return strings.Contains(s.Text, "SECRET") }), false)
	check.Equal(t, "CARGO_HOME", variable(kit, "CARGO_HOME"), "")
	check.Equal(t, "the hooks are missed", strings.Contains(strings.Join(kit.Warnings, "\n"), r.Home+"/private,"), true)
}

func TestVariablesAreGivenToAClosedGrant(t *testing.T) {
	r := newRig(t, "UV_CACHE_DIR=@/a", "NPM_CONFIG_USERCONFIG=@/npmrc", "SSL_CERT_FILE=@/ca.pem", "GOENV=off", "GOBIN=@/bin")
	kit := r.find()
	for name := range strings.FieldsSeq("UV_CACHE_DIR NPM_CONFIG_USERCONFIG SSL_CERT_FILE GOENV GOBIN") {
		check.Equal(t, name, variable(kit, name), environ.Get(r.Environ, name))
	}
	check.Equal(t, "PATH", variable(kit, "PATH"), r.expand("@/home/.local/bin:@/bin:@/home/.cargo/bin"))
	check.Equal(t, "GOBIN can be written", slices.Contains(kit.Own, r.root+"/bin"), true)

	r.Isolated = false
	kit = r.find()
	check.Equal(t, "what shells that are not isolated cannot write", variable(kit, "UV_CACHE_DIR")+variable(kit, "PATH"), "")
}

func TestCertificatesComeWithoutPrivateKeys(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	const key = "-----BEGIN EC PRIVATE KEY-----\nBBBB\n-----END EC PRIVATE KEY-----\n"
	r := newRig(t, "NODE_EXTRA_CA_CERTS=@/ca.pem", "SSL_CERT_FILE=@/both.pem", "CURL_CA_BUNDLE=@/both.pem", "SSL_CERT_DIR=@/certs")
	r.write("ca.pem", certificate)
	r.write("both.pem", key+certificate)
	r.write("certs/a.pem", certificate)
	r.write("certs/a.key", key)
	kit := r.find()
	r.shows(kit, "ca.pem certs/a.pem", "both.pem certs/a.key")
	check.Equal(t, "the copy", r.setting(kit, "both.pem").Text, certificate)
	check.Equal(t, "its variables", len(r.setting(kit, "both.pem").Variables), 2)
}

func TestAPipeIsNoFileOfSettings(t *testing.T) {
	r := newRig(t)
	check.Must(t, syscall.Mkfifo(r.Home+"/.gitconfig", 0o600))
	kit := r.find()
	check.Equal(t, "it is copied", slices.ContainsFunc(kit.Settings, func(s tools.Setting) bool { return s.Path == r.Home+"/.gitconfig" }), false)
	check.Equal(t, "it is a source", slices.Contains(kit.Sources, r.Home+"/.gitconfig"), true)
}

func TestCredentials(t *testing.T) {
	all := tools.Credentials([]string{"XDG_CONFIG_HOME=/config", "CARGO_HOME=/cargo", "CODEX_HOME=relative"}, "/h")
	for path := range strings.FieldsSeq("/h/.ssh /h/.npmrc /h/.config/gh /config/gh /h/.cargo/credentials.toml /cargo/credentials /h/.cache/huggingface/token /h/.claude.json") {
		check.Equal(t, path+" is hidden", slices.Contains(all, path), true)
	}
	check.Equal(t, "without a home", tools.Credentials(nil, ""), nil)
}

// A mask cannot cover a file that is made later, so only logs are left to one.
func TestNoStoreOrRootHasCredentials(t *testing.T) {
	r := newRig(t)
	kit := r.find()
	var masked []string
	for _, path := range tools.Credentials(r.Environ, r.Home) {
		if paths.WithinAny(slices.Concat(kit.Stores, kit.Roots, kit.Toolchains), path) {
			masked = append(masked, strings.TrimPrefix(path, r.Home))
		}
	}
	check.Equal(t, "what only a mask hides", masked, []string{"/.opam/log", "/.volta/log"})
}

func TestOpamLogsElsewhere(t *testing.T) {
	r := newRig(t)
	check.Equal(t, "without opam", variable(r.find(), "OPAMLOGS"), "")
	r.write("home/.opam/log/a.env", "")
	check.Equal(t, "with it", variable(r.find(), "OPAMLOGS"), "/tmp/opam-log")
}

func TestSettingsInsideRootsLoseTheirSecrets(t *testing.T) {
	const npmrc, cleanNpmrc = "registry=https://u:HUNTER@m.test/\n_authToken=HUNTER\n", "registry=https://m.test/"
	const url, cleanURL = `{"a": "https://u:HUNTER@m.test/a"}`, `{"a": "https://m.test/a"}`
	files := []struct{ name, text, kept string }{
		{"home/.rbenv/vars", "A=HUNTER", ""},
		{"home/.nodenv/vars", "A=HUNTER", ""},
		{"home/.cache/ccache/ccache.conf", "remote_storage = http://m.test|bearer-token=HUNTER", ""},
		{"home/.volta/hooks.json", url, cleanURL},
		{"home/.local/share/pipx/venvs/a/pipx_metadata.json", url, cleanURL},
		{"home/.nvm/versions/node/v1/etc/npmrc", npmrc, cleanNpmrc},
		{"home/.fnm/node-versions/v1/installation/etc/npmrc", npmrc, cleanNpmrc},
		{"home/.pyenv/versions/3/pip.conf", "[global]\nindex-url = https://u:HUNTER@m.test/\n", "https://m.test/"},
		{"home/.sdkman/candidates/maven/3/conf/settings.xml", "<settings><servers><server><id>a</id><password>HUNTER</password></server></servers></settings>", "<id>a</id>"},
		{"home/conda/conda-meta/state", `{"env_vars": {"A": "HUNTER"}}`, "{}"},
		{"home/conda/envs/a/etc/conda/activate.d/env_vars.sh", "export A=HUNTER", ""},
		{"home/.conda/envs/b/condarc", "channels: ['https://u:HUNTER@m.test/a']", "https://m.test/a"},
		{"home/brew/etc/homebrew/brew.env", "HOMEBREW_GITHUB_API_TOKEN=HUNTER", ""},
	}
	r := newRig(t, "PATH=@/home/conda/bin:@/home/brew/bin")
	for name := range strings.FieldsSeq("home/conda/bin/conda home/brew/bin/brew home/brew/Cellar/a") {
		r.write(name, "")
	}
	for _, f := range files {
		r.write(f.name, f.text)
	}
	kit := r.find()
	for _, f := range files {
		if s := r.setting(kit, f.name); s.Same || strings.Contains(s.Text, "HUNTER") || !strings.Contains(s.Text, f.kept) {
			t.Errorf("the copy of %s is %q", f.name, s.Text)
		}
	}
}

// BenchmarkFind looks at the tools of whoever runs it.
func BenchmarkFind(b *testing.B) {
	u := tools.User{Environ: os.Environ(), Home: os.Getenv("HOME"), Workspace: b.TempDir(), Isolated: true}
	u.Untrusted = u.Untrusted.With(u.Workspace)
	for b.Loop() {
		kit, err := tools.Find(u)
		check.Must(b, err)
		b.ReportMetric(float64(len(kit.Sources)), "sources")
	}
}
