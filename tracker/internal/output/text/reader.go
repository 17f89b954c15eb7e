package text

import (
	"bytes"
	"fmt"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

const (
	// lookahead is how far past its budget a read looks for something that would erase text within it.
	lookahead = 64 << 10
	// tailReach bounds how far back a tail looks for text among redrawn frames.
	tailReach = 1 << 20
	// slack is cleaned ahead of a tail and thrown away, in case it begins inside a sequence.
	slack = 256
	// maxLead is how far back a read looks for the start of its line, to know the cursor's column.
	maxLead = 1 << 10
)

// A reader takes text of a bounded length from a snapshot.
type reader struct {
	*output.Snapshot
	sizes []Size // of the terminal, if there is one
}

// newCleaner returns a cleaner for a read that begins at a retained offset.
func (r reader) newCleaner(format Format, offset int64) *Cleaner {
	if format != Text {
		return NewCleaner(format, offset)
	}
	c := NewRedrawer(offset, r.sizes)
	if offset > 0 {
		r.Backward(offset, offset-maxLead, func(p []byte, _ int64) bool {
			c.lead = bytes.Clone(p[bytes.LastIndexAny(p, "\r\n")+1:])
			return false
		})
	}
	return c
}

// front cleans the unbroken range at offset until it has more than most bytes of
// text. It reports whether the whole range, which may be empty, fits.
func (r reader) front(format Format, offset int64, most int) (c *Cleaner, fits bool) {
	start, end := r.Run(offset)
	if start > offset || start == end {
		return NewCleaner(format, offset), true
	}
	c = r.newCleaner(format, offset)
	c.reserve(min(int64(most+8*slack), end-offset))
	for whole := false; !whole && !r.Stale() && len(c.Text) <= most; fits = whole && len(c.Text) <= most {
		whole = c.fill(r.Snapshot, end, most+slack, func() bool { return len(c.Text) <= most })
		if whole || format != Text {
			continue
		}
		whole = c.fill(r.Snapshot, end, slack, func() bool { return c.Line <= most && most < len(c.Text) && len(c.Text) <= most+lookahead })
		if whole || c.staysBelow(r.Snapshot, most, end) {
			continue
		}
		over := c.Next
		whole = c.fill(r.Snapshot, end, 4*slack, func() bool {
			return most < len(c.Text) && len(c.Text) <= most+lookahead &&
				(c.Line <= most || c.Next-over < tailReach && bytes.Count(c.Text[most:], newline) <= MaxRows)
		})
	}
	return c, fits
}

// gapAfter reports whether a cleaner that has reached the end of its range stands before the gap.
func (r reader) gapAfter(c *Cleaner) bool {
	from, to := r.Gap()
	return from < to && c.Start < to
}

// forward returns the first text after the offset, stepping over the gap.
func (r reader) forward(offset int64, view View) (piece Piece) {
	for {
		room := view.Max - len(piece.Text)
		c, fits := r.front(view.Format, offset, room)
		first := c.first(room)
		piece.Binary = piece.Binary || first.Binary
		if piece.Text == nil {
			piece.Text = first.Text
		} else {
			piece.Text = append(piece.Text, first.Text...)
		}
		if !fits || r.Stale() {
			piece.Next = first.Next
			piece.More = true
			return piece
		}
		if !r.gapAfter(c) {
			piece.Next = c.Settled
			return piece
		}
		_, gapEnd := r.Gap()
		offset = Align(r.Snapshot, view.Format, gapEnd, r.End)
		piece.Omitted = output.Range{Offset: c.Settled, Bytes: offset - c.Settled}
	}
}

// cut returns all text after the offset if it fits, and else its head and tail.
func (r reader) cut(stream string, offset int64, view View) Piece {
	head, fits := r.front(view.Format, offset, view.Max)
	if fits && !r.gapAfter(head) {
		return Piece{Text: head.Text, Next: head.Settled, Binary: head.binary(0, len(head.Text))}
	}

	// The marker is sized for the greatest numbers that it could show.
	const leastText = 16
	room := view.Max
	markerRoom := len(r.marker(stream, output.Range{Offset: r.End, Bytes: r.End}, r.gapAfter(head))) + 1
	marked := (view.Format == Text || view.Format == Raw) && room >= markerRoom+leastText
	if marked {
		room -= markerRoom
	}

	n := head.Boundary(min(room/2, len(head.Text)), -1)
	if i := bytes.LastIndexByte(head.Text[:n], '\n'); marked && n < len(head.Text) && i >= n*3/4 {
		n = i + 1
	}
	piece := Piece{Text: head.Text[:n], Binary: head.binary(0, n)}
	from := head.Resume(n)

	tail := r.tail(view.Format, from, room-n)
	pos := tail.Boundary(max(0, len(tail.Text)-(room-n)), +1)
	if marked && pos > 0 {
		if i := bytes.IndexByte(tail.Text[pos-1:], '\n'); i >= 0 && i <= (room-n)/4 {
			pos += i
		}
	}
	piece.Omitted = output.Range{Offset: from, Bytes: max(tail.Newest(0, pos), from) - from}
	if marked && piece.Omitted.Bytes > 0 {
		if n > 0 && piece.Text[n-1] != '\n' {
			piece.Text = append(piece.Text, '\n')
		}
		piece.Text = append(piece.Text, r.marker(stream, piece.Omitted, r.gapAfter(head))...)
	}
	piece.Text = append(piece.Text, tail.Text[pos:]...)
	piece.Binary = piece.Binary || tail.binary(pos, len(tail.Text))
	piece.Next = tail.Settled
	return piece
}

// tail cleans enough of the stream's end, going back no further than offset,
// to have the last most bytes of text.
func (r reader) tail(format Format, offset int64, most int) *Cleaner {
	least := max(offset, r.RunStart(r.End))
	cleanFrom := func(start int64) *Cleaner {
		if start > offset {
			start = Align(r.Snapshot, format, start, r.End)
		}
		c := r.newCleaner(format, start)
		c.reserve(min(int64(most+8*slack), r.End-start))
		c.fill(r.Snapshot, r.End, output.ChunkSize, func() bool { return true })
		return c
	}
	for reach := int64(most + 2*slack); ; reach *= 2 {
		start := max(least, r.End-reach)
		c := cleanFrom(start)
		enough := func() bool { return start == least || len(c.Text) >= most+slack }
		farthest := reach >= int64(most)+tailReach
		if format == Text && (enough() || farthest) {
			// What looks like text may be the inside of an escape string.
			if sequence := SequenceStart(r.Snapshot, start, least); sequence < start {
				start = sequence
				reach = r.End - sequence
				c = cleanFrom(sequence)
			}
		}
		if enough() {
			return c
		}
		if farthest {
			// Little text in a long reach: begin at a line, where cleaning is sure.
			c.Drop(bytes.IndexByte(c.Text[:max(0, c.Line-1)], '\n') + 1)
			return c
		}
	}
}

func (r reader) marker(stream string, skipped output.Range, hasGap bool) string {
	how := fmt.Sprintf("use search, or offset %d", skipped.Offset)
	if stream != "stdout" {
		how += " with stream " + stream
	}
	switch {
	case hasGap && r.Freed():
		how = "no longer retained"
	case hasGap && r.Err() != nil:
		how = "some lost to an unusable temporary folder; " + how
	case hasGap:
		how = "not all retained; " + how
	}
	return fmt.Sprintf("[... %d bytes omitted; %s ...]\n", skipped.Bytes, how)
}
