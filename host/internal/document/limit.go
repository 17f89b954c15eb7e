package document

import "fmt"

// MaxSize is the size of the largest document.
const MaxSize = 32 << 20

const (
	// maxTokens bounds memory, since the parser takes some 300 bytes for a token.
	maxTokens = 500_000
	maxDepth  = 200
	// maxKeys bounds the cost of Value.Get, which is a linear search.
	maxKeys = 10_000
	// maxExpanded bounds the text of a document with its aliases written out.
	maxExpanded = 64 << 20
)

// What is said past each limit.
var (
	tooLarge     = fmt.Sprintf("this is past the limit of %d MiB for a file; split it", MaxSize>>20)
	tooMany      = fmt.Sprintf("this is past the limit of %d keys, values and punctuation marks in a file; split it", maxTokens)
	tooDeep      = fmt.Sprintf("this is past the limit on nesting, %d deep; flatten it", maxDepth)
	tooWide      = fmt.Sprintf("this is past the limit of %d keys in one map; split it", maxKeys)
	tooManyAlias = fmt.Sprintf("with its aliases written out, this is past the limit of %d keys and values or %d MiB; use fewer aliases", maxTokens, maxExpanded>>20)
)
