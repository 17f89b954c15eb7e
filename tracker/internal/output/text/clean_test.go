package text_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

var cleanings = []struct {
	raw, text string
	binary    bool
}{
	{"\x1b[1;32mok\x1b[0m\r\n", "ok\n", false},
	{"1%\r2%\r100%\ndone", "100%\ndone", false},
	{"a long frame\rshort\r\r\n", "short\n", false},
	{"kept\r", "kept", false},
	{"old\r\x1b[Knew\n", "new\n", false},
	{"\x1b]0;title\x07a\x1b]8;;http://x\x1b\\b\x1bPq#0\x1b\\c", "abc", false},
	{"\x1b(Ba\x1b=b\x1b[?2004hc", "abc", false},
	{"\x1b]0;never closed\nnext", "\nnext", false},
	{"\x1b[3é", "é", false},
	{"cut\x1b[3", "cut", false},
	{" \ttabs\a \uFFFD 😀\n\n", " \ttabs\a \uFFFD 😀\n\n", false},
	{"a\x00\xffb\xf0\x9f", "a\uFFFD\uFFFDb\uFFFD\uFFFD", true},
	{"\xff\rclean", "clean", false},
}

func TestText(t *testing.T) {
	for _, c := range cleanings {
		l := outputtest.LogOf(t, 1<<20, c.raw)
		l.End()
		if got := outputtest.SourceAt(l, 0).Read(text.View{Max: 100, Cut: true}); string(got.Text) != c.text || got.Binary != c.binary || got.Next != l.Len() {
			t.Errorf("%q: got %q, binary %v, next %d", c.raw, got.Text, got.Binary, got.Next)
		}
	}
}

func ready(s text.Source, format text.Format) bool {
	ready, _ := s.Ready(format)
	return ready
}

func TestLeavesWhatIsUnfinishedForLater(t *testing.T) {
	for _, c := range []struct {
		format                     text.Format
		first, rest, early, latter string
	}{
		{text.Text, "a\xc3", "\xa9", "a", "é"},
		{text.Raw, "a\xc3", "\xa9\x00\r", "a", "é\x00\r"},
		{text.Text, "a\x1b[3", "1mb", "a", "b"},
		{text.Text, "a\r", "\n", "a", "\n"},
		{text.Raw, "a\x1b[3", "1m", "a\x1b[3", "1m"},
	} {
		view, l := text.View{Format: c.format, Max: 100}, outputtest.LogOf(t, 100, c.first)
		early := outputtest.SourceAt(l, 0).Read(view)
		rest := outputtest.SourceAt(l, early.Next)
		if ready(rest, c.format) || early.More {
			t.Errorf("%q: what is unfinished counts as news", c.first)
		}
		l.Append([]byte(c.rest))
		if latter := rest.Read(view); string(early.Text) != c.early || string(latter.Text) != c.latter || !ready(rest, c.format) {
			t.Errorf("%q then %q: got %q then %q", c.first, c.rest, early.Text, latter.Text)
		}
	}
}

func TestFramesDoNotCountAgainstTheBudget(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, "first\n", strings.Repeat("\r"+strings.Repeat("#", 200), 20000), "\rdone\nlast\n")
	for _, cut := range []bool{true, false} {
		if got := outputtest.SourceAt(l, 0).Read(text.View{Max: 64, Cut: cut}); string(got.Text) != "first\ndone\nlast\n" || got.Omitted.Bytes > 0 {
			t.Errorf("got %q, omitting %v", got.Text, got.Omitted)
		}
	}
}

func FuzzCleaner(f *testing.F) {
	for _, c := range cleanings {
		f.Add([]byte(c.raw), uint8(0))
		f.Add([]byte(c.raw), uint8(2))
	}
	f.Fuzz(func(t *testing.T, raw []byte, step uint8) {
		for _, format := range []text.Format{text.Text, text.Raw} {
			whole, split := text.NewCleaner(format, 0), text.NewCleaner(format, 0)
			whole.Feed(raw, true)
			for end := 0; end < len(raw); end += int(step) + 1 {
				split.Feed(raw[split.Next:end], false)
			}
			split.Feed(raw[split.Next:], true)
			if !bytes.Equal(whole.Text, split.Text) {
				t.Fatalf("whole %q, split %q", whole.Text, split.Text)
			}
			if !utf8.Valid(whole.Text) || format == text.Text && bytes.ContainsAny(whole.Text, "\x1b\r\x00") {
				t.Fatalf("not clean: %q", whole.Text)
			}
			// Going on from any character must give the rest of the text.
			pos := whole.Boundary(min(int(step), len(whole.Text)), -1)
			rest := text.NewCleaner(format, 0)
			rest.Feed(raw[whole.After(pos):], true)
			if !bytes.Equal(rest.Text, whole.Text[pos:]) {
				t.Fatalf("from %d of %q: %q", pos, whole.Text, rest.Text)
			}
		}
	})
}
