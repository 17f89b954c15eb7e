// Package window fits the text of a question to the window that shows it.
package window

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Size is a window's, in characters. The zero value means that it is unknown.
type Size struct{ Columns, Rows int }

// OfTerminal returns the size of the process's controlling terminal.
func OfTerminal() Size {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return Size{}
	}
	defer tty.Close()
	columns, rows, _ := term.GetSize(int(tty.Fd())) // They are zero after a failure.
	return Size{columns, rows}
}

const (
	// continued begins each row of a line but its first, so that no text can pose as a line of its own.
	continued = "↳"
	// minColumns leaves room for text after that mark.
	minColumns = 10
)

// Wrap breaks the lines of text into rows that fit in a number of columns. It drops nothing:
// a space at a break goes to the next row, where it shows after the mark.
func Wrap(text string, columns int) []string {
	var rows []string
	for line := range strings.SplitSeq(text, "\n") {
		for {
			row := firstRow(line, max(columns, minColumns))
			rows = append(rows, row)
			if row == line {
				break
			}
			line = continued + line[len(row):]
		}
	}
	return rows
}

// firstRow returns the beginning of line that fits. It breaks before a space, unless that leaves half the row empty.
func firstRow(line string, columns int) string {
	row := fit(line, columns)
	if row == line {
		return row
	}
	space := strings.LastIndexByte(line[:len(row)+1], ' ')
	if words := strings.TrimRight(line[:max(space, 0)], " "); len(words) > len(row)/2 {
		return words
	}
	return row
}

// fit returns the longest beginning of line that is sure to fit. Programs and fonts
// disagree on the width of characters beyond ASCII, so each of those counts as two columns.
func fit(line string, columns int) string {
	for i, r := range line {
		columns--
		if r >= utf8.RuneSelf {
			columns--
		}
		if columns < 0 {
			return line[:i]
		}
	}
	return line
}
