package text

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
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

// Cleaner turns a range of a stream into a passage. Its result does not depend on how its input is split.
//
// A newline always returns it to the ground state. That bounds the harm of a
// broken sequence, and lets cleaning begin at any line.
type Cleaner struct {
	passage
	Line int // where the last line of text starts

	Next    int64 // how far the stream has been fed
	Settled int64 // where an unfinished sequence or a last CR begins; else Next
	Frame   int64 // where the text that last replaced a line begins; else Start
	state   state
	params  params
	afterCR bool // the next text starts the line afresh

	redrawing
}

var newline = []byte{'\n'}

const replacement = "\uFFFD"

// replacements stands for a run of NULs.
var replacements = []byte(strings.Repeat(replacement, 128))

// NewCleaner returns a cleaner that drops moves of the cursor without following them, but for CR.
// Its text only grows, or loses its last line.
func NewCleaner(format Format, offset int64) *Cleaner {
	c := new(Cleaner)
	c.format = format
	c.Reset(offset)
	return c
}

// Reset has c begin afresh at offset, in the memory that it has.
func (c *Cleaner) Reset(offset int64) {
	*c = Cleaner{
		passage: passage{format: c.format, Text: c.Text[:0], spans: c.spans[:0], Start: offset},
		Next:    offset, Settled: offset, Frame: offset,
		redrawing: redrawing{follows: c.follows, Sizes: c.Sizes, OnFrame: c.OnFrame, spare: c.spare, grounded: offset == 0},
	}
}

// Feed cleans p, which must come from offset c.Next. Unless p is the last of the
// stream, a split character at its end is not taken and must be fed again.
func (c *Cleaner) Feed(p []byte, last bool) {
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
		p = p[n:]
		c.Next += int64(n)
		if c.state == ground && !c.afterCR {
			c.Settled = c.Next
		}
	}
	if last {
		c.Settled = c.Next
	}
}

// HasControls reports whether p has any of the bytes that Text drops.
func HasControls(p []byte) bool {
	return bytes.IndexByte(p, esc) >= 0 || bytes.IndexByte(p, '\r') >= 0 || bytes.IndexByte(p, '\b') >= 0
}

// plain returns how many of p's first bytes need no cleaning.
func (c *Cleaner) plain(p []byte) int {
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
		if block := p[n:end]; c.format == Text && (HasControls(block) || bytes.IndexByte(block, 0) >= 0) || !utf8.Valid(block) {
			return n + c.scanPlain(p[n:], len(p)-n)
		}
		n = end
	}
	return n
}

// scanPlain is plain for the characters that begin in p[:end].
func (c *Cleaner) scanPlain(p []byte, end int) (i int) {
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

// emit adds text that comes from c.Next.
func (c *Cleaner) emit(p []byte, o origin) {
	if c.afterCR && p[0] != '\n' {
		c.replaceLine()
	}
	c.afterCR = false
	offset := c.Next
	if c.canvas != nil {
		n := c.draw(p, o)
		p = p[n:]
		offset += int64(n)
		if len(p) == 0 {
			return
		}
	}
	if i := output.LastIndexByte(p, '\n'); i >= 0 {
		c.Line = len(c.Text) + i + 1
	}
	c.add(p, offset, o)
}

// Before returns the offset of the bytes that made Text[pos], or where the next text can come from.
func (c *Cleaner) Before(pos int) int64 {
	if pos == len(c.Text) {
		return c.Settled
	}
	return c.spans[c.spanOf(pos)].at(pos)
}

// Drop forgets Text[:pos].
func (c *Cleaner) Drop(pos int) {
	if pos == 0 {
		return
	}
	if pos > c.fixed {
		c.canvas = nil // Its rows stay as they are shown.
	}
	c.dropFront(pos)
	c.grounded = c.grounded && pos <= c.floor
	c.Line = max(0, c.Line-pos)
	c.fixed = max(0, c.fixed-pos)
	c.floor = max(0, c.floor-pos)
	c.lead = nil
}
