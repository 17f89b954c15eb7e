package output

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// Format is how raw bytes become the text of a reply.
type Format int

// The formats.
const (
	Text   Format = iota // valid UTF-8 without escape sequences, NUL or redrawn frames
	Raw                  // valid UTF-8
	Exact                // the bytes themselves
	Base64               // the bytes, encoded
)

const (
	bel = 0x07
	esc = 0x1b
)

// Where a cleaner stands in an escape sequence (ECMA-48).
type state uint8

const (
	ground       state = iota
	escape             // after ESC
	intermediate       // ESC, then bytes 0x20 to 0x2f
	control            // ESC [
	inString           // ESC ] and the other strings
)

// A cleaner turns a range of a stream into text, and remembers which raw bytes
// each part came from. Its result does not depend on how its input is split.
//
// A newline always returns it to the ground state. That bounds the harm of a
// broken sequence, and lets cleaning begin at any line.
type cleaner struct {
	format Format
	text   []byte
	spans  []span
	line   int // where the last line of text starts

	start, next int64 // the range of the stream that has been fed
	settled     int64 // where an unfinished sequence or a last CR begins; else next
	frame       int64 // where the text that last replaced a line begins; else start
	state       state
	afterCR     bool // the next text starts the line afresh
}

// A span is a run of text, up to the next span, that is copied from the stream
// at offset, or that replaces one byte there for each U+FFFD.
type span struct {
	offset   int64
	pos      int32
	replaced bool
}

const replacement = "\uFFFD"

// replacements stands for a run of NULs.
var replacements = []byte(strings.Repeat(replacement, 128))

func newCleaner(format Format, offset int64) *cleaner {
	return &cleaner{format: format, start: offset, next: offset, settled: offset, frame: offset}
}

// reset has c begin afresh at offset, in the memory that it has.
func (c *cleaner) reset(offset int64) {
	text, spans := c.text[:0], c.spans[:0]
	*c = *newCleaner(c.format, offset)
	c.text, c.spans = text, spans
}

// feed cleans p, which must come from offset c.next. Unless p is the last of the
// stream, a split character at its end is not taken and must be fed again.
func (c *cleaner) feed(p []byte, last bool) {
	for len(p) > 0 {
		n := 1
		switch {
		case c.state == inString && p[0] > esc:
			for n < len(p) && p[n] > esc {
				n++
			}
		case c.state != ground:
			if !c.step(p[0]) {
				n = 0
			}
		case c.format == Text && p[0] == esc:
			c.state = escape
		case c.format == Text && p[0] == 0:
			for n < min(len(p), len(replacements)/len(replacement)) && p[n] == 0 {
				n++
			}
			c.emit(replacements[:n*len(replacement)], true)
		case c.format == Text && p[0] == '\r':
			for c.afterCR = true; n < len(p) && p[n] == '\r'; {
				n++
			}
		default:
			if n = c.plain(p); n > 0 {
				c.emit(p[:n], false)
			} else if !last && !utf8.FullRune(p) {
				return
			} else {
				c.emit(replacements[:len(replacement)], true)
				n = 1
			}
		}
		p, c.next = p[n:], c.next+int64(n)
		if c.state == ground && !c.afterCR {
			c.settled = c.next
		}
	}
	if last {
		c.settled = c.next
	}
}

// hasControls reports whether p has any of the bytes that Text treats specially, besides invalid ones.
func hasControls(p []byte) bool {
	return bytes.IndexByte(p, esc) >= 0 || bytes.IndexByte(p, '\r') >= 0 || bytes.IndexByte(p, 0) >= 0
}

// step advances an escape sequence, and reports whether b is part of it.
func (c *cleaner) step(b byte) bool {
	switch {
	case b == esc:
		c.state = escape
	case c.state == inString:
		if b == bel || b == '\n' {
			c.state = ground
		}
		return b != '\n'
	case b < 0x20 || b > 0x7e:
		c.state = ground
		return false
	case c.state == control:
		if b >= 0x40 {
			c.state = ground
		}
	case b < 0x30:
		c.state = intermediate
	case c.state == escape && b == '[':
		c.state = control
	case c.state == escape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		c.state = inString
	default:
		c.state = ground
	}
	return true
}

// plain returns how many of p's first bytes need no cleaning.
func (c *cleaner) plain(p []byte) int {
	if c.format != Text && c.format != Raw {
		return len(p)
	}
	for i := 0; i < len(p); {
		switch b := p[i]; {
		case b >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(p[i:])
			if size == 1 {
				return i
			}
			i += size
		case b <= esc && (b == esc || b == '\r' || b == 0) && c.format == Text:
			return i
		default:
			for i++; i+8 <= len(p) && plainWord(binary.LittleEndian.Uint64(p[i:])); {
				i += 8
			}
		}
	}
	return len(p)
}

// plainWord reports whether all eight bytes of a word are ASCII, and none is NUL, CR or ESC.
func plainWord(word uint64) bool {
	// Taking one from each byte sets the top bit of those that are zero.
	const each = 0x0101010101010101
	return (word|(word-each)|((word^'\r'*each)-each)|((word^esc*each)-each))&(0x80*each) == 0
}

func (c *cleaner) emit(p []byte, replaced bool) {
	if c.afterCR && p[0] != '\n' {
		c.text, c.frame = c.text[:c.line], c.next
		for n := len(c.spans); n > 0 && int(c.spans[n-1].pos) >= c.line; n-- {
			c.spans = c.spans[:n-1]
		}
	}
	c.afterCR = false
	if n := len(c.spans); n == 0 || c.spans[n-1].replaced != replaced || c.spans[n-1].at(len(c.text)) != c.next {
		c.spans = append(c.spans, span{c.next, int32(len(c.text)), replaced})
	}
	if i := lastIndex(p, '\n'); i >= 0 {
		c.line = len(c.text) + i + 1
	}
	c.text = append(c.text, p...)
}

// at returns the offset in the stream of a position in or just after the span.
func (s span) at(pos int) int64 {
	n := int64(pos) - int64(s.pos)
	if s.replaced {
		n /= int64(len(replacement))
	}
	return s.offset + n
}

// spanOf returns the index of the span that holds text[pos].
func (c *cleaner) spanOf(pos int) int {
	return sort.Search(len(c.spans), func(i int) bool { return int(c.spans[i].pos) > pos }) - 1
}

// before returns the offset of the bytes that made text[pos], or where the next text can come from.
func (c *cleaner) before(pos int) int64 {
	if pos == len(c.text) {
		return c.settled
	}
	return c.spans[c.spanOf(pos)].at(pos)
}

// after returns the offset just after the bytes that made text[:pos].
func (c *cleaner) after(pos int) int64 {
	if pos == 0 {
		return c.start
	}
	return c.spans[c.spanOf(pos-1)].at(pos)
}

// binary reports whether text[from:to] holds a replaced byte.
func (c *cleaner) binary(from, to int) bool {
	return from < to && slices.ContainsFunc(c.spans[c.spanOf(from):c.spanOf(to-1)+1], func(s span) bool { return s.replaced })
}

// boundary moves pos by steps of +1 or -1 until it splits no character.
func (c *cleaner) boundary(pos, step int) int {
	for (c.format == Text || c.format == Raw) && pos < len(c.text) && !utf8.RuneStart(c.text[pos]) {
		pos += step
	}
	return pos
}

// drop forgets text[:pos].
func (c *cleaner) drop(pos int) {
	c.start = c.after(pos)
	if pos == len(c.text) {
		c.spans = c.spans[:0]
	} else {
		c.spans = slices.Delete(c.spans, 0, c.spanOf(pos))
		c.spans[0].offset, c.spans[0].pos = c.spans[0].at(pos), int32(pos)
		for i := range c.spans {
			c.spans[i].pos -= int32(pos)
		}
	}
	c.text = slices.Delete(c.text, 0, pos)
	c.line = max(0, c.line-pos)
}
