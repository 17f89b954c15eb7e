package screen

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// On a terminal that is tall enough for all of it, text has what the emulator shows.
func TestTextAgreesWithTheEmulator(t *testing.T) {
	const rows, cols = 60, 12
	moves := []string{
		"\r\n", "\r\n", "\b", "\x1b[A", "\x1b[2A", "\x1b[B", "\x1b[3C", "\x1b[2D", "\x1b[E", "\x1b[F", "\x1b[4G", "\x1b[3;2H", "\x1b[2d", "\r\x1b[C",
		"\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[2X", "\x1b[P", "\x1b[2@", "\x1b[L", "\x1b[M", "\x1b8", "\x1b7", "\x1b[1m",
	}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		// No text ends at the edge, where terminals differ, as each piece is short and followed by a move back.
		piece := rapid.OneOf(rapid.SampledFrom(moves), rapid.SampledFrom([]string{"ab", "c", "d e", "é"}), rapid.Just("\x1b[G0123456789ABCD"))
		raw := "\x1b7"
		for i, p := range rapid.SliceOfN(piece, 0, 40).Draw(t, "pieces") {
			raw += p
			if i%3 == 2 {
				raw += "\x1b[" + fmt.Sprint(1+i%2) + "G"
			}
		}
		l := output.NewLog(1<<20, output.NewSpool(dir))
		l.Append([]byte(raw))
		s := New(l, rows, cols)
		defer s.Close()
		if got, want := outputtest.TextOf(text.Source{Log: l, Terminal: s}), s.Draw(context.Background()).Text; noSpace(got) != noSpace(want) ||
			!strings.Contains(raw, "0123") && trimLines(got) != trimLines(want) {
			t.Fatalf("%q: text is %q, the screen %q", raw, got, want)
		}
	})
}

func trimLines(cleaned string) (trimmed string) {
	for line := range strings.Lines(cleaned) {
		trimmed += strings.TrimRight(line, " \n") + "\n"
	}
	return strings.TrimRight(trimmed, "\n")
}

func noSpace(s string) string { return strings.Join(strings.Fields(s), "") }
