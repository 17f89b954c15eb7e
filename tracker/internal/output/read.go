package output

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
)

// View says how much of a stream to return, and in what form.
type View struct {
	Format Format
	// Max bounds the length of the text.
	Max int
	// Cut returns the head and tail of what does not fit. Otherwise the rest is left for later.
	Cut bool
}

// Range is a run of bytes in a stream.
type Range struct{ Offset, Bytes int64 }

// Piece is what one read returned. Each byte from where it began up to Next
// went into Text, was cleaned away, or is in Omitted.
type Piece struct {
	Text    []byte
	Next    int64
	Omitted Range
	More    bool // text is left that did not fit
	Binary  bool // some bytes were replaced by U+FFFD
}

// Source is a place in a named stream.
type Source struct {
	Name   string
	Log    *Log
	Offset int64
	// Screen, unless nil, is the terminal that the stream is written to. Text needs its size.
	Screen *Screen
}

// sizes returns the sizes that the source's terminal has had. It must not be called under the log's lock.
func (s Source) sizes() []size {
	if s.Screen == nil {
		return nil
	}
	s.Screen.mu.Lock()
	defer s.Screen.mu.Unlock()
	return s.Screen.sizes // Its elements never change.
}

// inspect is Log.inspect with a snapshot that knows the terminal.
func (s Source) inspect(end int64, f func(*snapshot)) {
	sizes := s.sizes()
	s.Log.inspect(end, func(now *snapshot) {
		now.sizes = sizes
		f(now)
	})
}

const (
	// lookahead is how far past its budget a read looks for something that would erase text within it.
	lookahead = 64 << 10
	// tailReach bounds how far back a tail looks for text among redrawn frames.
	tailReach = 1 << 20
	// slack is cleaned ahead of a tail and thrown away, in case it begins inside a sequence.
	slack = 256
)

// NoEnd is the End of a Part that goes on as far as its stream does.
const NoEnd = math.MaxInt64

// Part is a source that is read no further than End.
type Part struct {
	Source
	End int64
	// Final means that what follows End will not be read next, so nothing is held back for it.
	Final bool
}

// Rest returns all of the stream from the source's offset on.
func (s Source) Rest() Part { return Part{Source: s, End: NoEnd} }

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
		small, large = 1, 0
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
	p.inspect(p.End, func(s *snapshot) {
		s.ended = s.ended || p.Final
		if offset := s.resolve(view.Format, p.Offset); view.Cut {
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
	s.inspect(NoEnd, func(now *snapshot) {
		if s.Offset >= now.end {
			return
		}
		if start, end := now.run(s.Offset); start > s.Offset || end < now.end {
			ready, next = true, s.Offset
			return
		}
		c := now.newCleaner(format, s.Offset)
		c.fill(now, now.end, 4*slack, func() bool { return len(c.text) == 0 })
		ready = len(c.text) > 0
		if !ready {
			next = c.settled
		}
	})
	return ready, next
}

// front cleans the unbroken range at offset until it has more than most bytes of
// text. It reports whether the whole range, which may be empty, fits.
func (s *snapshot) front(format Format, offset int64, most int) (c *cleaner, fits bool) {
	start, end := s.run(offset)
	if start > offset || start == end {
		return newCleaner(format, offset), true
	}
	c = s.newCleaner(format, offset)
	c.reserve(min(int64(most+8*slack), end-offset))
	for whole := false; !whole && !s.stale && len(c.text) <= most; fits = whole && len(c.text) <= most {
		whole = c.fill(s, end, most+slack, func() bool { return len(c.text) <= most })
		if whole || format != Text {
			continue
		}
		whole = c.fill(s, end, slack, func() bool { return c.line <= most && most < len(c.text) && len(c.text) <= most+lookahead })
		if whole || s.staysBelow(c, most, end) {
			continue
		}
		over := c.next
		whole = c.fill(s, end, 4*slack, func() bool {
			return most < len(c.text) && len(c.text) <= most+lookahead &&
				(c.line <= most || c.next-over < tailReach && bytes.Count(c.text[most:], newline) <= maxRows)
		})
	}
	return c, fits
}

// gapAfter reports whether a cleaner that has reached the end of its range stands before the gap.
func (s *snapshot) gapAfter(c *cleaner) bool {
	return s.hasGap() && c.start < s.gapTo
}

// forward returns the first text after the offset, stepping over the gap.
func (s *snapshot) forward(offset int64, view View) (piece Piece) {
	for {
		room := view.Max - len(piece.Text)
		c, fits := s.front(view.Format, offset, room)
		first := c.first(room)
		piece.Binary = piece.Binary || first.Binary
		if piece.Text == nil {
			piece.Text = first.Text
		} else {
			piece.Text = append(piece.Text, first.Text...)
		}
		if !fits || s.stale {
			piece.Next, piece.More = first.Next, true
			return piece
		}
		if !s.gapAfter(c) {
			piece.Next = c.settled
			return piece
		}
		offset = s.align(view.Format, s.gapTo, s.end)
		piece.Omitted = Range{c.settled, offset - c.settled}
	}
}

// cut returns all text after the offset if it fits, and else its head and tail.
func (s *snapshot) cut(stream string, offset int64, view View) Piece {
	head, fits := s.front(view.Format, offset, view.Max)
	if fits && !s.gapAfter(head) {
		return Piece{Text: head.text, Next: head.settled, Binary: head.binary(0, len(head.text))}
	}

	// The marker is sized for the greatest numbers that it could hold.
	const leastText = 16
	room := view.Max
	markerRoom := len(s.marker(stream, Range{s.end, s.end}, s.gapAfter(head))) + 1
	marked := (view.Format == Text || view.Format == Raw) && room >= markerRoom+leastText
	if marked {
		room -= markerRoom
	}

	n := head.boundary(min(room/2, len(head.text)), -1)
	if i := bytes.LastIndexByte(head.text[:n], '\n'); marked && n < len(head.text) && i >= n*3/4 {
		n = i + 1
	}
	piece := Piece{Text: head.text[:n], Binary: head.binary(0, n)}
	from := head.resume(n)

	tail := s.tail(view.Format, from, room-n)
	pos := tail.boundary(max(0, len(tail.text)-(room-n)), +1)
	if marked && pos > 0 {
		if i := bytes.IndexByte(tail.text[pos-1:], '\n'); i >= 0 && i <= (room-n)/4 {
			pos += i
		}
	}
	piece.Omitted = Range{from, max(tail.newest(0, pos), from) - from}
	if marked && piece.Omitted.Bytes > 0 {
		if n > 0 && piece.Text[n-1] != '\n' {
			piece.Text = append(piece.Text, '\n')
		}
		piece.Text = append(piece.Text, s.marker(stream, piece.Omitted, s.gapAfter(head))...)
	}
	piece.Text = append(piece.Text, tail.text[pos:]...)
	piece.Binary = piece.Binary || tail.binary(pos, len(tail.text))
	piece.Next = tail.settled
	return piece
}

// tail cleans enough of the stream's end, going back no further than offset,
// to have the last most bytes of text.
func (s *snapshot) tail(format Format, offset int64, most int) *cleaner {
	least := max(offset, s.runStart(s.end))
	cleanFrom := func(start int64) *cleaner {
		if start > offset {
			start = s.align(format, start, s.end)
		}
		c := s.newCleaner(format, start)
		c.reserve(min(int64(most+8*slack), s.end-start))
		c.fill(s, s.end, chunkSize, func() bool { return true })
		return c
	}
	for reach := int64(most + 2*slack); ; reach *= 2 {
		start := max(least, s.end-reach)
		c := cleanFrom(start)
		enough := func() bool { return start == least || len(c.text) >= most+slack }
		farthest := reach >= int64(most)+tailReach
		if format == Text && (enough() || farthest) {
			// What looks like text may be the inside of an escape string.
			if sequence := s.sequenceStart(start, least); sequence < start {
				start = sequence
				reach = s.end - sequence
				c = cleanFrom(sequence)
			}
		}
		if enough() {
			return c
		}
		if farthest {
			// Little text in a long reach: begin at a line, where cleaning is sure.
			c.drop(bytes.IndexByte(c.text[:max(0, c.line-1)], '\n') + 1)
			return c
		}
	}
}

func (s *snapshot) marker(stream string, skipped Range, hasGap bool) string {
	how := fmt.Sprintf("use search, or offset %d", skipped.Offset)
	if stream != "stdout" {
		how += " with stream " + stream
	}
	switch {
	case hasGap && s.log.head+s.log.ring == 0:
		how = "no longer retained"
	case hasGap && s.log.err != nil:
		how = "some lost to an unusable temporary folder; " + how
	case hasGap:
		how = "not all retained; " + how
	}
	return fmt.Sprintf("[... %d bytes omitted; %s ...]\n", skipped.Bytes, how)
}
