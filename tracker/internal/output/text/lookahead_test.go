package text_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

func TestAReadThatIsCutShortSeesWhatLaterErasesItsText(t *testing.T) {
	// The lengths put the move at, and across, the ends of the steps in which a read cleans and scans.
	for _, line := range []string{"plain\n", "\x1b[1;32mcoloured\x1b[0m\r\n", strings.Repeat("\x1b[1mx", 30) + "\n"} {
		for _, lines := range []int{1, 60, 111, 199} {
			for pad := range 160 {
				raw := "old\n" + strings.Repeat("-", pad) + strings.Repeat(line, lines) + fmt.Sprintf("\x1b[%dA\x1b[2Knew\x1b[%[1]dB\r", lines+1) + outputtest.Numbered(300)
				source := text.Source{Log: outputtest.LogOf(t, 1<<20, raw)}
				if whole := source.Read(text.View{Max: len(raw)}).Text; !bytes.HasPrefix(whole, []byte("new\n")) {
					t.Fatalf("%d bytes and %d lines of %q: the first line was not redrawn: %.20q", pad, lines, line, whole)
				}
				if string(source.Read(text.View{Max: 3}).Text) == "old" {
					t.Fatalf("%d bytes and %d lines of %q: a short read gave the erased text", pad, lines, line)
				}
			}
		}
	}
}
