package tracker

import (
	"cmp"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// A span is the bytes of a stream from one offset up to another.
type span struct{ from, to int64 }

// unread is what a Reader has yet to return of one stream. A value is never
// changed in place, so a copy of it needs no lock.
type unread struct {
	// returned has the spans that were read and then given back, while something
	// after them was not. They are in order, and touch neither each other nor place.
	returned []span
	// place is where the rest begins.
	place int64
}

// start returns the offset of the first unread byte.
func (u unread) start() int64 {
	if len(u.returned) > 0 {
		return u.returned[0].from
	}
	return u.place
}

// first returns the first unbroken part of a stream that is unread.
func (u unread) first(source text.Source) text.Part {
	source.Offset = u.start()
	if len(u.returned) > 0 {
		return text.Part{Source: source, End: u.returned[0].to, Final: true}
	}
	return source.Rest()
}

// parts returns all of a stream that is unread.
func (u unread) parts(source text.Source) (parts []text.Part) {
	for ; len(u.returned) > 0; u.returned = u.returned[1:] {
		parts = append(parts, u.first(source))
	}
	return append(parts, u.first(source))
}

// size returns how many bytes are unread of a stream of that length.
func (u unread) size(length int64) int64 {
	for _, s := range u.returned {
		length += s.to - s.from
	}
	return length - u.place
}

// take removes what is unread before offset, and returns it.
func (u *unread) take(offset int64) (taken []span) {
	var left []span
	for _, s := range u.returned {
		if s.from < offset {
			taken = append(taken, span{s.from, min(s.to, offset)})
		}
		if s.to > offset {
			left = append(left, span{max(s.from, offset), s.to})
		}
	}
	u.returned = left
	if u.place < offset {
		taken = append(taken, span{u.place, offset})
		u.place = offset
	}
	return taken
}

// giveBack makes the spans unread again.
func (u *unread) giveBack(spans []span) {
	all := slices.Concat(u.returned, spans, []span{{u.place, output.NoEnd}})
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := all[:1]
	for _, s := range all[1:] {
		if last := &merged[len(merged)-1]; s.from <= last.to {
			last.to = max(last.to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	u.returned = merged[:len(merged)-1]
	u.place = merged[len(merged)-1].from
}
