package tools_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
	"github.com/shellhost/shellhost/host/internal/secret"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func (r *rig) copyOf(name, text string) string {
	r.t.Helper()
	r.write(name, text)
	return r.setting(r.find(), name).Text
}

func TestTheCopyOfAnNpmrc(t *testing.T) {
	r := newRig(t, "URL=https://u:SECRET@r.test/a/", "HOST=r.test", "TOKEN=SECRET/x", "ON=true", "SCOPE=corp")
	r.Proxies = true
	for text, want := range map[string]string{
		"\uFEFFregistry = https://r.test/ ; SECRET\r\n_auth=SECRET\r\n": "registry=https://r.test/",
		"; registry=https://r.test/\n//r.test/:_authToken=SECRET":       "",
		`"@a:registry" = 'https://u:SECRET@r.test:8/'`:                  "@a:registry=https://r.test:8/",
		`registry=https://u:SE\;CRET@r.test/?token=SECRET`:              "registry=https://r.test/",
		"registry=https://r.test/feed@Local/npm/":                       "registry=https://r.test/feed@Local/npm/",
		"registry=https://u:SECRET/x@r.test/":                           "registry=" + secret.UnusableURL,
		"registry=https://u:12/SECRET@r.test/":                          "registry=" + secret.UnusableURL,
		"registry=https://u:SECRET#x@r.test/":                           "registry=" + secret.UnusableURL,
		"registry=https://r.test/npm_0123456789abcdefSECRET/":           "registry=" + secret.UnusableURL,
		"registry=${URL}":   "registry=https://r.test/a/",
		"registry=${UNSET}": "registry=${UNSET}",
		"@${SCOPE}:registry=https://u:${TOKEN}@${HOST}/${TOKEN?}/":    "@corp:registry=https://r.test/${TOKEN?}/",
		"ignore-scripts=${ON}\ntag=${TOKEN}":                          "ignore-scripts=true\ntag=${TOKEN}",
		"[a]=[b]\nstrict-allow-scripts\n[section]\ntag=x":             "strict-allow-scripts=true",
		"proxy=u:SECRET@p.test:3128\nelectron_mirror=https://m.test/": "proxy=p.test:3128\nelectron_mirror=https://m.test/",
		`ca[]="a\nb"` + "\nkey=SECRET\nca=BEGIN PRIVATE KEY":          `ca[]="a\nb"`,
	} {
		check.Equal(t, text, strings.TrimSuffix(r.copyOf("home/.npmrc", text), "\n"), want)
	}
}

// The fuzzer chooses what surrounds a secret in each of the places where an .npmrc has one.
func FuzzNpmrcKeepsNoSecret(f *testing.F) {
	for _, around := range []string{"", "a:b@c", "/", "1/", "#", ";", `\#`, "?", `"`, " ", "${A}"} {
		f.Add("registry=https://r.test/\r\nfund='no'", around, around)
	}
	f.Fuzz(func(t *testing.T, other, before, after string) {
		const word = "HUNTER"
		if strings.Contains(other+before+after, word) || strings.Contains(other+before+after, `\u`) || strings.ContainsAny(before+after, "\r\n") {
			t.Skip()
		}
		password := before + word + after
		lines := []string{
			other, "_auth=" + password, "//r.test/:_authToken=" + password, "unknown=" + password, "; tag=" + password, "tag=a #" + password,
			"registry=https://r.test/?" + password, "registry=https://" + url.UserPassword("u", password).String() + "@r.test/",
			"registry=https://u:${TOKEN}@r.test/${TOKEN}/",
		}
		// A password that is not escaped is known by the host that follows it, unless a comment cuts that off.
		if !strings.ContainsAny(password, "#;") {
			lines = append(lines, "@a:registry=https://u:"+password+"@r.test/")
		}
		var env []string
		if !strings.Contains(other, "TOKEN") {
			env = []string{"TOKEN=" + word}
		}
		if copied := tools.CleanNpmrc(env, strings.Join(lines, "\n")); strings.Contains(copied, word) {
			t.Errorf("the copy is:\n%s", copied)
		}
	})
}

func TestNpmReadsTheCopyAsItDoesTheFile(t *testing.T) {
	check.Need(t, "npm")
	const line = "npm config get registry @a:registry ignore-scripts tag omit save-exact 2>/dev/null"
	for _, isolated := range []bool{true, false} {
		r := newRig(t, "HOST=h.test")
		r.Isolated = isolated
		r.write("home/.npmrc", strings.Join([]string{
			"\uFEFFregistry = 'https://r.test/feed@Local/' ", "//r.test/:_authToken=SECRET", `"@a:registry"=https://${HOST}/a/ # SECRET`,
			"[a]=[b]", "ignore-scripts", `tag=a\;b;c`, "omit[]=dev", `omit[]="peer"`, "update-notifier=false", "[section]", "save-exact=true",
		}, "\r\n"))
		want := r.must(line)
		check.Equal(t, "npm has read the file", strings.Contains(want, "https://h.test/a/"), true)
		r.enter()
		r.set("HOST=")
		check.Equal(t, "the settings", r.must(line), want)
	}
}

func TestNpmInstallsGloballyWhereItCanWrite(t *testing.T) {
	check.Need(t, "npm")
	for _, c := range []struct{ variable, npmrc, want string }{
		{variable: "PATH=/usr/bin:/bin", npmrc: "prefix=/usr/local", want: "home/.local"},
		{variable: "NPM_CONFIG_PREFIX=/usr/local", want: "home/.local"},
		{variable: "PATH=/usr/bin:/bin", npmrc: "prefix=~/global", want: "home/global"},
	} {
		r := newRig(t, c.variable)
		r.write("home/.npmrc", c.npmrc)
		r.enter()
		check.Equal(t, c.variable+" "+c.npmrc, r.must("npm prefix -g"), r.root+"/"+c.want)
		r.must(`case :$PATH: in *:@/` + c.want + `/bin:*) ;; *) false; esac`)
	}
}
