package text

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

const (
	// maxLifted is the longest line that is laid out whole. Of a longer one only the end can be redrawn.
	maxLifted = 64 << 10
	// A few bytes can ask for work on thousands of cells. Each byte of output pays
	// for workPerByte, of which maxWork can be saved up; what is not paid for is not done.
	workPerByte, maxWork = 8, 1 << 20
)

// redrawing is the part of a cleaner that follows the cursor. Text is appended
// to the passage until the cursor first leaves its end. The lines that it reaches
// are then lifted onto a canvas, and go back once it has left them alone for long enough.
type redrawing struct {
	follows bool
	Sizes   []Size  // of the terminal, if there is one
	lead    []byte  // what was written before the passage on its first line, which says in which column it begins
	canvas  *canvas // nil while the cursor is at the end
	fixed   int     // between feeds, the text from here on shows the canvas
	// The cursor cannot reach the text before floor. If grounded, the screen began
	// there. Otherwise there may be more rows above, which are not part of the passage.
	floor    int
	grounded bool
	MovedAt  int64 // about where the cursor last left its line; zero if it never has
	Edits    bool  // the output has shown signs of a line editor
	paid     int64 // the work that has been done, as of an offset times workPerByte
	spare    []cell

	// OnFrame, unless nil, is called before text that came from shown on is erased. It may call ShowFrame.
	OnFrame func()
	shown   int64
}

// NewRedrawer returns a cleaner of Text that follows the cursor on a terminal of these sizes, or on none.
func NewRedrawer(offset int64, sizes []Size) *Cleaner {
	c := NewCleaner(Text, offset)
	c.follows = true
	c.Sizes = sizes
	return c
}

// size returns the terminal's size at present, or zeros.
func (c *Cleaner) size() (now Size) {
	for i, s := range c.Sizes {
		if i == 0 || s.Offset <= c.Next {
			now = s
		}
	}
	return now
}

// afford reports whether the output so far has paid for the work already done, and if so charges for more.
func (c *Cleaner) afford(work int) bool {
	now := c.Next*workPerByte + maxWork
	if c.paid > now {
		return false
	}
	c.paid = max(c.paid, now-maxWork) + int64(work)
	return true
}

// open returns the canvas, which has at least the cursor's line.
func (c *Cleaner) open() *canvas {
	if c.canvas != nil {
		c.fit(c.canvas)
		return c.canvas
	}
	last := c.lift(len(c.Text))
	last.owner = c
	c.canvas = last
	c.Edits = true
	if c.afterCR {
		last.carriageReturn()
	}
	c.evict()
	return last
}

func (c *Cleaner) fit(v *canvas) {
	v.width = maxCols
	v.terminal = len(c.Sizes) > 0
	if v.terminal {
		v.width = max(2, min(c.size().Cols, maxCols))
	}
}

// lift takes the last line out of the text, and lays it out. The line ends at end, before its newline if it has one.
func (c *Cleaner) lift(end int) *canvas {
	near := max(c.floor, end-maxLifted)
	start := near + output.LastIndexByte(c.Text[near:end], '\n') + 1
	if start == near && near > c.floor {
		start = c.Boundary(end-maxCols/2, +1)
	}
	v := &canvas{rows: blankRows(1, false), dirtyFrom: math.MaxInt, dirtyTo: math.MinInt}
	v.rows[0].cells = c.spare[:0]
	c.spare = nil
	c.fit(v)
	if start == 0 && len(c.lead) > 0 {
		before := NewRedrawer(c.Start-int64(len(c.lead)), c.Sizes)
		before.Feed(c.lead, false)
		before.hideCanvas()
		v.col = before.open().col
		c.lead = nil
		v.rows[0].cells = slices.Repeat([]cell{{kind: earlier}}, v.col)
	}
	for s, end := range c.runs(start, end) {
		for pos := int(s.pos); pos < end; {
			_, n := utf8.DecodeRune(c.Text[pos:end])
			v.put(c.Text[pos:pos+n], s.at(pos), [...]cellKind{copied: written, replaced: invalid, implied: blank}[s.origin])
			pos += n
		}
	}
	if end < len(c.Text) && c.spans[c.spanOf(end)].origin == copied {
		v.rows[v.row].newline = c.Before(end)
	}
	c.Truncate(start)
	return v
}

// extend lifts lines until the canvas has n rows, or there are no more within reach.
func (c *Cleaner) extend(n int) {
	v := c.canvas
	for len(v.rows) < min(n, MaxRows+1) && len(c.Text) > c.floor && c.Text[len(c.Text)-1] == '\n' {
		length := len(c.Text)
		line := c.lift(length - 1)
		c.afford(length - len(c.Text) + len(v.rows))
		v.prepend(line.rows)
	}
	c.evict()
}

func (v *canvas) prepend(rows []row) {
	v.rows = slices.Insert(v.rows, 0, rows...)
	v.row += len(rows)
	v.first -= len(rows)
	if slices.ContainsFunc(rows, func(r row) bool { return r.newest >= v.owner.shown }) {
		v.dirtyFrom = v.first
		v.dirtyTo = max(v.dirtyTo, v.first+len(rows)-1)
	}
}

// evict moves the rows that are out of the cursor's reach back to the text.
func (c *Cleaner) evict() {
	for v := c.canvas; len(v.rows) > MaxRows+1 && v.row > 0; {
		c.addRow(&v.rows[0], true)
		c.spare = v.rows[0].cells
		v.rows[0].cells = nil
		v.rows = v.rows[1:]
		v.row--
		v.first++
	}
}

// draw writes text on the canvas, and returns how much it took before it could close that.
func (c *Cleaner) draw(p []byte, o origin) (n int) {
	v := c.open()
	offset := c.Next
	for n < len(p) {
		size := 1
		switch {
		case p[n] == '\n':
			v.lineFeed(offset)
			if v.row == len(v.rows)-1 && (!v.moved || v.quiet > MaxRows) {
				c.close()
				return n + 1
			}
		case o == replaced:
			size = len(replacement)
			v.put(p[n:n+size], offset, invalid)
			offset -= int64(size - 1)
		default:
			if p[n] >= utf8.RuneSelf {
				_, size = utf8.DecodeRune(p[n:])
			}
			v.put(p[n:n+size], offset, written)
		}
		n += size
		offset += int64(size)
		if len(v.rows) > MaxRows+1 {
			c.evict()
		}
	}
	return n
}

// close moves all of the canvas back to the text.
func (c *Cleaner) close() {
	c.addRows(0, len(c.canvas.rows)-1)
	c.spare = c.canvas.rows[0].cells
	c.canvas = nil
	c.Line = output.LastIndexByte(c.Text, '\n') + 1
}

// isNarrow reports whether the last line is in the text, and surely did not wrap.
func (c *Cleaner) isNarrow() bool {
	length := len(c.Text) - c.Line
	if c.Line == 0 {
		length += len(c.lead)
	}
	return c.canvas == nil && (len(c.Sizes) == 0 || length <= c.size().Cols || length > maxLifted)
}

// replaceLine erases the cursor's line, for the text that follows a CR.
func (c *Cleaner) replaceLine() {
	if c.isNarrow() {
		if c.OnFrame != nil && len(c.Text) > c.Line && c.After(len(c.Text)) > c.shown {
			c.endFrame()
		}
		c.Truncate(c.Line)
		c.Frame = c.Next
		if c.Line == 0 {
			c.lead = nil
		}
		return
	}
	v := c.open()
	for v.eraseFrom(&v.rows[v.row], 0); v.restarts && v.row > 0 && v.rows[v.row-1].wrapped; {
		v.row--
		v.eraseFrom(&v.rows[v.row], 0)
	}
	if v.restarts && v.row == 0 {
		c.Truncate(c.floor + output.LastIndexByte(c.Text[c.floor:], '\n') + 1) // The line may have begun out of reach.
	}
	if v.restarts && !v.moved {
		v.rows = v.rows[:v.row+1]
	}
}

func (c *Cleaner) eraseInLine(mode int32) {
	const toEnd, toCursor, whole = 0, 1, 2
	switch {
	case mode > whole, mode == toEnd && c.canvas == nil && !c.afterCR:
	case mode != toCursor && c.afterCR && c.isNarrow():
		c.replaceLine()
	case mode == toCursor:
		if v := c.open(); v.afford(v.col) {
			v.erase(&v.rows[v.row], 0, v.col+1)
		}
	case mode == toEnd:
		v := c.open()
		v.eraseFrom(&v.rows[v.row], v.col)
	default:
		v := c.open()
		v.eraseFrom(&v.rows[v.row], 0)
	}
}

// OnCanvas reports whether the last lines are being redrawn, so that any of them may yet change.
func (c *Cleaner) OnCanvas() bool { return c.canvas != nil }

// Fixed returns the length of the text before the lines that are being redrawn.
func (c *Cleaner) Fixed() int {
	if c.canvas != nil {
		return c.fixed
	}
	return len(c.Text)
}

// Freeze puts Text[:pos] out of the cursor's reach.
func (c *Cleaner) Freeze(pos int) { c.floor = max(c.floor, pos) }

// Reach returns the start of the first line that the cursor can still get to, or that is within most bytes of the canvas.
func (c *Cleaner) Reach(most int) int {
	end := c.Fixed()
	pos := output.LastIndexByte(c.Text[:end], '\n') + 1
	for lines := bytes.Count(c.Text[pos:], newline); lines < MaxRows && pos > c.floor; lines++ {
		start := bytes.LastIndexByte(c.Text[:pos-1], '\n') + 1
		if end-start > most {
			break
		}
		pos = start
	}
	return pos
}
