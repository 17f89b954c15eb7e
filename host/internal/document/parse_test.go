package document

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// Releases have read each of these forms so, and the library alone would refuse most of them or read them otherwise.
func TestFormsThatFilesHave(t *testing.T) {
	for text, same := range map[string]string{
		"%YAML 1.2\n---\na: 1":  `{"a": 1}`,
		"\ufeff\ufeffa: 1":      `{"a": 1}`,
		"\xfe\xff\x00[\x00]":    `[]`,
		"---\na: 1\n---\n# c\n": `{"a": 1}`,

		"{a: [x, localhost:6379, npm run test:unit]}": `{"a": ["x", "localhost:6379", "npm run test:unit"]}`,
		`{a:1, b:[2], c:{d:e}, f:"g, h", i:}`:         `{"a": 1, "b": [2], "c": {"d": "e"}, "f": "g, h", "i": null}`,
		"{a: b:c, d: Note: e, f: g:, http://h: 1}":    `{"a": "b:c", "d": "Note: e", "f": "g:", "http://h": 1}`,
		"[cut, -d:, :, -, a?, ?b]":                    `["cut", "-d:", ":", "-", "a?", "?b"]`,
		"[b: 1, {name}]":                              `[{"b": 1}, {"name": null}]`,
		"a: echo {b:c} [d\ne: ?\nf: ,g":               `{"a": "echo {b:c} [d", "e": "?", "f": ",g"}`,
		"a: # c\n[b]\nd:\n{\n  e: 1\n}\nf:\ng":        `{"a": ["b"], "d": {"e": 1}, "f": "g"}`,
		"a: \"b\"#c\nd:\t[e]#f":                       `{"a": "b", "d": ["e"]}`,
		"a: |\n x\n# c\nb: |\n# d\n":                  `{"a": "x\n", "b": ""}`,
		"a: &é {b: 1}\nc: {<<: [*é, {b: 2, d: 3}]}":   `{"a": {"b": 1}, "c": {"b": 1, "d": 3}}`,
		"a: |\n  x\n\t\n  y\nb: |-\n  z  \n":          `{"a": "x\n\ny\n", "b": "z"}`,

		"{\n\t\"a\"\n\t:\t1}":                       `{"a": 1}`,
		`["\ud83d\ude00\/", "\\ud83d\\ude00"]`:      `["😀/", "\\ud83d\\ude00"]`,
		`['\ud83d\ude00', "\udce9"]`:                `["\\ud83d\\ude00", "\ufffd"]`,
		"[\"a\u2028 b\u0085\", c\u2029d, '\x1b']":   `["a\u2028 b\u0085", "c\u2029d", "\u001b"]`,
		"a: |\n  \x1b[1m\ufeff\ufdd00041\n":         `{"a": "\u001b[1m\ufeff\ufdd00041\n"}`,
		"# \u2028hidden: 1\na: \"\\ufdd00041\"":     `{"a": "\ufdd00041"}`,
		"[007, 0x1F, 1_000, +1, .5, 1.5e3, True]":   `[7, 31, 1000, 1, 0.5, 1500, true]`,
		"[089, 123e45, 0X1F, .inf, 2024-01-01, no]": `["089", "123e45", "0X1F", ".inf", "2024-01-01", "no"]`,
		"[!!bool yes, !!float 1, !!null x]":         `["yes", 1, "x"]`,
		"{1.10: a, null: b, ~: c}":                  `{"1.10": "a", "null": "b", "~": "c"}`,
	} {
		wantMeaning(t, text, same)
	}
}

func TestNothingThatWasTypedIsDropped(t *testing.T) {
	wantMeaning(t, "a: b\tc", `{"a": "b\tc"}`)
	wantMeaning(t, "[!!str 1, !!str null]", `["1", "null"]`)
	wantMeaning(t, "&x a: 1", `{"a": 1}`)
	wantMeaning(t, "---\n---\na: 1", `{"a": 1}`)
}

func wantMeaning(t *testing.T, text, same string) {
	t.Helper()
	want, err := FromJSON([]byte(same))
	check.Must(t, err)
	got, err := Parse("f", []byte(text))
	if err != nil {
		t.Errorf("%q: %v", text, err)
	} else if !got.Equal(want) {
		t.Errorf("%q means %s, want %s", text, got.JSON(), same)
	}
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		mend string
	}{
		{"a: 1\n\"a\": 2", 2, "already defined on line 1"},
		{"a: 1\nb: ! grep x", 2, mendTag},
		{"a: 1\n%b: 2\n", 2, "check the indentation"},
		{"a: 1\nb:c\nd: 2", 2, "a space follows each colon"},
		{"a:b\nc: 1", 1, "a space follows each colon"},
		{"a: \"x\nb: 2\nc: 3\n", 1, "quotes"},
		{"{\n\"a\": 1\n\"b\": 2\n}", 3, "expected ','"},
		{"a: {\n b: x\n c: 1\n}", 3, "expected ','"},
		{"a: \"\u2028\"\nb: [{{c}}]", 2, "put the text in quotes"},
		{"a: 1\n---\n---\nb: 2", 4, secondDocument},
		{"a\x00:\x00 \x001\x00", 1, mendEncoding},
		{"\ufeffa: 1\r\nb: \xe9", 2, mendEncoding},
	} {
		_, err := Parse("f", []byte(c.text))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, fmt.Sprintf("f:%d: ", c.line)) || !strings.Contains(got, c.mend) {
			t.Errorf("%q: got %v, want line %d and %q", c.text, err, c.line, c.mend)
		}
	}
}

// The limit on tokens and the search for comments both rely on this.
func TestTokensAgreeWithTheParser(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"a", "b: ", "c:", ":", "- ", "-", "? ", " ", "  ", "\t", "\n", "\n ", "\n  ", "\n- ", "\nd: ", "\n  e: ", " #", "#", `"`, "'", `"x"`, `\`,
		"[", "]", "{", "}", ",", "|", "|\n", ">-\n ", "|1\n ", "&x ", "---", "...",
	})
	var scalars func(*yaml.Node) int
	scalars = func(node *yaml.Node) (n int) {
		if node.Kind == yaml.ScalarNode && (node.Value != "" || node.Style != 0) {
			return 1
		}
		for _, child := range node.Content {
			n += scalars(child)
		}
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(piece, 1, 12), 50, 50).Draw(t, "texts") {
			text := clearBlankLines(strings.Join(pieces, ""))
			respelled, _, err := respellAll("f", text)
			if err != nil {
				continue
			}
			root, err := load(respelled)
			if err != nil || root == nil {
				continue
			}
			want := 0
			for token := range tokens(text) {
				if token.isScalar() {
					want++
				}
			}
			if got := scalars(root); got != want {
				t.Fatalf("%q has %d scalars, but %d such tokens", text, got, want)
			}
		}
	})
}
