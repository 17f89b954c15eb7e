package window

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"0123456789\nab":   {"0123456789", "ab"},
		"rm -rf /a/b":      {"rm -rf", "↳ /a/b"},
		"rm /tmp/ab/":      {"rm /tmp/ab", "↳/"},
		"rm /tmp/ab /":     {"rm /tmp/ab", "↳ /"},
		"rm /tmp/a   /":    {"rm /tmp/a", "↳   /"},
		"漢字漢字漢字":           {"漢字漢字漢", "↳字"},
		"xxxxxxxxxxRun: a": {"xxxxxxxxxx", "↳Run: a"},
	} {
		check.Equal(t, "the rows of "+text, Wrap(text, 10), want)
	}
}

func FuzzWrapDropsNothing(f *testing.F) {
	f.Add("a"+strings.Repeat(" ", 40)+"b\n"+strings.Repeat("a ", 20), 1)
	f.Add("0123456789 漢 0123456789", 10)
	f.Fuzz(func(t *testing.T, text string, columns int) {
		if strings.Contains(text, "\n"+continued) {
			t.Skip("each line of a question begins with a label")
		}
		rows := Wrap(text, columns)
		check.Equal(t, "the rows, joined", strings.ReplaceAll(strings.Join(rows, "\n"), "\n"+continued, ""), text)
		for _, row := range rows {
			if utf8.RuneCountInString(row) > max(columns, minColumns) {
				t.Errorf("the row %q is too wide", row)
			}
		}
	})
}
