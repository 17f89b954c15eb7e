package screen

import (
	"bytes"
	"fmt"
	"image/color"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// The size of a cell in pixels, for programs that ask.
const cellHeight, cellWidth = 16, 8

// An answerer returns the answer to the query that ends at an offset.
type answerer = func(s *Screen, end int64) string

func fixed(answer string) answerer { return func(*Screen, int64) string { return answer } }

func cursorReport(format string) answerer {
	return func(s *Screen, end int64) string {
		row, col := s.cursorAt(end)
		return fmt.Sprintf(format, row, col)
	}
}

func sizeReport(kind, height, width int) answerer {
	return func(s *Screen, _ int64) string {
		rows, cols := s.Size()
		return fmt.Sprintf("\x1b[%d;%d;%dt", kind, rows*height, cols*width)
	}
}

// The terminal calls itself a VT220 with colour, so that programs try none of xterm's extensions.
var (
	primaryKind   = fixed("\x1b[?62;22c")
	secondaryKind = fixed("\x1b[>1;10;0c")
	unitID        = fixed("\x1bP!|00000000\x1b\\")
	version       = fixed("\x1bP>|shellhost\x1b\\")
)

// controlAnswers is keyed by what follows ESC [. No answer is itself a query, so a program that
// copies its input cannot start a loop. Titles and the clipboard are never reported. Nor are the
// keyboard and graphics protocols, for which silence is the way to say no.
var controlAnswers = map[string]answerer{
	"c": primaryKind, "0c": primaryKind,
	">c": secondaryKind, ">0c": secondaryKind,
	"=c": unitID, "=0c": unitID,
	">q": version, ">0q": version,
	"5n":    fixed("\x1b[0n"),
	"6n":    cursorReport("\x1b[%d;%dR"),
	"?6n":   cursorReport("\x1b[?%d;%d;1R"),
	"?996n": fixed("\x1b[?997;1n"), // The colours are dark.
	"14t":   sizeReport(4, cellHeight, cellWidth),
	"16t":   fixed(fmt.Sprintf("\x1b[6;%d;%dt", cellHeight, cellWidth)),
	"18t":   sizeReport(8, 1, 1),
	"19t":   sizeReport(9, 1, 1),
}

// answerTo returns nil unless a whole sequence is a query.
func answerTo(sequence []byte) answerer {
	switch body := sequence[2:]; {
	case sequence[1] == ']':
		return colourAnswer(body)
	case sequence[1] == '[' && bytes.HasSuffix(body, []byte("$p")):
		return modeAnswer(string(body[:len(body)-2]))
	case sequence[1] == '[':
		return controlAnswers[string(body)]
	case bytes.HasPrefix(body, []byte("$q")), bytes.HasPrefix(body, []byte("+q")):
		return fixed("\x1bP0" + string(body[:1]) + "r\x1b\\") // The setting or capability is unknown.
	}
	return nil
}

// modeAnswer says that the mode is unknown, so that the program does without it.
func modeAnswer(mode string) answerer {
	digits := strings.TrimPrefix(mode, "?")
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return nil
	}
	return fixed(fmt.Sprintf("\x1b[%s%d;0$y", mode[:len(mode)-len(digits)], number))
}

// colourAnswer answers with xterm's palette, and white on black. It ends each answer as the query ended.
func colourAnswer(body []byte) answerer {
	const palette, foreground, background, cursor = 4, 10, 11, 12
	if !bytes.Contains(body, []byte(";?")) {
		return nil
	}
	end := "\x1b\\"
	if body[len(body)-1] == ansi.BEL {
		end = "\a"
	}
	fields := strings.Split(string(body[:len(body)-len(end)]), ";")
	command, _ := strconv.Atoi(fields[0])
	var answer strings.Builder
	report := func(name string, c color.Color) {
		r, g, b, _ := c.RGBA()
		fmt.Fprintf(&answer, "\x1b]%s;rgb:%04x/%04x/%04x%s", name, r, g, b, end)
	}
	for i := 1; i < len(fields); i++ {
		// After the first, each field stands for the next of the three special colours.
		switch special := command + i - 1; {
		case fields[i] != "?":
		case command == palette:
			if index, err := strconv.ParseUint(fields[i-1], 10, 8); err == nil && i%2 == 0 {
				report(fmt.Sprint(palette, ";", index), ansi.IndexedColor(index))
			}
		case command < foreground || special > cursor:
		case special == background:
			report(strconv.Itoa(special), color.Black)
		default:
			report(strconv.Itoa(special), color.White)
		}
	}
	if answer.Len() == 0 {
		return nil
	}
	return fixed(answer.String())
}
