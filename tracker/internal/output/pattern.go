package output

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// maxAnalyzed bounds the length of an expression whose needles are looked for.
const maxAnalyzed = 16 << 10

// A pattern is a regular expression with what can be known of it beforehand.
type pattern struct {
	re     *regexp.Regexp
	size   int64   // about how many instructions it has
	filter *filter // finds what every match contains; nil if nothing is known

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
		return &pattern{re: re, size: int64(len(re.String())), spansLines: true}
	}
	p := &pattern{
		re: re, size: instructions(tree), spansLines: spansLines(tree),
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

// A candidate is a line, without its newline, in which a pattern may match.
type candidate struct {
	start, end int
	certain    bool // it does match
}

// candidates yields the lines of text that the filter does not rule out. After
// a final newline there is one more line, which is empty.
func (p *pattern) candidates(text []byte) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for start := 0; start <= len(text); {
			pos, exact := p.filter.find(text[start:])
			if pos < 0 {
				return
			}
			pos += start
			line := candidate{start + bytes.LastIndexByte(text[start:pos], '\n') + 1, len(text), exact}
			if i := bytes.IndexByte(text[pos:], '\n'); i >= 0 {
				line.end = pos + i
			}
			if !yield(line) {
				return
			}
			start = line.end + 1
		}
	}
}
