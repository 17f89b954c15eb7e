package screen

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func draw(t *testing.T, s *Screen) string {
	t.Cleanup(s.Close)
	return s.Draw(t.Context()).Text
}

func TestScreen(t *testing.T) {
	for raw, want := range map[string]string{
		"junk\x1b[2J\x1b[2;3Hhello":                              "\n  hello\n",
		"1\r\n2\r\n3\r\n4\r\n5":                                  "3\n4\n5\n",
		"main\x1b[?1049h\x1b[H日本 alt":                            "日本 alt\n",
		"main\x1b[?1049halt\x1b[?1049l":                          "main\n",
		"\x1b[6n\x1b[c\x1b]11;?\x07asked":                        "asked\n",
		"\x1b[1;999r\x1b[?69h\x1b[1;999s\x1bMa":                  "a\n",
		"x\x1b[2000000000b\x1b[2000000000I\x1b[2J\x1b[Hsurvived": "survived\n",
	} {
		if got := draw(t, New(outputtest.LogOf(t, 1<<20, raw), 3, 10)); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func TestScreenFollowsWritesAndResizes(t *testing.T) {
	for _, evicted := range []bool{false, true} {
		l := outputtest.LogOf(t, 1<<20, "abcdef\r\n\xc3")
		s := New(l, 5, 4)
		if got := draw(t, s); got != "abcd\nef\n" {
			t.Errorf("got %q", got)
		}
		if evicted {
			s.Close()
		}
		s.Resize(5, 8)
		l.Append([]byte("\xa9bcdef"))
		if got := draw(t, s); got != "abcd\nef\nébcdef\n" {
			t.Errorf("got %q", got)
		}
		s.Resize(2, 8)
		if got := draw(t, s); got != "ef\nébcdef\n" {
			t.Errorf("got %q", got)
		}
	}
}

func TestScreenOfAFloodStaysSmall(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	lines := strings.Repeat(strings.Repeat("x", 150)+"\r\n", 5000)
	for _, prefix := range []string{lines + lines, "\x1b[?1049h"} {
		s := New(outputtest.LogOf(t, 1<<20, prefix, lines, "last"), 40, 160)
		before := heap()
		if got := draw(t, s); !strings.HasSuffix(got, "x\nlast\n") {
			t.Errorf("got %q", got)
		}
		if grown := heap() - before; grown > 12<<20 {
			t.Errorf("keeps %d MiB", grown>>20)
		}
	}
}

func TestScreenStopsAndGoesOn(t *testing.T) {
	s := New(outputtest.LogOf(t, 1<<20, strings.Repeat("\x1bc", 25), "END"), 300, 330)
	t.Cleanup(s.Close)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	d := s.Draw(over)
	check.Equal(t, "the first drawing", d, Drawing{Offset: 20, Behind: true})
	for d.Behind {
		d = s.Draw(over)
	}
	check.Equal(t, "the last drawing", d, Drawing{Text: "END\n", Offset: 53})

	s.drawing <- struct{}{}
	s.Resize(5, 5)
	check.Equal(t, "a drawing while another goes on", s.Draw(over), Drawing{Behind: true})
}

func TestScreenSaysWhenItSkips(t *testing.T) {
	s, e := New(outputtest.LogOf(t, 1<<20, strings.Repeat("line\r\n", 10_000), "END"), 2, 10), newEmulator()
	behind, skipped := s.replay(t.Context(), e, output.NoEnd, time.Time{})
	check.Equal(t, "behind", behind, false)
	check.Equal(t, "skipped", skipped, true)
	check.Equal(t, "the screen", e.String(), "line\nEND")
}

func TestScreenSurvivesAPanic(t *testing.T) {
	e := newEmulator()
	e.guard(2, 40, func() { panic("in the emulator") })
	if got := e.String(); !strings.Contains(got, "could not be drawn") {
		t.Errorf("got %q", got)
	}
}
