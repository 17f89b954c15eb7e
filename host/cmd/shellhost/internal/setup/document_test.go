package setup

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var ours = entry{"s", "h"}

func setKey(d *document)   { d.set(ours.key("k"), 1) }
func unsetKey(d *document) { d.unset(ours.key("k"), true) }
func setList(d *document)  { d.setList(ours.key("l"), []string{"a", "b"}) }
func include(d *document)  { d.include(ours.key("l"), "a") }
func exclude(d *document)  { d.exclude(ours.key("l"), "a") }

func edited(s syntax, text string, edit func(*document)) (string, error) {
	d, err := parseDocument(s, text)
	if err != nil {
		return "", err
	}
	edit(d)
	return d.result()
}

type layoutCase struct {
	name       string
	edit       func(*document)
	text, want string
}

// testLayouts also tries each case as Windows would save it.
func testLayouts(t *testing.T, s syntax, cases []layoutCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			forms := []func(string) string{func(text string) string { return text }}
			if strings.Contains(c.text, "\n") {
				forms = append(forms, func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") })
			}
			for _, form := range forms {
				for _, text := range []string{c.text, c.want} {
					got, err := edited(s, form(text), c.edit)
					check.Must(t, err)
					check.Equal(t, fmt.Sprintf("the edit of %q", form(text)), got, form(c.want))
				}
			}
		})
	}
}

func TestJSONKeepsItsLayout(t *testing.T) {
	const fresh = "{\n  \"s\": {\n    \"h\": {\n      \"k\": 1\n    }\n  }\n}\n"
	testLayouts(t, jsonSyntax{}, []layoutCase{
		{"empty", setKey, "", fresh},
		{"empty object", setKey, "{}\n", fresh},
		{"only a comment", setKey, "// mine", "// mine\n" + fresh},
		{"one line", setKey, `{"s": {"x": 1e400}} // end`, `{"s": {"x": 1e400, "h": {"k": 1}}} // end`},
		{"tabs and a comment", setKey, "{\n\t\"x\": 0 // why \n}", "{\n\t\"x\": 0, // why \n\t\"s\": {\n\t\t\"h\": {\n\t\t\t\"k\": 1\n\t\t}\n\t}\n}"},
		{"trailing comma", setKey, "{\"s\": {\"h\": {\n  \"x\": 0,\n  // \"y\": 0,\n}}}", "{\"s\": {\"h\": {\n  \"x\": 0,\n  // \"y\": 0,\n  \"k\": 1,\n}}}"},
		{"comment in an empty object", setKey, "{\"s\": {\n  \"h\": {\n    // none\n  }\n}}", "{\"s\": {\n  \"h\": {\n    // none\n    \"k\": 1\n  }\n}}"},
		{"null", setKey, `{"s": null}`, `{"s": {"h": {"k": 1}}}`},
		{"a key twice", setKey, `{"s": {}, "\u0073": {"h": {"k": /* old */ 0}}}`, `{"s": {}, "\u0073": {"h": {"k": /* old */ 1}}}`},
		{"unset the last", unsetKey, "{\"s\": {\"h\": {\n  \"x\": 0, // x\n  \"k\": true\n}}}", "{\"s\": {\"h\": {\n  \"x\": 0 // x\n}}}"},
		{"unset beside a comment", unsetKey, "{\"s\": {\"h\": {\n  \"k\": true, // k\n  \"x\": 0\n}}}", "{\"s\": {\"h\": {\n  // k\n  \"x\": 0\n}}}"},
		{"unset twice", unsetKey, `{"s": {"h": {"k": true, "x": 0, "k": true}}}`, `{"s": {"h": {"x": 0}}}`},
		{"unset another value", unsetKey, `{"s": {"h": {"k": false}}}`, `{"s": {"h": {"k": false}}}`},
		{"shorter list", setList, "{\"s\": {\"h\": {\"l\": [\n  \"a\", // a\n  7,\n  \"c\"\n]}}}", "{\"s\": {\"h\": {\"l\": [\n  \"a\", // a\n  \"b\"\n]}}}"},
		{"new list", setList, `{"s": {"h": {}}}`, `{"s": {"h": {"l": ["a", "b"]}}}`},
		{"include", include, `{"s": {"h": {"l": [{"x": []},]}}}`, `{"s": {"h": {"l": [{"x": []}, "a",]}}}`},
		{"exclude", exclude, `{"s": {"h": {"l": ["a", "x", "a", "y", "a"]}}}`, `{"s": {"h": {"l": ["x", "y"]}}}`},
		{"exclude from nothing", exclude, "", ""},
	})
}

func TestTOMLKeepsItsLayout(t *testing.T) {
	testLayouts(t, tomlSyntax{}, []layoutCase{
		{"empty", setKey, "", "[s.h]\nk = 1\n"},
		{"no last line end", setKey, "x = nan # why", "x = nan # why\n\n[s.h]\nk = 1\n"},
		{"a header in a string", setKey, "x = '''\n[s.h]\n'''\n\n", "x = '''\n[s.h]\n'''\n\n[s.h]\nk = 1\n"},
		{"section", setKey, "[ s . \"h\" ]\n  x = [\n1] # x\n\n# next\n[s.h.env]\n", "[ s . \"h\" ]\n  x = [\n1] # x\n  k = 1\n\n# next\n[s.h.env]\n"},
		{"bare header", setKey, "[s.h] # ours", "[s.h] # ours\nk = 1\n"},
		{"only a subsection", setKey, "[s.h.env]\nx = 1979-05-27\n", "[s.h.env]\nx = 1979-05-27\n\n[s.h]\nk = 1\n"},
		{"dotted", setKey, "[s]\nh.x = 0\no.x = 0\n", "[s]\nh.x = 0\nh.k = 1\no.x = 0\n"},
		{"dotted neighbour", setKey, "s.o.x = 0\n", "s.o.x = 0\n\n[s.h]\nk = 1\n"},
		{"inline", setKey, "[s]\nh = { x = {y = 0} } # ours\n", "[s]\nh = { x = {y = 0}, k = 1 } # ours\n"},
		{"inline neighbour", setKey, "s = {o = {x = 0}}\n", "s = {o = {x = 0}, h.k = 1}\n"},
		{"replace", setKey, "[s.h]\n'k'\t= '''\n0''' # k\n", "[s.h]\n'k'\t= 1 # k\n"},
		{"unset", unsetKey, "[s.h]\n  k = true\n  x = 0\n", "[s.h]\n  x = 0\n"},
		{"unset beside a comment", unsetKey, "[s.h]\nk = true # k\n", "[s.h]\n# k\n"},
		{"unset inline", unsetKey, "s.h = {x = 0, k = true}\n", "s.h = {x = 0}\n"},
		{"list", setList, "[s.h]\nl = [\n  'a', # a, ]\n]\n", "[s.h]\nl = [\n  'a', # a, ]\n  \"b\",\n]\n"},
		{"include", include, "[s.h]\nl = [{name = 'x'}, []]\n", "[s.h]\nl = [{name = 'x'}, [], \"a\"]\n"},
	})
}

func TestWhatCannotBeEditedIsAnError(t *testing.T) {
	for _, c := range []struct {
		syntax     syntax
		text, want string
	}{
		{jsonSyntax{}, "{\n\"x\" 1}", "line 2, column 5"},
		{jsonSyntax{}, "[]", "does not contain a JSON object"},
		{jsonSyntax{}, "\xff\xfe{\x00}\x00", "line 1, column 1"},
		{jsonSyntax{}, `{"s": []}`, "s should contain names"},
		{jsonSyntax{}, `{"s": {"h": {"l": "a"}}}`, "s.h.l should be a list"},
		{tomlSyntax{}, "x = 0\ny = ", "line 2"},
		{tomlSyntax{}, "[s]\n[s]", "already"},
		{tomlSyntax{}, "[[s.h]]", "s.h should contain names"},
	} {
		if _, err := edited(c.syntax, c.text, setList); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("editing %q: got %v, want an error with %q", c.text, err, c.want)
		}
	}
	if got, err := edited(jsonSyntax{}, "", func(d *document) { d.set(ours.key("k"), "\xff") }); err == nil {
		t.Errorf("a value that JSON cannot express was written as %s", got)
	}
}

// Whatever lies between the tokens, each edit passes the document's own check, and every comment is left.
func TestEditsKeepEveryComment(t *testing.T) {
	// A gap may stand at each _.
	for s, c := range map[syntax]struct{ templates, gaps []string }{
		jsonSyntax{}: {
			[]string{`_{_}_`, `_{_"s"_:_{_"x":_[_]_,_}_}_`, `{"s":{"h":_{_"k":true_,_"l":_[_"x"_,_"a"_,_"a"_]_}_}}`, `{"s":{"h":{_"l":[_"a"_,_]_,_"k":true_}}}`},
			[]string{"", " ", "\n", "\r\n\t", "/*mine,]*/", " // mine}\n  ", "/* mine\n*/"},
		},
		tomlSyntax{}: {
			[]string{"_[s.h]_\n_k = true_\n_l = [_'x'_,_'a'_,_'a'_]_", "_s.h = {k = true, l = [_'a'_,_]}_", "_[s]_\nh.l = [_]_\n[o]_"},
			[]string{"", " ", "\n", "\r\n\t", " # mine,]\n  "},
		},
	} {
		rapid.Check(t, func(t *rapid.T) {
			var text string
			for i, part := range strings.Split(rapid.SampledFrom(c.templates).Draw(t, "template"), "_") {
				if i > 0 {
					text += strings.Join(rapid.SliceOfN(rapid.SampledFrom(c.gaps), 0, 2).Draw(t, "gap"), "")
				}
				text += part
			}
			for i, edit := range []func(*document){setKey, unsetKey, setList, include, exclude} {
				if got, err := edited(s, text, edit); err != nil || strings.Count(got, "mine") != strings.Count(text, "mine") {
					t.Fatalf("edit %d of %q gave %q, %v", i, text, got, err)
				}
			}
		})
	}
}
