package output

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
)

const (
	// watchReach bounds how much earlier text a match can take in: the start
	// of an over-long line, or the lines before the last.
	watchReach = 32 << 10
	// A part's turn in Advance ends after so many chunks or so much work, so that a flood starves nothing else.
	turnChunks, turnWork = 8, 16 << 20
)

// Watch looks for a pattern in the cleaned text of some parts of streams, as it
// arrives. A match may begin earlier in its line, but must end within a part.
type Watch struct {
	pattern *pattern
	meter   meter
	parts   []*watched
}

// watched is how far a Watch has come in one part.
type watched struct {
	Part
	window     *cleaner    // the text that a match may yet include
	midLine    bool        // the window does not begin at the start of a line
	tall       bool        // the window keeps the lines that the cursor can return to
	seen       int64       // how far the window has been fed
	searched   int64       // no match is lost to a Watch that begins here
	behind     bool        // there is more to search at once
	inFrame    bool        // a frame matched, and was then erased
	unfinished bool        // a frame is being searched, or was when the search was stopped
	echo       *echoFinder // nil unless input was typed
	missed     int64       // bytes that were overwritten before they were searched
}

// NewWatch returns a Watch on the parts. It asks stop every few milliseconds of
// work, and does no more once that has returned true.
func NewWatch(parts []Part, re *regexp.Regexp, stop func() bool) *Watch {
	w := &Watch{pattern: analyze(re), meter: meter{stop: stop}}
	for _, part := range parts {
		p := &watched{Part: part, searched: part.Offset, window: newRedrawer(0, nil)}
		p.window.onFrame = func() { w.searchFrame(p) }
		p.begin(part.Offset, 0)
		p.seen = part.Offset
		w.parts = append(w.parts, p)
	}
	// The short ones go first, or waits that all run out of time would never reach them.
	slices.SortStableFunc(w.parts, func(a, b *watched) int { return cmp.Compare(a.Len(), b.Len()) })
	return w
}

// begin starts the window afresh, so many lines before the one that holds offset.
func (p *watched) begin(offset int64, lines int) {
	p.Log.inspect(NoEnd, func(s *snapshot) {
		start, found := s.lineStart(offset, lines, watchReach)
		if !found {
			start = s.align(Text, s.sequenceStart(start, 0), offset)
		}
		p.window.reset(start)
		p.midLine = !found
	})
}

// Ignore keeps the echo of some input from matching. It must come before Advance.
func (w *Watch) Ignore(echo Echo) {
	for _, p := range w.parts {
		if p.Log != echo.Log || p.End <= echo.Offset {
			continue
		}
		// Some of the echo may have been read, and must not be expected again.
		p.echo = newEchoFinder(echo, p.sizes())
		if p.Offset-echo.Offset < echoPatience {
			p.begin(min(p.Offset, echo.Offset), 0)
		} else {
			p.echo = nil
		}
	}
}

// Advance searches new output. If behind is true, there is more to search at once.
func (w *Watch) Advance() (matched, behind bool) {
	for _, p := range w.parts {
		if w.turn(p) {
			return true, false
		}
		behind = behind || p.behind
	}
	return false, behind
}

func (w *Watch) turn(p *watched) (matched bool) {
	if w.meter.stopped {
		p.behind = p.behind || p.seen < p.Offset+p.Len()
		return false
	}
	for n, began := 0, w.meter.spent; n < turnChunks && w.meter.spent-began < turnWork; n++ {
		if !w.feed(p) {
			return false
		}
		if p.inFrame {
			return true
		}
		if matched, ok := w.search(p); matched || !ok || p.unfinished {
			p.behind = true
			return matched
		}
		w.trim(p)
		if !p.behind || !w.meter.spend(chunkSize) {
			return false
		}
	}
	return false
}

// Searched returns how far from offset on a log has been searched in vain. No
// match is lost to a later Watch that begins there.
func (w *Watch) Searched(l *Log, offset int64) int64 {
	for _, p := range w.parts {
		end := p.seen
		if p.behind {
			end = p.searched
		}
		if p.Log == l && p.Offset <= offset && offset < end {
			return end
		}
	}
	return offset
}

// Missed returns how many bytes were no longer retained when the search got to them.
func (w *Watch) Missed() (bytes int64) {
	for _, p := range w.parts {
		bytes += p.missed
	}
	return bytes
}

// feed adds the next chunk to the window, and reports whether there was one.
func (w *Watch) feed(p *watched) bool {
	buf := getChunk()
	defer chunks.Put(buf)
	if !p.behind {
		p.window.markShown() // Otherwise the search has put off judging the end of the text.
	}
	chunk, last, ok := p.next(buf[:])
	if !ok {
		return false
	}
	c := p.window
	if !p.tall && !p.echo.active(c) && len(c.text) == 0 && c.canvas == nil && c.settled == c.next && w.pattern.rulesOut(chunk) {
		c.reset(p.seen)
		p.midLine = false
		return true
	}
	from := c.next
	hadText := len(c.text) > 0
	first := c.before(0)
	c.sizes = p.sizes()
	c.feed(chunk, last)
	if hadText && c.before(0) != first {
		p.midLine = false // The line that was cut has been redrawn from its start.
	}
	if c.movedAt > 0 && !p.tall {
		// The cursor may have gone back to lines that the window has let go, so they are read again.
		p.tall = true
		p.inFrame = false
		p.behind = true
		p.begin(from, maxRows)
		p.window.movedAt, p.seen = p.seen, p.window.next
		return w.feed(p)
	}
	return true
}

func (p *watched) next(buf []byte) (chunk []byte, last, ok bool) {
	p.Log.mu.Lock()
	defer p.Log.mu.Unlock()
	s := p.Log.snapshot(p.End)
	if p.seen == s.end && (!s.ended || p.window.next == s.end || p.seen == p.Offset) {
		return nil, false, false
	}
	// Once all before the gap has been seen, only a split character can be left of it.
	start, end := s.run(p.window.next)
	if end < s.end && p.seen >= end {
		start, end = s.run(end)
	}
	if start > p.window.next {
		p.missed += max(0, start-max(p.seen, p.Offset))
		p.window.reset(s.align(Text, start, end))
		p.midLine = true
	}
	chunk = buf[:min(chunkSize, end-p.window.next)]
	s.readAt(chunk, p.window.next)
	if len(chunk) == chunkSize {
		if i := lastIndex(chunk, '\n'); i >= 0 {
			chunk = chunk[:i+1]
		}
	}
	p.seen = p.window.next + int64(len(chunk))
	p.behind = p.seen < s.end
	return chunk, s.ended && !p.behind, true
}

// trim drops the text that no later match can include.
func (w *Watch) trim(p *watched) {
	c := p.window
	pos := c.line
	if w.pattern.spansLines {
		pos = 0
	}
	if len(c.text)-pos > 2*watchReach {
		pos = c.boundary(len(c.text)-watchReach, +1)
		pos += bytes.IndexByte(c.text[pos:], '\n') + 1
	}
	p.searched = max(p.searched, c.before(pos))
	p.tall = p.tall && (c.canvas != nil || c.next-c.movedAt < 2*chunkSize)
	if !p.tall {
		c.movedAt = 0
	}
	if (p.tall || p.echo.active(c)) && len(c.text)-c.line <= 2*watchReach {
		pos = min(pos, c.reach(2*watchReach))
	}
	if c.canvas != nil {
		pos = min(pos, c.fixed)
	}
	if p.echo.active(c) {
		pos = p.echo.forget(c, pos)
	}
	if pos > 0 {
		p.midLine = c.text[pos-1] != '\n'
		c.drop(pos)
	}
}
