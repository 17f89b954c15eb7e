package search

import (
	"bytes"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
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
	c := text.NewRedrawer(s.offset, s.sizes)
	c.Feed(raw, whole || s.ended)
	if whole {
		c.Feed(newline, true) // It decides whether a space stands for where the cursor is.
		c.Truncate(len(c.Text) - 1)
	}
	if len(c.Text) <= s.most {
		next := s.offset + int64(len(raw))
		if whole {
			next++
		}
		s.keep(s.offset, s.withContext(c.Text, next))
		return true
	}
	match, ok := s.meter.find(s.pattern.re, s.pattern.size, c.Text)
	if match != nil {
		s.keepClip(c, text.Extent{Start: 0, End: len(c.Text)}, match[0])
	}
	return ok
}

// keepLongLine is keepLine for a long line that matches at pos in its text. It also returns false if the line was overwritten.
func (s *scan) keepLongLine(line longLine, pos int) bool {
	t := s.open(line)
	// Clean all of a line that can be returned, and otherwise as far as the end of the clip.
	keep, until := line.length, line.length
	if line.length > s.most {
		keep = 2 * clipLength
		until = min(line.length, pos+clipLength)
	}
	if !t.reach(until, keep) {
		return false
	}
	if line.length > s.most {
		s.keepClip(t.Cleaner, text.Extent{Start: 0, End: len(t.Text)}, pos-t.dropped)
	} else {
		s.keep(s.offset, s.withContext(t.Text, line.next))
	}
	return true
}

// keepClip adds the part of a line's text around the match at pos.
func (s *scan) keepClip(c *text.Cleaner, line text.Extent, pos int) {
	most := min(s.most, clipLength)
	from := c.Boundary(max(line.Start, pos-most/4), +1)
	s.keep(c.Before(from), c.Text[from:c.Boundary(min(from+most, line.End), -1)])
}

// keep adds a match, if there is room.
func (s *scan) keep(offset int64, cleaned []byte) {
	if s.wanted != nil && !s.wanted(cleaned) {
		return
	}
	if len(cleaned) > s.room {
		s.room = 0
		return
	}
	s.Matches = append(s.Matches, Match{s.line, offset, string(cleaned)})
	s.rooms = append(s.rooms, s.room)
	s.room -= len(cleaned) + matchCost
}

// withContext returns the line at the scan's offset between its neighbours, the
// next of which starts at next. If they do not fit in any reply, it takes fewer.
func (s *scan) withContext(line []byte, next int64) []byte {
	if s.context == 0 {
		return line
	}
	var before, after [][]byte
	reach := int64(s.most) + output.ChunkSize
	s.log.Inspect(output.NoEnd, func(now *output.Snapshot) {
		before = nil
		after = nil // Inspect may call this twice.
		if first, found := now.LineStart(s.offset, s.context, reach); first < s.offset {
			before = text.Lines(now, s.sizes, first, s.offset, s.context+1, reach)
			if !found && len(before) > 0 {
				before = before[1:] // Only its end is within reach.
			}
		}
		// An unfinished last line may have gone on since it was searched.
		if start, end := now.Run(next); start == next && (next < s.runEnd || startsLine(now, next)) {
			after = text.Lines(now, s.sizes, next, end, s.context, reach)
		}
	})
	s.meter.spend(2 * reach)
	for n := s.context; ; n /= 2 {
		cleaned := bytes.Join(slices.Concat(before[max(0, len(before)-n):], [][]byte{line}, after[:min(n, len(after))]), newline)
		if len(cleaned) <= s.most {
			return cleaned
		}
	}
}

func startsLine(s *output.Snapshot, offset int64) bool {
	start, found := s.LineStart(offset, 0, 1)
	return found && start == offset
}
