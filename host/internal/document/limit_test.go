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
		"size":              {times(" ", MaxSize+1), tooLarge},
		"tokens":            {"[" + times("a,", 2<<20) + "]", tooMany},
		"brackets":          {times("[", 30_000) + times("]", 30_000), tooDeep},
		"braces":            {times("{a: ", 30_000) + times("}", 30_000), tooDeep},
		"dashes":            {times("- ", 30_000) + "a", tooDeep},
		"dashes in a flow":  {"[" + times("- ", 30_000) + "a]", tooDeep},
		"indentation":       {staircase(maxDepth+1, "a:"), tooDeep},
		"tags":              {times("!!a ", 30_000) + "a", tooDeep},
		"tags and anchors":  {times("!!a &a ", 30_000) + "a", tooDeep},
		"unindented tags":   {times("- !!seq\n", 30_000) + "- a", tooDeep},
		"nested aliases":    {"a0: &a0 x\n" + numbered(maxDepth, "a#: &a# [*a@]\n"), tooDeep},
		"doubling aliases":  {"a0: &a0 x\n" + numbered(70, "a#: &a# [*a@, *a@]\n"), tooManyAlias},
		"doubling merges":   {"a0: &a0 {k: v}\n" + numbered(70, "a#: &a# {<<: [*a@, *a@]}\n"), tooManyAlias},
		"aliases of a text": {"a: &a " + times("x", 1<<20) + "\nb: [" + times("*a,", 100) + "]", tooManyAlias},
		"keys":              {numbered(maxKeys+1, "k#: v\n"), tooWide},
		"keys of two maps":  {times("-\n"+numbered(maxKeys*3/4, " k#: v\n"), 2), tooWide},
		"keys in braces":    {"{" + numbered(maxKeys+1, "k#: v,") + "}", tooWide},
		"merged keys":       {"a: &a {" + numbered(maxKeys, "k#: v,") + "}\nb: {<<: *a, more: v}", tooWide},
		"empty items":       {times("-\n", 30_000), tooEmpty},
		"empty values":      {times("- a:\n", 30_000), tooEmpty},
		"keys alone":        {"[" + times("{a},", 30_000) + "]", tooEmpty},
		"a long key":        {times("k", 100_000) + ": [" + times("a,", 30_000) + "]", tooLongKeys},
		"a long ? key":      {"? " + times("k", 100_000) + "\n: [" + times("a,", 30_000) + "]", tooLongKeys},
		"documents":         {times("---\na\n", 30_000), secondDocument},
		"tabs":              {`a: "` + times("x\t", 100_000) + `"`, tooManyBlanks},
		"blank lines":       {"a: |\n  x" + times("\n", 100_000) + "b: c", tooManyBlanks},
		"blank last lines":  {"a: |\n  x" + times("\n", 100_000), tooManyBlanks},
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
