// Package text turns the raw bytes of a log into the text of a reply. It removes
// escape sequences, replaces invalid UTF-8, and follows the cursor, so that a
// line that was redrawn appears only as it was left.
//
// [Source.Read] returns a bounded amount of text. A [Cleaner] does the work, and
// knows the offset in the log that each part of its text came from.
package text

import (
	"encoding/base64"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// View says how much of a stream to return, and in what form.
type View struct {
	Format Format
	// Max bounds the length of the text.
	Max int
	// Cut returns the head and tail of what does not fit. Otherwise the rest is left for later.
	Cut bool
}

// Piece is what one read returned. Each byte from where it began up to Next
// went into Text, was cleaned away, or is in Omitted.
type Piece struct {
	Text    []byte
	Next    int64
	Omitted output.Range
	More    bool // text is left that did not fit
	Binary  bool // some bytes were replaced by U+FFFD
}

// Source is a place in a named stream.
type Source struct {
	Name   string
	Log    *output.Log
	Offset int64
	// Terminal is nil unless the stream is written to one. Text needs its size.
	Terminal Terminal
}

// Terminal is what a stream is written to, if that is not a pipe.
type Terminal interface {
	// Sizes returns the sizes that it has had, oldest first. The caller must not change them.
	Sizes() []Size
}

// Size is a terminal's size for the output from Offset on.
type Size struct {
	Offset     int64
	Rows, Cols int
}

// Sizes returns the sizes that the source's terminal has had. It must not be called while the log's mutex is held.
func (s Source) Sizes() []Size {
	if s.Terminal == nil {
		return nil
	}
	return s.Terminal.Sizes()
}

// inspect is Log.Inspect with a reader that knows the terminal.
func (s Source) inspect(end int64, f func(reader)) {
	sizes := s.Sizes()
	s.Log.Inspect(end, func(now *output.Snapshot) { f(reader{now, sizes}) })
}

// Part is a source that is read no further than End.
type Part struct {
	Source
	End int64
	// Final means that what follows End will not be read next, so an unfinished character or sequence is not left for later.
	Final bool
}

// Rest returns all of the stream from the source's offset on.
func (s Source) Rest() Part { return Part{Source: s, End: output.NoEnd} }

// Len returns how many bytes the part has so far.
func (p Part) Len() int64 { return min(p.End, p.Log.Len()) - p.Offset }

// ReadBoth reads two streams under one bound. Each gets half, plus what the other leaves.
func ReadBoth(parts [2]Part, view View) (pieces [2]Piece) {
	read := func(i, most int) bool {
		pieces[i] = parts[i].Read(View{Format: view.Format, Max: most, Cut: view.Cut})
		return !pieces[i].More && pieces[i].Omitted.Bytes == 0
	}
	small, large := 0, 1
	if parts[0].Len() > parts[1].Len() {
		small = 1
		large = 0
	}
	smallFits := read(small, view.Max/2)
	largeFits := read(large, view.Max-len(pieces[small].Text))
	if !smallFits && largeFits {
		read(small, view.Max-len(pieces[large].Text))
	}
	return pieces
}

// Read returns text from the source's offset on. A negative offset counts from the end.
func (s Source) Read(view View) Piece { return s.Rest().Read(view) }

// Read is Source.Read within the part.
func (p Part) Read(view View) (piece Piece) {
	if view.Format == Base64 {
		view.Max = view.Max / 4 * 3
	}
	p.inspect(p.End, func(s reader) {
		s.Ended = s.Ended || p.Final
		offset := Resolve(s.Snapshot, view.Format, p.Offset)
		if view.Cut {
			piece = s.cut(p.Name, offset, view)
		} else {
			piece = s.forward(offset, view)
		}
	})
	if view.Format == Base64 {
		piece.Text = base64.StdEncoding.AppendEncode(nil, piece.Text)
	}
	return piece
}

// Ready reports whether a read would return any text or report a gap. If not,
// the same question can be asked more cheaply from the offset next.
func (s Source) Ready(format Format) (ready bool, next int64) {
	next = s.Offset
	s.inspect(output.NoEnd, func(now reader) {
		if s.Offset >= now.End {
			return
		}
		if start, end := now.Run(s.Offset); start > s.Offset || end < now.End {
			ready = true
			next = s.Offset
			return
		}
		c := now.newCleaner(format, s.Offset)
		c.fill(now.Snapshot, now.End, 4*slack, func() bool { return len(c.Text) == 0 })
		ready = len(c.Text) > 0
		if !ready {
			next = c.Settled
		}
	})
	return ready, next
}
