package search

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func catchUp(w *Watch) (matched bool) {
	for behind := true; behind && !matched && !w.meter.stopped; {
		matched, behind = w.Advance()
	}
	return matched
}

func watchFrom(l *output.Log, offset int64, re *regexp.Regexp, stop func() bool) *Watch {
	return NewWatch([]text.Part{outputtest.SourceAt(l, offset).Rest()}, re, stop)
}

func TestWatch(t *testing.T) {
	flood, long := outputtest.Numbered(200_000), strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		pattern, read string
		writes        []string // the match comes with the last, unless that is empty
	}{
		{"^ready", "", []string{"not ready\nrea", "dy"}},
		{"^ready$", "rea", []string{"dy\r\n"}},
		{"^dy", "rea", []string{"dy\n", ""}},
		{">>> ", ">>> ", []string{"1\n", ">>> "}},
		{"ok", "ok", []string{" so far", ", ok"}},
		{`\bok`, "ok", []string{"ok", " ok"}},
		{"up é", "", []string{"\x1b[32mup\x1b[", "0m \xc3", "\xa9"}},
		{`a\nb`, "", []string{"a\n", "b"}},
		{`> \z`, "", []string{"> \nmore\n", "> "}},
		{"^100%", "", []string{"99%\r", "100%"}},
		{"^100%", "", []string{long, "\r100%"}},
		{"(?i)DONE|failed", "", []string{flood, "done\n" + flood}},
		{"^x{5}y", "", []string{"a" + long, "y", ""}},
		{"^x+y", "a" + long, []string{"y", ""}},
		{"x$", "", []string{long + "y", ""}},
		{"xy", "\x1bP" + long, []string{"y\a", "xy"}},
	} {
		l := outputtest.LogOf(t, 64<<20, c.read)
		w := watchFrom(l, l.Len(), compile(c.pattern), never)
		for i, write := range c.writes {
			l.Append([]byte(write))
			matched, kept := catchUp(w), len(w.parts[0].window.Text)
			if want := i == len(c.writes)-1 && write != ""; matched != want || !matched && kept > 2*watchReach {
				t.Errorf("%s after %.20q: matched is %v, keeping %d bytes", c.pattern, write, matched, kept)
			}
		}
	}
}

func TestWatchCountsWhatItNeverSaw(t *testing.T) {
	for name, head := range map[string]string{"a split character": "123456789é", "redrawing": "a\n\x1b[Ab\n\n\n\n\n"} {
		for _, pattern := range []string{"^done", "never", `\s\pL{9}`} {
			for _, from := range []int64{0, 10, 500} {
				l := outputtest.LogOf(t, 80, head, outputtest.Numbered(1000), "done\n")
				w := watchFrom(l, from, compile(pattern), never)
				what := fmt.Sprintf("%s, %s from %d", name, pattern, from)
				check.Equal(t, what+": matched", catchUp(w), pattern == "^done")
				check.Equal(t, what+": missed", w.Missed(), l.Len()-70-max(10, from))
			}
		}
	}
}

func TestWatchCountsWhatIsLostWhileItWaits(t *testing.T) {
	l := outputtest.LogOf(t, 80, outputtest.Numbered(5))
	w := watchFrom(l, 0, compile("never"), never)
	catchUp(w)
	l.Append(make([]byte, 100))
	catchUp(w)
	check.Equal(t, "outrun", w.Missed(), 30)
	l.Append(make([]byte, 5))
	l.Shrink(0)
	catchUp(w)
	check.Equal(t, "and then freed", w.Missed(), 35)
}

// However often watches are stopped, one that begins where the last had searched finds the match.
func TestStoppedWatchesPassOverNothing(t *testing.T) {
	for pattern, unit := range map[string]string{"READY": "line\n", `.{0,20}\pL{5}`: "line\n", `Y\sNOW`: "line\n", "DY$": "x"} {
		for _, shift := range []int{-6, -2, 0} { // so that the match lies across the end of a chunk
			l := outputtest.LogOf(t, 64<<20, strings.Repeat(unit, (2*askEvery+shift)/len(unit)), "READY\nNOW\n", strings.Repeat(unit, 1000))
			rounds := 0
			for offset := int64(0); ; rounds++ {
				w := watchFrom(l, offset, compile(pattern), always)
				if catchUp(w) {
					break
				}
				next := w.Searched(l, offset)
				if next == offset {
					t.Fatalf("%s: stuck at %d of %d", pattern, offset, l.Len())
				}
				offset = next
			}
			check.Equal(t, pattern+" was stopped", rounds > 0, true)
		}
	}
}

func TestWatchStopsInsideALine(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, strings.Repeat("x", output.ChunkSize/2), "y")
	w := watchFrom(l, 0, compile(`.{0,1000}x$`), always)
	check.Equal(t, "matched", catchUp(w), false)
	check.Equal(t, "searched", w.Searched(l, 0), 0)
	check.Equal(t, "the work was bounded", w.meter.spent < 2*askEvery, true)
}

func BenchmarkWaitFor(b *testing.B) {
	benchmarkPatterns(b, func(l *output.Log, re *regexp.Regexp) { catchUp(watchFrom(l, 0, re, never)) })
}
