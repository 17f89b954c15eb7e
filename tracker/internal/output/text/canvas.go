package text

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

const (
	// MaxRows is how far above the last line the cursor can go.
	MaxRows = 200
	// maxCols is the width of a stream that is no terminal. Rows are joined again as they are shown.
	maxCols = 2 << 10
	tabStop = 8
	// none stands for no offset, or no row.
	none = -1
)

// A cell is one column of a row.
type cell struct {
	offset int64
	bytes  [14]byte // a character, and the marks that combine with it
	size   uint8
	kind   cellKind
}

type cellKind uint8

const (
	blank   cellKind = iota // never written, or erased
	written                 // copied from offset
	invalid                 // U+FFFD for the byte at offset
	covered                 // by the wide character or tab before it
	earlier                 // written before the passage began, so an earlier read has returned it
)

// A row is one line of a terminal.
type row struct {
	cells   []cell
	newest  int64 // the offset of the last character that was written to it
	newline int64 // the offset of the first LF after that, or none
	wrapped bool  // its line goes on in the next row
	// unknown means that its earlier content is not part of the passage, so it is left out unless it gets text.
	unknown bool
	erased  bool // all of it has been, so it is known to be blank
}

// A canvas is the last lines of a passage, while the cursor moves about in them.
// Unlike a terminal's screen it has no colours, and it knows the offset of each character.
type canvas struct {
	owner    *Cleaner // nil while lines are laid out
	rows     []row    // never empty
	row, col int      // the cursor; col is the width when the row is full and the next character wraps
	width    int
	terminal bool // the width is that of a terminal
	noWrap   bool // the program has turned wrapping off

	straight bool // the cursor got to its row by wrapping, and has not been moved since
	restarts bool // the last CR was meant for the whole of a wrapped line
	home     bool // the cursor has just been sent to the top left corner
	moved    bool // the cursor has left its line since the canvas was opened
	quiet    int  // how many lines have been added since it last did

	// The rows below are numbered so that rows[0] is first, and so keep their numbers as rows come and go.
	first              int
	dirtyFrom, dirtyTo int // the rows written since the owner's text was last shown
	saved              bool
	savedRow, savedCol int
	located, guessed   bool // top is known, or was chosen
	top                int  // the first row of the screen
	margin             int  // how many rows at the bottom of the screen do not scroll
}

func (v *canvas) wrapsAt() int {
	if v.noWrap {
		return maxCols
	}
	return v.width
}

// put writes a character that comes from offset.
func (v *canvas) put(char []byte, offset int64, kind cellKind) {
	width := 1
	if b := char[0]; b < ' ' || b > '~' {
		width = v.widthOf(char, offset, kind)
		if width == 0 {
			return
		}
	}
	if v.col+width > v.wrapsAt() && v.col > 0 {
		v.rows[v.row].wrapped = true
		v.nextRow()
		v.straight = true
	}
	r := &v.rows[v.row]
	if v.col > len(r.cells) && !v.afford(v.col-len(r.cells)) {
		v.col = len(r.cells)
	}
	if v.col < len(r.cells) {
		old := &r.cells[v.col]
		if string(old.bytes[:old.size]) != string(char) {
			v.erase(r, v.col, v.col+width)
			if char[0] == ' ' {
				kind = blank // It was written to erase, so it is not kept at the end of a line.
			}
		}
	}
	if end := v.col + width; end > len(r.cells) {
		r.cells = append(r.cells, make([]cell, end-len(r.cells))...)
	}
	c := &r.cells[v.col]
	c.offset = offset
	c.kind = kind
	c.size = uint8(copy(c.bytes[:], char))
	for i := 1; i < width; i++ {
		r.cells[v.col+i] = cell{kind: covered}
	}
	v.col += width
	r.newest = offset
	r.newline = none
	v.home = false
	v.dirtyFrom = min(v.dirtyFrom, v.first+v.row)
	v.dirtyTo = max(v.dirtyTo, v.first+v.row)
}

// widthOf returns how many cells a character needs. It returns zero once it has dealt with one that needs none.
func (v *canvas) widthOf(char []byte, offset int64, kind cellKind) int {
	r, _ := utf8.DecodeRune(char)
	cells := v.rows[v.row].cells
	if r == '\t' {
		width := max(1, min(tabStop-v.col%tabStop, v.wrapsAt()-1-v.col))
		if v.col < len(cells) { // A tab passes over what is there.
			v.col += width
			return 0
		}
		return width
	}
	if width := displaywidth.Rune(r); width > 0 || kind == invalid {
		return max(1, width)
	}
	if at := min(v.col, len(cells)) - 1; at >= 0 {
		c := &cells[baseOf(cells, at)]
		if c.kind == written && c.offset+int64(c.size) == offset && int(c.size)+len(char) <= len(c.bytes) {
			c.size += uint8(copy(c.bytes[c.size:], char))
			return 0
		}
	}
	if unicode.IsControl(r) {
		return 0
	}
	return 1
}

// baseOf returns the column of the character that covers a column.
func baseOf(cells []cell, col int) int {
	for col > 0 && cells[col].kind == covered {
		col--
	}
	return col
}

// erase blanks some cells of a row, and the whole of a character that they have a part of.
func (v *canvas) erase(r *row, from, to int) {
	if from >= len(r.cells) {
		return
	}
	from = baseOf(r.cells, from)
	to = min(to, len(r.cells))
	for to < len(r.cells) && r.cells[to].kind == covered {
		to++
	}
	v.spoil(r, from, to)
	if to == len(r.cells) && to-from > 2 {
		r.cells = r.cells[:from]
	} else {
		clear(r.cells[from:to])
	}
}

// spoil ends the owner's frame if these cells are about to be erased before OnFrame has seen them.
func (v *canvas) spoil(r *row, from, to int) {
	if c := v.owner; c != nil && c.OnFrame != nil && r.newest >= c.shown &&
		slices.ContainsFunc(r.cells[from:to], func(at cell) bool { return at.hasText() && at.offset >= c.shown }) {
		c.endFrame()
	}
}

func (c cell) hasText() bool { return c.kind == written || c.kind == invalid }

// eraseFrom erases a row from a column on.
func (v *canvas) eraseFrom(r *row, col int) {
	v.erase(r, col, len(r.cells))
	r.cells = r.cells[:min(col, len(r.cells))]
	r.wrapped = r.wrapped && col >= v.width
	r.erased = r.erased || col == 0
}

func (v *canvas) afford(work int) bool { return v.owner == nil || v.owner.afford(work) }

func (v *canvas) newRow() row {
	r := row{newest: none, newline: none}
	if c := v.owner; c != nil {
		r.cells = c.spare[:0]
		c.spare = nil
	}
	return r
}

// nextRow goes to the start of the next row. The rows of the bottom margin stay below it.
func (v *canvas) nextRow() {
	v.row++
	v.col = 0
	if v.row == len(v.rows) {
		v.rows = append(v.rows, v.newRow())
	} else if v.margin > 0 && v.first+v.row == v.top+v.owner.height()-v.margin && v.afford(v.margin) {
		v.rows = slices.Insert(v.rows, v.row, v.newRow())
		v.top++
	}
}

// lineFeed ends a line with the LF at offset. It also returns the cursor to the left, as it does in a log.
func (v *canvas) lineFeed(offset int64) {
	if r := &v.rows[v.row]; r.newline == none {
		r.newline = offset
	}
	if v.row == len(v.rows)-1 {
		v.quiet++
	}
	v.nextRow()
	v.straight = false
	v.home = false
}

// carriageReturn goes to the start of the row. A progress line that is too wide means the start of its
// line. A line editor means the row: it writes one character past the edge and then CR, to force the wrap.
func (v *canvas) carriageReturn() {
	v.restarts = !v.terminal || v.straight && v.col > 1
	v.col = 0
}

func (v *canvas) toColumn(col int) { v.col = min(col, v.width-1) }

func (v *canvas) back(n int) { v.col = max(0, min(v.col, v.wrapsAt()-1)-n) }

// editCells erases (X), deletes (P) or inserts (@) n cells at the cursor.
func (v *canvas) editCells(final byte, n int) {
	r := &v.rows[v.row]
	if v.col >= len(r.cells) || !v.afford(len(r.cells)-v.col+min(n, v.width)) {
		return
	}
	if final == '@' {
		if r.cells[v.col].kind == covered {
			v.erase(r, v.col, v.col+1)
		}
		if v.col < len(r.cells) {
			r.cells = slices.Insert(r.cells, v.col, make([]cell, min(n, v.width))...)
			v.erase(r, v.wrapsAt(), len(r.cells))
			r.cells = r.cells[:min(len(r.cells), v.wrapsAt())]
		}
		return
	}
	v.erase(r, v.col, v.col+n)
	if final == 'P' && v.col < len(r.cells) {
		r.cells = slices.Delete(r.cells, v.col, min(v.col+n, len(r.cells)))
	}
}

// editRows inserts (L) or deletes (M) n rows at the cursor.
func (v *canvas) editRows(final byte, n int) {
	if !v.afford(2 * (len(v.rows) + min(n, MaxRows))) {
		return
	}
	v.owner.endFrame()
	v.col = 0
	v.owner.afterCR = false
	if final == 'M' {
		n = min(n, len(v.rows)-v.row)
		v.rows = append(slices.Delete(v.rows, v.row, v.row+n), blankRows(n, false)...)
		return
	}
	n = min(n, v.owner.height())
	length := len(v.rows)
	v.rows = slices.Insert(v.rows, v.row, blankRows(n, false)...)
	for last := len(v.rows) - 1; last >= length && (last-v.row > MaxRows || v.rows[last].length() == 0); last-- {
		v.rows = v.rows[:last]
	}
}

func blankRows(n int, unknown bool) []row {
	return slices.Repeat([]row{{newest: none, newline: none, unknown: unknown}}, n)
}

// length returns how many of a row's cells are left without those at its end that have no text.
func (r *row) length() int {
	n := len(r.cells)
	for n > 0 && !r.cells[n-1].hasText() {
		n--
	}
	return n
}
