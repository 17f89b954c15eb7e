package search

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// needsNoFile is a limit under which a log stays in memory.
const needsNoFile = 64 << 10

// letters have cases that differ in length (k, s, ω, ß), or in more than their last byte (р).
var letters = strings.Split("a A b k K \u212A s S \u017F é É р Р \u0440 \u0400 ω Ω \u2126 ß \u1E9E 1 \uFFFD", " ")

func expression(t *rapid.T, depth int) string {
	kind := rapid.IntRange(0, 7).Draw(t, "kind")
	if depth == 0 {
		kind %= 3
	}
	several := func(most int, between string) string {
		parts := make([]string, rapid.IntRange(2, most).Draw(t, "parts"))
		for i := range parts {
			parts[i] = expression(t, depth-1)
		}
		return strings.Join(parts, between)
	}
	switch kind {
	case 0, 1:
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(letters), 1, 5).Draw(t, "word"), "")
	case 2:
		return rapid.SampledFrom([]string{"[ab]", "[k-s]", "[aé]", "[éр]", "[^a]", `\d`, `\s`, `\n`, ".", "^", "$", `\b`, `\B`, `\A`, `\z`, "", "a{33}"}).Draw(t, "atom")
	case 3:
		return several(4, "")
	case 4:
		return "(" + several(10, "|") + ")"
	case 5:
		return "(?:" + expression(t, depth-1) + ")" + rapid.SampledFrom([]string{"?", "*", "+", "{2}", "{0,2}", "{1,3}", "{2,}"}).Draw(t, "repeat")
	}
	return "(?i:" + expression(t, depth-1) + ")"
}

func agreesWithRegexp(t *rapid.T) {
	source := "(?m)" + rapid.SampledFrom([]string{"", "(?i)"}).Draw(t, "flags") + expression(t, 2)
	re := regexp.MustCompile(source)
	// Random text seldom matches, so some of it is made from the pattern, in other cases.
	piece := rapid.OneOf(rapid.SampledFrom(letters), rapid.SampledFrom([]string{"\n", " ", "\xff", "\xe2\x84", "\xc5"}), rapid.Custom(func(t *rapid.T) string {
		plain := strings.NewReplacer("^a", "b", "^", "", "$", "", `\b`, "", `\B`, "", `\A`, "", `\z`, "", ".", "b").Replace(source)
		return rapid.SampledFrom([]func(string) string{strings.Clone, strings.ToUpper, strings.ToLower}).Draw(t, "case")(rapid.StringMatching(plain).Draw(t, "sample"))
	}))
	raw := strings.Join(rapid.SliceOfN(piece, 1, 12).Draw(t, "text"), "")
	raw = strings.NewReplacer("\r", " ", "\x00", " ", "\x1b", " ").Replace(raw)
	raw = raw[:min(len(raw), needsNoFile-1)] + "."
	l := output.NewLog(needsNoFile, nil)
	l.Append([]byte(raw))

	var got, want []int64
	for i, line := range strings.Split(raw, "\n") {
		if re.MatchString(line) {
			want = append(want, int64(i+1))
		}
	}
	s := New(re, 0, 1<<20, never)
	s.Scan(outputtest.SourceAt(l, 0))
	for _, m := range s.Matches {
		got = append(got, m.Line)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) || s.Count != len(want) {
		t.Fatalf("search for %+q in %+q: lines %v, count %d; want %v", source, raw, got, s.Count, want)
	}

	// A line is searched in another way once it is longer than a chunk.
	if rapid.IntRange(0, 19).Draw(t, "rarely") == 7 {
		line := strings.ReplaceAll(raw, "\n", " ")
		cut := rapid.IntRange(0, len(line)).Draw(t, "before the end of the chunk")
		long := output.NewLog(1<<20, output.NewSpool(""))
		defer long.Shrink(0)
		long.Append([]byte(strings.Repeat("\r", output.ChunkSize-cut) + line + "\n"))
		if got := search(long, source, 0, 16); (got.Count == 1) != re.MatchString(line) || len(got.Matches) != got.Count {
			t.Fatalf("search for %+q in the long line %+q: counted %d, kept %d", source, line, got.Count, len(got.Matches))
		}
	}

	all := re.FindAllStringIndex(raw, -1)
	if got, want := catchUp(watchFrom(l, 0, re, never)), len(all) > 0 && all[len(all)-1][1] > 0; got != want {
		t.Fatalf("watch for %+q in %+q: matched is %v", source, raw, got)
	}
}

func TestSearchAndWatchAgreeWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			agreesWithRegexp(t)
		}
	})
}

func FuzzPattern(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreesWithRegexp)) }

func TestAMixtureOfTwoCasesIsNoMatch(t *testing.T) {
	// The first byte of one case and the second of the other spell a third letter.
	check.Equal(t, "count", search(outputtest.LogOf(t, 100, "\u0400\n"), "(?i)\u0440", 0, 100).Count, 0)
}

func TestFilterRulesOutOrdinaryText(t *testing.T) {
	const ordinary = "09:30:00 INFO compiling module 12 of the project, all is well"
	for pattern, matching := range map[string]string{
		"(?i)(error|fail|panic|fatal|warning|exception)": "FaTal",
		"(?i)ok|success":                  "o\u212A",
		`(?i)^.*\bsuccess(ful)?\b`:        "\u017Fucce\u017Fs",
		`(?i).{0,200}(error|warn).{0,20}`: "WARN",
		`(?i)ошибка`:                      "ОШИБКА",
		`\d+ (passed|failed)`:             "3 failed",
		`(?i)panic|E\d+`:                  "e42",
		`exit code [1-9]`:                 "exit code 2",
	} {
		f := analyze(compile(pattern)).filter
		absent, _ := f.find([]byte(ordinary))
		present, _ := f.find([]byte(ordinary + matching))
		check.Equal(t, pattern+" in ordinary text", absent, -1)
		check.Equal(t, pattern+" is found after it", present >= len(ordinary), true)
	}
}
