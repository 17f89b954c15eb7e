//go:build polyglot

package search_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/build"
	"github.com/shellhost/shellhost/plugins/internal/testdata/confined"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

type object = map[string]any

func TestSearch(t *testing.T) {
	confined.Run(t, func() string { return build.C(t, "search", "search.wasm") }, func(t *testing.T, load confined.Loader) {
		t.Setenv("LC_ALL", "C.UTF-8")
		for name, test := range map[string]func(*testing.T, confined.Loader){
			"results": testResults, "bounds": testBounds, "trouble": testTrouble, "outdated grant": testOutdatedGrant,
			"patterns": testPatterns, "bad patterns": testBadPatterns, "random patterns": testRandomPatterns, "globs": testGlobs,
		} {
			t.Run(name, func(t *testing.T) { test(t, load) })
		}
	})
}

type plugin struct {
	t *testing.T
	*hosttest.Harness
}

func open(t *testing.T, load confined.Loader, files map[string]string, options ...hosttest.Option) plugin {
	t.Helper()
	return plugin{t, load(t, append(options, hosttest.Files(files))...)}
}

func (p plugin) want(arguments, result string) {
	p.t.Helper()
	p.Want(p.Call("grep", json.RawMessage(arguments)), result)
}

type result struct {
	Matches []struct {
		Path string
		Line int
	}
	Truncated, Warning, Error string
}

func (p plugin) grep(arguments object) (r result) {
	p.t.Helper()
	check.Must(p.t, json.Unmarshal(p.Call("grep", arguments).StructuredContent, &r))
	return r
}

func testResults(t *testing.T, load confined.Loader) {
	p := open(t, load, map[string]string{
		"src/a.go":            "one\nNeedle two\nthree\nfour\nfive\nneedles.\nseven\n",
		"src/a.txt":           "needle\n",
		"odd/-:1:\né":         "--odd a.b\n",
		"-":                   "dash",
		".git/config":         "unique\n",
		"node_modules/x/y.js": "unique\n",
		"long":                "x" + strings.Repeat("é", 500) + " lengthy\n",
		"windows":             "\ufefffirst\r\nsecond\r\n",
		"latin\xe9":           "caf\xe9 noir\n",
		"near":                "a1\naé\naéé\naééé\naéé\n",
	})
	for arguments, want := range map[string]string{
		`{"pattern": "unique"}`:                                                        `[]`,
		`{"pattern": "unique", "paths": "node_modules"}`:                               `[{"path": "node_modules/x/y.js", "line": 1, "text": "unique"}]`,
		`{"pattern": "^(one|nil)$", "exclude": ".*"}`:                                  `[{"path": "src/a.go", "line": 1, "text": "one"}]`,
		`{"pattern": "needle", "include": "*.go", "ignoreCase": "true", "word": true}`: `[{"path": "src/a.go", "line": 2, "text": "Needle two"}]`,
		`{"pattern": "--odd"}`:                                                         `[{"path": "odd/-:1:\né", "line": 1, "text": "--odd a.b"}]`,
		`{"pattern": "s.", "literal": true, "paths": "./src"}`:                         `[{"path": "src/a.go", "line": 6, "text": "needles."}]`,
		`{"pattern": "dash", "paths": ["-", "-", "."]}`:                                `[{"path": "-", "line": 1, "text": "dash"}]`,
		`{"pattern": "^first$"}`:                                                       `[{"path": "windows", "line": 1, "text": "first"}]`,
		`{"pattern": "d\\r$"}`:                                                         `[{"path": "windows", "line": 2, "text": "second"}]`,
		`{"pattern": "\\s$"}`:                                                          `[]`,
		`{"pattern": "caf.*noir"}`:                                                     `[{"path": "latin\ufffd", "line": 1, "text": "caf\ufffd noir"}]`,
		`{"pattern": "lengthy"}`: `[{"path": "long", "line": 1, "text": "x` + strings.Repeat("é", 149) + `…",
			"excerpt": "…` + strings.Repeat("é", 29) + ` lengthy"}]`,
		`{"pattern": "eedle", "paths": "src/a.go", "context": 1}`: `[
			{"path": "src/a.go", "line": 2, "text": "Needle two", "before": ["one"], "after": ["three"]},
			{"path": "src/a.go", "line": 6, "text": "needles.", "before": ["five"], "after": ["seven"]}]`,
		`{"pattern": "^f", "paths": "src/a.go", "context": 1}`: `[
			{"path": "src/a.go", "line": 4, "text": "four", "before": ["three"], "after": []},
			{"path": "src/a.go", "line": 5, "text": "five", "before": [], "after": ["needles."]}]`,
		// Grep passes on every line here, and those that do not match become context.
		`{"pattern": "^a...$", "paths": "near", "context": 2}`: `[{"path": "near", "line": 4, "text": "aééé", "before": ["aé", "aéé"], "after": ["aéé"]}]`,
	} {
		p.want(arguments, `{"matches": `+want+`}`)
	}
	p.want(`{"pattern": "one\nnil", "literal": true}`, `{"matches": [{"path": "src/a.go", "line": 1, "text": "one"}], "warning": "A match cannot span lines<any>"}`)
	p.want(`{"pattern": "one\\|two"}`, `{"matches": [], "warning": "<any>write | between alternatives."}`)
}

func testBounds(t *testing.T, load confined.Loader) {
	p := open(t, load, map[string]string{
		"many":     strings.Repeat("plenty\n", 2_000_000),
		"wide":     strings.Repeat(strings.Repeat("wide ", 60)+"\n", 1000),
		"minified": strings.Repeat("min ", 200_000) + "last\n",
		"one-line": strings.Repeat("endless ", 5_000_000),
	})
	p.want(`{"pattern": "plenty", "limit": 1}`, `{"matches": [{"path": "many", "line": 1, "text": "plenty"}], "truncated": "limit"}`)
	p.want(`{"pattern": "last$"}`, `{"matches": [{"path": "minified", "line": 1, "text": "min <any>…", "excerpt": "…min <any> last"}]}`)
	p.want(`{"pattern": "endless"}`, `{"matches": [{"path": "one-line", "line": 1, "text": "endless <any>…"}], "truncated": "size"}`)
	p.want(`{"pattern": "(wide ?)*(.?)*\\1\\B$\\b", "paths": "wide"}`, `{"matches": [], "truncated": "time", "warning": "The pattern took too much work<any>"}`)
	wide := p.Call("grep", object{"pattern": "wide", "limit": 500})
	p.Want(wide, `{"matches": "<any>", "truncated": "size"}`)
	if size := len(wide.StructuredContent); size < 60<<10 || size > 80<<10 {
		t.Errorf("a full result has %d bytes, want about 64 KiB", size)
	}
}

func testTrouble(t *testing.T, load confined.Loader) {
	p := open(t, load, map[string]string{"a": "text\n", "dir/b.bin": "\x00unique\n", "dir/locked": "secret\n", "utf16": "\xff\xfeh\x00i\x00"})
	const found = `"matches": [{"path": "a", "line": 1, "text": "text"}]`
	p.want(`{"pattern": "unique"}`, `{"matches": [], "warning": "These binary files may match, and are not shown:\ndir/b.bin\n"}`)
	p.want(`{"pattern": "unique", "exclude": "dir/*.bin"}`, `{"matches": []}`)
	p.want(`{"pattern": "hi", "paths": "utf16"}`, `{"matches": [], "warning": "No file was searched<any>UTF-16<any>"}`)
	p.want(`{"pattern": "a", "paths": "missing"}`, `{"code": "failed", "error": "<any>missing: No such file<any>"}`)
	p.want(`{"pattern": "a", "paths": "*.go"}`, `{"code": "failed", "error": "<any>A glob goes in include<any>"}`)
	p.want(`{"pattern": "text", "paths": ["a", "missing"]}`, `{`+found+`, "warning": "<any>missing: No such file<any>"}`)
	p.want(`{"pattern": "a", "paths": "src/../.."}`, `{"code": "invalid", "error": "<any>relative to the workspace<any>"}`)
	p.want(`{"pattern": "a\u0000b"}`, `{"code": "invalid", "error": "<any>NUL<any>"}`)

	if os.Geteuid() == 0 {
		return // Root reads everything; the run as an ordinary user covers the rest.
	}
	check.Must(t, os.Chmod(filepath.Join(p.Workspace(), "dir/locked"), 0))
	p.want(`{"pattern": "text"}`, `{`+found+`, "warning": "grep: ./dir/locked: Permission denied\n"}`)
	p.want(`{"pattern": "secret"}`, `{"matches": [], "warning": "grep: ./dir/locked: Permission denied\n"}`)
	p.want(`{"pattern": "secret", "paths": "dir/locked"}`, `{"code": "failed", "error": "<any>Permission denied<any>"}`)
}

func testOutdatedGrant(t *testing.T, load confined.Loader) {
	files := map[string]string{"src/a.go": "year 2026\n"}
	p := open(t, load, files, confined.Grant("testdata/outdated.yaml")...)
	p.want(`{"pattern": "year"}`, `{"code": "denied", "error": "<any>shellhost update search<any>shellhost add search<any>"}`)
	p = open(t, load, files, hosttest.Plugin(func(p *host.Plugin) { p.Grant.Allow = []string{"grep x"} }))
	p.want(`{"pattern": "year"}`, `{"code": "denied", "error": "<any>shellhost update search<any>"}`)
}
