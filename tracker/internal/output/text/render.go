package text

import (
	"math"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

var space = []byte{' '}

// showCanvas adds the rows of the canvas to the text, until hideCanvas takes them off again.
func (c *Cleaner) showCanvas() {
	if v := c.canvas; v != nil {
		c.fixed = len(c.Text)
		c.addRows(0, len(v.rows)-1)
		c.Line = output.LastIndexByte(c.Text, '\n') + 1
	}
}

func (c *Cleaner) hideCanvas() {
	if c.canvas != nil {
		c.Truncate(c.fixed)
	}
}

// endFrame tells OnFrame of the text that has been written since it was last shown.
func (c *Cleaner) endFrame() {
	if c.OnFrame == nil {
		return
	}
	c.OnFrame()
	c.MarkShown()
}

// MarkShown notes that the text as it stands has been seen, so OnFrame is not called for it.
func (c *Cleaner) MarkShown() {
	c.shown = c.Next
	if v := c.canvas; v != nil {
		v.dirtyFrom = math.MaxInt
		v.dirtyTo = math.MinInt
	}
}

// ShowFrame calls f while the text from start on is the lines of the frame that
// is ending, or while all of the text is as it stands.
func (c *Cleaner) ShowFrame(all bool, f func(start int)) {
	v, start := c.canvas, len(c.Text)
	if v == nil {
		f(c.Line)
		return
	}
	from, to := 0, len(v.rows)-1
	if !all {
		if v.dirtyFrom > v.dirtyTo {
			return
		}
		from, to = min(to, max(from, v.dirtyFrom-v.first)), min(to, max(from, v.dirtyTo-v.first))
		for from > 0 && v.rows[from-1].wrapped {
			from--
		}
	}
	c.addRows(from, to)
	f(start)
	c.Truncate(start)
}

// addRows adds rows of the canvas to the text, but for the blank ones at the end that are below the cursor.
func (c *Cleaner) addRows(from, to int) {
	v := c.canvas
	for to > max(from, v.row) && v.rows[to].looksBlank() {
		to--
	}
	for i := from; i < to; i++ {
		c.addRow(&v.rows[i], true)
	}
	// The cursor's line is unfinished if it is the last, as a prompt is, whatever has been below it.
	last := &v.rows[to]
	length := last.length()
	c.addRow(last, last.newline != none && (to != v.row || v.col == 0 && length > 0))
	if to == v.row && length > 0 && v.col > length && (length == len(last.cells) || last.cells[length].kind == blank) {
		c.add(space, c.After(len(c.Text)), implied) // Editors move past the space that ends a prompt.
	}
}

// looksBlank reports whether a row has only spaces. Editors write one far below their prompt, to make room for a menu.
func (r *row) looksBlank() bool {
	return !slices.ContainsFunc(r.cells, func(at cell) bool { return at.hasText() && (at.size > 1 || at.bytes[0] != ' ') })
}

// addRow adds a row to the text, and its newline if it is finished.
func (c *Cleaner) addRow(r *row, finished bool) {
	cells := r.cells[:r.length()]
	if len(cells) == 0 && r.unknown && (!r.erased || r.newline == none) {
		return
	}
	for len(cells) > 0 && cells[0].kind == earlier {
		cells = cells[1:]
	}
	blanks, begin := 0, len(c.Text)
	for i := range cells {
		at := &cells[i]
		if !at.hasText() {
			if at.kind != covered {
				blanks++
			}
			continue
		}
		for ; blanks > 0; blanks-- {
			c.add(space, at.offset, implied)
		}
		if at.kind == written {
			c.add(at.bytes[:at.size], at.offset, copied)
		} else {
			c.add(at.bytes[:at.size], at.offset, replaced)
		}
	}
	switch {
	case !finished:
	case r.wrapped:
		for _, at := range r.cells[r.length():] {
			if at.kind == blank && len(c.Text) > begin {
				c.add(space, c.After(len(c.Text)), implied)
			}
		}
	case r.newline != none:
		c.add(newline, r.newline, copied)
	default:
		c.add(newline, c.After(len(c.Text)), implied)
	}
}
