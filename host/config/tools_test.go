package config

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// oneTool begins a file whose fifth line is the first of a tool's keys.
const oneTool = "plugins:\n  p:\n    tools:\n      t:\n"

func withTool(keys ...string) string {
	return oneTool + "        " + strings.Join(keys, "\n        ") + "\n"
}

func TestGrantOfDeclaredTools(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", "/home/ann")
	const a = "arguments: {a: {type: string}}"
	for _, c := range []struct {
		keys []string
		want host.Grant
	}{
		{[]string{"run: make"}, host.Grant{Allow: []string{"make"}}},
		{[]string{"run: [./x.sh, 1.10, 007, true, no, ~, '']"}, host.Grant{Allow: []string{"./x.sh 1.10 007 true no '~' ''"}}},
		{[]string{"run: [~/bin/x, '*', a b, \"it's\", '{{}}']"}, host.Grant{Allow: []string{`/home/ann/bin/x '*' 'a b' 'it'\''s' '{}'`}}},
		{[]string{"run: ['*']"}, host.Grant{Allow: []string{"'*'"}}},
		{[]string{"run: ['/My Apps/x']"}, host.Grant{Allow: []string{"'/My Apps/x'"}}},
		{[]string{a, "run: [git, log, '-n{a}', --oneline]"}, host.Grant{Allow: []string{"git log *"}}},
		{[]string{a, "run: [ls, --color=never, '{a}']"}, host.Grant{Allow: []string{"ls '--color=never' *"}}},
		{[]string{a, "required: a", `run: [sh, -ec, 'wc "$1"', sh, '{a}']`}, host.Grant{Allow: []string{`sh -ec 'wc "$1"' sh *`}}},
		{[]string{a, "run: [cat]", "json: true"}, host.Grant{Allow: []string{"cat"}, Stdin: true}},
	} {
		check.Equal(t, "the grant of "+strings.Join(c.keys, "; "), mustLoad(t, withTool(c.keys...)).Host.Plugins[0].Grant, c.want)
	}
}

func TestFlagsConfineDeclaredToolsAsAnyClosedGrant(t *testing.T) {
	t.Chdir(t.TempDir())
	f := mustLoad(t, withTool("run: make"))
	f.Confine()
	check.Equal(t, "under --confine", f.Host.Plugins[0].Grant.Confine, &host.Confine{})
	f, err := LoadSandboxed("shellhost.yaml")
	check.Must(t, err)
	check.Equal(t, "under --sandbox", f.Host.Plugins[0].Grant.Confine, &host.Confine{Isolate: new(true)})
}

func TestToolsOfAnotherFileReplaceTheModule(t *testing.T) {
	entry, err := document.Parse("scenario.yaml", []byte("tools: {t: {run: make}}"))
	check.Must(t, err)
	p := host.Plugin{Name: "p", Path: "other.wasm", Grant: host.Grant{Allow: []string{"*"}, Stdin: true, Deny: []string{"rm"}}}
	check.Must(t, DecodePlugin("scenario.yaml", entry, &p))
	check.Equal(t, "the path", p.Path, "")
	check.Equal(t, "whether it has a module", len(p.Wasm) > 0, true)
	check.Equal(t, "the grant", p.Grant, host.Grant{Allow: []string{"make"}, Deny: []string{"rm"}})
}

func TestMistakesInDeclaredTools(t *testing.T) {
	t.Chdir(t.TempDir())
	const a, runs = "arguments: {a: {type: string}}", "run: [cat]\n        json: true"
	argument := func(schema string) string { return withTool("arguments:", "  a: "+schema, runs) }
	for _, c := range []struct{ text, line, want string }{
		{"plugins:\n  shell:\n    tools: {t: {run: make}}", "3", "built in"},
		{"plugins:\n  p:\n    tools:", "3", "there are none"},
		{"plugins:\n  p:\n    tools: [make]", "3", "no dash before it"},
		{"plugins:\n  p:\n  tools:\n    t: {run: make}", "2", "a path, such as path: p.wasm, or tools"},
		{"plugins:\n  tools:\n    t: {run: make}", "2", "read as a plugin's name"},
		{"plugins:\n  p:\n    tools:\n      run: [make]", "4", "read as a tool's name"},
		{"plugins:\n  p:\n    tools:\n      t: make test", "4", "a tool needs keys"},
		{"plugins:\n  p:\n    tools:\n      a b: {run: make}", "4", "letters, digits"},
		{"plugins:\n  p:\n    tools:\n      " + strings.Repeat("x", 63) + ": {run: make}", "4", "64 characters"},
		{withTool("run: make") + "    allow: ['*']", "6", "allow cannot stand beside tools"},
		{withTool("run: make") + "    path: p.wasm", "6", "path cannot stand beside tools"},
		{withTool("run: make") + "    config: {a: b}", "6", "config cannot stand beside tools"},
		{withTool("description: x"), "4", "needs run"},
		{withTool("run: []"), "4", "needs run"},
		{withTool("run: make", "argument: {}"), "6", `did you mean "arguments"`},

		{withTool(a, "run: pytest -q -- {a}"), "6", `write [pytest, -q, "--", "{a}"]`},
		{withTool("run: make | tail"), "5", "[sh, -c,"},
		{withTool("run: [python3 x.py]"), "5", "write [python3, x.py]"},
		{withTool("run: ['python3 tools/x.py']"), "5", "write [python3, tools/x.py]"},
		{withTool("run: [ls, -l -a]"), "5", "reads as one word"},
		{withTool(a, "run:", "  - ls", "  - {a}"), "8", `put it in quotes, as in "{a}"`},
		{withTool(a, "run: [ls, {a}]"), "6", `put it in quotes, as in "{a}"`},
		{withTool(a, "run: [ls, -k={a}]"), "6", "quotes"},
		{withTool(a, "run: [ls, {a}.txt]"), "6", "quotes"},
		{withTool("run: [echo, null]"), "5", "as nothing"},
		{withTool("run: [echo, [a]]"), "5", "not a list"},
		{withTool("run: [echo, “a”]"), "5", "curly"},
		{withTool(`run: [echo, "a\0"]`), "5", "NUL"},
		{withTool("run: ['']"), "5", "first word is empty"},
		{withTool("run: [CI=1, make]"), "5", "begin with env"},
		{withTool(a, "run: ['./{a}']"), "6", "must be literal"},
		{withTool("run: [find, '{}']"), "5", "write {{ and }}"},
		{withTool("run: [echo, 'a}']"), "5", "write {{ and }}"},
		{withTool("run: [sh, -c, 'echo ${HOME}']"), "5", "{HOME} names no argument"},
		{withTool("arguments: {files: {}}", "run: [ls, '{file}']"), "6", "change it to files"},
		{withTool(a, "run: [ls]"), "5", "no word of run uses the argument a"},
		{withTool(a, "run: [cc, -o, '{a}']"), "6", `a is optional, and without it -o would take the next word; join the two, as in "-o{a}"`},
		{withTool("arguments: {a: {default: ''}}", "run: [cc, --out, '{a}']"), "6", `"--out={a}"`},
		{withTool("arguments: {a: {type: array}}", "run: [go, '-tags={a}']"), "6", "a is a list"},
		{withTool(a, "run: [env, /bin/bash, -ec, 'wc {a}']"), "6", "a shell would read the value of a"},

		{withTool(a, "required: [b]", runs), "6", `"b" names no argument`},
		{withTool("arguments:", "  a: {}", "  required: [a]", runs), "7", "indent it less"},
		{withTool("arguments: {type: object, properties: {}}", runs), "5", "the properties alone"},
		{withTool("arguments: {a b: {}}", runs), "5", "no name for an argument"},
		{argument("string"), "6", "{type: string}"},
		{argument("{type: str}"), "6", `"str" is not a type`},
		{argument("{type: string, format: uri}"), "6", "format: this keyword is not enforced"},
		{argument("{type: array, items: {anyOf: []}}"), "6", "anyOf: this keyword is not enforced"},
		{argument("{type: string, required: true}"), "6", "stands beside arguments"},
		{argument("{type: string, minimum: 1}"), "6", "minimum: this is for type: number"},
		{argument("{type: integer, maximum: many}"), "6", "not a number"},
		{argument("{type: string, maxLength: -1}"), "6", "not a count"},
		{argument("{type: string, pattern: '(?=a)'}"), "6", "RE2"},
		{argument("{enum: []}"), "6", "a list of values"},
		{argument("{enum: [a], const: a}"), "6", "keep one"},
		{argument("{type: integer, enum: [1, two]}"), "6", `enum: "two" breaks its own schema`},
		{argument("{type: integer, minimum: 1, default: 0}"), "6", "default: 0 breaks its own schema"},
	} {
		_, err := load(t, c.text)
		if err == nil || !strings.HasPrefix(err.Error(), "shellhost.yaml:"+c.line+": ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\nwant line %s and %q, got: %v", c.text, c.line, c.want, err)
		}
	}
}
