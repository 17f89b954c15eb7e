package output

import "bytes"

// staysBelow reports whether the output that c has yet to clean cannot change c.text[:pos]. It only scans
// the raw bytes of the lines from which the cursor could get there, which is far cheaper than cleaning them.
func (s *snapshot) staysBelow(c *cleaner, pos int, end int64) bool {
	if c.canvas != nil || c.line <= pos {
		return false
	}
	buf := getChunk()
	defer chunks.Put(buf)
	const step = 16 << 10
	// The scan begins with any sequence that the cleaner is inside.
	for offset, lines := c.settled, 0; offset < end && lines <= maxRows; {
		if offset-c.settled >= lookahead {
			return false
		}
		p := buf[:min(step, end-offset)]
		s.readAt(p, offset)
		// A sequence that the step has split is scanned again with the next.
		n := skipColours(p)
		if n < len(p) && (len(p) < step || n < step-slack) {
			return lines+bytes.Count(p[:n], newline) > maxRows
		}
		offset = offset + int64(n)
		lines = lines + bytes.Count(p[:n], newline)
	}
	return true
}

// skipColours returns where the first ESC is that does not begin a whole sequence which sets colours, or else len(p).
func skipColours(p []byte) int {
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
