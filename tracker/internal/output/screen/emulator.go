package screen

import (
	"fmt"
	"io"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// stepCells bounds the work of one step. Any byte may touch every cell, so a larger terminal takes fewer at once.
const stepCells = 2 << 20

// An emulator is a vt.Emulator that cannot block, panic, spin or hoard memory.
type emulator struct {
	*vt.Emulator
	parser *text.Cleaner // follows along, to know when no sequence is open
	swept  int64         // the offset at which dropAltScrollback was last called
}

func newEmulator() *emulator {
	e := &emulator{parser: text.NewCleaner(text.Text, 0)}
	e.reset(1, 1)
	return e
}

func (e *emulator) reset(rows, cols int) {
	e.Emulator = vt.NewEmulator(cols, rows)
	e.SetScrollbackSize(1)
	// It would block on answering a query, which was asked long ago.
	if answers, ok := e.InputPipe().(io.Closer); ok {
		_ = answers.Close()
	}
	// These loop as often as their parameter says.
	for _, command := range "bIZ@PXLMST" {
		e.RegisterCsiHandler(int(command), func(params ansi.Params) bool {
			if len(params) > 0 && params[0].Param(0) > e.Width()+e.Height() {
				params[0] = ansi.Param(e.Width() + e.Height())
			}
			return false
		})
	}
}

// guard runs f, and starts over with a screen that says so if the emulator panics.
func (e *emulator) guard(rows, cols int, f func()) {
	defer func() {
		if cause := recover(); cause != nil {
			e.reset(rows, cols)
			_, _ = fmt.Fprintf(e, "[some output could not be drawn]\r\n")
		}
	}()
	f()
}

func (e *emulator) resize(rows, cols int) {
	if rows == e.Height() && cols == e.Width() {
		return
	}
	e.guard(rows, cols, func() {
		// As a terminal does, keep the cursor's line in view.
		if lost := e.CursorPosition().Y + 1 - rows; lost > 0 && !e.parser.InSequence() {
			_, _ = e.WriteString(ansi.ScrollUp(lost))
		}
		e.Resize(cols, rows)
	})
}

// skipTo passes over the output before offset, or before the start of its line
// if that is within reach. It reports whether there was any.
func (e *emulator) skipTo(l *output.Log, offset, reach int64) bool {
	if offset <= e.parser.Next {
		return false
	}
	l.Inspect(output.NoEnd, func(s *output.Snapshot) {
		start, _ := s.Run(offset)
		offset, _ = s.LineStart(start, 0, min(reach, start-e.parser.Next))
	})
	if offset == e.parser.Next {
		return false
	}
	e.parser = text.NewCleaner(text.Text, offset)
	const cancel = "\x18" // any open sequence
	e.guard(e.Height(), e.Width(), func() { _, _ = e.WriteString(cancel) })
	return true
}

// step draws the next bytes before until, and reports whether there were any.
func (e *emulator) step(l *output.Log, until int64) bool {
	var buf [replayStep]byte
	from := e.parser.Next
	var p []byte
	var start, end int64
	var final bool // no byte will directly follow end
	l.Peek(output.NoEnd, func(s *output.Snapshot) {
		start, end = s.Run(from)
		final = s.Ended || end < s.End
		p = buf[:max(0, min(replayStep, min(end, until)-start))]
		s.ReadAt(p, start)
	})
	if start > from {
		return e.skipTo(l, start, 0)
	}
	// The emulator ends a cluster of characters with each write, and none goes on with ASCII.
	n := min(len(p), stepCells/(e.Height()*e.Width()))
	for n < len(p) && p[n] >= utf8.RuneSelf {
		n++
	}

	e.parser.Feed(p[:n], start+int64(n) == end && final)
	e.parser.Drop(len(e.parser.Text))
	p = p[:e.parser.Next-from]
	e.guard(e.Height(), e.Width(), func() {
		_, _ = e.Write(p)
		if e.IsAltScreen() && !e.parser.InSequence() && e.parser.Next-e.swept >= replayStep {
			e.swept = e.parser.Next
			e.dropAltScrollback()
		}
	})
	return len(p) > 0
}

// dropAltScrollback frees the lines that have scrolled off the alternate
// screen. Only erasing the display does that, so the cells are put back.
func (e *emulator) dropAltScrollback() {
	type placed struct {
		x, y int
		cell uv.Cell
	}
	var cells []placed
	for y := range e.Height() {
		for x := range e.Width() {
			if cell := e.CellAt(x, y); cell != nil && cell.Width > 0 && cell.Content != " " {
				cells = append(cells, placed{x, y, *cell})
			}
		}
	}
	_, _ = e.WriteString(ansi.EraseDisplay(3))
	for i := range cells {
		e.SetCell(cells[i].x, cells[i].y, &cells[i].cell)
	}
}
