package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// released has every key of the first release.
const released = "../testdata/86af4b8/config.yaml"

// load reads text as shellhost.yaml in the current directory, which the test has set.
func load(t testing.TB, text string) (*File, error) {
	t.Helper()
	check.Must(t, os.WriteFile("shellhost.yaml", []byte(text), 0o644))
	return Load("shellhost.yaml")
}

func mustLoad(t *testing.T, text string) *File {
	t.Helper()
	f, err := load(t, text)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return f
}

func sample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile(released)
	check.Must(t, err)
	return string(data)
}

func jsonOf(t *testing.T, text string) string {
	t.Helper()
	v, err := document.Parse("sample", []byte(text))
	check.Must(t, err)
	return v.JSON()
}

func TestAsEditorsSaveIt(t *testing.T) {
	text := sample(t)
	t.Chdir(t.TempDir())
	want := mustLoad(t, text)
	wide := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	asJSON := jsonOf(t, text)
	for name, saved := range map[string]string{
		"BOM":             "\ufeff" + text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16":          string(wide),
		"trailing blanks": strings.ReplaceAll(text, "\n", " \t\n"),
		"blank lines":     strings.ReplaceAll(text, "\n", "\n\t\n"),
		"markers":         "%YAML 1.2\n---\n" + text + "...\n",
		"last marker":     "# top\n---\n" + text + "---\n",
		"JSON":            asJSON,
		"JSON with tabs":  strings.ReplaceAll(asJSON, ",\"", ",\n\t\""),
	} {
		got, err := load(t, saved)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%.600s", name, err, diff)
		}
	}
}

func TestAsPeopleTypeIt(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "/home/ann")
	for usual, others := range map[string][]string{
		"memory: 64MiB":                  {"memory: 64MB", "memory: 64 MiB", "memory: 64 mb", "memory: 64M", "memory: 67108864", "memory: 0.0625GiB"},
		"maxWait: 90s":                   {"maxWait: 1m30s", "maxWait: 90 s", "maxWait: 1.5 min", "maxWait: 90 Seconds", "maxWait: 90000ms"},
		"allow: [git log *]":             {"allow: git log *", "allow: 'git log *'", "allow:\n    - git log *\n    -", "allow: >\n      git log *"},
		`allow: ["true"]`:                {"allow: true", "allow: [true]", "allow: !!str true"},
		"allow: []":                      {"allow:", "allow: # git", "allow: null", `allow: ""`},
		`deny: ["echo a, b"]`:            {`deny: "echo a, b"`},
		`config: {"// a": b}`:            {`config: {'// a': b}`},
		"stdin: true":                    {"stdin: yes", "stdin: 'true'", "stdin: True", "stdin: on"},
		"shells: own":                    {"shells: Own"},
		"confine: true":                  {"confine: {}", "confine:", "confine: yes", "confine: {network: none}"},
		"confine: {hide: [/home/ann/x]}": {"confine: {hide: ~/x}", "confine: {hide: $HOME/x}", "confine:\n      hide: ~/x/"},
		"confine: {hide: [/home/ann]}":   {"confine: {hide: ~}", "confine: {hide: [~]}"},
		"confine: {write: []}":           {"confine:\n      write:"},
		`config: {a: "1.10", b: "007", c: "no", d: ""}`: {"config: {a: 1.10, b: 007, c: no, d: }"},
		"sha256: " + strings.Repeat("1e", 32):           {"sha256: sha256:" + strings.Repeat("1E", 32)},
		`sha256: "` + strings.Repeat("12", 32) + `"`:    {"sha256: " + strings.Repeat("12", 32)},
		"{deny: [a], passEnv: [a], stdin: true}":        {"{deny: &x [a], passEnv: *x, stdin: true}", "stdin: true\n    <<: {stdin: false, deny: a, passEnv: a}"},
	} {
		const shell = "plugins:\n  shell:\n    "
		want := mustLoad(t, shell+usual+"\n")
		if cmp.Equal(want.Host.Plugins[0], host.Builtin()) {
			t.Errorf("%q changes nothing", usual)
		}
		for _, other := range others {
			got, err := load(t, shell+other+"\n")
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q is not %q: %v\n%.900s", other, usual, err, diff)
			}
		}
	}
}

func TestWhichPluginsLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	builtin := []host.Plugin{host.Builtin()}
	for text, want := range map[string][]host.Plugin{
		"": builtin, "# nothing\n": builtin, "---\n": builtin, "{}": builtin, "shell: sh": builtin, "plugins:\n  shell:\n": builtin,
		"plugins:\n": nil, "plugins: {}": nil,
		"plugins: {p: {path: /p.wasm}}": {{Name: "p", Path: "/p.wasm"}},
	} {
		if got := mustLoad(t, text).Host.Plugins; !cmp.Equal(got, want) {
			t.Errorf("%q loads %+v", text, got)
		}
	}
	// The file of the last round is still here, and must not be found unasked.
	if f, err := Load(""); err != nil || !cmp.Equal(f.Host.Plugins, builtin) {
		t.Errorf("the defaults are %+v, %v", f, err)
	}
}

func TestConfineFlagChangesOnlyTheDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	f := mustLoad(t, "plugins: {shell: {}, out: {path: a, confine: false}, net: {path: b, confine: {network: inet}}}")
	f.Confine()
	for i, want := range []*host.Confine{{}, nil, {Network: true}} {
		if p := f.Host.Plugins[i]; !cmp.Equal(p.Grant.Confine, want) {
			t.Errorf("%s has %+v", p.Name, p.Grant.Confine)
		}
	}
}

func TestAskBinPathAndLogin(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "/home/ann")
	f := mustLoad(t, "login: true\nplugins:\n  shell: {ask: git push}\n  p: {path: p.wasm, binPath: [.venv/bin, ~/bin], ask: [make *]}")
	check.Equal(t, "login", f.Host.Login, true)
	check.Equal(t, "shell", f.Host.Plugins[0].Grant, host.Grant{Allow: []string{"*"}, Ask: []string{"git push"}, AllShells: true})
	check.Equal(t, "p", f.Host.Plugins[1].Grant, host.Grant{Ask: []string{"make *"}, BinPath: []string{".venv/bin", "/home/ann/bin"}})
}

func TestMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	const shell = "plugins:\n  shell:\n"
	for _, c := range []struct {
		text string
		line int
		mend string
	}{
		{shell + "    alow: [ls]", 3, `unknown key "alow"; did you mean "allow"?`},
		{shell + "    deny: [rm]\n    binPath: [bin]", 4, "binPath is for closed grants"},
		{shell + "    allow: [ls]\n    binPath: a:b", 4, "an item of its own"},
		{shell + "    ask: [git * push]", 3, "alone and last"},
		{"login: zsh", 1, "true"},
		{shell + "    compute_time: 1s", 3, `did you mean "computeTime"?`},
		{"\n\nallow: [ls]", 3, "indentation"},
		{"plugins:\n  shell:\n  deny: [ls]", 3, "indent"},
		{"{\n\"limits\": {\n\"MaxWait\": \"1s\"}}", 3, `did you mean "maxWait"?`},
		{"plugins:\n\tshell:\n", 2, "indent with spaces"},
		{"plugins:\n\tshell: {}\n", 2, "indent with spaces"},
		{shell + "  \tdeny: [ls]\n", 3, "indent with spaces"},
		{shell + "    deny:\n\t- ls\n", 4, "indent with spaces"},
		{"plugins:\n\u00a0\u00a0shell:\n", 2, "no-break space"},
		{"shell: sh\nworkspace:\u00a0x\nlimits:\n", 2, "no-break space"},
		{shell + "    deny: [git\u00a0push]\n", 3, "no-break space"},
		{"plugins:\n  p:\n    tools:\n      t:\n        run: [echo, \"{b}\", -k={a}]\n", 5, `as in "-k={name}"`},
		{"plugins:\n  p:\n    tools:\n      t: {run: [cat, {a}.txt]}\n", 4, `as in "-k={name}"`},
		{"plugins:\n  p:\n    tools:\n      t: {run: [echo, \"a,b{c}\"]}\n\tshell:\n", 5, "indent with spaces"},
		{"```yaml\nshell: sh\n```\n", 1, "code fence"},
		{shell + "    allow: [*]\n", 3, `as in "*"`},
		{shell + "    allow: [ls, *]\n    stdin: true\n", 3, `as in "*"`},
		{shell + "    allow: *\n", 3, `as in "*"`},
		{shell + "    allow: *", 3, `as in "*"`},
		{shell + "    allow: *\n    stdin: true\n", 3, `as in "*"`},
		{shell + "    allow:\n      - *\n    stdin: true\n", 4, `as in "*"`},
		{shell + "    allow:\n      - *\n      - ls\n", 4, `as in "*"`},
		{shell + "    passEnv: [*_PROXY]\n", 3, `as in "*"`},
		{shell + "    allow: &a [*a]\n", 3, "alias"},
		{shell + "    allow: [“*”]\n", 3, "curly quotes"},
		{shell + "    deny: git push, rm\n", 3, "write [git push, rm]"},
		{shell + "    deny:\n      - git push\n        - rm\n", 5, "line up"},
		{shell + "    deny:\n      -git push\n      -rm\n", 5, "space after"},
		{shell + "    deny: |\n      git push\n      rm\n", 3, "several lines"},
		{shell + "    deny:\n      - ls\n      - git push*\n", 5, "alone and last"},
		{shell + "    deny:\n      - echo a: b\n", 4, "quotes"},
		{shell + "    deny: [!ls]\n", 3, "quotes"},
		{shell + "    deny: [ls\n", 3, "brackets"},
		{shell + "    deny: [a]\n    deny: [b]\n", 4, "keep one"},
		{shell + "    passEnv: [A=1]\n", 3, "without a value"},
		{shell + "    memory: 256\n", 3, "as in 256MiB"},
		{shell + "    memory: 1,5GB\n", 3, "1.5GiB"},
		{shell + "    computeTime: 30\n", 3, "computeTime: \"30\" is not a duration; write a number above 0 and a unit"},
		{shell + "    stdin: maybe\n", 3, "false or true"},
		{shell + "    shells: [all]\n", 3, "not a list"},
		{shell + "    sha256: 9f2c...\n", 3, "sha256: "},
		{shell + "    sha256:\n", 3, "64 hexadecimal"},
		{shell + "    confine: [.git]\n", 3, "write true, false, or keys"},
		{shell + "    confine: {network: true}\n", 3, "none, loopback, inet"},
		{shell + "    confine: {hide: ['*.pem']}\n", 3, "pattern"},
		{shell + "    confine: {hide: $SECRETS/x}\n", 3, "not expanded"},
		{shell + "    config: {a: [1]}\n", 3, "in quotes"},
		{shell + "    path: x.wasm\n", 2, "built in"},
		{"plugins:\n  git:\n    allow: [ls]\n", 2, "needs a path"},
		{"plugins:\n  - shell\n", 1, "no dash"},
		{"limits:\n  finishedShells: 20.0\n  outputTotal: lots\n", 3, "outputTotal: "},
		{"limits:\n  runningShells: 0\n", 2, "above 0"},
		{"limits:\n  runningShells: 1.000\n", 2, "whole number"},
		{"limits:\n  maxWait:55s\n", 1, "space after the colon"},
		{"clients:\n  ci: {}\n", 2, "needs tokenEnv"},
		{"clients:\n  ci: {tokenEnv: $T}\n", 2, "without a $"},
		{"clients:\n  a: {tokenEnv: T}\n  b: {tokenEnv: T}\n", 3, "its own token"},
		{"clients:\n  a:\n    tokenEnv: T\n    plugins: [git]\n", 4, `no plugin is called "git"`},
		{"shell: sh\n---\nshell: bash\n", 3, "second document"},
		{"shell: sh\nworkspace: caf\xe9\n", 2, "UTF-8"},
		{"{\n// why\n\"shell\": \"sh\"}", 2, "#"},
		{"just words", 1, "key: value"},
	} {
		_, err := load(t, c.text)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("shellhost.yaml:%d: ", c.line)) || !strings.Contains(err.Error(), c.mend) {
			t.Errorf("%q\n got %v\nwant line %d and %q", c.text, err, c.line, c.mend)
		}
	}
	for _, path := range []string{"gone.yaml", "/dev/zero", "/usr"} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample(f))
	f.Add("plugins:\n  a: &a {path: !!str x, allow: >\n   ls\n  }\n  b:\n    <<: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		err := newDecoder("f.yaml").decode([]byte(text), &File{})
		if err != nil && !strings.HasPrefix(err.Error(), "f.yaml:") {
			t.Errorf("the error does not say where: %v", err)
		}
	})
}

func TestAliasesAreLimited(t *testing.T) {
	t.Chdir(t.TempDir())
	rules := func(n int) string {
		return "plugins: {shell: {deny: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", n) + "]}}"
	}
	mustLoad(t, rules(30))
	if _, err := load(t, rules(50)); err == nil || !strings.Contains(err.Error(), "past the limit of 4 MiB") {
		t.Errorf("got %v, want the limit", err)
	}
}
