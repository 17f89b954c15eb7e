package tools_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestGitReadsItsSettingsWithoutTheirSecrets(t *testing.T) {
	check.Need(t, "git")
	for _, isolated := range []bool{true, false} {
		r := newRig(t)
		r.Isolated = isolated
		r.must("git init -q")
		r.write("home/.config/git/config", "[user]\nname = first\n[pull]\nrebase\n[github]\ntoken = SECRET\n")
		r.write("home/.gitconfig", "\uFEFF"+strings.Join([]string{
			"# password: SECRET", `[user] name = "A  B" ; SECRET`, "signingKey = ABCD", "[commit]", "gpgSign = true", "[include]", "path = inc/plain",
			`[includeIf "gitdir:@/work/"]`, "path = ~/inc/work", `[includeIf "gitdir:/elsewhere/"]`, "path = ~/inc/other",
			"[http]", "extraHeader = X-Own: SECRET", "proxy = http://u:SECRET@p.test", "cookieFile = SECRET", "postBuffer = 5",
			`[url "https://u:SECRET@git.test/"]`, "insteadOf = https://public.test/", `[credential "https://git.test"]`, "helper = !echo SECRET",
			"[sendemail]", "smtpPass = SECRET", "[unknown]", "thing = SECRET", "[alias]", `get = "!f() { key=$1; git config $key; }; f"`, "up = !tool --token SECRET", `l = "log \`, ` --oneline # x"`,
		}, "\r\n"))
		r.write("home/inc/plain", "[core]\n\tabbrev = 9\n")
		r.write("home/inc/work", "[user]\nemail = work@example.com\n[include]\npath = nested\n[imap]\npass = SECRET\n")
		r.write("home/inc/nested", "[remote \"origin\"]\npushurl = https://SECRET@git.test/a\n")
		r.write("home/inc/other", "[user]\nemail = other@example.com\n")
		r.enter()
		for key, want := range map[string]string{
			"user.name": "A  B", "user.email": "work@example.com", "user.signingkey": "ABCD", "commit.gpgsign": "true", "--bool pull.rebase": "true",
			"core.abbrev": "9", "http.postbuffer": "5", "url.https://git.test/.insteadof": "https://public.test/",
			"remote.origin.pushurl": "https://git.test/a", "alias.get": "!f() { key=$1; git config $key; }; f", "alias.l": "log  --oneline # x",
		} {
			check.Equal(t, key, r.must("git config "+key), want)
		}
		r.must("! git config http.proxy && ! git config alias.up && ! grep -r SECRET @/.")
	}
}

func TestGitHasWhatItsSettingsName(t *testing.T) {
	r := newRig(t, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.attributesFile", "GIT_CONFIG_VALUE_0=~/attributes")
	r.write("home/.gitconfig", `[core]
		hooksPath = ~/hooks
		excludesFile = @/ignore
		[commit]
		template = ~/.ssh/id
		[init]
		templateDir = ~/template
		[http "https://git.test"]
		sslCAInfo = ~/ca.pem
		sslKey = ~/key.pem`)
	for name := range strings.FieldsSeq("home/scripts/scan ignore home/template/a home/ca.pem home/key.pem home/.ssh/id home/attributes home/.config/git/ignore") {
		r.write(name, "")
	}
	r.link("home/hooks/pre-commit", "../scripts/scan")
	r.shows(r.find(), "home/hooks home/scripts/scan ignore home/template home/ca.pem home/attributes home/.config/git/ignore", "home/scripts/other home/key.pem home/.ssh/id")
}

// Whatever git makes of a file, it makes the same of the copy.
func TestGitReadsTheCopyAsItDoesTheFile(t *testing.T) {
	check.Need(t, "git")
	pieces := []string{"\n", "\n", "\r\n", " ", "a", "b", "=", "\na = ", `"`, `\`, `\\`, `\n`, `\"`, "#", ";", "[user]", `[user "x\"y"]`, "[user.x]", "é"}
	r := newRig(t)
	rapid.Check(t, func(t *rapid.T) {
		text := "# a comment\n[user]\na = " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 10).Draw(t, "pieces"), "")
		r.write("home/.gitconfig", text)
		want, wantErr := r.run("git config --global -lz")
		r.write("home/.gitconfig", r.setting(r.find(), "home/.gitconfig").Text)
		if got, err := r.run("git config --global -lz"); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	})
}
