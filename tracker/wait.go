package tracker

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output/search"
	"github.com/shellhost/shellhost/tracker/internal/output/text"
)

// The kernel announces neither that a process blocks nor that it listens, so
// Wait looks for these: often at first, and then less often.
const (
	// firstLookDelay is how long a new shell runs before the first look. Most exit within it.
	firstLookDelay = 5 * time.Millisecond
	minPause       = time.Millisecond
	maxPause       = 50 * time.Millisecond
	// After input, a look follows each of the next eagerLooks outputs at once, since the answer is expected soon.
	eagerLooks = 8
	// resumePause is how often a wait with nothing to look for resumes the supervisor, which the shell may have stopped.
	resumePause = 500 * time.Millisecond
)

// searchGrace is how long past its timeout a wait goes on searching output that has arrived.
const searchGrace = 100 * time.Millisecond

// Until says when Wait returns, besides when the shell has exited.
type Until struct {
	// Timeout bounds the wait. Zero only looks. The search for Pattern may take 100 ms more.
	Timeout time.Duration
	// Background goes on waiting after the exit, while background children live.
	Background bool
	// Pattern returns once it matches either stream's cleaned output. The match
	// may begin earlier in its line, but must end in unread output.
	Pattern *regexp.Regexp
	// Port returns once a process of the shell listens on this TCP port.
	Port int
	// Input returns once the shell is blocked reading stdin, unless an earlier
	// Wait said so and no input or output has passed since.
	Input bool
	// Output returns once there is output to read in Format.
	Output bool
	// Bytes, if not zero, returns once that many raw bytes are unread.
	Bytes int
	// Format is that of the Read to come.
	Format Format

	// echo is that of input which was just sent. Pattern does not match it, whether the
	// terminal or a line editor makes it, but does match an answer that repeats it.
	echo *search.Echo
}

// Outcome is how things stood when Wait returned.
type Outcome struct {
	// Snapshot is taken before any Read that follows, so if it says that the
	// shell has exited, that Read sees all that the shell wrote, or says More.
	Snapshot
	// Matched means that Until.Pattern matched or Until.Port listens.
	Matched bool
	// WaitingForInput means that the shell has taken all input and is blocked reading more.
	WaitingForInput bool
	// Expired means that nothing but Until.Timeout ended the wait.
	Expired bool
	// Behind means that the wait expired before all output had been searched for
	// Until.Pattern. ReadAfter leaves the rest unread, so another Wait goes on.
	Behind bool
	// Missed counts the bytes that were no longer retained when the search for Until.Pattern got to them.
	Missed int64

	unmatched *search.Watch // nil unless the wait was for a pattern, and in vain
}

// limit cuts a part of a stream short where the wait's search stopped.
func (o Outcome) limit(part text.Part) text.Part {
	if o.unmatched != nil {
		if end := o.unmatched.Searched(part.Log, part.Offset); end < part.End {
			part.End = end
			part.Final = false
		}
	}
	return part
}

// Wait returns at the first of until's conditions. Its only error is the context's.
func (r *Reader) Wait(ctx context.Context, until Until) (Outcome, error) {
	s, clock := r.shell, r.shell.tracker.opts.Clock
	w := s.newWaiter()
	defer w.close()
	began := clock.Now()
	eager := 0
	news := lookout{ctx: ctx, reader: r, until: &until, began: began}
	nextLook := s.startTime.Add(firstLookDelay)
	if s.input.takeFresh() && until.Input && s.input.idle() {
		nextLook = began.Add(minPause)
		eager = eagerLooks
	}
	onOutput := until.Output || until.Bytes > 0 || until.Pattern != nil
	w.phase(onOutput || eager > 0)
	// An answer to the input may have come before there was a waiter to wake.
	for woken := r.unreadBytes() > 0; ; {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		phase := w.phase(onOutput || eager > 0)
		now := clock.Now()
		waited := now.Sub(began)
		look := !now.Before(nextLook) || waited >= until.Timeout || woken && eager > 0

		var outcome Outcome
		var behind bool
		outcome.Matched, behind = news.search()
		outcome.Matched = outcome.Matched || look && until.Port != 0 && s.listening(until.Port)
		ended := phase.gone || phase.failure != nil || phase.exited && !until.Background
		if outcome.Matched || ended && !behind || news.hasOutput() {
			return news.finish(r.conclude(outcome))
		}
		if look && until.Input {
			if activity, blocked := s.blocked(woken && eager > 0); blocked && r.reportedAt.Swap(activity) != activity {
				return news.finish(Outcome{Snapshot: s.Snapshot(), WaitingForInput: true})
			}
		}
		if waited >= until.Timeout || behind && news.stopped {
			return news.finish(r.conclude(Outcome{Expired: true}))
		}

		if look {
			pause := resumePause
			if until.Input || until.Port != 0 {
				pause = min(max(minPause, waited/4), maxPause)
			}
			nextLook = now.Add(pause)
			eager = max(0, eager-1)
			if pause >= maxPause {
				s.driver.ResumeSupervisor()
			}
		}
		if !behind {
			woken = w.sleep(ctx, min(nextLook.Sub(now), until.Timeout-waited))
		}
	}
}

// conclude completes the outcome of a wait that something else ended.
func (r *Reader) conclude(outcome Outcome) Outcome {
	s := r.shell
	if activity, blocked := s.blocked(false); blocked {
		outcome.WaitingForInput = true
		r.reportedAt.Store(activity)
	}
	outcome.Snapshot = s.Snapshot()
	return outcome
}

// waitingForInput reports whether the shell has taken all input and is blocked reading more.
func (s *Shell) waitingForInput() bool {
	_, blocked := s.blocked(false)
	return blocked
}

// blocked reports whether the shell waits for input, and the activity count at which
// it does. If soon, the shell has just written, and is given a moment to get back to reading.
func (s *Shell) blocked(soon bool) (activity uint64, blocked bool) {
	select {
	case <-s.done:
		return 0, false
	default:
	}
	if !s.input.idle() {
		return 0, false
	}
	verdict := s.driver.Probe(soon)
	if !verdict.Blocked {
		return 0, false
	}
	s.driver.Drain() // The reply that says so must also have the prompt.
	if verdict.Guess && !s.endsInPrompt() {
		return 0, false
	}
	now := s.tracker.opts.Clock.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blockedSince.IsZero() {
		s.blockedSince = now
		s.longestQuiet = 0
	}
	// An event loop that was woken meanwhile reports only the remainder of its timeout.
	s.longestQuiet = max(s.longestQuiet, verdict.Quiet)
	return s.activity, verdict.Quiet == 0 || now.Sub(s.blockedSince) >= s.longestQuiet
}

// endsInPrompt reports whether the last line of either stream is unfinished.
func (s *Shell) endsInPrompt() bool {
	return slices.ContainsFunc([]Stream{Stdout, Stderr}, func(stream Stream) bool {
		out, _ := s.readAt(stream, -256, View{})
		last := append(out.Stdout, out.Stderr...)
		return len(last) > 0 && last[len(last)-1] != '\n'
	})
}
