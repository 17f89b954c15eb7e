package output

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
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
		l := logOf(t, 1<<20, c.raw)
		l.End()
		if got := sourceAt(l, 0).Read(View{Max: 100, Cut: true}); string(got.Text) != c.text || got.Binary != c.binary || got.Next != l.Len() {
			t.Errorf("%q: got %q, binary %v, next %d", c.raw, got.Text, got.Binary, got.Next)
		}
	}
}

func ready(s Source, format Format) bool {
	ready, _ := s.Ready(format)
	return ready
}

func TestHoldsBackWhatIsUnfinished(t *testing.T) {
	for _, c := range []struct {
		format                     Format
		first, rest, early, latter string
	}{
		{Text, "a\xc3", "\xa9", "a", "é"},
		{Raw, "a\xc3", "\xa9\x00\r", "a", "é\x00\r"},
		{Text, "a\x1b[3", "1mb", "a", "b"},
		{Text, "a\r", "\n", "a", "\n"},
		{Raw, "a\x1b[3", "1m", "a\x1b[3", "1m"},
	} {
		view, l := View{Format: c.format, Max: 100}, logOf(t, 100, c.first)
		early := sourceAt(l, 0).Read(view)
		rest := sourceAt(l, early.Next)
		if ready(rest, c.format) || early.More {
			t.Errorf("%q: what is held back counts as news", c.first)
		}
		l.Append([]byte(c.rest))
		if latter := rest.Read(view); string(early.Text) != c.early || string(latter.Text) != c.latter || !ready(rest, c.format) {
			t.Errorf("%q then %q: got %q then %q", c.first, c.rest, early.Text, latter.Text)
		}
	}
}

func TestFramesDoNotCountAgainstTheBudget(t *testing.T) {
	l := logOf(t, 64<<20, "first\n", strings.Repeat("\r"+strings.Repeat("#", 200), 20000), "\rdone\nlast\n")
	for _, cut := range []bool{true, false} {
		if got := sourceAt(l, 0).Read(View{Max: 64, Cut: cut}); string(got.Text) != "first\ndone\nlast\n" || got.Omitted.Bytes > 0 {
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
		for _, format := range []Format{Text, Raw} {
			whole, split := newCleaner(format, 0), newCleaner(format, 0)
			whole.feed(raw, true)
			for end := 0; end < len(raw); end += int(step) + 1 {
				split.feed(raw[split.next:end], false)
			}
			split.feed(raw[split.next:], true)
			if !bytes.Equal(whole.text, split.text) {
				t.Fatalf("whole %q, split %q", whole.text, split.text)
			}
			if !utf8.Valid(whole.text) || format == Text && bytes.ContainsAny(whole.text, "\x1b\r\x00") {
				t.Fatalf("not clean: %q", whole.text)
			}
			// Going on from any character must give the rest of the text.
			pos := whole.boundary(min(int(step), len(whole.text)), -1)
			rest := newCleaner(format, 0)
			rest.feed(raw[whole.after(pos):], true)
			if !bytes.Equal(rest.text, whole.text[pos:]) {
				t.Fatalf("from %d of %q: %q", pos, whole.text, rest.text)
			}
		}
	})
}

func TestALongPlainRunEndsAtTheFirstByteThatNeedsCleaning(t *testing.T) {
	// The lengths put that byte, and the characters before it, at and across the ends of the blocks in which a run is scanned.
	for _, unit := range []string{"a", "é", "€", "😀", "a😀\n"} {
		for count := range 1100 / len(unit) {
			run := strings.Repeat(unit, count)
			for fault, inRaw := range map[string]bool{"\x1b": false, "\r": false, "\b": false, "\x00": false, "\xff": true, "\x80\x80\x80\x80": true, "\xf0\x9f": true} {
				raw := []byte(run + fault + run)
				wantRaw := len(raw)
				if inRaw {
					wantRaw = len(run)
				}
				if text, raw := newCleaner(Text, 0).plain(raw), newCleaner(Raw, 0).plain(raw); text != len(run) || raw != wantRaw {
					t.Fatalf("%d times %q, then %q: %d bytes are plain as text and %d as raw", count, unit, fault, text, raw)
				}
			}
		}
	}
}
