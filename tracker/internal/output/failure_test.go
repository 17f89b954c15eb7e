package output_test

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/outputtest"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

func TestAFileThatFailsLaterLosesOnlyTheMiddle(t *testing.T) {
	l := outputtest.LogOf(t, 64<<20, "FIRST\n", strings.Repeat("x\n", 1<<20), "BEFORE\n")
	output.BreakFile(t, l)
	l.Append([]byte("LAST\n"))

	got := string(outputtest.SourceAt(l, 0).Read(text.View{Max: 300, Cut: true}).Text)
	if !strings.HasPrefix(got, "FIRST\n") || !strings.HasSuffix(got, "x\nBEFORE\nLAST\n") || !strings.Contains(got, "temporary folder") || l.Err() == nil {
		t.Errorf("got %q, %v", got, l.Err())
	}
}
