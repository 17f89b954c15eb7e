package text

import (
	"bytes"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// A pending range is the end of a stream that Text cannot return yet: an unfinished
// sequence, or CRs. It can grow to any length, and every read begins at its
// start, so the log's memo records how far it has been cleaned.
type pending struct {
	from, to int64
	state    state
	afterCR  bool
}

// fill feeds c from a retained range, up to end or until more is false, and
// reports whether it got to end. It takes step bytes at first, and then ever more.
func (c *Cleaner) fill(s *output.Snapshot, end int64, step int, more func() bool) (whole bool) {
	last := end == s.End && s.Ended
	known, _ := s.Memo().(pending)
	if c.format == Text && c.Next == c.Start && c.Start == known.from {
		c.Next = min(known.to, end)
		c.state = known.state
		c.afterCR = known.afterCR
		c.params.marker = '!' // Its parameters are lost, and no move needs so many bytes.
	}
	buf := output.GetChunk()
	defer output.PutChunk(buf)
	for ; !whole && !s.Stale() && more(); step = min(2*step, output.ChunkSize) {
		p := buf[:min(int64(min(step, output.ChunkSize)), end-c.Next)]
		s.ReadAt(p, c.Next)
		whole = c.Next+int64(len(p)) == end
		c.Feed(p, whole && last)
	}
	known, _ = s.Memo().(pending) // Another reader may have got further while the log was unlocked.
	if c.Next-c.Settled > slack && c.Next > known.to && !s.Stale() {
		s.SetMemo(pending{c.Settled, c.Next, c.state, c.afterCR})
	}
	return whole
}

// Lines returns the text of the first n lines of a retained range, or of those that end within about reach bytes.
func Lines(s *output.Snapshot, sizes []Size, start, end int64, n int, reach int64) (lines [][]byte) {
	c := NewRedrawer(start, sizes)
	atEnd := c.fill(s, end, 1<<10, func() bool { return bytes.Count(c.Text, newline) < n && c.Next-start < reach })
	if !atEnd {
		c.Text = c.Text[:c.Line]
	}
	for line := range bytes.Lines(c.Text) {
		lines = append(lines, bytes.TrimSuffix(line, newline))
		if len(lines) == n {
			break
		}
	}
	return lines
}
