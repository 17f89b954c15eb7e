package search

import (
	"bytes"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// maxDeferred bounds the text that is not searched yet because the cursor may yet return to it.
const maxDeferred = 1 << 20

// redrawn searches from the scan's offset on, where the cursor moves between
// lines. A line is then searched only once it is out of the cursor's reach. It
// returns when the lines can again be searched as they come.
func (s *scan) redrawn() {
	least := s.offset + 1
	s.rewind()
	c := text.NewRedrawer(s.offset, s.sizes)
	from := 0 // c.Text[:from] has been searched, and is kept for context
	defer func() { s.floor = s.offset }()
	for {
		p := s.buf[:min(int64(len(s.buf)), s.runEnd-c.Next)]
		last := c.Next+int64(len(p)) == s.runEnd
		lost := !s.log.CopyAll(p, c.Next)
		if !lost {
			c.Feed(p, last && s.ended)
		}
		long := len(c.Text)-c.Line > output.ChunkSize
		to := c.Reach(maxDeferred)
		calm := !c.OnCanvas() && c.After(to) >= max(c.MovedAt, least)
		switch {
		case long:
			to = c.Line
		case last || lost:
			to = len(c.Text)
		case !calm:
			c.Freeze(to)
			to = linesBack(c.Text, to, s.context, s.most)
		}
		if stoppedAt, ok := s.standing(c, from, max(from, to)); !ok {
			s.moveTo(c.Resume(stoppedAt))
			return
		}
		from = max(from, to)
		switch {
		case long:
			s.moveTo(c.Resume(from))
			s.longLine()
		case lost:
			s.moveTo(c.Next)
		case last:
			s.offset = s.runEnd
			s.line = 0
		case calm, !s.meter.spend(int64(len(p) + len(c.Text))):
			s.moveTo(c.Resume(from))
		default:
			drop := linesBack(c.Text, from, s.context, s.most)
			c.Drop(drop)
			from -= drop
			continue
		}
		return
	}
}

// rewind goes back over the lines that the cursor can reach, and forgets that they matched.
func (s *scan) rewind() {
	start := s.offset
	s.log.Inspect(output.NoEnd, func(now *output.Snapshot) { start, _ = now.LineStart(s.offset, text.MaxRows, s.offset-s.floor) })
	s.moveTo(start)
	if i := slices.IndexFunc(s.counted, func(offset int64) bool { return offset >= start }); i >= 0 {
		s.Count -= len(s.counted) - i
	}
	s.counted = s.counted[:0]
	for n := len(s.rooms); n > 0 && s.Matches[len(s.Matches)-1].Offset >= start; n-- {
		s.Matches = s.Matches[:len(s.Matches)-1]
		s.room = s.rooms[n-1]
		s.rooms = s.rooms[:n-1]
	}
	s.rooms = s.rooms[:0]
}

// moveTo moves the scan to an offset, and counts the lines that it passes.
func (s *scan) moveTo(offset int64) {
	s.meter.spent += max(offset-s.offset, s.offset-offset) / 8
	s.line = s.log.LineAt(offset, s.offset, s.line)
	s.offset = offset
}

// standing searches the lines that redrawing has left in c.Text[from:to]. If it is stopped, it returns where.
func (s *scan) standing(c *text.Cleaner, from, to int) (stoppedAt int, ok bool) {
	cleaned := c.Text[from:to]
	for line := range s.pattern.candidates(cleaned) {
		if line.start == len(cleaned) {
			break
		}
		matched, ok := s.matches(cleaned, line)
		if matched && ok && s.room > 0 {
			ok = s.keepStanding(c, from+line.start, from+line.end)
		}
		if !ok {
			return from + line.start, false
		}
		if matched {
			s.Count++
		}
	}
	return to, true
}

// keepStanding adds the line c.Text[start:end]. It has the number and offset of
// the line of the stream that drew its start. It returns false if it was stopped.
func (s *scan) keepStanding(c *text.Cleaner, start, end int) bool {
	offset := c.Before(start)
	s.log.Inspect(output.NoEnd, func(now *output.Snapshot) {
		if lineStart, found := now.LineStart(offset, 0, min(output.ChunkSize, offset-s.floor+1)); found && !now.Stale() {
			offset = max(lineStart, s.floor)
		}
	})
	s.moveTo(offset)
	if end-start > s.most {
		match, ok := s.meter.find(s.pattern.re, s.pattern.size, c.Text[start:end])
		if match != nil {
			s.keepClip(c, text.Extent{Start: start, End: end}, start+match[0])
		}
		return ok
	}
	for n := s.context; ; n /= 2 {
		from := linesBack(c.Text, start, n, s.most)
		to := end
		for i := 0; i < n && to+1 < len(c.Text) && to-end <= s.most; i++ {
			line, _, _ := bytes.Cut(c.Text[to+1:], newline)
			to += 1 + len(line)
		}
		if to-from <= s.most {
			s.keep(offset, c.Text[from:to])
			return true
		}
	}
}

// linesBack returns the start of the nth line before the one that starts at pos, or of the first that is over most bytes away.
func linesBack(cleaned []byte, pos, n, most int) int {
	start := pos
	for ; n > 0 && start > 0 && pos-start <= most; n-- {
		start = bytes.LastIndexByte(cleaned[:start-1], '\n') + 1
	}
	return start
}
