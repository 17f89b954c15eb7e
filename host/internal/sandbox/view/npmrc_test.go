package view

import (
	"net/url"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestTheCopyOfAnNpmrc(t *testing.T) {
	n := Npmrc{proxies: true, env: []string{"URL=https://u:SECRET@r.test/a/", "HOST=r.test", "TOKEN=SECRET/x", "ON=true", "SCOPE=corp"}}
	for text, want := range map[string]string{
		"\uFEFFregistry = https://r.test/ ; SECRET\r\n_auth=SECRET\r\n": "registry=https://r.test/",
		"; registry=https://r.test/\n//r.test/:_authToken=SECRET":       "",
		`"@a:registry" = 'https://u:SECRET@r.test:8/'`:                  "@a:registry=https://r.test:8/",
		`registry=https://u:SE\;CRET@r.test/?token=SECRET`:              "registry=https://r.test/",
		"registry=https://r.test/feed@Local/npm/":                       "registry=https://r.test/feed@Local/npm/",
		"registry=https://u:SECRET/@r.test/":                            "registry=" + unusableURL,
		"registry=https://u:12/SECRET@r.test/":                          "registry=" + unusableURL,
		"registry=https://u:SECRET#x@r.test/":                           "registry=" + unusableURL,
		"registry=${URL}":                                               "registry=https://r.test/a/",
		"registry=${UNSET}":                                             "registry=${UNSET}",
		"@${SCOPE}:registry=https://u:${TOKEN}@${HOST}/${TOKEN?}/":      "@corp:registry=https://r.test/${TOKEN?}/",
		"ignore-scripts=${ON}\ntag=${TOKEN}":                            "ignore-scripts=true\ntag=${TOKEN}",
		"[a]=[b]\nstrict-allow-scripts\n[section]\ntag=x":               "strict-allow-scripts=true",
		"proxy=u:SECRET@p.test:3128\nelectron_mirror=https://m.test/":   "proxy=p.test:3128\nelectron_mirror=https://m.test/",
		`ca[]="a\nb"` + "\nkey=SECRET\nca=BEGIN PRIVATE KEY":            `ca[]="a\nb"`,
	} {
		check.Equal(t, text, strings.TrimSuffix(n.withoutSecrets(text), "\n"), want)
	}
}

// The fuzzer chooses what surrounds a secret in each of the places where an .npmrc has one.
func FuzzNpmrcKeepsNoSecret(f *testing.F) {
	for _, around := range []string{"", "a:b@c", "/", "1/", "#", ";", `\#`, "?", `"`, " ", "${A}"} {
		f.Add("registry=https://r.test/\r\nfund='no'", around, around)
	}
	f.Fuzz(func(t *testing.T, other, before, after string) {
		const secret = "SECRET"
		if strings.Contains(other+before+after, secret) || strings.Contains(other+before+after, `\u`) || strings.ContainsAny(before+after, "\r\n") {
			t.Skip()
		}
		n, password := Npmrc{proxies: true, env: []string{"TOKEN=" + secret}}, before+secret+after
		lines := []string{
			other, "_auth=" + password, "//r.test/:_authToken=" + password, "unknown=" + password, "; tag=" + password, "tag=a #" + password,
			"registry=https://r.test/?" + password, "registry=https://" + url.UserPassword("u", password).String() + "@r.test/",
			"registry=https://u:${TOKEN}@r.test/${TOKEN}/",
		}
		// A password that is not escaped is known by the host that follows it, unless a comment cuts that off.
		if !strings.ContainsAny(password, "#;") {
			lines = append(lines, "@a:registry=https://u:"+password+"@r.test/")
		}
		if strings.Contains(other, "TOKEN") {
			n.env = nil
		}
		if copied := n.withoutSecrets(strings.Join(lines, "\n")); strings.Contains(copied, secret) {
			t.Errorf("the copy is:\n%s", copied)
		}
	})
}
