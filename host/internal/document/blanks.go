package document

import (
	"fmt"
	"strings"
)

// maxRescan bounds the text that the scanner goes over again: it reads the rest of a
// line for each tab in quotes, and copies a block of text for each blank line at its end.
const maxRescan = 512 << 20

var tooManyBlanks = fmt.Sprintf("this is past the limit of %d MiB for lines counted once for each of their tabs, "+
	"and blocks once for each blank line after them; remove some tabs or blank lines", maxRescan>>20)

// checkBlanks refuses a text that the scanner would take too long over.
func checkBlanks(file, text string) error {
	// The latest line at each indentation that is still open.
	type opening struct{ indent, offset int }
	open := []opening{{-1, 0}}
	var cost, blanks, offset, number int64
	// A block that ends above a line lies wholly to the right of it.
	endBlock := func(indent int) {
		for open[len(open)-1].indent > indent {
			open = open[:len(open)-1]
		}
		if blanks > 1 {
			cost += (blanks - 1) * (offset - int64(open[len(open)-1].offset))
		}
		blanks = 0
	}
	for line := range strings.Lines(text) {
		number++
		if body := strings.TrimLeft(line, " "); body == "\n" || body == "" {
			blanks++
		} else {
			indent := len(line) - len(body)
			endBlock(indent)
			if open[len(open)-1].indent == indent {
				open = open[:len(open)-1]
			}
			open = append(open, opening{indent, int(offset)})
			cost += int64(strings.Count(body, "\t")) * int64(len(body))
		}
		offset += int64(len(line))
		if cost > maxRescan {
			break
		}
	}
	endBlock(-1)
	if cost > maxRescan {
		return &Error{file, int(number), tooManyBlanks}
	}
	return nil
}
