package search

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedles      = 64
	maxNeedleLength = 32
	// maxClass bounds the characters in a class that is worth spelling out.
	maxClass = 80
)

// A byteSet has a bit for each byte.
type byteSet [4]uint64

func (s *byteSet) add(b byte)      { s[b/64] |= 1 << (b % 64) }
func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (s *byteSet) size() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// A needle is a string with a choice of bytes at each place.
type needle struct {
	places []byteSet
	// exact means that the expression which it came from matches every such string, within a line.
	exact bool
}

// needles are what every match of an expression contains one of.
type needles struct {
	any []needle
	fit fit
}

// A fit says how much of a match its needles account for.
type fit int

const (
	somewhere fit = iota // it contains one
	bothEnds             // it begins with one and ends with one, as a match of x+ does with x
	whole                // it is one
)

// Every match contains the empty string.
var (
	unknown = needles{any: []needle{{}}}
	empty   = needles{any: []needle{{exact: true}}, fit: whole}
)

// frequency estimates at what share of the places in ordinary text one of the needles occurs.
func (n needles) frequency() (sum float64) {
	for _, needle := range n.any {
		share := 1.0
		for _, set := range needle.places {
			share *= min(1, float64(set.size())/32)
		}
		sum += share
	}
	return sum
}

func (n needles) longest() (length int) {
	for _, needle := range n.any {
		length = max(length, len(needle.places))
	}
	return length
}

// within returns the needles of an expression that has more to it than n's, and so fits them no better than f.
func (n needles) within(f fit) needles {
	all := slices.Clone(n.any)
	for i := range all {
		all[i].exact = false
	}
	return needles{all, min(n.fit, f)}
}

// An extractor finds the needles of an expression.
//
// A place in a needle has one length in UTF-8, but a class need not: (?i)k also
// matches the Kelvin sign, and (?i)s the long s. Such characters are set aside
// as strays. Every match contains either a needle or a stray.
type extractor struct{ strays []rune }

func extractNeedles(tree *syntax.Regexp) needles {
	var x extractor
	found := x.of(core(tree))
	for _, r := range x.strays {
		found.any = append(slices.Clip(found.any), x.class([]rune{r}).within(somewhere).any...)
	}
	if len(found.any) > 2*maxNeedles {
		return unknown
	}
	return found
}

// core returns an expression without the optional parts at its ends, such as the
// two in .*error.*, which make no difference to whether a line matches.
func core(tree *syntax.Regexp) *syntax.Regexp {
	if tree.Op != syntax.OpConcat {
		return tree
	}
	optional := func(sub *syntax.Regexp) bool {
		return sub.Op == syntax.OpStar || sub.Op == syntax.OpQuest || sub.Op == syntax.OpRepeat && sub.Min == 0
	}
	subs := tree.Sub
	for len(subs) > 1 && optional(subs[0]) {
		subs = subs[1:]
	}
	for len(subs) > 1 && optional(subs[len(subs)-1]) {
		subs = subs[:len(subs)-1]
	}
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: subs}
}

func (x *extractor) of(tree *syntax.Regexp) needles {
	var parts []needles
	for _, sub := range tree.Sub {
		parts = append(parts, x.of(sub))
	}
	switch tree.Op {
	case syntax.OpEmptyMatch:
		return empty
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return needles{any: unknown.any, fit: whole}
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			cases := []rune{r}
			for other := unicode.SimpleFold(r); tree.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				cases = append(cases, other)
			}
			parts = append(parts, x.class(cases))
		}
		return sequence(parts)
	case syntax.OpCharClass:
		var members []rune
		for bounds := range slices.Chunk(tree.Rune, 2) {
			for r := bounds[0]; r <= bounds[1] && len(members) <= maxClass; r++ {
				members = append(members, r)
			}
		}
		return x.class(members)
	case syntax.OpCapture, syntax.OpConcat:
		return sequence(parts)
	case syntax.OpAlternate:
		return choice(parts...)
	case syntax.OpQuest:
		return choice(parts[0], empty)
	case syntax.OpPlus:
		return parts[0].within(bothEnds)
	case syntax.OpRepeat:
		least := sequence(slices.Repeat(parts, min(tree.Min, maxNeedleLength)))
		if tree.Max != tree.Min || tree.Min > maxNeedleLength {
			return least.within(bothEnds)
		}
		return least
	}
	return unknown
}

// class returns the needles of an expression that matches any one of the characters.
func (x *extractor) class(members []rune) needles {
	// U+FFFD also matches invalid bytes, which do not spell it.
	unspelt := func(r rune) bool { return r == utf8.RuneError || !utf8.ValidRune(r) }
	if len(members) == 0 || len(members) > maxClass || slices.ContainsFunc(members, unspelt) {
		return unknown
	}
	length := utf8.RuneLen(slices.Min(members))
	// Choices at several places also allow mixtures, which may be other characters.
	n := needle{places: make([]byteSet, length), exact: (length == 1 || len(members) == 1) && !slices.Contains(members, '\n')}
	for _, r := range members {
		if utf8.RuneLen(r) == length {
			for i, b := range utf8.AppendRune(nil, r) {
				n.places[i].add(b)
			}
		} else if len(x.strays) <= 2*maxNeedles && !slices.Contains(x.strays, r) {
			x.strays = append(x.strays, r)
		}
	}
	return needles{any: []needle{n}, fit: whole}
}

func choice(parts ...needles) needles {
	all := needles{fit: whole}
	for _, part := range parts {
		all.any = append(all.any, part.any...)
		all.fit = min(all.fit, part.fit)
	}
	if len(all.any) > maxNeedles {
		return unknown
	}
	return all
}

// sequence joins the needles of neighbours for as long as it can, and returns the rarest result.
func sequence(parts []needles) needles {
	if len(parts) == 1 {
		return parts[0]
	}
	best, run, broken := unknown, empty, false
	consider := func(n needles) {
		if n.frequency() < best.frequency() {
			best = n
		}
	}
	for _, part := range parts {
		if part.fit != somewhere && len(run.any)*len(part.any) <= maxNeedles && run.longest()+part.longest() <= maxNeedleLength {
			run = join(run, part)
			if part.fit == whole {
				continue
			}
		}
		consider(run)
		run = part
		broken = true
		if part.fit == somewhere {
			consider(part)
			run = empty
		}
	}
	if !broken {
		return run
	}
	consider(run)
	return best.within(somewhere)
}

func join(heads, tails needles) needles {
	joined := needles{fit: whole}
	for _, head := range heads.any {
		for _, tail := range tails.any {
			joined.any = append(joined.any, needle{slices.Concat(head.places, tail.places), head.exact && tail.exact})
		}
	}
	return joined
}
