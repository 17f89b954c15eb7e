package search

import (
	"bytes"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// anywhere, as the position after which a match must end, rules nothing out.
const anywhere = -1

// search looks for a match in the window. If ok is false, it was stopped.
func (w *Watch) search(p *watched) (matched, ok bool) {
	cleaned, start, least := p.window.Text, 0, anywhere
	if p.echo.active(p.window) {
		w.meter.spent += int64(len(cleaned))
		for _, echo := range p.echo.extents(p.window) {
			if start < echo.Start {
				if matched, ok = w.searchIn(p, text.Extent{Start: start, End: echo.Start}, least); matched || !ok {
					return matched, ok
				}
			}
			// A match may begin with the newline that ends an echo.
			least = max(least, echo.End)
			start = len(bytes.TrimSuffix(cleaned[:least], newline))
		}
	}
	return w.searchIn(p, text.Extent{Start: start, End: len(cleaned)}, least)
}

// searchFrame looks for a match in the text that is about to be erased.
func (w *Watch) searchFrame(p *watched) {
	c := p.window
	if p.inFrame || p.unfinished || c.Next <= p.Offset {
		return
	}
	// A frame is complete, whatever is left of its chunk.
	behind, ok := p.behind, true
	p.behind = false
	p.unfinished = true
	c.ShowFrame(false, func(start int) {
		p.inFrame, ok = w.searchIn(p, text.Extent{Start: start, End: len(c.Text)}, anywhere)
		ok = w.meter.spend(int64(len(c.Text)-start)) && ok
	})
	// Only all the text shows whether a part of it is the echo.
	if p.inFrame && p.echo.active(c) || p.echo.awaitsTerminal() {
		c.ShowFrame(true, func(int) { p.inFrame, ok = w.search(p) })
	}
	p.behind = behind
	p.unfinished = !ok
}

// searchIn looks in a range of the window for a match that ends after least, and that has text of the part.
func (w *Watch) searchIn(p *watched, in text.Extent, least int) (matched, ok bool) {
	c := p.window
	cleaned := c.Text[in.Start:in.End]
	if w.pattern.spansLines || w.pattern.anchored {
		if pos, _ := w.pattern.filter.find(cleaned); pos < 0 {
			return false, true
		}
		return w.match(p, in, least)
	}
	for line := range w.pattern.candidates(cleaned) {
		at := text.Extent{Start: in.Start + line.start, End: in.Start + line.end}
		if line.certain && !c.Mixed && c.After(at.Start) >= p.Offset {
			return true, true
		}
		if matched, ok = w.match(p, at, least); !ok && !c.Mixed && !p.unfinished {
			p.searched = max(p.searched, c.Before(at.Start))
		}
		if matched || !ok {
			return matched, ok
		}
	}
	return false, true
}

// match goes through the matches in a range of the window, until one ends after least and has text of the part.
func (w *Watch) match(p *watched, in text.Extent, least int) (matched, ok bool) {
	c := p.window
	cleaned, pos := c.Text[:in.End], in.Start
	advance := func() {
		_, n := utf8.DecodeRune(cleaned[pos:])
		pos += max(n, 1)
	}
	if pos == 0 && p.midLine && w.pattern.afterOne != nil {
		advance() // What came before the first character is unknown.
	}
	start := in.Start
	if least != anywhere && start > 0 {
		start-- // What follows an echo on its line does not begin the line.
	}
	for pos <= in.End {
		re, from := w.pattern.resume(cleaned[start:], pos-start)
		from += start
		match, ok := w.meter.find(re, w.pattern.size, cleaned[from:])
		if match == nil {
			return false, ok
		}
		matchEnd := from + match[1]
		// The end of a chunk is not the end of a line or word. The next chunk will tell.
		doubtful := p.behind && w.pattern.looksAhead && matchEnd == len(c.Text)
		if matchEnd > least && c.Newest(min(max(pos, from+match[0]), matchEnd), matchEnd) > p.Offset && !doubtful {
			return true, true
		}
		if matchEnd > pos {
			pos = matchEnd
		} else {
			advance()
		}
	}
	return false, true
}
