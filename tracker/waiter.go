package tracker

import (
	"context"
	"time"
)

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
	woken = w.woken
	w.woken = false
	return woken
}
