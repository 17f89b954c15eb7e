package text

// Where a cleaner stands in an escape sequence (ECMA-48).
type state uint8

const (
	ground       state = iota
	escape             // after ESC
	intermediate       // ESC, then bytes 0x20 to 0x2f
	control            // ESC [
	inString           // ESC ] and the other strings
)

// params are the first numbers of a control sequence. One that is absent is zero.
type params struct {
	values [2]int32
	index  int32
	// marker is the last byte that was neither digit nor semicolon. It makes the sequence another one.
	marker byte
}

const maxParam = 1 << 16

// count returns a parameter for which zero means one.
func (p params) count(i int) int { return int(max(1, p.values[i])) }

// InSequence reports whether the bytes so far end inside an escape sequence.
func (c *Cleaner) InSequence() bool { return c.state != ground }

// sequence goes on with an escape sequence, and returns how many bytes of p are part of it.
func (c *Cleaner) sequence(p []byte) (n int) {
	for ; n < len(p) && c.state != ground; n++ {
		switch b := p[n]; {
		case b == esc:
			c.state = escape
		case c.state == inString:
			if b == bel || b == '\n' {
				c.state = ground
			}
			if b == '\n' {
				return n
			}
			for n+1 < len(p) && p[n+1] > esc && b != bel {
				n++
			}
		case b < 0x20 || b > 0x7e:
			c.state = ground
			return n
		case c.state == control && b < 0x40:
			c.params.take(b)
		case c.state == control:
			c.state = ground
			if b != 'm' {
				c.perform(b, c.params)
			}
		case b < 0x30:
			c.state = intermediate
		case c.state == intermediate:
			c.state = ground
		case b == '[':
			c.state = control
			c.params = params{}
		case b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_':
			c.state = inString
		default:
			c.state = ground
			c.performShort(b)
		}
	}
	return n
}

// colourLength returns the length of the sequence with which p begins, at an ESC, if it is whole and sets colours, or else 0.
func colourLength(p []byte) int {
	if len(p) < 3 || p[1] != '[' {
		return 0
	}
	n := 2
	for n < len(p)-1 && p[n]-'0' <= ';'-'0' {
		n++
	}
	if p[n] != 'm' {
		return 0
	}
	return n + 1
}

func (p *params) take(b byte) {
	switch {
	case b == ';':
		p.index = min(p.index+1, int32(len(p.values)))
	case b < '0' || b > '9':
		p.marker = b
	case int(p.index) < len(p.values):
		p.values[p.index] = min(maxParam, 10*p.values[p.index]+int32(b-'0'))
	}
}

// performShort carries out a sequence of ESC and one byte.
func (c *Cleaner) performShort(final byte) {
	switch final {
	case '7':
		c.perform('s', params{})
	case '8':
		c.perform('u', params{})
	case 'M':
		c.perform('A', params{})
	case 'c':
		c.perform('J', params{values: [2]int32{2}})
	case 'D', 'E':
		if c.follows {
			v := c.vertical()
			col := c.canvas.col
			v.lineFeed(none)
			if final == 'D' {
				v.col = col
			}
			c.afterCR = false
			c.evict()
		}
	}
}

// perform carries out a control sequence, if it moves the cursor or erases.
func (c *Cleaner) perform(final byte, p params) {
	if !c.follows {
		return
	}
	if p.marker != 0 {
		if p.marker == '?' && (final == 'h' || final == 'l') {
			c.setMode(p.values[0], final == 'h')
		}
		return
	}
	switch final {
	case 'K':
		c.eraseInLine(p.values[0])
	case 'J':
		c.eraseInDisplay(p.values[0])
	case 'X', 'P', '@':
		c.open().editCells(final, p.count(0))
		c.afterCR = false
	case 'L', 'M':
		c.vertical().editRows(final, p.count(0))
		c.evict()
	case 's':
		v := c.vertical()
		v.saved = true
		v.savedRow = v.first + v.row
		v.savedCol = v.col
	default:
		c.move(final, p)
	}
}

func (c *Cleaner) setMode(mode int32, on bool) {
	const autoWrap, oldAltScreen, altScreen, savingAltScreen, bracketedPaste = 7, 47, 1047, 1049, 2004
	switch mode {
	case autoWrap:
		if len(c.Sizes) > 0 && (!on || c.canvas != nil) {
			c.vertical().noWrap = !on
		}
	case bracketedPaste:
		c.Edits = true
	case oldAltScreen, altScreen, savingAltScreen:
		c.newPage()
	}
}

// move carries out a control sequence, if it moves the cursor.
func (c *Cleaner) move(final byte, p params) {
	n := p.count(0)
	switch final {
	case 'A':
		c.up(n)
	case 'B', 'e':
		c.down(n)
	case 'F':
		c.up(n)
		c.canvas.col = 0
	case 'E':
		c.down(n)
		c.canvas.col = 0
	case 'C', 'a':
		c.open().toColumn(c.canvas.col + n)
	case 'D':
		c.open().back(n)
	case 'G', '`':
		c.open().toColumn(n - 1)
	case 'H', 'f':
		c.toRow(n - 1)
		c.canvas.toColumn(p.count(1) - 1)
	case 'd':
		c.toRow(n - 1)
	case 'u':
		c.restore()
	case 'r':
		c.setMargin(int(p.values[1]))
	default:
		return
	}
	c.afterCR = false
	c.canvas.straight = false
	c.canvas.home = (final == 'H' || final == 'f') && n == 1 && p.count(1) == 1
}
