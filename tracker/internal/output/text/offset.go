package text

import (
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// sequenceReach is the longest escape sequence that is recognised from its middle.
const sequenceReach = 16 << 20

// Resolve turns a caller's offset, which counts from the end if it is negative, into one within the snapshot.
func Resolve(s *output.Snapshot, format Format, offset int64) int64 {
	if offset >= 0 {
		return min(offset, s.End)
	}
	offset = max(0, s.End+offset)
	if start, end := s.Run(offset); start == offset && start > 0 {
		return Align(s, format, start, end)
	}
	return offset
}

// Align moves an offset that is inside a character to the start of the next.
func Align(s *output.Snapshot, format Format, offset, end int64) int64 {
	if format != Text && format != Raw {
		return offset
	}
	var buf [utf8.UTFMax - 1]byte
	p := buf[:min(int64(len(buf)), end-offset)]
	s.ReadAt(p, offset)
	for ; len(p) > 0 && !utf8.RuneStart(p[0]); p = p[1:] {
		offset++
	}
	return offset
}

// SequenceStart moves an offset that is inside an escape sequence back to the
// start of that sequence. It goes back no further than least.
func SequenceStart(s *output.Snapshot, offset, least int64) int64 {
	start := offset
	s.Backward(offset, max(least, offset-sequenceReach), func(p []byte, at int64) bool {
		line := output.LastIndexByte(p, '\n')
		sequence := output.LastIndexByte(p, esc)
		if sequence > line {
			start = at + int64(sequence)
		}
		return line < 0 && sequence < 0
	})
	if start == offset {
		return offset
	}
	c := NewCleaner(Text, start)
	c.fill(s, offset, slack, func() bool { return c.Next == start || c.state != ground })
	if c.state == ground {
		return offset
	}
	return start
}
