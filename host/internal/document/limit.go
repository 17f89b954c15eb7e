package document

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/goccy/go-yaml/scanner"
	"github.com/goccy/go-yaml/token"
)

// MaxSize is the size of the largest document.
const MaxSize = 32 << 20

// The parser has no limits of its own. It recurses for each level, keeps with each
// value the keys that lead to it, and takes quadratic time over a map's keys, over
// empty values and over documents. So its tokens are measured before it sees them.
const (
	maxTokens    = 500_000
	maxDepth     = 200
	maxKeys      = 10_000
	maxEmpty     = 10_000
	maxDocuments = 100
	// maxExpanded bounds the text of a document with its aliases written out, and also that of all paths.
	maxExpanded = 64 << 20
)

// What is said past each limit.
var (
	tooLarge     = fmt.Sprintf("this is past the limit of %d MiB for a file; split it", MaxSize>>20)
	tooMany      = fmt.Sprintf("this is past the limit of %d keys, values and punctuation marks in a file; split it", maxTokens)
	tooDeep      = fmt.Sprintf("this is past the limit on nesting, %d deep; flatten it", maxDepth)
	tooWide      = fmt.Sprintf("this is past the limit of %d keys in one map, or fewer in each of several; split it", maxKeys)
	tooEmpty     = fmt.Sprintf("this is past the limit of %d empty values in a file; leave them out, or write null", maxEmpty)
	tooLongKeys  = fmt.Sprintf("this is past the limit of %d MiB for the keys, each counted once for all that lies below it; shorten them", maxExpanded>>20)
	tooManyAlias = fmt.Sprintf("with its aliases written out, this is past the limit of %d keys and values or %d MiB; use fewer aliases", maxTokens, maxExpanded>>20)
)

const secondDocument = "a second document begins here; remove the --- above it"

// tokenize returns the tokens of text, if the parser can afford them.
func tokenize(file, text string) (token.Tokens, error) {
	if len(text) > MaxSize {
		return nil, &Error{file, 1, tooLarge}
	}
	if err := checkBlanks(file, text); err != nil {
		return nil, err
	}
	// The scanner cannot be stopped, and a token takes some 200 bytes. So it
	// is given ever longer beginnings, each with a bounded number of new tokens.
	for end := 0; ; {
		end += spanOfMarks(text[end:], maxTokens)
		part := text[:end]
		if end < len(text) {
			part = strings.TrimRight(part, " \n") // These blank lines end no block, so checkBlanks let them pass.
		}
		tokens := scan(part)
		if len(tokens) > maxTokens {
			return nil, &Error{file, tokens[maxTokens].Position.Line, tooMany}
		}
		if end == len(text) {
			return tokens, measure(file, tokens)
		}
	}
}

// spanOfMarks returns the length of the longest beginning of text that has at
// most n characters at which a token can begin or end.
func spanOfMarks(text string, n int) int {
	for i := range len(text) {
		if strings.IndexByte("\n[]{},:-?&*!#|>%'\"", text[i]) >= 0 {
			n--
			if n < 0 {
				return i
			}
		}
	}
	return len(text)
}

// scan stops at the first invalid token, which is all that the parser would report.
func scan(text string) (tokens token.Tokens) {
	var s scanner.Scanner
	s.Init(text)
	for {
		more, err := s.Scan()
		tokens.Add(more...)
		if errors.Is(err, io.EOF) || more.InvalidToken() != nil {
			return tokens
		}
	}
}
