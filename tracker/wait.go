package tracker

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/output"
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

// Until says when Wait returns, besides when the shell has exited.
type Until struct {
	// Timeout bounds the wait. Zero only looks.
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
}

// Outcome is how things stood when Wait returned.
type Outcome struct {
	// Snapshot is taken before any Read that follows, so if it says that the
	// shell has exited, that Read sees all that the shell wrote.
	Snapshot
	// Matched means that Until.Pattern matched or Until.Port listens.
	Matched bool
	// WaitingForInput means that the shell has taken all input and is blocked reading more.
	WaitingForInput bool
	// Expired means that nothing but Until.Timeout ended the wait.
	Expired bool
}

// Wait returns at the first of until's conditions. Its only error is the context's.
func (r *Reader) Wait(ctx context.Context, until Until) (Outcome, error) {
	s, clock := r.shell, r.shell.tracker.opts.Clock
	w := s.newWaiter()
	defer w.close()
	var watches []*output.Watch
	if until.Pattern != nil {
		for _, source := range s.sources(r.offsets()) {
			watches = append(watches, output.NewWatch(source.Log, source.Offset, until.Pattern))
		}
	}

	began, eager := clock.Now(), 0
	nextLook := s.startTime.Add(firstLookDelay)
	if s.input.takeFresh() && until.Input && s.input.idle() {
		nextLook, eager = began.Add(minPause), eagerLooks
	}
	onOutput := until.Output || until.Bytes > 0 || watches != nil
	w.phase(onOutput || eager > 0)
	// An answer to the input may have come before there was a waiter to wake.
	for woken := r.unread() > 0; ; {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		phase := w.phase(onOutput || eager > 0)
		now := clock.Now()
		waited := now.Sub(began)
		look := !now.Before(nextLook) || waited >= until.Timeout || woken && eager > 0

		var outcome Outcome
		var behind bool
		outcome.Matched, behind = advance(watches)
		outcome.Matched = outcome.Matched || look && until.Port != 0 && s.Listening(until.Port)
		ended := phase.gone || phase.failure != nil || phase.exited && !until.Background
		if outcome.Matched || ended && !behind || r.hasOutput(until) {
			return r.conclude(outcome), nil
		}
		if look && until.Input {
			if activity, blocked := s.blocked(woken && eager > 0); blocked && r.reportedAt.Swap(activity) != activity {
				return Outcome{Snapshot: s.Snapshot(), WaitingForInput: true}, nil
			}
		}
		if waited >= until.Timeout {
			return r.conclude(Outcome{Expired: true}), nil
		}

		if look {
			pause := resumePause
			if until.Input || until.Port != 0 {
				pause = min(max(minPause, waited/4), maxPause)
			}
			if nextLook, eager = now.Add(pause), max(0, eager-1); pause >= maxPause {
				s.driver.ResumeSupervisor()
			}
		}
		if !behind {
			woken = w.sleep(ctx, min(nextLook.Sub(now), until.Timeout-waited))
		}
	}
}

func advance(watches []*output.Watch) (matched, behind bool) {
	for _, watch := range watches {
		m, b := watch.Advance()
		matched, behind = matched || m, behind || b
	}
	return matched, behind
}

func (r *Reader) hasOutput(until Until) bool {
	if !until.Output && (until.Bytes == 0 || r.unread() < int64(until.Bytes)) {
		return false
	}
	format, sources := View{Format: until.Format}.internal().Format, r.shell.sources(r.offsets())
	if until.Format == Screen {
		format = output.Text
	}
	return slices.ContainsFunc(sources[:], func(source output.Source) bool { return source.Ready(format) })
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

// WaitingForInput reports whether the shell has taken all input and is blocked reading more.
func (s *Shell) WaitingForInput() bool {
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
	}
	return s.activity, now.Sub(s.blockedSince) >= verdict.Quiet
}

// endsInPrompt reports whether the last line of either stream is unfinished.
func (s *Shell) endsInPrompt() bool {
	return slices.ContainsFunc([]Stream{Stdout, Stderr}, func(stream Stream) bool {
		out, _ := s.ReadAt(stream, -256, View{})
		text := append(out.Stdout, out.Stderr...)
		return len(text) > 0 && text[len(text)-1] != '\n'
	})
}

// A waiter is a call that sleeps until its shell changes.
type waiter struct {
	shell    *Shell
	signal   chan struct{}
	onOutput bool // output counts as a change; guarded by the shell's mutex
	woken    bool // guarded likewise
}

// A phase is how far a shell has come.
type phase struct {
	exited, gone bool
	failure      *TerminateError // the last attempt to end it was given up
}

func (s *Shell) newWaiter() *waiter {
	w := &waiter{shell: s, signal: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiters == nil {
		s.waiters = map[*waiter]struct{}{}
	}
	s.waiters[w] = struct{}{}
	return w
}

func (w *waiter) close() {
	w.shell.mu.Lock()
	defer w.shell.mu.Unlock()
	delete(w.shell.waiters, w)
}

// phase returns the shell's phase. If onOutput, any output from now on ends the next sleep.
func (w *waiter) phase(onOutput bool) phase {
	s := w.shell
	s.mu.Lock()
	defer s.mu.Unlock()
	w.onOutput = onOutput
	p := phase{exited: !s.state.EndTime.IsZero(), gone: s.gone}
	if s.termination != nil {
		p.failure = s.termination.failure
	}
	return p
}

// wake ends the waiter's sleep. The caller holds the shell's mu.
func (w *waiter) wake() {
	w.woken = true
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// sleep waits for a change or for d to pass, and reports whether there was a change.
func (w *waiter) sleep(ctx context.Context, d time.Duration) (woken bool) {
	w.shell.tracker.opts.Clock.Sleep(ctx, d, w.signal)
	w.shell.mu.Lock()
	defer w.shell.mu.Unlock()
	woken, w.woken = w.woken, false
	return woken
}
