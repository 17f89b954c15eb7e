package output

import (
	"bytes"
	"slices"
)

// heldText bounds the text that a search holds back because the cursor may yet return to it.
const heldText = 1 << 20

// redrawn searches from the scan's offset on, where the cursor moves between
// lines. A line is then searched only once it is out of the cursor's reach. It
// returns when the lines can again be searched as they come.
func (s *scan) redrawn() {
	least := s.offset + 1
	s.rewind()
	c := newRedrawer(s.offset, s.sizes)
	from := 0 // text[:from] has been searched, and is kept for context
	defer func() { s.floor = s.offset }()
	for {
		p := s.buf[:min(int64(len(s.buf)), s.runEnd-c.next)]
		last := c.next+int64(len(p)) == s.runEnd
		lost := !s.log.copyAt(p, c.next)
		if !lost {
			c.feed(p, last && s.ended)
		}
		long := len(c.text)-c.line > chunkSize
		to := c.reach(heldText)
		calm := c.canvas == nil && c.after(to) >= max(c.movedAt, least)
		switch {
		case long:
			to = c.line
		case last || lost:
			to = len(c.text)
		case !calm:
			c.floor = max(c.floor, to)
			to = linesBack(c.text, to, s.context, s.most)
		}
		if stoppedAt, ok := s.standing(c, from, max(from, to)); !ok {
			s.moveTo(c.resume(stoppedAt))
			return
		}
		from = max(from, to)
		switch {
		case long:
			s.moveTo(c.resume(from))
			s.longLine()
		case lost:
			s.moveTo(c.next)
		case last:
			s.offset = s.runEnd
			s.line = 0
		case calm, !s.meter.spend(int64(len(p) + len(c.text))):
			s.moveTo(c.resume(from))
		default:
			drop := linesBack(c.text, from, s.context, s.most)
			c.drop(drop)
			from -= drop
			continue
		}
		return
	}
}

// rewind goes back over the lines that the cursor can reach, and forgets that they matched.
func (s *scan) rewind() {
	start := s.offset
	s.log.inspect(NoEnd, func(now *snapshot) { start, _ = now.lineStart(s.offset, maxRows, s.offset-s.floor) })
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
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	from, to := min(s.offset, offset), max(s.offset, offset)
	s.meter.spent += (to - from) / 8
	switch {
	case !s.log.retains(offset, 1):
	case !s.log.retains(from, int(to-from)):
		s.line = s.log.linesBefore(offset) + 1
	case offset < s.offset:
		s.line -= s.log.countLines(from, to)
	default:
		s.line += s.log.countLines(from, to)
	}
	s.offset = offset
}

// standing searches the lines of text[from:to]. If it is stopped, it returns where.
func (s *scan) standing(c *cleaner, from, to int) (stoppedAt int, ok bool) {
	text := c.text[from:to]
	for line := range s.pattern.candidates(text) {
		if line.start == len(text) {
			break
		}
		matched, ok := s.matches(text, line)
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

// keepStanding adds the line text[start:end]. It has the number and offset of
// the line of the stream that drew its start. It returns false if it was stopped.
func (s *scan) keepStanding(c *cleaner, start, end int) bool {
	offset := c.before(start)
	s.log.inspect(NoEnd, func(now *snapshot) {
		if lineStart, found := now.lineStart(offset, 0, min(chunkSize, offset-s.floor+1)); found && !now.stale {
			offset = max(lineStart, s.floor)
		}
	})
	s.moveTo(offset)
	if end-start > s.most {
		match, ok := s.meter.find(s.pattern.re, s.pattern.size, c.text[start:end])
		if match != nil {
			s.keepClip(c, extent{start, end}, start+match[0])
		}
		return ok
	}
	for n := s.context; ; n /= 2 {
		from := linesBack(c.text, start, n, s.most)
		to := end
		for i := 0; i < n && to+1 < len(c.text) && to-end <= s.most; i++ {
			line, _, _ := bytes.Cut(c.text[to+1:], newline)
			to += 1 + len(line)
		}
		if to-from <= s.most {
			s.keep(offset, c.text[from:to])
			return true
		}
	}
}

// linesBack returns the start of the nth line before the one that starts at pos, or of the first that is over most bytes away.
func linesBack(text []byte, pos, n, most int) int {
	start := pos
	for ; n > 0 && start > 0 && pos-start <= most; n-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}
