package consent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func parse(t *testing.T, keys string) *document.Value {
	t.Helper()
	entry, err := document.Parse("entry", []byte("{"+keys+"}"))
	check.Must(t, err)
	return entry
}

func grantOf(t *testing.T, keys string) *Grant {
	t.Helper()
	g, err := Read(parse(t, keys))
	check.Must(t, err)
	return g
}

// Each pair widens from left to right, and only narrows the other way.
func TestWidening(t *testing.T) {
	const ls, open = "allow: [ls], ", `allow: ["*"], `
	for _, test := range []struct{ narrow, wide, want string }{
		{"", ls, "run: ls"},
		{"allow: [git log -5]", "allow: [git log *]", "git log *"},
		{ls + "stdin: true, setEnv: [A], passEnv: [GOPATH], binPath: [b]", open, "any command"},
		{"ask: [git push]", "ask: [git push *]", "if you agree"},
		{open + "ask: [git push]", open, "must ask you"},
		{open + "deny: [git push]", open + "ask: [git push]", "denied: git push"},
		{open + "deny: [git]", open + "deny: [git push *]", "denied: git"},
		{ls, ls + "stdin: true", "(stdin)"},
		{ls, ls + "shells: all", "other shells"},
		{ls, ls + "binPath: [bin]", "bin in the workspace"},
		{ls + "setEnv: [GIT_A]", ls + "setEnv: [GIT_*]", "GIT_*"},
		{ls + "passEnv: [AWS_REGION]", ls + "passEnv: [AWS_*]", "secrets too"},
		{open, open + "passEnv: [GH_TOKEN]", "secret GH_TOKEN"},
		{ls + "confine: {network: inet, write: [/srv]}", ls + "confine: false", "unconfined"},
		{open + "confine: true", open, "unconfined"},
		{open, open + "confine: false", "confine: false"},
		{open + "confine: {write: []}", open + "confine: true", "whole workspace"},
		{open + "confine: {network: none}", open + "confine: true", "even in the sandbox"},
		{open + "confine: {ask: false}", open + "confine: true", "even in the sandbox"},
		{open + "confine: {publish: false}", open + "confine: true", "even in the sandbox"},
		{ls + "confine: {write: [build]}", ls + "confine: {write: [.]}", "whole workspace"},
		{ls + "confine: {write: [.]}", ls + "confine: {write: [., .git/hooks]}", ".git/hooks"},
		{ls + "confine: {write: [..]}", ls + "confine: {write: [.., /srv]}", "/srv"},
		{ls + "confine: {hide: [.env]}", ls, "cannot read .env"},
		{ls + "confine: {isolate: true, protect: [a]}", ls + "confine: {isolate: true}", "cannot change a"},
		{ls + "confine: {isolate: true}", ls, "isolated"},
		{ls, ls + "confine: {isolate: false}", "never be isolated"},
		{ls, ls + "confine: {show: [~/.kube]}", ".kube"},
		{ls, ls + "confine: {ask: true}", "confine.ask"},
		{ls, ls + "confine: {network: inet}", "whole network"},
		{ls + "confine: {network: [a.example.com]}", ls + `confine: {network: ["*.example.com"]}`, "*.example.com"},
		{ls + "confine: {network: loopback, publish: [80]}", ls + "confine: {network: loopback}", "any port"},
		{ls + "confine: {network: loopback, publish: false}", ls + "confine: {network: loopback, publish: [80]}", "port 80"},
		{"memory: 64MiB", "", "256MiB"},
		{"", "memory: 1GiB", "1GiB"},
		{"computeTime: 1s", "", "30s"},
		{"maxWait: 10s", "", "maxWait"},
		{"maxWait: 1m", "maxWait: 1h", "1h"},
		{"eachShell: {memory: 1GiB}", "", "any amount"},
		{"eachShell: {processes: 5}", "eachShell: {processes: 6}", "6 processes"},
	} {
		narrow, wide := grantOf(t, test.narrow), grantOf(t, test.wide)
		if got := wide.Beyond(narrow).Text; !strings.Contains(got, test.want) {
			t.Errorf("from {%s} to {%s}: got %q, want %q", test.narrow, test.wide, got, test.want)
		}
		if got := narrow.Beyond(wide).Text + wide.Beyond(wide).Text + narrow.Beyond(narrow).Text; got != "" {
			t.Errorf("from {%s} to {%s} widens nothing, but got %q", test.wide, test.narrow, got)
		}
	}
}

func TestChangesThatWidenEitherWay(t *testing.T) {
	const npm = "allow: [npm run *], "
	for _, test := range []struct {
		a, b   string
		widens bool
	}{
		{npm + "config: {command: a}", npm + "config: {command: b}", true},
		{npm + "config: {command: a}", npm, true},
		{npm + "config: {start: npm run a}", npm + "config: {start: npm run b}", true},
		{"", "maxWait: 1h", true}, // The host's own may be longer still.
		{npm + "binPath: [a, b]", npm + "binPath: [b, a]", true},
		{npm + "config: {port: 1}, version: 1", npm + "config: {port: 2}, version: 2, why: new", false},
		{"allow: [a, b], confine: {write: [./x/]}", `allow: [b, "'a'"], confine: {write: [x]}`, false},
	} {
		a, b := grantOf(t, test.a), grantOf(t, test.b)
		check.Equal(t, test.a+" widens to "+test.b, b.Beyond(a).Text != "", test.widens)
		check.Equal(t, test.b+" widens to "+test.a, a.Beyond(b).Text != "", test.widens)
	}
}

func TestDangersComeFirst(t *testing.T) {
	request := grantOf(t, `deny: [rm], allow: [ls *, "'/bin/sh' *", python3.12 -c x, git *, make *, ./x, "a \e[2J\u202e"], passEnv: [TZ, GH_TOKEN], confine: false`).Request()
	var marks string
	for line := range strings.Lines(request.Text) {
		marks += strings.Fields(line)[0] + " "
	}
	check.Equal(t, "the marks in\n"+request.Text, marks, "It ! ! ! ! ! ! ! - - - It - ")
	check.Equal(t, "the dangers", request.Dangers, 7)
	check.Equal(t, "unconfined is first", strings.HasPrefix(request.Text, "It asks to:\n  ! run its commands unconfined"), true)
	check.Equal(t, "controls are escaped", strings.Contains(request.Text, `a \x1b[2J\u202e`), true)
}

func TestAKeyWithNoWordsIsADanger(t *testing.T) {
	with, without := newGrant(parse(t, "confine: {gpu: true}"), host.Plugin{}), grantOf(t, "")
	for _, text := range []string{with.Request().Text, with.Beyond(without).Text, without.Beyond(with).Text} {
		if !strings.Contains(text, "! ") || !strings.Contains(text, "confine.gpu: true") {
			t.Errorf("got %q", text)
		}
	}
}

func TestEveryKeyOfTheSchemaHasWords(t *testing.T) {
	text, err := os.ReadFile("../../../../../docs/config.schema.json")
	check.Must(t, err)
	schema, err := document.FromJSON(text)
	check.Must(t, err)
	plugin := schema.Get("$defs").Get("plugin").Get("properties").Set("tools", nil) // No manifest may have it.
	for parent, known := range explained {
		properties := plugin
		if parent != "" {
			properties = plugin.Get(parent).Get("properties")
		}
		var keys []string
		for _, key := range properties.Keys {
			keys = append(keys, key.Text)
		}
		check.Equal(t, "the keys under "+parent, slices.Sorted(slices.Values(known)), slices.Sorted(slices.Values(keys)))
	}
}
