package text

// The moves in this file take the cursor to other lines. Where the passage does
// not show which line is meant, they go to a new one, so a guess erases nothing.

// plainHeight bounds a move down past the last line of a stream that is no terminal.
const plainHeight = 24

// vertical returns the canvas, for something that may take the cursor to another line.
func (c *Cleaner) vertical() *canvas {
	v := c.open()
	v.moved = true
	v.quiet = 0
	c.MovedAt = c.Next + 1
	return v
}

// height returns how many rows the screen has, as far as the cursor can reach them.
func (c *Cleaner) height() int {
	if len(c.Sizes) == 0 {
		return MaxRows
	}
	return max(1, min(c.size().Rows, MaxRows))
}

// hasAll reports whether no text above the canvas is left to lift.
func (c *Cleaner) hasAll() bool { return len(c.Text) == c.floor }

func (c *Cleaner) up(n int) {
	v := c.vertical()
	if n > v.row && len(v.rows) <= MaxRows {
		if !c.afford(0) {
			return
		}
		c.extend(len(v.rows) + n - v.row)
		if missing := min(n-v.row, MaxRows+1-len(v.rows)); missing > 0 && c.hasAll() && !c.grounded {
			c.afford(len(v.rows) + missing)
			v.prepend(blankRows(missing, true))
		}
	}
	v.row = max(0, v.row-n)
	v.col = min(v.col, v.width-1)
}

func (c *Cleaner) down(n int) {
	v := c.vertical()
	height := c.height()
	if v.row+n >= len(v.rows) && c.afford(0) {
		c.extend(height)
	}
	// The passage may have begun above rows that were drawn before it.
	unknown := c.hasAll() && !c.grounded
	bottom := height - 1
	if v.located {
		bottom += v.top - v.first
	} else if !v.terminal && !unknown {
		bottom = plainHeight - 1
	}
	c.goTo(min(v.row+n, max(bottom, len(v.rows)-1)), unknown)
}

// goTo puts the cursor in a row, which may lie below the last.
func (c *Cleaner) goTo(row int, unknown bool) {
	v := c.canvas
	if missing := row + 1 - len(v.rows); missing > 0 && c.afford(2*missing) {
		v.rows = append(v.rows, blankRows(missing, unknown)...)
	}
	v.row = max(0, min(row, len(v.rows)-1))
	v.col = min(v.col, v.width-1)
	c.evict()
}

// toNewRow puts the cursor at the start of the first row below all text.
func (c *Cleaner) toNewRow() {
	v := c.canvas
	for v.row = len(v.rows); v.row > 0 && len(v.rows[v.row-1].cells) == 0 && v.rows[v.row-1].newline == none; {
		v.row--
	}
	v.col = 0
	if v.row == len(v.rows) {
		v.rows = append(v.rows, v.newRow())
	}
	c.evict()
}

// toRow goes to a row of the screen.
func (c *Cleaner) toRow(n int) {
	v := c.vertical()
	height := c.height()
	if !v.located {
		c.extend(height + 1)
		v.located = true
		switch {
		case c.hasAll() && c.grounded && len(v.rows) <= height, len(v.rows) >= height && height == c.size().Rows:
			v.top = v.first
		default:
			col := v.col
			c.toNewRow()
			v.top = v.first + v.row
			v.col = col
			v.guessed = true
		}
	}
	v.top = max(v.top, v.first+len(v.rows)-height)
	if v.guessed && v.saved && n == height-1 {
		v.margin = 1 // This is a status line, whose margin was set before the passage began.
	}
	c.goTo(v.top-v.first+min(n, height-1), v.guessed)
}

// setMargin keeps the rows below bottom from scrolling, as apt does for its progress bar.
func (c *Cleaner) setMargin(bottom int) {
	c.toRow(0)
	v := c.canvas
	v.col = 0
	v.margin = 0
	if v.terminal && bottom > 1 {
		v.margin = max(0, c.height()-bottom)
	}
}

func (c *Cleaner) restore() {
	v := c.vertical()
	if !v.saved || v.savedRow < v.first || v.savedRow >= v.first+len(v.rows) {
		c.toNewRow()
		v.saved = true
		v.savedRow = v.first + v.row
		v.savedCol = 0
	}
	v.row = v.savedRow - v.first
	v.col = v.savedCol
}

func (c *Cleaner) eraseInDisplay(mode int32) {
	const below, above, all = 0, 1, 2
	switch v := c.canvas; {
	case mode == all, mode == below && v != nil && v.home:
		c.newPage()
	case mode == below:
		c.eraseInLine(below)
		if v != nil && c.afford(len(v.rows)-v.row) {
			for i := v.row + 1; i < len(v.rows); i++ {
				v.eraseFrom(&v.rows[i], 0)
				v.rows[i].newline = none
			}
		}
	case mode == above:
		c.eraseInLine(above)
		if v != nil && v.located && c.afford(v.row) {
			for i := max(0, v.top-v.first); i < v.row; i++ {
				v.eraseFrom(&v.rows[i], 0)
			}
		}
	}
}

// newPage follows the clearing of the screen. What was on it stays, out of the cursor's reach.
func (c *Cleaner) newPage() {
	if v := c.canvas; v != nil {
		v.row = 0
		v.col = 0 // Blank rows before the cursor would be kept.
		c.close()
	}
	if c.Line < len(c.Text) || len(c.Text) == 0 && len(c.lead) > 0 {
		c.add(newline, c.After(len(c.Text)), implied)
	}
	c.Line = len(c.Text)
	c.floor = len(c.Text)
	c.grounded = true
	c.afterCR = false
	c.lead = nil
	c.MovedAt = c.Next + 1
}
