package search

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// maxAnalyzed bounds the length of an expression whose needles are looked for.
const maxAnalyzed = 16 << 10

const unbounded = 1 << 30

// A pattern is a regular expression with what can be known of it beforehand.
type pattern struct {
	re     *regexp.Regexp
	size   int64   // about how many instructions it has
	filter *filter // finds what every match contains; nil if nothing is known

	longest    int  // bounds the length of a match, in bytes; it is unbounded if nothing does
	spansLines bool // a match may contain a newline
	anchored   bool // it has \A or \z, so a line is not the same to it alone as among others
	looksAhead bool // it has $, \z, \b or \B
	// afterOne, unless nil, matches any character and then the expression. It stands in for
	// one with ^, \A, \b or \B in the middle of a text, where package regexp cannot begin.
	afterOne func() *regexp.Regexp
}

func analyze(re *regexp.Regexp) *pattern {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil { // It is in POSIX syntax.
		return &pattern{re: re, size: int64(len(re.String())), longest: unbounded, spansLines: true}
	}
	p := &pattern{
		re: re, size: instructions(tree), longest: longestMatch(tree), spansLines: spansLines(tree),
		anchored:   hasOp(tree, syntax.OpBeginText, syntax.OpEndText),
		looksAhead: hasOp(tree, syntax.OpEndLine, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary),
	}
	if len(re.String()) <= maxAnalyzed {
		p.filter = newFilter(extractNeedles(tree))
	}
	if hasOp(tree, syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary) {
		p.afterOne = sync.OnceValue(func() *regexp.Regexp {
			longer, err := regexp.Compile("(?s:.)(?:" + tree.String() + ")")
			if err != nil { // The expression is at the very limit of size or depth.
				return re
			}
			return longer
		})
	}
	return p
}

func instructions(tree *syntax.Regexp) int64 {
	n := int64(1)
	if tree.Op == syntax.OpLiteral {
		n = int64(len(tree.Rune))
	}
	for _, sub := range tree.Sub {
		n += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		n *= int64(max(1, tree.Min, tree.Max))
	}
	return n
}

func longestMatch(tree *syntax.Regexp) int {
	var n int64
	for _, sub := range tree.Sub {
		length := int64(longestMatch(sub))
		if tree.Op == syntax.OpAlternate {
			n = max(n, length)
		} else {
			n += length
		}
	}
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			longest := utf8.RuneLen(r)
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				longest = max(longest, utf8.RuneLen(other))
			}
			n += int64(max(longest, 1))
		}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		n = utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus:
		n = unbounded
	case syntax.OpRepeat:
		n *= int64(tree.Max)
		if tree.Max < 0 {
			n = unbounded
		}
	}
	return int(min(n, unbounded))
}

// resume returns an expression that finds the matches in text that begin at pos
// or later, and the place before pos from which it must be run.
func (p *pattern) resume(cleaned []byte, pos int) (re *regexp.Regexp, from int) {
	if pos == 0 || p.afterOne == nil {
		return p.re, pos
	}
	_, n := utf8.DecodeLastRune(cleaned[:pos])
	return p.afterOne(), pos - n
}

// earliest returns where a match can begin at the earliest, if the filter's first find is at needle.
func (p *pattern) earliest(cleaned []byte, needle int) int {
	pos := max(0, min(needle, needle+1-p.longest))
	for pos > 0 && (pos >= len(cleaned) || !utf8.RuneStart(cleaned[pos])) {
		pos--
	}
	return pos
}

func spansLines(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpAnyChar:
		return true
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, '\n')
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(tree.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(tree.Sub, spansLines)
}

func hasOp(tree *syntax.Regexp, ops ...syntax.Op) bool {
	return slices.Contains(ops, tree.Op) || slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasOp(sub, ops...) })
}

// rulesOut reports whether raw is whole lines that no match can include, and this shows without cleaning them.
func (p *pattern) rulesOut(raw []byte) bool {
	if p.spansLines || !bytes.HasSuffix(raw, newline) || text.HasControls(raw) {
		return false
	}
	pos, _ := p.filter.find(raw)
	return pos < 0
}

// A candidate is a line, without its newline, in which a pattern may match.
type candidate struct {
	start, end int
	needle     int  // where the filter found something, counted from start
	certain    bool // it does match
}

// candidates yields the lines of text that the filter does not rule out. After
// a final newline there is one more line, which is empty.
func (p *pattern) candidates(cleaned []byte) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for start := 0; start <= len(cleaned); {
			pos, exact := p.filter.find(cleaned[start:])
			if pos < 0 {
				return
			}
			pos += start
			start += bytes.LastIndexByte(cleaned[start:pos], '\n') + 1
			line := candidate{start, len(cleaned), pos - start, exact}
			if i := bytes.IndexByte(cleaned[pos:], '\n'); i >= 0 {
				line.end = pos + i
			}
			if !yield(line) {
				return
			}
			start = line.end + 1
		}
	}
}
