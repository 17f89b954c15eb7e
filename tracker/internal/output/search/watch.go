package search

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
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
	text.Part
	window     *text.Cleaner // the text that a match may yet include
	midLine    bool          // the window does not begin at the start of a line
	tall       bool          // the window keeps the lines that the cursor can return to
	seen       int64         // how far the window has been fed
	searched   int64         // a later Watch can begin here without missing a match
	behind     bool          // there is more to search at once
	inFrame    bool          // a frame matched, and was then erased
	unfinished bool          // a frame is being searched, or was when the search was stopped
	echo       *echoFinder   // nil unless input was typed
	missed     int64         // bytes that were overwritten before they were searched
}

// NewWatch returns a Watch on the parts. It asks stop every few milliseconds of
// work, and does no more once that has returned true.
func NewWatch(parts []text.Part, re *regexp.Regexp, stop func() bool) *Watch {
	w := &Watch{pattern: analyze(re), meter: meter{stop: stop}}
	for _, part := range parts {
		p := &watched{Part: part, searched: part.Offset, window: text.NewRedrawer(0, nil)}
		p.window.OnFrame = func() { w.searchFrame(p) }
		p.begin(part.Offset, 0)
		p.seen = part.Offset
		w.parts = append(w.parts, p)
	}
	// The short ones go first, or waits that all run out of time would never reach them.
	slices.SortStableFunc(w.parts, func(a, b *watched) int { return cmp.Compare(a.Len(), b.Len()) })
	return w
}

// begin starts the window afresh, so many lines before the one that contains offset.
func (p *watched) begin(offset int64, lines int) {
	p.Log.Inspect(output.NoEnd, func(s *output.Snapshot) {
		start, found := s.LineStart(offset, lines, watchReach)
		if !found {
			start = text.Align(s, text.Text, text.SequenceStart(s, start, 0), offset)
		}
		p.window.Reset(start)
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
		p.echo = newEchoFinder(echo, p.Sizes())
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
		if !p.behind || !w.meter.spend(output.ChunkSize) {
			return false
		}
	}
	return false
}

// Searched returns how far from offset on a log has been searched without a match.
// A later Watch can begin there without missing one.
func (w *Watch) Searched(l *output.Log, offset int64) int64 {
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
	buf := output.GetChunk()
	defer output.PutChunk(buf)
	if !p.behind {
		p.window.MarkShown() // Otherwise the search has put off judging the end of the text.
	}
	var chunk []byte
	var last, ok bool
	p.Log.Peek(p.End, func(s *output.Snapshot) { chunk, last, ok = p.next(s, buf[:]) })
	if !ok {
		return false
	}
	c := p.window
	if !p.tall && !p.echo.active(c) && len(c.Text) == 0 && !c.OnCanvas() && c.Settled == c.Next && w.pattern.rulesOut(chunk) {
		c.Reset(p.seen)
		p.midLine = false
		return true
	}
	from := c.Next
	hadText := len(c.Text) > 0
	first := c.Before(0)
	c.Sizes = p.Sizes()
	c.Feed(chunk, last)
	if hadText && c.Before(0) != first {
		p.midLine = false // The line that was cut has been redrawn from its start.
	}
	if c.MovedAt > 0 && !p.tall {
		// The cursor may have gone back to lines that the window has let go, so they are read again.
		p.tall = true
		p.inFrame = false
		p.behind = true
		p.begin(from, text.MaxRows)
		p.window.MovedAt = p.seen
		p.seen = p.window.Next
		return w.feed(p)
	}
	return true
}

// next reads the next chunk into buf, if there is one. It is the last if the stream ends with it.
func (p *watched) next(s *output.Snapshot, buf []byte) (chunk []byte, last, ok bool) {
	if p.seen == s.End && (!s.Ended || p.window.Next == s.End || p.seen == p.Offset) {
		return nil, false, false
	}
	// Once all before the gap has been seen, only a split character can be left of it.
	start, end := s.Run(p.window.Next)
	if end < s.End && p.seen >= end {
		start, end = s.Run(end)
	}
	if start > p.window.Next {
		p.missed += max(0, start-max(p.seen, p.Offset))
		p.window.Reset(text.Align(s, text.Text, start, end))
		p.midLine = true
	}
	chunk = buf[:min(output.ChunkSize, end-p.window.Next)]
	s.ReadAt(chunk, p.window.Next)
	if len(chunk) == output.ChunkSize {
		if i := output.LastIndexByte(chunk, '\n'); i >= 0 {
			chunk = chunk[:i+1]
		}
	}
	p.seen = p.window.Next + int64(len(chunk))
	p.behind = p.seen < s.End
	return chunk, s.Ended && !p.behind, true
}

// trim drops the text that no later match can include.
func (w *Watch) trim(p *watched) {
	c := p.window
	pos := c.Line
	if w.pattern.spansLines {
		pos = 0
	}
	if len(c.Text)-pos > 2*watchReach {
		pos = c.Boundary(len(c.Text)-watchReach, +1)
		pos += bytes.IndexByte(c.Text[pos:], '\n') + 1
	}
	p.searched = max(p.searched, c.Before(pos))
	p.tall = p.tall && (c.OnCanvas() || c.Next-c.MovedAt < 2*output.ChunkSize)
	if !p.tall {
		c.MovedAt = 0
	}
	if (p.tall || p.echo.active(c)) && len(c.Text)-c.Line <= 2*watchReach {
		pos = min(pos, c.Reach(2*watchReach))
	}
	pos = min(pos, c.Fixed())
	if p.echo.active(c) {
		pos = p.echo.forget(c, pos)
	}
	if pos > 0 {
		p.midLine = c.Text[pos-1] != '\n'
		c.Drop(pos)
	}
}
