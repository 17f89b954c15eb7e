package setup

import (
	"bytes"
	"encoding/json"
	"strings"
)

// A node says where a value lies in a file's text. Neither library prints a file
// back as its author laid it out, so they only find nodes, and edits splice the text.
type node struct {
	key   []string // Nil for an item of a list. Only TOML's have several parts.
	start int      // The offset of the key, or of the value if there is none.
	value int      // The offset of the value.
	end   int      // The offset after the value.
	comma int      // The offset of the comma that follows, or 0.
	items []node   // What the value contains between its brackets.
}

const blanks = " \t"

func splice(text string, from, to int, with string) string { return text[:from] + with + text[to:] }

// newline returns the line end that text uses.
func newline(text string) string {
	if i := strings.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// endLine gives the last line of text a line end, if it has none.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + newline(text)
}

// indentAt returns the indentation of the line that contains an offset, and whether nothing else comes before the offset.
func indentAt(text string, at int) (indent string, first bool) {
	line := text[strings.LastIndexByte(text[:at], '\n')+1 : at]
	rest := strings.TrimLeft(line, blanks)
	return line[:len(line)-len(rest)], rest == ""
}

// lastInside returns the offset after whatever comes last between n's brackets, a comment included.
func (n node) lastInside(text string) int {
	return len(strings.TrimRight(text[:n.end-1], blanks+"\r\n"))
}

// add puts one more item between n's brackets, laid out as the last one is.
func (n node) add(text, item string) string {
	if len(n.items) == 0 {
		return splice(text, n.value+1, n.value+1, item)
	}
	last := n.items[len(n.items)-1]
	indent, ownLine := indentAt(text, last.start)
	if !ownLine {
		return splice(text, last.end, last.end, ", "+item)
	}
	at := n.lastInside(text)
	line := newline(text) + indent + item
	if rest := strings.TrimLeft(text[at:], blanks); rest[0] == '\r' || rest[0] == '\n' {
		at = len(text) - len(rest) // Blanks at the end of a line stay on it.
	}
	if last.comma != 0 {
		return splice(text, at, at, line+",")
	}
	return splice(splice(text, at, at, line), last.end, last.end, ",")
}

// drop takes out the item at index i, and one comma. Comments beside it stay.
func (n node) drop(text string, i int) string {
	item := n.items[i]
	if item.comma != 0 {
		return cut(splice(text, item.comma, item.comma+1, ""), item.start, item.end)
	}
	text = cut(text, item.start, item.end)
	if i > 0 {
		comma := n.items[i-1].comma
		text = splice(text, comma, comma+1, "")
	}
	return text
}

// cut takes out a range with the blanks on one side of it, or its whole line if nothing else is on that.
func cut(text string, from, to int) string {
	before := strings.TrimRight(text[:from], blanks)
	after := strings.TrimLeft(text[to:], blanks)
	_, first := indentAt(text, from)
	if rest, endsLine := strings.CutPrefix(strings.TrimPrefix(after, "\r"), "\n"); first && endsLine {
		return before + rest
	} else if first || len(before) == from {
		return text[:from] + after
	}
	return before + text[to:]
}

// literal writes a string, number or boolean, in a form that JSON and TOML share.
func literal(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It cannot fail for these types.
	return strings.TrimSuffix(out.String(), "\n")
}
