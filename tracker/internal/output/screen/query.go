package screen

import (
	"bytes"

	"github.com/charmbracelet/x/ansi"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// maxQuery bounds the sequences that can be queries. The longest in use asks for all 256 colours.
const maxQuery = 2 << 10

// Query is a sequence that asks a terminal for an answer.
type Query struct {
	// End is the offset that follows it in the stream.
	End int64
	// answer is nil for a sequence that is no query.
	answer func(s *Screen, end int64) string
}

// Answer returns what the terminal with that screen types in reply. No text of the query's own is
// in it, so output cannot type a command. Only the cursor's position takes any time to find.
func (q Query) Answer(s *Screen) string { return q.answer(s, q.End) }

// QueryFinder finds the queries in a terminal's output, however that is split. The zero value is ready.
type QueryFinder struct {
	next int64  // the offset of the next byte
	open []byte // the beginning of a sequence, with which the last output ended
}

// Find appends the queries that end in p, the next output, while there are fewer than most.
// It leaves out those that a NUL follows in p: they are part of a binary file.
func (f *QueryFinder) Find(found []Query, p []byte, most int) []Query {
	f.next += int64(len(p))
	nul := -2 // how many bytes follow the last NUL, once that is known
	take := func(sequence []byte, left int) {
		if len(found) >= most {
			return
		}
		if answer := answerTo(sequence); answer != nil {
			if nul == -2 {
				nul = len(p) - 1 - bytes.LastIndexByte(p, 0)
			}
			if nul >= left {
				found = append(found, Query{f.next - int64(left), answer})
			}
		}
	}
	rest := p
	if had := len(f.open); had > 0 {
		f.open = append(f.open, p[:min(len(p), maxQuery)]...)
		n, state := measureSequence(f.open)
		if state == unfinished {
			return found
		}
		if state == complete {
			take(f.open[:n], len(p)-(n-had))
		}
		if n < had { // It was broken off by its last byte, an ESC, which begins another.
			f.open = append(f.open[:0], ansi.ESC)
			f.next -= int64(len(p))
			return f.Find(found, p, most)
		}
		f.open = f.open[:0]
		rest = p[n-had:]
	}
	for {
		rest = rest[text.SkipColours(rest):]
		if len(rest) == 0 {
			return found
		}
		n, state := measureSequence(rest)
		if state == unfinished {
			f.open = append(f.open, rest...)
			return found
		}
		if state == complete {
			take(rest[:n], len(rest)-n)
		}
		rest = rest[n:]
	}
}

type completeness int

const (
	complete completeness = iota
	unfinished
	irrelevant // broken, too long, or of a kind that is never a query
)

// measureSequence returns the length of the sequence with which p begins, at an ESC.
func measureSequence(p []byte) (n int, _ completeness) {
	if len(p) < 2 {
		return len(p), unfinished
	}
	kind := p[1]
	if kind != '[' && kind != ']' && kind != 'P' {
		return 1, irrelevant
	}
	for n = 2; n < len(p); n++ {
		switch b := p[n]; {
		case n >= maxQuery:
			return n, irrelevant
		case kind == '[' && b >= '@' && b <= '~', kind == ']' && b == ansi.BEL:
			return n + 1, complete
		case kind != '[' && b == ansi.ESC && n+1 == len(p):
			return len(p), unfinished
		case kind != '[' && b == ansi.ESC && p[n+1] == '\\':
			return n + 2, complete
		case b < ' ' || b > '~':
			return n, irrelevant
		}
	}
	return n, unfinished
}
