package output

import (
	"bytes"
	"unicode/utf8"
)

const (
	// pauseEvery is how many bytes a snapshot reads before it lets the log's writer in.
	pauseEvery = 2 << 20
	// sequenceReach is the longest escape sequence that is recognised from its middle.
	sequenceReach = 16 << 20
	// maxLead is how far back a read looks for the start of its line, to know the cursor's column.
	maxLead = 1 << 10
)

// A snapshot is the extent of a log at one moment, perhaps cut short. Its
// methods need the log's lock held, and a long read lets go of it now and then.
type snapshot struct {
	log            *Log
	end            int64
	ended          bool   // nothing follows end, so nothing need be held back
	gapFrom, gapTo int64  // what is not retained; the range is empty if nothing is lost
	sizes          []size // of the terminal, if there is one and text is wanted

	exclusive bool // it never lets go of the lock
	unpaused  int  // bytes read since it last did
	stale     bool // bytes that it wanted were overwritten meanwhile, so what it has read is worthless
}

// snapshot returns the log's extent before the offset end.
func (l *Log) snapshot(end int64) *snapshot {
	from, to := l.gap()
	return &snapshot{log: l, end: min(end, l.end), ended: l.ended && end >= l.end, gapFrom: min(from, end), gapTo: min(to, end)}
}

// inspect calls f with a snapshot. If that goes stale, it calls f again with one that cannot.
func (l *Log) inspect(end int64, f func(*snapshot)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.snapshot(end)
	f(s)
	if s.stale {
		s = l.snapshot(end)
		s.exclusive = true
		f(s)
	}
}

// readAt fills p from a range that the snapshot has as retained.
func (s *snapshot) readAt(p []byte, offset int64) {
	if s.unpaused >= pauseEvery && !s.exclusive {
		s.unpaused = 0
		s.log.pause()
	}
	s.unpaused += len(p)
	s.stale = s.stale || !s.log.retains(offset, len(p))
	if s.stale {
		clear(p)
		return
	}
	s.log.readAt(p, offset)
}

func (s *snapshot) hasGap() bool { return s.gapFrom < s.gapTo }

// run returns the first unbroken range of retained bytes at or after offset.
func (s *snapshot) run(offset int64) (start, end int64) {
	switch {
	case !s.hasGap():
		return offset, s.end
	case offset < s.gapFrom:
		return offset, s.gapFrom
	default:
		return max(offset, s.gapTo), s.end
	}
}

// runStart returns where the unbroken range that leads up to offset begins.
func (s *snapshot) runStart(offset int64) int64 {
	if s.hasGap() && offset > s.gapFrom {
		return min(offset, s.gapTo)
	}
	return 0
}

// resolve turns a caller's offset, which counts from the end if it is negative, into one within the snapshot.
func (s *snapshot) resolve(format Format, offset int64) int64 {
	if offset >= 0 {
		return min(offset, s.end)
	}
	offset = max(0, s.end+offset)
	if start, end := s.run(offset); start == offset && start > 0 {
		return s.align(format, start, end)
	}
	return offset
}

// align moves an offset that was picked blindly past the rest of a character.
func (s *snapshot) align(format Format, offset, end int64) int64 {
	if format != Text && format != Raw {
		return offset
	}
	var buf [utf8.UTFMax - 1]byte
	p := buf[:min(int64(len(buf)), end-offset)]
	s.readAt(p, offset)
	for ; len(p) > 0 && !utf8.RuneStart(p[0]); p = p[1:] {
		offset++
	}
	return offset
}

// backward calls f with the bytes before offset, the last ones first, until f
// returns false. It goes back no further than least, and returns where it got to.
func (s *snapshot) backward(offset, least int64, f func(p []byte, offset int64) bool) int64 {
	least = max(least, s.runStart(offset))
	buf := getChunk()
	defer chunks.Put(buf)
	for step := int64(1 << 10); offset > least; step = min(2*step, chunkSize) {
		p := buf[:min(step, offset-least)]
		offset -= int64(len(p))
		s.readAt(p, offset)
		if !f(p, offset) {
			break
		}
	}
	return offset
}

// lineStart returns the start of the line that holds offset, or of the nth line
// before that one. It looks back over at most reach bytes; found is false if that was too few.
func (s *snapshot) lineStart(offset int64, n int, reach int64) (start int64, found bool) {
	reached := s.backward(offset, offset-reach, func(p []byte, at int64) bool {
		for i := lastIndex(p, '\n'); i >= 0 && !found; i = lastIndex(p[:i], '\n') {
			start, found, n = at+int64(i)+1, n == 0, n-1
		}
		return !found
	})
	if found {
		return start, true
	}
	return reached, reached == s.runStart(offset)
}

// sequenceStart moves an offset that was picked blindly back to the start of
// the escape sequence that it is in, if any. It goes back no further than least.
func (s *snapshot) sequenceStart(offset, least int64) int64 {
	start := offset
	s.backward(offset, max(least, offset-sequenceReach), func(p []byte, at int64) bool {
		line := lastIndex(p, '\n')
		sequence := lastIndex(p, esc)
		if sequence > line {
			start = at + int64(sequence)
		}
		return line < 0 && sequence < 0
	})
	if start == offset {
		return offset
	}
	c := newCleaner(Text, start)
	c.fill(s, offset, slack, func() bool { return c.next == start || c.state != ground })
	if c.state == ground {
		return offset
	}
	return start
}

// newCleaner returns a cleaner for a read that begins at a retained offset.
func (s *snapshot) newCleaner(format Format, offset int64) *cleaner {
	if format != Text {
		return newCleaner(format, offset)
	}
	c := newRedrawer(offset, s.sizes)
	if offset > 0 {
		s.backward(offset, offset-maxLead, func(p []byte, _ int64) bool {
			c.lead = bytes.Clone(p[bytes.LastIndexAny(p, "\r\n")+1:])
			return false
		})
	}
	return c
}

// lastIndex is bytes.LastIndexByte, but many times faster where b is absent, or is only the first byte, as LF is after a CR.
func lastIndex(p []byte, b byte) int {
	if len(p) <= 8 { // The faster search does not pay for its call.
		return bytes.LastIndexByte(p, b)
	}
	if p[0] == b {
		if bytes.IndexByte(p[1:], b) < 0 {
			return 0
		}
	} else if bytes.IndexByte(p, b) < 0 {
		return -1
	}
	return bytes.LastIndexByte(p, b)
}

// A held range is the end of a stream that Text holds back: an unfinished
// sequence, or CRs. It can grow to any length, and every look at the stream
// begins at its start, so the log remembers how far it has been cleaned.
type held struct {
	from, to int64
	state    state
	afterCR  bool
}

// fill feeds c from a retained range, up to end or until more is false, and
// reports whether it got to end. It takes step bytes at first, and then ever more.
func (c *cleaner) fill(s *snapshot, end int64, step int, more func() bool) (whole bool) {
	last, known := end == s.end && s.ended, &s.log.held
	if c.format == Text && c.next == c.start && c.start == known.from {
		c.next = min(known.to, end)
		c.state = known.state
		c.afterCR = known.afterCR
		c.params.marker = '!' // Its parameters are lost, and no move needs so many bytes.
	}
	buf := getChunk()
	defer chunks.Put(buf)
	for ; !whole && !s.stale && more(); step = min(2*step, chunkSize) {
		p := buf[:min(int64(min(step, chunkSize)), end-c.next)]
		s.readAt(p, c.next)
		whole = c.next+int64(len(p)) == end
		c.feed(p, whole && last)
	}
	if c.next-c.settled > slack && c.next > known.to && !s.stale {
		*known = held{c.settled, c.next, c.state, c.afterCR}
	}
	return whole
}
