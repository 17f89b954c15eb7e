// Package search finds regular expressions in the text of a log. A [Search] goes
// through what is there already. A [Watch] waits for a match in new output, and
// can ignore the echo of typed input. [Notable] picks lines that look like errors.
//
// Package regexp is slow on large input, so a filter first looks for strings, the
// needles, of which every match must contain one. Only those lines are matched.
package search

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

var newline = []byte{'\n'}

// Match is a line that a search found.
type Match struct {
	Line   int64 // from 1
	Offset int64 // where the line starts, or its shown part if it was clipped
	Text   string
}

// Search finds the lines of cleaned output that match a pattern.
type Search struct {
	// Count is how many lines matched, and Matches the first of them.
	Count   int
	Matches []Match

	pattern    *pattern
	meter      meter
	context    int
	most, room int
	wanted     func(line []byte) bool // unless nil, it says which matches to keep
}

// New returns a Search that keeps most bytes of matches, each with context
// lines on either side. It asks stop every few milliseconds of work, and does no
// more once that has returned true.
func New(re *regexp.Regexp, context, most int, stop func() bool) *Search {
	return &Search{pattern: analyze(re), meter: meter{stop: stop}, context: min(context, most), most: most, room: most}
}

// A scan is a search's pass over one stream.
type scan struct {
	*Search
	log     *output.Log
	buf     []byte
	cleaner *text.Cleaner // of the present chunk, if it needs one
	// offset is the start of the first line that has not been searched, and line its number.
	offset, line int64
	// runEnd is where the unbroken range at offset ends, and ended means that the stream does too.
	runEnd int64
	ended  bool
	lost   []output.Range
	sizes  []text.Size

	// These let the scan go back, though not before floor, when the cursor returns to lines that it has searched.
	floor   int64
	counted []int64 // the offsets of at least the last text.MaxRows lines that matched
	rooms   []int   // the room that there was before each match that it has kept
}

// Scan searches a source from its offset to where it ends now. It returns the
// ranges that were no longer retained, and the rest that it did not get to
// before it was stopped. The log is locked for one chunk at a time, so a slow
// pattern does not block the shell.
func (s *Search) Scan(source text.Source) (lost []output.Range, rest output.Range) {
	return s.scan(source.Rest())
}

func (s *Search) scan(source text.Part) (lost []output.Range, rest output.Range) {
	buf := output.GetChunk()
	defer output.PutChunk(buf)
	sc := &scan{Search: s, log: source.Log, buf: buf[:], sizes: source.Sizes()}
	sc.cleaner = text.NewRedrawer(0, sc.sizes)
	var end int64
	sc.log.Inspect(source.End, func(now *output.Snapshot) {
		sc.offset = text.Resolve(now, text.Text, source.Offset)
		end = now.End
	})
	sc.floor = sc.offset
	for sc.offset < end && !s.meter.stopped {
		var raw []byte
		sc.log.Peek(end, func(now *output.Snapshot) { raw = sc.read(now, end) })
		if sc.offset+int64(len(raw)) == sc.runEnd {
			sc.lines(raw)
		} else if i := output.LastIndexByte(raw, '\n'); i >= 0 {
			sc.lines(raw[:i+1])
		} else if text.HasControls(raw) {
			sc.redrawn() // The line may leave little standing.
		} else {
			sc.longLine()
			sc.floor = sc.offset
		}
		s.meter.spend(int64(len(raw)))
	}
	return sc.lost, output.Range{Offset: sc.offset, Bytes: end - sc.offset}
}

// read returns the chunk at the scan's offset, or after the gap if that has swallowed it.
func (s *scan) read(now *output.Snapshot, end int64) []byte {
	start, runEnd := now.Run(s.offset)
	if start > s.offset {
		start = text.Align(now, text.Text, start, runEnd)
		s.floor = start
		if n := len(s.lost); n > 0 && s.lost[n-1].Offset+s.lost[n-1].Bytes == s.offset {
			s.lost[n-1].Bytes += start - s.offset
		} else {
			s.lost = append(s.lost, output.Range{Offset: s.offset, Bytes: start - s.offset})
		}
	}
	if start < end && (start > s.offset || s.line == 0) {
		s.line = now.LineNumber(start)
	}
	s.offset = start
	s.runEnd = runEnd
	s.ended = now.Ended && runEnd == end
	raw := s.buf[:min(int64(len(s.buf)), runEnd-start)]
	now.ReadAt(raw, start)
	return raw
}

// lines searches the whole lines at the scan's offset, and moves past those that it had time for.
func (s *scan) lines(raw []byte) {
	last, _ := utf8.DecodeLastRune(raw)
	// Invalid bytes need no cleaning, as package regexp too takes each for U+FFFD.
	s.linesOf(raw, last == utf8.RuneError || text.HasControls(raw))
}

func (s *scan) linesOf(raw []byte, clean bool) {
	base, cleaned := s.offset, raw
	offsetOf := func(pos int) int64 { return base + int64(pos) }
	if clean {
		c := s.cleaner
		c.Reset(base)
		c.Feed(raw, s.ended)
		if c.MovedAt > 0 {
			s.redrawn()
			return
		}
		cleaned = c.Text
		offsetOf = c.After
	}
	counted := 0
	moveTo := func(pos int) {
		s.line += int64(bytes.Count(cleaned[counted:pos], newline))
		s.offset = offsetOf(pos)
		counted = pos
	}
	for line := range s.pattern.candidates(cleaned) {
		if line.start == len(cleaned) {
			break
		}
		// NUL matters only to the pattern itself, so a chunk that the filter rules out is spared this pass.
		if !clean && bytes.IndexByte(raw, 0) >= 0 {
			s.linesOf(raw, true)
			return
		}
		clean = true
		matched, ok := s.matches(cleaned, line)
		if matched && ok && s.room > 0 {
			moveTo(line.start)
			ok = s.keepLine(raw[s.offset-base:])
		}
		if !ok {
			moveTo(line.start)
			return
		}
		if matched {
			s.Count++
			if len(s.counted) == 4*text.MaxRows {
				s.counted = slices.Delete(s.counted, 0, 3*text.MaxRows)
			}
			s.counted = append(s.counted, offsetOf(line.start))
		}
	}
	moveTo(len(cleaned))
	s.offset = base + int64(len(raw))
}

// matches reports whether a line of text matches. If ok is false, it was stopped and knows nothing.
func (s *scan) matches(cleaned []byte, line candidate) (matched, ok bool) {
	if line.certain {
		return true, !s.meter.stopped
	}
	cleaned = cleaned[line.start:line.end]
	re, from := s.pattern.resume(cleaned, s.pattern.earliest(cleaned, line.needle))
	match, ok := s.meter.find(re, s.pattern.size, cleaned[from:])
	return match != nil, ok
}
