package search

import (
	"bytes"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// A longLine is a line that is longer than a chunk. It may be as long as the
// log, so it is never in memory whole, but cleaned afresh for each pass over it.
type longLine struct {
	// Its text is that of the bytes from frame, where it was last redrawn, to end.
	frame, end int64
	length     int   // of that text
	next       int64 // where the next line starts
	// needle is where in the text the filter found something, or -1, and exact means that it is a match.
	needle int
	exact  bool
}

// longLine searches the long line at the scan's offset, and moves past it
// unless it is stopped or a part of the line is overwritten meanwhile.
func (s *scan) longLine() {
	line, ok := s.measure()
	if !ok {
		return
	}
	pos := line.needle
	if pos >= 0 && !line.exact {
		if pos, ok = s.confirm(line); !ok {
			return
		}
	}
	// As in a short line, bytes that leave no text are a line only if a newline follows.
	if pos >= 0 && (line.length > 0 || line.next > line.end) {
		if s.room > 0 && !s.keepLongLine(line, pos) {
			return
		}
		s.Count++
	}
	s.offset = line.next
	s.line++
}

// confirm runs the pattern over a line in which the filter found something, and returns about where it matches, or -1.
func (s *scan) confirm(line longLine) (pos int, ok bool) {
	t := s.open(line)
	earliest := max(0, line.needle-s.pattern.longest)
	if !t.reach(earliest, 2*utf8.UTFMax) {
		return -1, false
	}
	re, from := s.pattern.resume(t.Text, t.Boundary(earliest-t.dropped, -1))
	skipped := t.dropped + from
	match, ok := s.meter.findIn(re, s.pattern.size, t.Text[from:], func() []byte { return t.more(0) })
	if match == nil {
		return -1, ok && !t.lost
	}
	return skipped + match[0], !t.lost
}

// measure finds the end and the last frame of the line at the scan's offset, and runs the filter over it.
func (s *scan) measure() (line longLine, ok bool) {
	c := text.NewCleaner(text.Text, s.offset)
	dropped := 0
	line = longLine{frame: s.offset, needle: -1}
	for line.next == 0 {
		p := s.buf[:min(int64(len(s.buf)), s.runEnd-c.Next)]
		if !s.meter.spend(int64(len(p))) || !s.log.CopyAll(p, c.Next) {
			return line, false
		}
		last := false
		if i := bytes.IndexByte(p, '\n'); i >= 0 {
			p = p[:i]
			last = true
			line.next = c.Next + int64(i) + 1
		} else if c.Next+int64(len(p)) == s.runEnd {
			last = s.ended
			line.next = s.runEnd
		}
		c.Feed(p, last)
		if c.Frame != line.frame {
			line.frame = c.Frame
			line.needle = -1
			dropped = 0
		}
		if line.needle < 0 {
			line.needle, line.exact = s.pattern.filter.find(c.Text)
			if line.needle >= 0 {
				line.needle += dropped
			}
		}
		pos := c.Boundary(max(0, len(c.Text)-maxNeedleLength), -1)
		c.Drop(pos)
		dropped += pos
	}
	line.end = c.Next
	line.length = dropped + len(c.Text)
	return line, true
}

// A lineText is the text of a long line, a chunk at a time.
type lineText struct {
	*text.Cleaner
	scan    *scan
	end     int64
	dropped int  // how much of the text comes before the cleaner's
	lost    bool // it was overwritten before it was all read
}

func (s *scan) open(line longLine) *lineText {
	return &lineText{Cleaner: text.NewCleaner(text.Text, line.frame), scan: s, end: line.end}
}

// reach cleans the text as far as pos, and keeps at least keep bytes before that. It reports whether it got there.
func (t *lineText) reach(pos, keep int) bool {
	for t.dropped+len(t.Text) < pos {
		if len(t.more(keep)) == 0 {
			return false
		}
	}
	return true
}

// more forgets all but about the last keep bytes of text, and returns what
// follows them. That is empty at the end of the line, and once it is lost or stopped.
func (t *lineText) more(keep int) []byte {
	if pos := t.Boundary(max(0, len(t.Text)-keep), -1); pos > 0 {
		t.Drop(pos)
		t.dropped += pos
	}
	kept := len(t.Text)
	for len(t.Text) == kept && t.Next < t.end {
		p := t.scan.buf[:min(int64(len(t.scan.buf)), t.end-t.Next)]
		t.lost = !t.scan.log.CopyAll(p, t.Next)
		if t.lost || !t.scan.meter.spend(int64(len(p))) {
			break
		}
		t.Feed(p, t.Next+int64(len(p)) == t.end)
	}
	return t.Text[kept:]
}
