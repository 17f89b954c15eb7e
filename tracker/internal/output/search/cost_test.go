package search

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/screen"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// passes are the ways in which a stream is looked at, by this package and the others.
// Each returns what to do after a write, and at the end.
var passes = map[string]func(*output.Log) (afterWrite, atEnd func()){
	"reads":          func(l *output.Log) (func(), func()) { return reads(l, text.View{Max: 1 << 14}), nil },
	"reads that cut": func(l *output.Log) (func(), func()) { return reads(l, text.View{Max: 1 << 14, Cut: true}), nil },
	"an echo that lags behind a wait": func(l *output.Log) (func(), func()) {
		echo, wait := outputtest.All(l), outputtest.SourceAt(l, 0)
		echo.End = 0
		return func() {
			_, wait.Offset = wait.Ready(text.Text)
			echo.Offset, echo.End = echo.Read(text.View{Max: 1 << 16}).Next, l.Len()
		}, nil
	},
	"ready": func(l *output.Log) (func(), func()) {
		s := outputtest.SourceAt(l, 0)
		return func() { _, s.Offset = s.Ready(text.Text) }, nil
	},
	"watch": func(l *output.Log) (func(), func()) {
		w := watchFrom(l, 0, compile("never"), never)
		return func() { catchUp(w) }, nil
	},
	"the last bytes": func(l *output.Log) (func(), func()) {
		return func() { outputtest.SourceAt(l, -256).Read(text.View{Max: 1 << 14}) }, nil
	},
	"tail": func(l *output.Log) (func(), func()) {
		l.Append([]byte(outputtest.Numbered(100)))
		return nil, func() { outputtest.All(l).Read(text.View{Max: 200, Cut: true}) }
	},
	"search": func(l *output.Log) (func(), func()) { return nil, func() { search(l, "E+ND", 1<<20, 1<<14) } },
	"screen": func(l *output.Log) (func(), func()) {
		s := screen.New(l, 4, 20)
		return func() { s.Draw(context.Background()) }, s.Close
	},
}

func reads(l *output.Log, view text.View) func() {
	s := outputtest.SourceAt(l, 0)
	return func() { s.Offset = s.Read(view).Next }
}

func TestEveryPassIsLinear(t *testing.T) {
	for shape, c := range map[string]struct{ head, unit, tail string }{
		"an escape string": {"a\x1bPq", "~", "\x1b\\"},
		"parameters":       {"\x1b[", "1;", "m"},
		"CRs":              {"a", "\r", ""},
		"sequences":        {"", "\x1b[0m", ""},
		"erasures":         {"", "\r\x1b[K", ""},
		"frames":           {"", "\r50%", "\r"},
	} {
		for name, pass := range passes {
			l := outputtest.LogOf(t, 64<<20)
			afterWrite, atEnd := pass(l)
			for write := range slices.Chunk([]byte(c.head+strings.Repeat(c.unit, 400_000/len(c.unit))+c.tail+"END\n"), 4<<10) {
				l.Append(write)
				if afterWrite != nil {
					afterWrite()
				}
			}
			if atEnd != nil {
				atEnd()
			}
			// Beginning again at each of these hundred writes would read fifty times the log.
			if l.BytesRead() > 8*l.Len() {
				t.Errorf("%s of %s: read %d times the log", name, shape, l.BytesRead()/l.Len())
			}
		}
	}
}

func TestALongLineIsNeverInMemoryWhole(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20)
	for range 60 {
		l.Append(bytes.Repeat([]byte("x"), 1e6))
	}
	l.Append([]byte("END"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check.Equal(t, "kept", len(search(l, "(?i)xend", 2, 1<<14).Matches), 1)
	check.Equal(t, "matched", catchUp(watchFrom(l, 0, compile("END"), never)), true)
	runtime.ReadMemStats(&after)
	// Under the race detector the pool drops a quarter of its chunks.
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 30e6 {
		t.Errorf("allocated %d MB", allocated/1e6)
	}
}
