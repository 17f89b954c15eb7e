package output

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sort"
	"unicode/utf8"
)

// A passage is text that remembers which raw bytes each part of it came from.
type passage struct {
	format Format
	text   []byte
	spans  []span
	start  int64 // where in the stream it begins
	// mixed means that redrawing may have put newer text before older.
	mixed bool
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
		end := p.spans[n-1].at(len(p.text))
		follows, p.mixed = end == offset && p.spans[n-1].origin == o, p.mixed || offset < end
	}
	if !follows {
		p.spans = append(p.spans, span{offset, int32(len(p.text)), o})
	}
	p.text = append(p.text, text...)
}

// reserve makes room for about n bytes of text, which saves copying it as it grows.
func (p *passage) reserve(n int64) { p.text = slices.Grow(p.text, int(max(0, min(n, chunkSize)))) }

// truncate forgets text[pos:].
func (p *passage) truncate(pos int) {
	p.text = p.text[:pos]
	for n := len(p.spans); n > 0 && int(p.spans[n-1].pos) >= pos; n-- {
		p.spans = p.spans[:n-1]
	}
}

// dropFront forgets text[:pos].
func (p *passage) dropFront(pos int) {
	p.start = p.resume(pos)
	if pos == len(p.text) {
		p.spans, p.mixed = p.spans[:0], false
	} else {
		p.spans = slices.Delete(p.spans, 0, p.spanOf(pos))
		p.spans[0].offset = p.spans[0].at(pos)
		p.spans[0].pos = int32(pos)
		for i := range p.spans {
			p.spans[i].pos -= int32(pos)
		}
	}
	p.text = slices.Delete(p.text, 0, pos)
}

// spanOf returns the index of the span that holds text[pos].
func (p *passage) spanOf(pos int) int {
	return sort.Search(len(p.spans), func(i int) bool { return int(p.spans[i].pos) > pos }) - 1
}

// runs yields the spans of text[from:to], cut to fit, and where each ends.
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

// after returns the offset just after the bytes that made text[pos-1].
func (p *passage) after(pos int) int64 {
	if pos == 0 {
		return p.start
	}
	return p.spans[p.spanOf(pos-1)].at(pos)
}

// newest returns the offset just after the last of the bytes that made text[from:to].
func (p *passage) newest(from, to int) int64 {
	offset := p.after(to)
	if p.mixed {
		for s, end := range p.runs(from, to) {
			offset = max(offset, s.at(end))
		}
	}
	return offset
}

// oldest returns the offset of the first of the bytes that made text[from:to], or NoEnd if that is empty.
func (p *passage) oldest(from, to int) int64 {
	offset := int64(NoEnd)
	for s := range p.runs(from, to) {
		offset = min(offset, s.offset)
		if !p.mixed {
			break
		}
	}
	return offset
}

// resume returns an offset from which a read misses nothing of text[pos:], and repeats as little as it can.
func (p *passage) resume(pos int) int64 {
	return min(p.newest(0, pos), p.oldest(pos, len(p.text)))
}

// first returns up to most bytes of the text, such that a read from Next gives the rest.
func (p *passage) first(most int) Piece {
	n := p.boundary(min(most, len(p.text)), -1)
	if i := bytes.LastIndexByte(p.text[:n], '\n'); p.mixed && i >= 0 && n < len(p.text) {
		n = i + 1 // The rest of a line might not come first in the next read.
	}
	seam := p.seam(n)
	next := p.resume(seam)
	if n > 0 && n < len(p.text) && next == p.start {
		return p.oldestPart(most)
	}
	return Piece{Text: p.text[:seam], Next: next, Binary: p.binary(0, seam)}
}

// seam returns the last position up to pos such that all the text before it is older than all that follows.
func (p *passage) seam(pos int) int {
	if !p.mixed {
		return pos
	}
	seam := pos
	oldest := p.oldest(pos, len(p.text))
	for i := p.spanOf(pos - 1); i >= 0; i-- {
		// A span that is newer than anything after the seam must go after it too, with all that lies between.
		if s := p.spans[i]; s.at(min(pos, p.endOf(i))) > oldest {
			oldest = min(oldest, p.oldest(int(s.pos), seam))
			seam = int(s.pos)
		}
	}
	return seam
}

func (p *passage) endOf(i int) int {
	if i+1 < len(p.spans) {
		return int(p.spans[i+1].pos)
	}
	return len(p.text)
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
	part.Next = p.start
	for _, i := range order {
		if p.spans[i].origin == implied {
			continue
		}
		pos := int(p.spans[i].pos)
		ends[i] = p.boundary(min(p.endOf(i), pos+max(0, most-taken)), -1)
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
				if bytes.IndexByte(p.text[last:pos], '\n') >= 0 {
					gap = '\n'
				}
				part.Text = append(part.Text, gap)
			}
			part.Text = append(part.Text, p.text[pos:ends[i]]...)
			last = ends[i]
			part.Binary = part.Binary || s.origin == replaced
		}
	}
	return part
}

// firstFrom returns the first position whose text comes from offset or later.
func (p *passage) firstFrom(offset int64) int {
	if found := p.within(Range{offset, NoEnd - offset}); len(found) > 0 {
		return found[0].start
	}
	return len(p.text)
}

// within returns where the text is that comes from a range of the stream.
func (p *passage) within(r Range) (found []extent) {
	for s, end := range p.runs(0, len(p.text)) {
		pos := int(s.pos)
		if s.at(end) <= r.Offset || s.offset >= r.Offset+r.Bytes {
			continue
		}
		search := func(offset int64) int {
			return pos + sort.Search(end-pos, func(i int) bool { return s.at(pos+i) >= offset })
		}
		e := extent{search(r.Offset), search(r.Offset + r.Bytes)}
		if n := len(found); n > 0 && found[n-1].end == e.start {
			found[n-1].end = e.end
		} else {
			found = append(found, e)
		}
	}
	return found
}

// binary reports whether text[from:to] holds a replaced byte.
func (p *passage) binary(from, to int) bool {
	for s := range p.runs(from, to) {
		if s.origin == replaced {
			return true
		}
	}
	return false
}

// boundary moves pos by steps of +1 or -1 until it splits no character.
func (p *passage) boundary(pos, step int) int {
	for (p.format == Text || p.format == Raw) && pos < len(p.text) && !utf8.RuneStart(p.text[pos]) {
		pos += step
	}
	return pos
}
