package search

import (
	"bytes"
	"math"
	"slices"
)

// A filter finds needles in one pass, some hundred times faster than package regexp.
//
// It is the shift-or algorithm. The needles are dealt into eight buckets, and
// the state has a byte for each of their last eight places, with a bit for each
// bucket. A bit is clear if the text so far fits that bucket up to that place.
type filter struct {
	buckets [8][]needle
	misfits [256]uint64 // the bits that each byte of text sets
	initial uint64
	// literal is set if there is one needle, with no choices. For that, bytes.Index is faster still.
	literal []byte
}

// newFilter returns nil if the needles are too common to be worth a pass.
func newFilter(n needles) *filter {
	if n.frequency() >= 0.5 {
		return nil
	}
	f := &filter{initial: math.MaxUint64}
	for b := range f.misfits {
		f.misfits[b] = math.MaxUint64
	}
	// A bucket tests only as many places as its shortest needle has, so needles of similar length share one.
	sorted := slices.SortedStableFunc(slices.Values(n.any), func(a, b needle) int { return len(a.places) - len(b.places) })
	for i, needle := range sorted {
		f.add(i*len(f.buckets)/len(sorted), needle)
	}
	if len(sorted) == 1 {
		f.literal = spell(sorted[0])
	}
	return f
}

func (f *filter) add(bucket int, n needle) {
	f.buckets[bucket] = append(f.buckets[bucket], n)
	for lane := range 8 {
		bit := uint64(1) << (8*lane + bucket)
		place := len(n.places) - 8 + lane
		if place < 0 { // Anything may come before a short needle, even nothing.
			f.initial &^= bit
		}
		for b := range f.misfits {
			if place < 0 || n.places[place].has(byte(b)) {
				f.misfits[b] &^= bit
			}
		}
	}
}

// spell returns the one string that a needle stands for, or nil if there are several.
func spell(n needle) (literal []byte) {
	for i, set := range n.places {
		for b := range 256 {
			if set.has(byte(b)) {
				literal = append(literal, byte(b))
			}
		}
		if len(literal) != i+1 {
			return nil
		}
	}
	return literal
}

// find returns where the needle that ends first in text begins, or -1, and
// whether it is itself a match. A nil filter rules nothing out.
func (f *filter) find(text []byte) (pos int, exact bool) {
	switch {
	case f == nil:
		return 0, false
	case f.literal != nil:
		pos = bytes.Index(text, f.literal)
		return pos, pos >= 0 && f.buckets[0][0].exact
	}
	for end, state := 0, f.initial; end < len(text); {
		var n int
		n, state = f.advance(text[end:], state)
		end += n
		for bucket, needles := range &f.buckets {
			if state>>(56+bucket)&1 != 0 {
				continue
			}
			for _, needle := range needles {
				if needle.ends(text[:end]) {
					return end - len(needle.places), needle.exact
				}
			}
		}
	}
	return -1, false
}

// advance takes bytes until some bucket fits at all its places, and returns how many it took.
func (f *filter) advance(text []byte, state uint64) (int, uint64) {
	const noneFits = 0xff << 56
	misfits, i := &f.misfits, 0
	for ; i+4 <= len(text); i += 4 { // One test for four bytes is what makes it faster than grep.
		p := text[i : i+4 : i+4]
		a := state<<8 | misfits[p[0]]
		b := a<<8 | misfits[p[1]]
		c := b<<8 | misfits[p[2]]
		d := c<<8 | misfits[p[3]]
		if a&b&c&d < noneFits {
			break
		}
		state = d
	}
	for ; i < len(text); i++ {
		state = state<<8 | misfits[text[i]]
		if state < noneFits {
			return i + 1, state
		}
	}
	return i, state
}

// ends reports whether text ends with the needle.
func (n needle) ends(text []byte) bool {
	if len(text) < len(n.places) {
		return false
	}
	for i, b := range text[len(text)-len(n.places):] {
		if !n.places[i].has(b) {
			return false
		}
	}
	return true
}
