package output

import (
	"bytes"
	"slices"
)

const (
	// matchCost is charged to the budget for the fields around each match's text.
	matchCost = 48
	// clipLength is how much is shown of a matching line that is too long to return.
	clipLength = 512
)

// keepLine adds the matching line at the scan's offset, with which raw begins. It returns false if it was stopped.
func (s *scan) keepLine(raw []byte) bool {
	raw, _, whole := bytes.Cut(raw, newline)
	c := newRedrawer(s.offset, s.sizes)
	c.feed(raw, whole || s.ended)
	if whole {
		c.feed(newline, true) // It decides whether a space stands for where the cursor is.
		c.truncate(len(c.text) - 1)
	}
	if len(c.text) <= s.most {
		next := s.offset + int64(len(raw))
		if whole {
			next++
		}
		s.keep(s.offset, s.withContext(c.text, next))
		return true
	}
	match, ok := s.meter.find(s.pattern.re, s.pattern.size, c.text)
	if match != nil {
		s.keepClip(c, extent{0, len(c.text)}, match[0])
	}
	return ok
}

// keepLongLine is keepLine for a long line that matches at pos in its text. It also returns false if the line was overwritten.
func (s *scan) keepLongLine(line longLine, pos int) bool {
	t := s.open(line)
	// Clean all of a line that can be returned, and otherwise as far as the end of the clip.
	keep, until := line.length, line.length
	if line.length > s.most {
		keep, until = 2*clipLength, min(line.length, pos+clipLength)
	}
	if !t.reach(until, keep) {
		return false
	}
	if line.length > s.most {
		s.keepClip(t.cleaner, extent{0, len(t.text)}, pos-t.dropped)
	} else {
		s.keep(s.offset, s.withContext(t.text, line.next))
	}
	return true
}

// keepClip adds the part of a line's text around the match at pos.
func (s *scan) keepClip(c *cleaner, line extent, pos int) {
	most := min(s.most, clipLength)
	from := c.boundary(max(line.start, pos-most/4), +1)
	s.keep(c.before(from), c.text[from:c.boundary(min(from+most, line.end), -1)])
}

// keep adds a match, if there is room.
func (s *scan) keep(offset int64, text []byte) {
	if s.wanted != nil && !s.wanted(text) {
		return
	}
	if len(text) > s.room {
		s.room = 0
		return
	}
	s.Matches = append(s.Matches, Match{s.line, offset, string(text)})
	s.rooms = append(s.rooms, s.room)
	s.room -= len(text) + matchCost
}

// withContext returns the line at the scan's offset between its neighbours, the
// next of which starts at next. If they do not fit in any reply, it takes fewer.
func (s *scan) withContext(line []byte, next int64) []byte {
	if s.context == 0 {
		return line
	}
	var before, after [][]byte
	reach := int64(s.most) + chunkSize
	s.log.inspect(NoEnd, func(now *snapshot) {
		before = nil
		after = nil
		now.sizes = s.sizes
		if first, found := now.lineStart(s.offset, s.context, reach); first < s.offset {
			before = now.lines(first, s.offset, s.context+1, reach)
			if !found && len(before) > 0 {
				before = before[1:] // Only its end is within reach.
			}
		}
		// An unfinished last line may have gone on since it was searched.
		if start, end := now.run(next); start == next && (next < s.runEnd || now.startsLine(next)) {
			after = now.lines(next, end, s.context, reach)
		}
	})
	s.meter.spend(2 * reach)
	for n := s.context; ; n /= 2 {
		text := bytes.Join(slices.Concat(before[max(0, len(before)-n):], [][]byte{line}, after[:min(n, len(after))]), newline)
		if len(text) <= s.most {
			return text
		}
	}
}

func (s *snapshot) startsLine(offset int64) bool {
	start, found := s.lineStart(offset, 0, 1)
	return found && start == offset
}

// lines returns the text of the first n lines of a retained range, or of those that end within about reach bytes.
func (s *snapshot) lines(start, end int64, n int, reach int64) (lines [][]byte) {
	c := newRedrawer(start, s.sizes)
	atEnd := c.fill(s, end, 1<<10, func() bool { return bytes.Count(c.text, newline) < n && c.next-start < reach })
	if !atEnd {
		c.text = c.text[:c.line]
	}
	for line := range bytes.Lines(c.text) {
		lines = append(lines, bytes.TrimSuffix(line, newline))
		if len(lines) == n {
			break
		}
	}
	return lines
}
