package document

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A seed on the command line, which is parsed later, wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestEdit(t *testing.T) {
	tests := []struct{ name, source, value, want string }{
		{
			"only the changed line is touched",
			"# head\na:   'x'  # odd layout\n\nb:\n  # why c\n  c: 1 # one\n  d: [1,2]\n# foot\n",
			`{"a":"x","b":{"c":2,"d":[1,2]}}`,
			"# head\na:   'x'  # odd layout\n\nb:\n  # why c\n  c: 2 # one\n  d: [1,2]\n# foot\n",
		},
		{
			"new keys go where the value has them",
			"steps:\n- call: a\n  # about the result\n  result: 1\n\n# second\n- call: b\n",
			`{"steps":[{"call":"a","commands":[{"run":"ls"}],"result":1},{"call":"b","text":"x\ny\n"}]}`,
			"steps:\n- call: a\n  commands:\n    - run: ls\n  # about the result\n  result: 1\n\n# second\n- call: b\n  text: |\n    x\n    y\n",
		},
		{
			"comments outlive what they were on",
			"a: {\n  b: 1, # bee\n  c: 2\n}\nd: 1 # dee\ne: |\n  # text, no comment\n  x\n",
			`{"a":{"b":2},"e":"z"}`,
			"# bee\na: {b: 2}\n# dee\ne: z\n",
		},
		{
			"a first key can go",
			"l:\n  - a: 1 # first\n    b: 2\n  - 3\n",
			`{"l":[{"b":2}]}`,
			"l:\n  - b: 2 # first\n",
		},
		{"line ends and the mark stay", "\ufeffa: 1\r\nb: 2\r\n", `{"a":1,"b":3}`, "\ufeffa: 1\r\nb: 3\r\n"},
		{"an alias is written out", "a: &x\n  k: 1\nb: *x\n", `{"a":{"k":1},"b":{"k":2}}`, "a: &x\n  k: 1\nb: {k: 2}\n"},
		{"an anchor changes alone", "# c\na: &x\n  k: 1\nb: *x\n", `{"a":{"k":2},"b":{"k":1}}`, "# c\na: &x\n  k: 2\nb: {k: 1}\n"},
		{"an anchor goes", "a: &x [1]\n# b\nb:\n  c: *x # c\n  d:  1\n", `{"b":{"c":[1],"d":1}}`, "# b\nb:\n  c: [1] # c\n  d:  1\n"},
		{"a comment stays on its item", "- a\n- b # bee\n- c\n", `["x","y","b","z"]`, "- x\n- y\n- b # bee\n- z\n"},
		{"JSON stays JSON", "{\n\t\"a\": 1\n}", `{"a":"x && \\u0026","b":[]}`, "{\n\t\"a\": \"x && \\\\u0026\",\n\t\"b\": []\n}\n"},
		{
			"a list below its anchor, with lists in it",
			"a: &x\n  - - 1 # one\n    - 2\n  -\n    3\n  - |\n    - no item\n  - 4\n",
			`{"a":[[1,5],3,"- no item\n",6]}`,
			"a: &x\n  - - 1 # one\n    - 5\n  -\n    3\n  - |\n    - no item\n  - 6\n",
		},
		{"a # in text is no comment", "a: \"x # y\" # one\nb: | # two\n  z # w\nc: x#y\n", `{"a":1,"b":2,"c":3}`, "a: 1 # one\nb: 2 # two\nc: 3\n"},
		{"loose forms stay", "%YAML 1.2\n---\na: {b:[-, \"\\ud83d\\ude00\"]}\nc: 1\n", `{"a":{"b":["-","😀"]},"c":2}`, "%YAML 1.2\n---\na: {b:[-, \"\\ud83d\\ude00\"]}\nc: 2\n"},
		{"a blank line with a tab ends no block", "a: |\n  x\n\t\n  # text\nb: 1\n", `{"a":2,"b":1}`, "a: 2\nb: 1\n"},
		{"an empty file", "", `{"a":1}`, "a: 1\n"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			value, err := FromJSON([]byte(test.value))
			if err != nil {
				t.Fatal(err)
			}
			got, err := Edit([]byte(test.source), value)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, string(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEditKeepsWhatIsReadAsTyped(t *testing.T) {
	source := []byte(`{a: [010, 1.0e3, True, ~, "x, y", "-z"]}`)
	want, err := Parse("source", source)
	if err != nil {
		t.Fatal(err)
	}
	got, err := Edit(source, want.Set("b", NewInt(1)))
	if diff := cmp.Diff("a: [010, 1.0e3, True, ~, \"x, y\", \"-z\"]\nb: 1\n", string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.StringN(0, 2, -1), rapid.SampledFrom([]string{
		"a", "word", " ", "\n", "\n", "\t", "\r", "\x00", "#", " #", ": ", "-", "- ", "---", "...", "\"", "'", "\\", "<any>", "<<",
		"null", "1", "1e3", "*", "&", "{", "]", ",", "|", "é", "\u00a0", "\ufeff", "\u2028", "? ", "0o7", "1_0", ".inf", "~", "e\u0301", "😀", "@", "%", "!",
		strings.Repeat("long ", 30),
	}))
	return strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "")
})

func drawValue(t *rapid.T, kind Kind, depth int) *Value {
	switch kind {
	case Null:
		return &Value{}
	case Bool:
		return NewBool(rapid.Bool().Draw(t, "bool"))
	case Number:
		return newPlain(Number, rapid.SampledFrom([]string{"0", "-7", "1.5", "1e3", "2.5e-7", "9007199254740993"}).Draw(t, "number"))
	case String:
		return NewString(awkwardText.Draw(t, "text"))
	}
	v := &Value{Kind: kind}
	for range rapid.IntRange(0, depth).Draw(t, "length") {
		item := drawValue(t, rapid.SampledFrom([]Kind{String, Map, List, String, Number, Bool, Null}).Draw(t, "kind"), depth-1)
		if kind == List {
			v.Items = append(v.Items, item)
		} else {
			key := rapid.OneOf(rapid.SampledFrom([]string{"a", "b", "c"}), awkwardText).Draw(t, "key")
			v.Set(key, item)
		}
	}
	return v
}

func TestAnyValueCanBeEditedIntoAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := []byte("# kept\n")
		for range 3 {
			want := NewMap().Set("root", drawValue(t, Map, 4))
			edited, err := Edit(source, want)
			if err != nil {
				t.Fatalf("%v\nfrom\n%s\nto\n%s", err, source, strings.Join(want.Lines(false), "\n"))
			}
			got, err := Parse("edited", edited)
			if err != nil || !got.Equal(want) || !strings.HasPrefix(string(edited), "# kept\n") {
				t.Fatalf("%v; want %s, got\n%s", err, want.JSON(), edited)
			}
			source = edited
		}
	})
}
