// Package render prints what shells and plugins wrote so that it is safe on a
// terminal, and lays out the command's tables.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Screen is what a writer is known to show. The zero value is a file or a pipe.
type Screen struct {
	Terminal bool
	colour   bool
	// width is in columns. Zero means no bound.
	width int
}

// ScreenOf finds out what w shows.
func ScreenOf(w io.Writer) Screen {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return Screen{}
	}
	width, _, _ := term.GetSize(int(f.Fd())) // zero if unknown
	return Screen{Terminal: true, width: width, colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// isControl reports whether r could control a terminal, or reorder the text around it.
func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Text makes a command's or a plugin's text safe to show: control characters
// become visible escapes, but for newlines and tabs, and invalid bytes U+FFFD.
func Text(text string) string {
	return escape(text, func(r rune) bool { return r != '\n' && r != '\t' && isControl(r) })
}

// Line is like Text, for text that must stay on one line.
func Line(text string) string { return escape(text, isControl) }

func escape(text string, unsafe func(rune) bool) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// JSON writes value as one line, or indented on a terminal. It also
// escapes the control characters that JSON would leave bare, such as U+009B.
func JSON(w io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if ScreenOf(w).Terminal {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var safe bytes.Buffer
	for _, r := range encoded.String() {
		if r != '\n' && isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r) // all lie in the basic plane
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}
