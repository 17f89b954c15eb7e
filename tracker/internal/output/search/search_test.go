package search

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func never() bool  { return false }
func always() bool { return true }

func compile(pattern string) *regexp.Regexp { return regexp.MustCompile("(?m)" + pattern) }

func search(l *output.Log, pattern string, around, most int) *Search {
	s := New(compile(pattern), around, most, never)
	s.Scan(outputtest.SourceAt(l, 0))
	return s
}

func TestSearchAgreesWithMatchingEachCleanedLine(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"ab", "c", "é", "\n", "\n", "\r\n", "\r", "\x1b[1m", "\x00", strings.Repeat("z", 900) + "\n"}))
		raw := strings.Repeat(strings.Join(parts.Draw(t, "parts"), "")+"\n", rapid.SampledFrom([]int{1, 60}).Draw(t, "times"))
		pattern := rapid.SampledFrom([]string{"abc", "^ab", "c$", "^$", "ab|é", "(?i)AB", `c\x{FFFD}`, "a.+c", "c\na"}).Draw(t, "pattern")
		l := output.NewLog(1<<30, output.NewSpool(dir))
		defer l.Shrink(0)
		l.Append([]byte(raw))

		var want []Match
		re, offset := regexp.MustCompile(pattern), int64(0)
		for i, line := range slices.Collect(strings.Lines(raw)) {
			c := text.NewCleaner(text.Text, 0)
			c.Feed([]byte(line), true)
			if cleaned := strings.TrimSuffix(string(c.Text), "\n"); re.MatchString(cleaned) {
				want = append(want, Match{int64(i + 1), offset, cleaned})
			}
			offset += int64(len(line))
		}
		if got := search(l, pattern, 0, 1<<30); got.Count != len(want) || !slices.Equal(got.Matches, want) {
			t.Fatalf("got %d: %.300v\nwant %d: %.300v", got.Count, got.Matches, len(want), want)
		}
	})
}

func TestSearchNumbersLinesBeyondTheGap(t *testing.T) {
	raw := outputtest.Numbered(100_000)
	l := outputtest.LogOf(t, 300_000)
	for chunk := range slices.Chunk([]byte(raw), 5000) {
		l.Append(chunk)
	}
	got := search(l, "^line (1|50000|99999)$", 2, 1000)
	want := []Match{
		{1, 0, "line 1\nline 2\nline 3"},
		{99999, int64(strings.Index(raw, "line 99999")), "line 99997\nline 99998\nline 99999\nline 100000"},
	}
	if !slices.Equal(got.Matches, want) {
		t.Errorf("got %+v", got.Matches)
	}
}

func TestSearchCountsAllAndKeepsWhatFits(t *testing.T) {
	l := outputtest.LogOf(t, 1<<20, outputtest.Numbered(1000))
	if got := search(l, "line", 0, 200); got.Count != 1000 || len(got.Matches) == 0 || len(got.Matches) > 20 {
		t.Errorf("counted %d, kept %d", got.Count, len(got.Matches))
	}
	if got := search(l, "line 500$", 1<<40, 64); len(got.Matches) != 1 || !strings.Contains(got.Matches[0].Text, "499\nline 500\nline 501") {
		t.Errorf("with too much context, got %+v", got.Matches)
	}
}

func TestSearchTreatsALongLineAsOne(t *testing.T) {
	filler := strings.Repeat("x", 3*output.ChunkSize)
	raw := "BEGIN" + filler[:output.ChunkSize-8] + "NEEDLE" + filler + "\x1b[1mLAST\nend"
	l := outputtest.LogOf(t, 1<<20, raw)
	for pattern, want := range map[string]string{
		"NEEDLE": "xNEEDLEx", "NE+DLE": "xNEEDLEx", "(?i)xlast": "xLAST", "T$": "xLAST", "^BEGIN.*LAST$": "BEGINx", "E.{1000}.*T": "BEGINx",
		"x$": "", "^x": "", `x\b`: "", "^end": "end",
	} {
		got := search(l, pattern, 0, 1000)
		if got.Count != min(len(want), 1) || len(got.Matches) != got.Count {
			t.Errorf("%s: counted %d, kept %d", pattern, got.Count, len(got.Matches))
		}
		for _, m := range got.Matches {
			if shown := outputtest.SourceAt(l, m.Offset).Read(text.View{Max: 1000}).Text; !bytes.HasPrefix(shown, []byte(m.Text)) || !strings.Contains(m.Text, want) {
				t.Errorf("%s: got %+v", pattern, m)
			}
		}
	}
}

func TestSearchFindsWhatTextShows(t *testing.T) {
	long := strings.Repeat("x", 2*output.ChunkSize)
	for name, c := range map[string]struct {
		raw, pattern string
		want         []Match
	}{
		"an erased frame":    {"old" + long + "\rnew\n", "old", nil},
		"the last frame":     {"a\nold" + long + "\rnew\r\nb\n", "^new$", []Match{{2, 2, "a\nnew\nb"}}},
		"an escape string":   {"\x1bP" + long + "secret\x1b\\shown\n", "secret", nil},
		"around one":         {"be\x1b]" + long + "\afore\n", "before", []Match{{1, 0, "before"}}},
		"half a character":   {"a\xc3", `\x{FFFD}`, nil},
		"an invalid byte":    {"a\xffb\n", "a.b", []Match{{1, 0, "a\uFFFDb"}}},
		"a short, last line": {"a\r\nb\r", "b$", []Match{{2, 3, "a\nb"}}},
	} {
		got := search(outputtest.LogOf(t, 1<<20, c.raw), c.pattern, 1, 100)
		check.Equal(t, name+": matches", got.Matches, c.want)
		check.Equal(t, name+": count", got.Count, len(c.want))
	}
}

func TestSearchGoesOnFromWhereItStopped(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, outputtest.Numbered(100_000))
	whole := search(l, `7\d*7$`, 0, 1<<24)
	var matches []Match
	var count, rounds int
	for rest := (output.Range{Offset: 0, Bytes: l.Len()}); rest.Bytes > 0; rounds++ {
		s := New(compile(`7\d*7$`), 0, 1<<24, always)
		_, rest = s.Scan(outputtest.SourceAt(l, rest.Offset))
		matches = append(matches, s.Matches...)
		count += s.Count
	}
	check.Equal(t, "it stopped early", rounds > 1, true)
	check.Equal(t, "count", count, whole.Count)
	check.Equal(t, "matches", matches, whole.Matches)
}

func TestSearchStopsInsideALine(t *testing.T) {
	for _, length := range []int{output.ChunkSize / 2, 4 * output.ChunkSize} {
		l := outputtest.LogOf(t, 64<<20, "a\n", strings.Repeat("x", length), "y\n")
		s := New(compile(`.{0,1000}x$`), 0, 100, always)
		_, rest := s.Scan(outputtest.SourceAt(l, 0))
		check.Equal(t, "rest", rest, output.Range{Offset: 2, Bytes: l.Len() - 2})
		check.Equal(t, "count", s.Count, 0)
		check.Equal(t, "the work was bounded", s.meter.spent < 2*askEvery, true)
	}
}

func TestSearchReportsWhatIsOverwrittenUnderIt(t *testing.T) {
	for _, unit := range []string{"x", "x\n"} {
		raw := strings.Repeat(unit, 4<<20/len(unit))
		l := outputtest.LogOf(t, 4<<20, raw)
		s := New(compile(`.{0,50}\PL\PL`), 0, 100, sync.OnceValue(func() bool { return l.Append([]byte(raw)) < 0 }))
		lost, rest := s.Scan(outputtest.SourceAt(l, 0))
		check.Equal(t, "lost", lost, []output.Range{{Offset: 512 << 10, Bytes: 3584 << 10}})
		check.Equal(t, "bytes left", rest.Bytes, 0)
	}
}

// benchmarkPatterns runs f on 60 MB in which nothing matches.
func benchmarkPatterns(b *testing.B, f func(*output.Log, *regexp.Regexp)) {
	const (
		plain = "2026-01-31 09:30:00 INFO compiling module %d of the project, all is well\n"
		words = "(?i)(error|fail|panic|fatal|warning|exception)"
	)
	for _, c := range []struct{ name, line, pattern string }{
		{"literal", plain, "FAILED"},
		{"words", plain, words},
		{"surrounded", plain, `(?i).{0,200}\b(error|warn(ing)?)\b.{0,200}`},
		{"classes", plain, `\d{3}\.\d+ ?m?s`},
		{"coloured", "2026-01-31 09:30:00 \x1b[32mINFO\x1b[0m compiling module %d of the project, all is well\r\n", words},
		{"cyrillic", "сборка модуля %d этого проекта, всё в порядке\n", words},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := outputtest.LogOf(b, 64<<20)
			var lines []byte
			for i := range 10_000 {
				lines = fmt.Appendf(lines, c.line, i)
			}
			for l.Len() < 60e6 {
				l.Append(lines)
			}
			b.SetBytes(l.Len())
			for b.Loop() {
				f(l, compile(c.pattern))
			}
		})
	}
}

func BenchmarkSearch(b *testing.B) {
	benchmarkPatterns(b, func(l *output.Log, re *regexp.Regexp) { New(re, 0, 1<<14, never).Scan(outputtest.SourceAt(l, 0)) })
}
