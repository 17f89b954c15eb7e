package output

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// Format is how raw bytes become the text of a reply.
type Format int

// The formats.
const (
	Text   Format = iota // valid UTF-8 without escape sequences, NUL or what was erased or drawn over
	Raw                  // valid UTF-8
	Exact                // the bytes themselves
	Base64               // the bytes, encoded
)

const (
	bel = 0x07
	esc = 0x1b
)

// A cleaner turns a range of a stream into a passage. Its result does not depend on how its input is split.
//
// A newline always returns it to the ground state. That bounds the harm of a
// broken sequence, and lets cleaning begin at any line.
type cleaner struct {
	passage
	line int // where the last line of text starts

	next    int64 // how far the stream has been fed
	settled int64 // where an unfinished sequence or a last CR begins; else next
	frame   int64 // where the text that last replaced a line begins; else start
	state   state
	params  params
	afterCR bool // the next text starts the line afresh

	redrawing
}

const replacement = "\uFFFD"

// replacements stands for a run of NULs.
var replacements = []byte(strings.Repeat(replacement, 128))

// newCleaner returns a cleaner that drops moves of the cursor without following them, but for CR.
// Its text only grows, or loses its last line.
func newCleaner(format Format, offset int64) *cleaner {
	c := new(cleaner)
	c.format = format
	c.reset(offset)
	return c
}

// reset has c begin afresh at offset, in the memory that it has.
func (c *cleaner) reset(offset int64) {
	*c = cleaner{
		passage: passage{format: c.format, text: c.text[:0], spans: c.spans[:0], start: offset},
		next:    offset, settled: offset, frame: offset,
		redrawing: redrawing{follows: c.follows, sizes: c.sizes, onFrame: c.onFrame, spare: c.spare, grounded: offset == 0},
	}
}

// feed cleans p, which must come from offset c.next. Unless p is the last of the
// stream, a split character at its end is not taken and must be fed again.
func (c *cleaner) feed(p []byte, last bool) {
	c.hideCanvas()
	defer c.showCanvas()
	for len(p) > 0 {
		n := 1
		switch {
		case c.state != ground:
			n = c.sequence(p)
		case c.format == Text && p[0] == esc:
			n = colourLength(p)
			if n == 0 {
				c.state = escape
				n = 1 + c.sequence(p[1:])
			}
		case c.format == Text && p[0] == 0:
			for n < min(len(p), len(replacements)/len(replacement)) && p[n] == 0 {
				n++
			}
			c.emit(replacements[:n*len(replacement)], replaced)
		case c.format == Text && p[0] == '\r':
			if c.canvas != nil && !c.afterCR {
				c.canvas.carriageReturn()
			}
			for c.afterCR = true; n < len(p) && p[n] == '\r'; {
				n++
			}
		case c.format == Text && p[0] == '\b':
			c.perform('D', params{})
		default:
			n = c.plain(p)
			if n > 0 {
				c.emit(p[:n], copied)
			} else if !last && !utf8.FullRune(p) {
				return
			} else {
				c.emit(replacements[:len(replacement)], replaced)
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

// hasControls reports whether p has any of the bytes that Text drops.
func hasControls(p []byte) bool {
	return bytes.IndexByte(p, esc) >= 0 || bytes.IndexByte(p, '\r') >= 0 || bytes.IndexByte(p, '\b') >= 0
}

// plain returns how many of p's first bytes need no cleaning.
func (c *cleaner) plain(p []byte) int {
	if c.format != Text && c.format != Raw {
		return len(p)
	}
	const longRun, largestBlock = 256, 8 << 10
	n := c.scanPlain(p, min(len(p), longRun))
	if n < longRun {
		return n
	}
	// A long run is likely to go on, and the library's searches pass over a block faster than any loop.
	for n < len(p) {
		end := min(len(p), n+min(n, largestBlock))
		for i := 1; i < utf8.UTFMax && end < len(p) && !utf8.RuneStart(p[end]); i++ {
			end--
		}
		// The block ends between characters, so only a fault in it makes it invalid.
		if block := p[n:end]; c.format == Text && (hasControls(block) || bytes.IndexByte(block, 0) >= 0) || !utf8.Valid(block) {
			return n + c.scanPlain(p[n:], len(p)-n)
		}
		n = end
	}
	return n
}

// scanPlain is plain for the characters that begin in p[:end].
func (c *cleaner) scanPlain(p []byte, end int) (i int) {
	for i < end {
		switch b := p[i]; {
		case b >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(p[i:])
			if size == 1 {
				return i
			}
			i += size
		case b <= esc && (b == esc || b == '\r' || b == 0 || b == '\b') && c.format == Text:
			return i
		default:
			for i++; i+8 <= end && plainWord(binary.LittleEndian.Uint64(p[i:])); {
				i += 8
			}
		}
	}
	return i
}

// plainWord reports whether all eight bytes of a word are ASCII, and none is below tab, or is CR or ESC.
func plainWord(word uint64) bool {
	// Taking n from each byte sets the top bit of those that are below n.
	const each = 0x0101010101010101
	return (word|(word-'\t'*each)|((word^'\r'*each)-each)|((word^esc*each)-each))&(0x80*each) == 0
}

// emit adds text that comes from c.next.
func (c *cleaner) emit(p []byte, o origin) {
	if c.afterCR && p[0] != '\n' {
		c.replaceLine()
	}
	c.afterCR = false
	offset := c.next
	if c.canvas != nil {
		n := c.draw(p, o)
		p, offset = p[n:], offset+int64(n)
		if len(p) == 0 {
			return
		}
	}
	if i := lastIndex(p, '\n'); i >= 0 {
		c.line = len(c.text) + i + 1
	}
	c.add(p, offset, o)
}

// before returns the offset of the bytes that made text[pos], or where the next text can come from.
func (c *cleaner) before(pos int) int64 {
	if pos == len(c.text) {
		return c.settled
	}
	return c.spans[c.spanOf(pos)].at(pos)
}

// drop forgets text[:pos].
func (c *cleaner) drop(pos int) {
	if pos == 0 {
		return
	}
	if pos > c.fixed {
		c.canvas = nil // Its rows stay as they are shown.
	}
	c.dropFront(pos)
	c.grounded = c.grounded && pos <= c.floor
	c.line = max(0, c.line-pos)
	c.fixed = max(0, c.fixed-pos)
	c.floor = max(0, c.floor-pos)
	c.lead = nil
}
