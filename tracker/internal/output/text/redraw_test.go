package text_test

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestTextShowsWhatWasLeftStanding(t *testing.T) {
	for _, c := range outputtest.Redrawings {
		check.Equal(t, c.Name, outputtest.TextOf(outputtest.OnTerminal(outputtest.LogOf(t, 1<<20, c.Raw), 4, c.Cols)), c.Text)
	}
}

func TestAReadTakesNothingBack(t *testing.T) {
	for _, c := range []struct{ name, read, raw, text string }{
		{"backspace", "abc", "\b\bX\r\n", "X\n"},
		{"rows", "a 0\r\nb 0\r\nc 0\r\n", "\x1b[3Aa 1\r\n\r\nc 1\r\n\x1b[Ac 2\r\n", "a 1\nc 2\n"},
		{"erased rows", "a\r\nb\r\nc\r\n", "\x1b[A\x1b[2K\x1b[A\x1b[2K\x1b[A\x1b[2Kx\r\n\r\ny\r\n", "x\n\ny\n"},
		{"columns", ">>> ", "ab\x1b[5GX\x1b[7Gc\r\n", "Xbc\n"},
		{"wrapping", "01234567", "89 \rab\r\n", "89ab\n"},
		{"a screen whose top is unknown", "a\r\n", "b\r\n\x1b[Hc\x1b[Hd\r\n", "b\nd\n"},
	} {
		s := outputtest.OnTerminal(outputtest.LogOf(t, 1<<20, c.read, c.raw), 4, 10)
		s.Offset = int64(len(c.read))
		check.Equal(t, c.name, outputtest.TextOf(s), c.text)
	}
}

func TestAFewBytesCannotAskForMuchText(t *testing.T) {
	for _, unit := range outputtest.Hostile {
		raw := []byte(strings.Repeat(unit, 300_000/len(unit)))
		c := text.NewRedrawer(0, nil)
		c.Feed(raw, true)
		if len(c.Text) > text.MaxWork+2*text.WorkPerByte*len(raw) || c.CanvasRows() > 2*text.MaxRows+1 {
			t.Errorf("%q gave %d bytes", unit, len(c.Text))
		}
	}
}

func TestProgressOfRealProgramsLeavesItsLastFrame(t *testing.T) {
	for name, c := range map[string]struct{ raw, text string }{
		"pip": {
			"Collecting a\r\n\x1b[?25l  \x1b[38;5;237m━━━━\x1b[0m 0.0/15.7 MB ?\r\x1b[2K  \x1b[38;5;70m━━━━\x1b[0m 15.7/15.7 MB\r\n\x1b[?25hSaved\r\n",
			"Collecting a\n  ━━━━ 15.7/15.7 MB\nSaved\n",
		},
		"Cargo": {
			"    Building [  ] 0/3: a     \r\x1b[K\x1b[92m   Compiling\x1b[0m b\r\n    Building [  ] 0/3: b     \r    Building [=>] 1/3: a     \r\x1b[K",
			"   Compiling b\n",
		},
		"vitest": {
			" DEV\r\n\x1b[?2026h\r\n ❯ a.test.js\x1b[2m [queued]\x1b[22m\r\n\r\n Tests 0 passed\r\n\x1b[?2026l" +
				"\x1b[?2026h\x1b[K" + strings.Repeat("\x1b[1A\x1b[K", 4) + " ✓ a.test.js\r\n\x1b[?2026l\x1bc RERUN\r\n",
			" DEV\n ✓ a.test.js\n RERUN\n",
		},
	} {
		check.Equal(t, name, outputtest.TextOf(outputtest.OnTerminal(outputtest.LogOf(t, 1<<20, c.raw), 24, 80)), c.text)
	}
}
