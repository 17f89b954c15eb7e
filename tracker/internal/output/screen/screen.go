// Package screen plays the terminal for a shell that has one. A [Screen] replays
// the shell's log in a terminal emulator, to show what a person would see. A
// [QueryFinder] finds the escape sequences with which a program asks the terminal
// something, such as where the cursor is, and [Query.Answer] gives the reply.
package screen

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

const (
	// MaxCells bounds the terminals that can be drawn: a cell takes some 250 bytes.
	MaxCells = 100_000

	replayBytes = 1 << 20                // of undrawn output, only the newest is drawn,
	replayTime  = 2 * time.Second        // and after so long, only the very newest
	drawTime    = 3 * time.Second        // bounds one Draw
	cursorTime  = 200 * time.Millisecond // is replayTime for a program that waits to hear where the cursor is
	replayStep  = 4 << 10
	maxResizes  = 64
	// keptEmulators is how many screens keep their emulator between looks. The
	// others are drawn afresh from their logs.
	keptEmulators = 4
)

// Screen draws a log as a terminal would. It does nothing until it is asked,
// so a shell that nobody looks at pays nothing.
type Screen struct {
	log *output.Log
	// drawing is a mutex that a context can interrupt. It guards the
	// emulator's contents, and is taken before mu, recent and the log's mutex.
	drawing  chan struct{}
	emulator atomic.Pointer[emulator]
	// forCursor is a second screen of the same log, for queries about the cursor. A Draw could
	// take the first one's emulator past the query. Its own forCursor is nil.
	forCursor *Screen

	mu    sync.Mutex  // guards sizes; it is taken before the log's lock
	sizes []text.Size // oldest first, never empty
}

// Drawing is a screen at one moment.
type Drawing struct {
	// Text has the lines on the screen, without trailing blanks.
	Text string
	// Offset is how much of the log they account for.
	Offset int64
	// Behind means that time ran out before the end of the log. The next Draw goes on from there.
	Behind bool
	// Skipped means that some output was passed over to reach the end in time.
	Skipped bool
}

// recent lists the screens that have an emulator, the longest unused first.
var recent struct {
	sync.Mutex
	screens []*Screen
}

// New returns the screen of a terminal whose output goes to l.
func New(l *output.Log, rows, cols int) *Screen {
	return &Screen{
		log: l, drawing: make(chan struct{}, 1), sizes: []text.Size{{Offset: 0, Rows: rows, Cols: cols}},
		forCursor: &Screen{log: l, drawing: make(chan struct{}, 1), sizes: []text.Size{{Offset: 0, Rows: drawableRows(rows, cols), Cols: cols}}},
	}
}

func drawableRows(rows, cols int) int { return min(rows, MaxCells/cols) }

// Size returns the terminal's present size.
func (s *Screen) Size() (rows, cols int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.sizes[len(s.sizes)-1]
	return last.Rows, last.Cols
}

// Sizes returns the sizes that the terminal has had, oldest first. The caller must not change them.
func (s *Screen) Sizes() []text.Size {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sizes // Resize only appends, so the elements never change.
}

// Resize records that later output is written to a terminal of another size.
func (s *Screen) Resize(rows, cols int) {
	s.resize(rows, cols)
	s.forCursor.resize(drawableRows(rows, cols), cols)
}

func (s *Screen) resize(rows, cols int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes = append(s.sizes[max(0, len(s.sizes)-maxResizes):], text.Size{Offset: s.log.Len(), Rows: rows, Cols: cols})
}

// Draw brings the screen up to date, or as near to that as it can before ctx
// ends. The terminal must have at most MaxCells.
func (s *Screen) Draw(ctx context.Context) (d Drawing) {
	ctx, cancel := context.WithTimeout(ctx, drawTime)
	defer cancel()
	if !s.acquire(ctx) {
		return Drawing{Behind: true}
	}
	defer func() { <-s.drawing }()
	e := s.emulator.Load()
	if e == nil {
		e = newEmulator()
	}
	d.Behind, d.Skipped = s.replay(ctx, e, output.NoEnd, time.Now().Add(replayTime))
	s.keep(e)
	d.Text = strings.TrimRight(e.String(), " \n")
	if d.Text != "" {
		d.Text += "\n"
	}
	d.Offset = e.parser.Settled
	return d
}

// cursorAt returns where the output before an offset left the cursor, counting from 1. Offsets must not decrease.
func (s *Screen) cursorAt(offset int64) (row, col int) {
	s = s.forCursor
	s.drawing <- struct{}{}
	defer func() { <-s.drawing }()
	e := s.emulator.Load()
	if e == nil {
		e = newEmulator()
	}
	s.replay(context.Background(), e, offset, time.Now().Add(cursorTime))
	s.keep(e)
	at := e.CursorPosition()
	return at.Y + 1, at.X + 1
}

// acquire takes the drawing lock. If that is free, it does so even once ctx has ended.
func (s *Screen) acquire(ctx context.Context) bool {
	select {
	case s.drawing <- struct{}{}:
		return true
	default:
	}
	select {
	case s.drawing <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// replay gives the emulator the output before end that it has not had, or from skipAt on only the end of that.
func (s *Screen) replay(ctx context.Context, e *emulator, end int64, skipAt time.Time) (behind, skipped bool) {
	s.mu.Lock()
	sizes := slices.Clone(s.sizes)
	end = min(end, s.log.Len())
	s.mu.Unlock()
	e.skipTo(s.log, end-replayBytes, replayStep)
	began := e.parser.Next
	for i, size := range sizes {
		if i > 0 && size.Offset > end {
			break
		}
		until := end
		if i+1 < len(sizes) && sizes[i+1].Offset <= end {
			until = sizes[i+1].Offset
			if until <= e.parser.Next {
				continue
			}
		}
		if size.Rows*size.Cols <= MaxCells {
			e.resize(size.Rows, size.Cols)
		}
		for e.step(s.log, until) && e.parser.Next < end {
			if ctx.Err() != nil {
				return true, skipped
			}
			if !skipped && time.Now().After(skipAt) {
				// At the pace so far, twice this can be drawn in half of the time that is left.
				last := min(replayStep, (e.parser.Next-began)/8)
				skipped = e.skipTo(s.log, end-last, last)
			}
		}
	}
	return false, skipped
}

// Close frees the emulators.
func (s *Screen) Close() {
	s.keep(nil)
	s.forCursor.keep(nil)
}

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
