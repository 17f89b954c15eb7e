package text

import (
	"bytes"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// staysBelow reports whether the output that c has yet to clean cannot change c.Text[:pos]. It only scans
// the raw bytes of the lines from which the cursor could get there, which is far cheaper than cleaning them.
func (c *Cleaner) staysBelow(s *output.Snapshot, pos int, end int64) bool {
	if c.canvas != nil || c.Line <= pos {
		return false
	}
	buf := output.GetChunk()
	defer output.PutChunk(buf)
	const step = 16 << 10
	// The scan begins with any sequence that the cleaner is inside.
	for offset, lines := c.Settled, 0; offset < end && lines <= MaxRows; {
		if offset-c.Settled >= lookahead {
			return false
		}
		p := buf[:min(step, end-offset)]
		s.ReadAt(p, offset)
		// A sequence that the step has split is scanned again with the next.
		n := SkipColours(p)
		if n < len(p) && (len(p) < step || n < step-slack) {
			return lines+bytes.Count(p[:n], newline) > MaxRows
		}
		offset += int64(n)
		lines += bytes.Count(p[:n], newline)
	}
	return true
}

// SkipColours returns where the first ESC is that does not begin a whole sequence which sets colours, or else len(p).
func SkipColours(p []byte) int {
	for n := 0; ; {
		i := bytes.IndexByte(p[n:], esc)
		if i < 0 {
			return len(p)
		}
		length := colourLength(p[n+i:])
		if length == 0 {
			return n + i
		}
		n += i + length
	}
}
