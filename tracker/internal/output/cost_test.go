package output

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// passes are the ways in which a stream is looked at. Each returns what to do after a write, and at the end.
var passes = map[string]func(*Log) (afterWrite, atEnd func()){
	"reads":          func(l *Log) (func(), func()) { return reads(l, View{Max: 1 << 14}), nil },
	"reads that cut": func(l *Log) (func(), func()) { return reads(l, View{Max: 1 << 14, Cut: true}), nil },
	"an echo that lags behind a wait": func(l *Log) (func(), func()) {
		echo, wait := all(l), sourceAt(l, 0)
		echo.End = 0
		return func() {
			_, wait.Offset = wait.Ready(Text)
			echo.Offset, echo.End = echo.Read(View{Max: 1 << 16}).Next, l.Len()
		}, nil
	},
	"ready": func(l *Log) (func(), func()) {
		s := sourceAt(l, 0)
		return func() { _, s.Offset = s.Ready(Text) }, nil
	},
	"watch": func(l *Log) (func(), func()) {
		w := watchFrom(l, 0, compile("never"), never)
		return func() { catchUp(w) }, nil
	},
	"the last bytes": func(l *Log) (func(), func()) {
		return func() { sourceAt(l, -256).Read(View{Max: 1 << 14}) }, nil
	},
	"tail": func(l *Log) (func(), func()) {
		l.Append([]byte(numbered(100)))
		return nil, func() { all(l).Read(View{Max: 200, Cut: true}) }
	},
	"search": func(l *Log) (func(), func()) { return nil, func() { search(l, "E+ND", 1<<20, 1<<14) } },
	"screen": func(l *Log) (func(), func()) {
		s := NewScreen(l, 4, 20)
		return func() { s.Draw(context.Background()) }, s.Close
	},
}

func reads(l *Log, view View) func() {
	s := sourceAt(l, 0)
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
			l := logOf(t, 64<<20)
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
			if l.bytesRead > 8*l.Len() {
				t.Errorf("%s of %s: read %d times the log", name, shape, l.bytesRead/l.Len())
			}
		}
	}
}

func TestTailShowsNothingOfAnEscapeString(t *testing.T) {
	l := logOf(t, 64<<20, numbered(100), "\x1bPq", strings.Repeat("~", 2*tailReach), "\x1b\\END\n")
	if text := all(l).Read(View{Max: 200, Cut: true}).Text; bytes.Contains(text, []byte("~")) || !bytes.HasSuffix(text, []byte("END\n")) {
		t.Errorf("got %q", text)
	}
}

func TestALongLineIsNeverHeldWhole(t *testing.T) {
	l := logOf(t, 64<<20)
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

func TestALongReadLetsTheWriterIn(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		l := logOf(t, 4*pauseEvery, strings.Repeat("a", 4*pauseEvery))
		var attempts int
		var writing sync.WaitGroup
		l.inspect(NoEnd, func(s *snapshot) {
			attempts++
			if attempts > 1 {
				check.Equal(t, "the second attempt is exclusive", s.exclusive, true)
				return
			}
			write := []byte("b")
			if overwrite {
				write = make([]byte, 4*pauseEvery)
			}
			writing.Go(func() { l.Append(write) })
			p := make([]byte, pauseEvery)
			check.Eventually(t, "the write, in the middle of a read", func() bool {
				s.readAt(p, 2*pauseEvery)
				return l.end > s.end
			})
			check.Equal(t, "stale", s.stale, overwrite)
		})
		writing.Wait()
		check.Equal(t, "it was read again", attempts == 2, overwrite)
	}
}
