package tracker

import (
	"context"
	"regexp"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output/search"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// Query describes a search of a shell's output.
type Query struct {
	// Pattern is matched against each line, cleaned as Text is.
	Pattern *regexp.Regexp
	// Streams are the streams to search. Nil means both.
	Streams []Stream
	// Offset is where to begin in each. A negative one counts from the end.
	Offset int64
	// Context is how many lines to add on either side of a match.
	Context int
	// Max bounds the bytes of the matches returned. Zero means 16 KiB.
	Max int
}

// Match is a line that a search found.
type Match struct {
	Stream Stream
	// Line counts from 1, and includes lines that are no longer retained.
	Line int64
	// Offset is where the line starts or, if it is too long to return, where Text does.
	Offset int64
	// Text is the line with its context.
	Text string
}

// Found is the result of a search.
type Found struct {
	// Matches has the first of the matching lines, and Count is how many there were in what was searched.
	Matches []Match
	Count   int
	// Lost lists what could not be searched because it is no longer retained.
	Lost []Range
	// Left lists what the search did not get to, if it stopped early. A Query
	// with the Stream and Offset of each range goes on from there.
	Left []Range
}

// Find searches all retained output, or as much as it can before ctx ends or
// the tracker closes. It moves no Reader.
func (s *Shell) Find(ctx context.Context, q Query) (found Found) {
	if q.Streams == nil {
		q.Streams = []Stream{Stdout, Stderr}
	}
	stop := func() bool { return ctx.Err() != nil || s.tracker.isClosed() }
	finder := search.New(q.Pattern, max(q.Context, 0), View{Max: q.Max}.internal().Max, stop)
	for _, stream := range q.Streams {
		lost, left := finder.Scan(s.source(stream, q.Offset))
		for _, m := range finder.Matches[len(found.Matches):] {
			found.Matches = append(found.Matches, Match{stream, m.Line, m.Offset, m.Text})
		}
		for _, r := range lost {
			found.Lost = append(found.Lost, Range{stream, r.Offset, r.Bytes})
		}
		if left.Bytes > 0 {
			found.Left = append(found.Left, Range{stream, left.Offset, left.Bytes})
		}
	}
	found.Count = finder.Count
	return found
}

// notableTime bounds the search of notable, which only adds to a reply.
const notableTime = time.Second

// notable returns up to 5 different lines of the ranges that look like errors,
// in the order of the ranges. Lines that state a cause are preferred. They are
// clipped to 1 KiB in all, and keep their Offset. After a second, or once ctx
// ends, it settles for what it has found. It moves no Reader.
func (s *Shell) notable(ctx context.Context, ranges []Range) (matches []Match) {
	parts := make([]text.Part, len(ranges))
	for i, r := range ranges {
		parts[i] = text.Part{Source: s.source(r.Stream, r.Offset), End: r.Offset + r.Bytes}
	}
	ctx, cancel := context.WithTimeout(ctx, notableTime)
	defer cancel()
	for _, f := range search.Notable(parts, func() bool { return ctx.Err() != nil || s.tracker.isClosed() }) {
		matches = append(matches, Match{ranges[f.Part].Stream, f.Line, f.Offset, f.Text})
	}
	return matches
}
