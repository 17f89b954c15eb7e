package rewrite

import "fmt"

// The limits on a module. A few bytes can ask the compiler for any amount of
// work, and it has no limits of its own and cannot be interrupted.
const (
	// MaxSize is the size of the largest module.
	MaxSize = 256 << 20

	maxTypes        = 10_000
	maxArity        = 1_000 // parameters, or results, of a type
	maxImports      = 10_000
	maxFunctions    = 1_000_000
	maxTables       = 100
	maxTableEntries = 1 << 20 // of all tables together; 8 bytes each
	maxGlobals      = 10_000
	maxExports      = 100_000
	maxSegments     = 1_000_000 // of elements, and of data
	maxElements     = 4 * maxTableEntries
	maxTotalLocals  = 16 << 20

	// These are for each function.
	maxBody      = 8 << 20
	maxLocals    = 50_000
	maxBlocks    = 50_000
	maxLoopDepth = 100
	maxValues    = 4 << 20 // see valueCounter

	// The work of all functions together may be baseWork, and workPerByte more for each byte of code.
	// That of Go, Rust, C and Haskell comes to a few values a byte.
	baseWork, workPerByte = 1 << 20, 16
)

// within fails if the module has more than limit of something.
func (r *reader) within(n, limit int, what string) bool {
	if n > limit {
		r.fail(fmt.Errorf("it is past the limit of %d %s", limit, what))
	}
	return n <= limit
}

// countUpTo reads the length of a vector that has a limit.
func (r *reader) countUpTo(limit int, what string) int {
	if n := r.count(); r.within(n, limit, what) {
		return n
	}
	return 0
}
