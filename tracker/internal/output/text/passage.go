package text

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// A passage is text that remembers which raw bytes each part of it came from.
type passage struct {
	format Format
	Text   []byte
	spans  []span
	Start  int64 // where in the stream it begins
	// Mixed means that redrawing may have put newer text before older.
	Mixed bool
}

// A span is a run of text, up to the next span, that comes from the stream at offset.
type span struct {
	offset int64
	pos    int32
	origin origin
}

// An origin is how text came from the stream.
type origin uint8

const (
	copied   origin = iota
	replaced        // each U+FFFD stands for one byte
	implied         // spaces or a newline that stand for a move of the cursor, and take up no bytes
)

// at returns the offset in the stream of a position in or just after the span.
func (s span) at(pos int) int64 {
	n := int64(pos) - int64(s.pos)
	switch s.origin {
	case replaced:
		n /= int64(len(replacement))
	case implied:
		n = 0
	}
	return s.offset + n
}

// add appends text that comes from offset.
func (p *passage) add(text []byte, offset int64, o origin) {
	n, follows := len(p.spans), false
	if n > 0 {
		end := p.spans[n-1].at(len(p.Text))
		follows = end == offset && p.spans[n-1].origin == o
		p.Mixed = p.Mixed || offset < end
	}
	if !follows {
		p.spans = append(p.spans, span{offset, int32(len(p.Text)), o})
	}
	p.Text = append(p.Text, text...)
}

// reserve makes room for about n bytes of text, which saves copying it as it grows.
func (p *passage) reserve(n int64) {
	p.Text = slices.Grow(p.Text, int(max(0, min(n, output.ChunkSize))))
}

// Truncate forgets Text[pos:].
func (p *passage) Truncate(pos int) {
	p.Text = p.Text[:pos]
	for n := len(p.spans); n > 0 && int(p.spans[n-1].pos) >= pos; n-- {
		p.spans = p.spans[:n-1]
	}
}

// dropFront forgets Text[:pos].
func (p *passage) dropFront(pos int) {
	p.Start = p.Resume(pos)
	if pos == len(p.Text) {
		p.spans = p.spans[:0]
		p.Mixed = false
	} else {
		p.spans = slices.Delete(p.spans, 0, p.spanOf(pos))
		p.spans[0].offset = p.spans[0].at(pos)
		p.spans[0].pos = int32(pos)
		for i := range p.spans {
			p.spans[i].pos -= int32(pos)
		}
	}
	p.Text = slices.Delete(p.Text, 0, pos)
}

// spanOf returns the index of the span that contains Text[pos].
func (p *passage) spanOf(pos int) int {
	return sort.Search(len(p.spans), func(i int) bool { return int(p.spans[i].pos) > pos }) - 1
}

// runs yields the spans of Text[from:to], cut to fit, and where each ends.
func (p *passage) runs(from, to int) iter.Seq2[span, int] {
	return func(yield func(span, int) bool) {
		for i := p.spanOf(from); from < to; i++ {
			end := to
			if i+1 < len(p.spans) {
				end = min(to, int(p.spans[i+1].pos))
			}
			if !yield(span{p.spans[i].at(from), int32(from), p.spans[i].origin}, end) {
				return
			}
			from = end
		}
	}
}

// After returns the offset just after the bytes that made Text[pos-1].
func (p *passage) After(pos int) int64 {
	if pos == 0 {
		return p.Start
	}
	return p.spans[p.spanOf(pos-1)].at(pos)
}

// Newest returns the offset just after the last of the bytes that made Text[from:to].
func (p *passage) Newest(from, to int) int64 {
	offset := p.After(to)
	if p.Mixed {
		for s, end := range p.runs(from, to) {
			offset = max(offset, s.at(end))
		}
	}
	return offset
}

// Oldest returns the offset of the first of the bytes that made Text[from:to], or NoEnd if that is empty.
func (p *passage) Oldest(from, to int) int64 {
	offset := int64(output.NoEnd)
	for s := range p.runs(from, to) {
		offset = min(offset, s.offset)
		if !p.Mixed {
			break
		}
	}
	return offset
}

// Resume returns an offset from which a read misses nothing of Text[pos:], and repeats as little as it can.
func (p *passage) Resume(pos int) int64 {
	return min(p.Newest(0, pos), p.Oldest(pos, len(p.Text)))
}

// first returns up to most bytes of the text, such that a read from Next gives the rest.
func (p *passage) first(most int) Piece {
	n := p.Boundary(min(most, len(p.Text)), -1)
	if i := bytes.LastIndexByte(p.Text[:n], '\n'); p.Mixed && i >= 0 && n < len(p.Text) {
		n = i + 1 // The rest of a line might not come first in the next read.
	}
	seam := p.seam(n)
	next := p.Resume(seam)
	if n > 0 && n < len(p.Text) && next == p.Start {
		return p.oldestPart(most)
	}
	return Piece{Text: p.Text[:seam], Next: next, Binary: p.binary(0, seam)}
}

// seam returns the last position up to pos such that all the text before it is older than all that follows.
func (p *passage) seam(pos int) int {
	if !p.Mixed {
		return pos
	}
	seam := pos
	oldest := p.Oldest(pos, len(p.Text))
	for i := p.spanOf(pos - 1); i >= 0; i-- {
		// A span that is newer than anything after the seam must go after it too, with all that lies between.
		if s := p.spans[i]; s.at(min(pos, p.endOf(i))) > oldest {
			oldest = min(oldest, p.Oldest(int(s.pos), seam))
			seam = int(s.pos)
		}
	}
	return seam
}

func (p *passage) endOf(i int) int {
	if i+1 < len(p.spans) {
		return int(p.spans[i+1].pos)
	}
	return len(p.Text)
}

// oldestPart returns as much of the oldest text as fits in most bytes. It stands
// in for the first bytes where there is no seam, as a read can only go on from an offset.
func (p *passage) oldestPart(most int) (part Piece) {
	order := make([]int, len(p.spans))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.spans[a].offset, p.spans[b].offset) })
	ends := make([]int, len(p.spans))
	taken := 0
	part.Next = p.Start
	for _, i := range order {
		if p.spans[i].origin == implied {
			continue
		}
		pos := int(p.spans[i].pos)
		ends[i] = p.Boundary(min(p.endOf(i), pos+max(0, most-taken)), -1)
		whole := ends[i] == p.endOf(i)
		if !whole && taken > 0 {
			ends[i] = 0
			break
		}
		part.Next = p.spans[i].at(ends[i])
		if !whole {
			break
		}
		taken += ends[i] - pos + 1 // A space or newline may have to set it apart.
	}
	last := 0
	for i, s := range p.spans {
		if pos := int(s.pos); ends[i] > pos {
			if n := len(part.Text); n > 0 && pos > last && part.Text[n-1] != '\n' {
				gap := byte(' ')
				if bytes.IndexByte(p.Text[last:pos], '\n') >= 0 {
					gap = '\n'
				}
				part.Text = append(part.Text, gap)
			}
			part.Text = append(part.Text, p.Text[pos:ends[i]]...)
			last = ends[i]
			part.Binary = part.Binary || s.origin == replaced
		}
	}
	return part
}

// FirstFrom returns the first position whose text comes from offset or later.
func (p *passage) FirstFrom(offset int64) int {
	if found := p.Within(output.Range{Offset: offset, Bytes: output.NoEnd - offset}); len(found) > 0 {
		return found[0].Start
	}
	return len(p.Text)
}

// Within returns where the text is that comes from a range of the stream.
func (p *passage) Within(r output.Range) (found []Extent) {
	for s, end := range p.runs(0, len(p.Text)) {
		pos := int(s.pos)
		if s.at(end) <= r.Offset || s.offset >= r.Offset+r.Bytes {
			continue
		}
		search := func(offset int64) int {
			return pos + sort.Search(end-pos, func(i int) bool { return s.at(pos+i) >= offset })
		}
		e := Extent{search(r.Offset), search(r.Offset + r.Bytes)}
		if n := len(found); n > 0 && found[n-1].End == e.Start {
			found[n-1].End = e.End
		} else {
			found = append(found, e)
		}
	}
	return found
}

// binary reports whether Text[from:to] has a replaced byte.
func (p *passage) binary(from, to int) bool {
	for s := range p.runs(from, to) {
		if s.origin == replaced {
			return true
		}
	}
	return false
}

// Boundary moves pos by steps of +1 or -1 until it splits no character.
func (p *passage) Boundary(pos, step int) int {
	for (p.format == Text || p.format == Raw) && pos < len(p.Text) && !utf8.RuneStart(p.Text[pos]) {
		pos += step
	}
	return pos
}

// Extent is a range of text.
type Extent struct{ Start, End int }
