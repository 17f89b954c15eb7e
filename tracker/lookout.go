package tracker

import (
	"context"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output/search"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// A lookout follows unread output for one Wait, so that each look costs only what is new.
type lookout struct {
	ctx    context.Context
	reader *Reader
	until  *Until
	began  time.Time

	returns uint64        // the reader's count of returns when the fields below were set
	watch   *search.Watch // nil until the first search
	blank   [2]int64      // what is unread before these offsets has no text
	stopped bool          // the search has run out of time
}

// refresh starts over if output has been given back, as that lies behind what has been looked at.
func (l *lookout) refresh() {
	if returns := l.reader.returns.Load(); returns != l.returns {
		l.returns = returns
		l.watch = nil
		l.blank = [2]int64{}
	}
}

// search looks for the pattern, if there is one, in some more output.
func (l *lookout) search() (matched, behind bool) {
	if l.until.Pattern == nil {
		return false, false
	}
	l.refresh()
	if l.watch == nil {
		var parts []text.Part
		for stream, u := range l.reader.left() {
			parts = append(parts, u.parts(l.reader.shell.source(Stream(stream), 0))...)
		}
		l.watch = search.NewWatch(parts, l.until.Pattern, l.stop)
		if l.until.echo != nil {
			l.watch.Ignore(*l.until.echo)
		}
	}
	return l.watch.Advance()
}

func (l *lookout) stop() bool {
	t := l.reader.shell.tracker
	l.stopped = l.ctx.Err() != nil || t.opts.Clock.Now().Sub(l.began)-searchGrace >= max(0, l.until.Timeout) || t.isClosed()
	return l.stopped
}

// finish completes an outcome. Output may have come since the last search, as
// a shell's last words do just before its exit, so it searches once more.
func (l *lookout) finish(outcome Outcome) (Outcome, error) {
	if l.until.Pattern == nil {
		return outcome, nil
	}
	var behind bool
	for more := !outcome.Matched; more; more = behind && outcome.Expired && !l.stopped {
		outcome.Matched, behind = l.search()
	}
	outcome.Missed = l.watch.Missed()
	if outcome.Matched {
		outcome.Expired = false
		return outcome, nil
	}
	if err := l.ctx.Err(); err != nil {
		return Outcome{}, err
	}
	outcome.Behind = behind && l.stopped
	outcome.unmatched = l.watch
	return outcome, nil
}

// hasOutput reports whether Until.Output or Until.Bytes is met.
func (l *lookout) hasOutput() bool {
	r, until := l.reader, l.until
	if !until.Output && (until.Bytes == 0 || r.unreadBytes() < int64(until.Bytes)) {
		return false
	}
	format := View{Format: until.Format}.internal().Format
	if until.Format == Screen {
		format = text.Text
	}
	l.refresh()
	for stream, u := range r.left() {
		ready := len(u.returned) > 0
		if !ready {
			ready, l.blank[stream] = r.shell.source(Stream(stream), max(u.place, l.blank[stream])).Ready(format)
		}
		if ready {
			return true
		}
	}
	return false
}
