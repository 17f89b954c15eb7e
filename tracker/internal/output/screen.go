package output

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	// MaxCells bounds the terminals that can be drawn: a cell takes some 250 bytes.
	MaxCells = 100_000

	replayBytes = 1 << 20         // of undrawn output, only the newest is drawn,
	replayTime  = 2 * time.Second // and for only so long
	replayStep  = 4 << 10
	maxResizes  = 64
	// keptEmulators is how many screens keep their emulator between looks. The
	// others are drawn afresh from their logs.
	keptEmulators = 4
)

// Screen draws a log as a terminal would. It does nothing until it is asked,
// so a shell that nobody looks at pays nothing.
type Screen struct {
	log      *Log
	mu       sync.Mutex // guards sizes, and is held while drawing; it is taken before the locks of recent and the log
	sizes    []size     // oldest first, never empty
	emulator atomic.Pointer[emulator]
}

// A size holds for the output from offset on.
type size struct {
	offset     int64
	rows, cols int
}

// recent lists the screens that have an emulator, the longest unused first.
var recent struct {
	sync.Mutex
	screens []*Screen
}

// NewScreen returns the screen of a terminal whose output goes to l.
func NewScreen(l *Log, rows, cols int) *Screen {
	return &Screen{log: l, sizes: []size{{0, rows, cols}}}
}

// Size returns the terminal's present size.
func (s *Screen) Size() (rows, cols int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.sizes[len(s.sizes)-1]
	return last.rows, last.cols
}

// Resize records that later output is written to a terminal of another size.
func (s *Screen) Resize(rows, cols int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes = append(s.sizes[max(0, len(s.sizes)-maxResizes):], size{s.log.Len(), rows, cols})
}

// Draw returns the lines on the screen, without trailing blanks, and how much
// of the log they account for. The terminal must have at most MaxCells.
func (s *Screen) Draw() (text string, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.emulator.Load()
	if e == nil {
		e = newEmulator()
	}
	end, deadline := s.log.Len(), time.Now().Add(replayTime)
	e.skipTo(s.log, end-replayBytes)
	for i, size := range s.sizes {
		until := end
		if i+1 < len(s.sizes) {
			if until = s.sizes[i+1].offset; until <= e.parser.next {
				continue
			}
		}
		if size.rows*size.cols <= MaxCells {
			e.resize(size.rows, size.cols)
		}
		for e.step(s.log, until) {
			if time.Now().After(deadline) {
				e.skipTo(s.log, end-replayStep)
			}
		}
	}
	s.keep(e)
	if text = strings.TrimRight(e.String(), " \n"); text != "" {
		text += "\n"
	}
	return text, e.parser.settled
}

// Close frees the emulator.
func (s *Screen) Close() { s.keep(nil) }

func (s *Screen) keep(e *emulator) {
	recent.Lock()
	defer recent.Unlock()
	s.emulator.Store(e)
	recent.screens = slices.DeleteFunc(recent.screens, func(other *Screen) bool { return other == s })
	if e != nil {
		recent.screens = append(recent.screens, s)
	}
	if len(recent.screens) > keptEmulators {
		recent.screens[0].emulator.Store(nil)
		recent.screens = slices.Delete(recent.screens, 0, 1)
	}
}

// An emulator is a vt.Emulator that cannot block, panic, spin or hoard memory.
type emulator struct {
	*vt.Emulator
	parser *cleaner // follows along, to know when no sequence is open
}

func newEmulator() *emulator {
	e := &emulator{parser: newCleaner(Text, 0)}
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
		if lost := e.CursorPosition().Y + 1 - rows; lost > 0 && e.parser.state == ground {
			_, _ = e.WriteString(ansi.ScrollUp(lost))
		}
		e.Resize(cols, rows)
	})
}

func (e *emulator) skipTo(l *Log, offset int64) {
	if offset <= e.parser.next {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	start, _ := l.run(offset)
	e.parser = newCleaner(Text, l.lineStart(start, 0, min(replayStep, start-e.parser.next)))
	const cancel = "\x18" // any open sequence
	e.guard(e.Height(), e.Width(), func() { _, _ = e.WriteString(cancel) })
}

// step draws the next bytes before until, and reports whether there were any.
func (e *emulator) step(l *Log, until int64) bool {
	var buf [replayStep]byte
	from := e.parser.next
	l.mu.Lock()
	start, end := l.run(from)
	p := buf[:max(0, min(replayStep, min(end, until)-start))]
	l.readAt(p, start)
	last := start+int64(len(p)) == end && (l.ended || end < l.end)
	l.mu.Unlock()
	if start > from {
		e.skipTo(l, start)
		return true
	}

	e.parser.feed(p, last)
	e.parser.drop(len(e.parser.text))
	p = p[:e.parser.next-from]
	e.guard(e.Height(), e.Width(), func() {
		_, _ = e.Write(p)
		if e.IsAltScreen() && e.parser.state == ground {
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
