package document

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// numbered writes format once for each of n numbers, with the number and the one before it.
func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(format))
	}
	return b.String()
}

func staircase(n int, line string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.Repeat(" ", i) + line + "\n")
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	times := strings.Repeat
	for name, c := range map[string]struct{ text, want string }{
		"size":                       {times(" ", MaxSize+1), tooLarge},
		"tokens":                     {"[" + times("a,", 2<<20) + "]", tooMany},
		"brackets":                   {times("[", 30_000) + times("]", 30_000), tooDeep},
		"braces":                     {times("{a: ", 30_000) + times("}", 30_000), tooDeep},
		"dashes":                     {times("- ", 30_000) + "a", tooDeep},
		"indentation":                {staircase(maxDepth+1, "a:"), tooDeep},
		"strings in a row":           {"[" + times(`"" `, 2<<20) + "]", tooMany},
		"items":                      {times("-\n", 2<<20), tooMany},
		"items after an empty block": {"a: |\nb:\n" + times(" -\n", 2<<20), tooMany},
		"items after a lone quote":   {"a: b\n  \"c\nd:\n" + times(" -\n", 2<<20), tooMany},
		"comments":                   {times("#\n\n", 2<<20), tooMany},
		"nested aliases":             {"a0: &a0 x\n" + numbered(maxDepth, "a#: &a# [*a@]\n"), tooDeep},
		"doubling aliases":           {"a0: &a0 x\n" + numbered(70, "a#: &a# [*a@, *a@]\n"), tooManyAlias},
		"doubling merges":            {"a0: &a0 {k: v}\n" + numbered(70, "a#: &a# {<<: [*a@, *a@]}\n"), tooManyAlias},
		"aliases of a text":          {"a: &a " + times("x", 1<<20) + "\nb: [" + times("*a,", 100) + "]", tooManyAlias},
		"keys":                       {numbered(maxKeys+1, "k#: v\n"), tooWide},
		"keys in braces":             {"{" + numbered(maxKeys+1, "k#: v,") + "}", tooWide},
		"merged keys":                {"a: &a {" + numbered(maxKeys, "k#: v,") + "}\nb: {<<: *a, more: v}", tooWide},
		"documents":                  {times("---\na\n", 30_000), secondDocument},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("f", []byte(c.text))
		runtime.ReadMemStats(&after)
		if !strings.HasSuffix(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.want)
		}
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 400 {
			t.Errorf("%s: the refusal allocated %d MiB", name, mib)
		}
	}
}

func TestLargeDocumentsOfOrdinaryShape(t *testing.T) {
	const step = "- call: &c# a\n  tagged: !!str &t# b\n  list: &l#\n  - {k: [1, {}], j: *c#}\n  ? key\n  : v\n  <<: *base\n\n\n"
	for name, text := range map[string]string{
		"many steps":            "base: &base {x: y}\nsteps:\n" + numbered(3000, step),
		"the deepest":           strings.Repeat("[", maxDepth) + "a" + strings.Repeat("]", maxDepth),
		"the deepest, indented": staircase(maxDepth, "a:"),
		"the widest":            "{" + numbered(maxKeys, "k#: v,") + "}",
		"tabs":                  `a: "` + strings.Repeat("x\t", 1<<20) + `"`,
		"blank lines":           "a: |\n  x" + strings.Repeat("\n", 1<<20) + "b: c",
		"empty values":          strings.Repeat("- a:\n", 100_000),
		"a long key":            strings.Repeat("k", 100_000) + ": [" + strings.Repeat("a,", 30_000) + "]",
		"directives":            numbered(100_000, "%TAG\t!t#! x\n") + "---\na: b",
		"a long folded line":    "[" + strings.Repeat("a b,", 100_000) + strings.Repeat("x", 8<<20) + "\n y]",
		"marks in quotes":       `stdout: "` + strings.Repeat(`[\"a\", 1]\n`, maxTokens) + `"`,
		"output full of marks":  "stdout: |\n" + strings.Repeat(`  {"a":[[1,2],{"b":"-"}]}`+"\n", 40_000) + strings.Repeat("\n", 1000) + "  end\n",
	} {
		if _, err := Parse("f", []byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEditWritesNothingThatIsPastALimit(t *testing.T) {
	deep, err := FromJSON([]byte(strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)))
	check.Must(t, err)
	if _, err := Edit([]byte("a: b\n"), NewMap().Set("a", deep)); !strings.HasSuffix(fmt.Sprint(err), tooDeep) {
		t.Errorf("got %v, want %q", err, tooDeep)
	}
}
