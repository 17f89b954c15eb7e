// Package outputtest has the helpers and samples that the tests of the output packages share.
package outputtest

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// Main runs a package's tests, with the same random cases each time.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// LogOf returns a log that has had these writes, and is freed when the test ends.
func LogOf(t testing.TB, limit int64, writes ...string) *output.Log {
	l := output.NewLog(limit, output.NewSpool(t.TempDir()))
	t.Cleanup(func() { l.Shrink(0) })
	for _, w := range writes {
		l.Append([]byte(w))
	}
	return l
}

// SourceAt returns a place in a log that is named stdout.
func SourceAt(l *output.Log, offset int64) text.Source {
	return text.Source{Name: "stdout", Log: l, Offset: offset}
}

// All returns the whole of a log.
func All(l *output.Log) text.Part { return SourceAt(l, 0).Rest() }

// MarkerLine matches what stands for the middle of a text that was cut.
var MarkerLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\n?\[\.\.\. \d+ bytes omitted; [^\n]* \.\.\.\]\n`)
})

// Numbered returns n lines, each with its number.
func Numbered(n int) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, "line %d\n", i)
	}
	return b.String()
}

// OnTerminal returns the start of a log that is written to a terminal, or to a pipe if cols is zero.
func OnTerminal(l *output.Log, rows, cols int) text.Source {
	s := SourceAt(l, 0)
	if cols > 0 {
		s.Terminal = terminal{{Rows: rows, Cols: cols}}
	}
	return s
}

// TextOf returns all text from a source on.
func TextOf(s text.Source) string { return string(s.Read(text.View{Max: 1 << 26}).Text) }

type terminal []text.Size

func (t terminal) Sizes() []text.Size { return t }
