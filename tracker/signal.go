package tracker

import (
	"context"
	"slices"
	"syscall"
	"time"
)

const (
	usualGrace = 500 * time.Millisecond // between SIGTERM and SIGKILL
	firstRound = 10 * time.Millisecond  // SIGKILL is repeated, since a tree may fork while it is read
	purgeAfter = 100 * time.Millisecond // from the first SIGKILL until the supervisor joins in
	giveUp     = 5 * time.Second        // from the first SIGKILL until a TerminateError
)

// A termination is one attempt to end a shell.
type termination struct {
	failure *TerminateError // set when it is given up

	// The shell's signalMu guards these.
	killAt  time.Time // when the grace ends
	killing bool      // it has ended
}

// Signal sends SIGTERM or SIGKILL to every descendant, and any other signal to
// the process group: on a terminal, the foreground one. It reports whether the
// signal reached anything; to signal a finished shell is no error.
func (s *Shell) Signal(sig syscall.Signal) bool {
	s.announceWaiting()
	s.signalMu.Lock()
	defer s.signalMu.Unlock()
	return s.signal(sig)
}

// signal sends the signals in turn, and notes only the first. The caller holds s.signalMu.
func (s *Shell) signal(signals ...syscall.Signal) (reached bool) {
	switch sig := signals[0]; {
	case s.exitedAlone || s.isGone():
	case sig == syscall.SIGTERM || sig == syscall.SIGKILL:
		reached = s.driver.SignalAll(signals...)
	default:
		reached = s.driver.SignalGroup(sig)
	}
	if reached {
		s.noteSignal(signals[0])
	}
	return reached
}

func (s *Shell) noteSignal(sig syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Status != StatusRunning || sig == 0 {
		return
	}
	if s.sent == nil {
		s.sent = map[syscall.Signal]bool{}
	}
	s.sent[sig] = true
	s.state.Signaled = true
}

// Terminate sends SIGTERM to the shell and every descendant, and SIGKILL after
// 500 ms. It returns as soon as all are gone, or with a *TerminateError. If ctx
// ends first, the termination goes on without the caller.
func (s *Shell) Terminate(ctx context.Context) error {
	s.Stop()
	return s.awaitEnd(ctx)
}

// Stop begins what Terminate does, and does not wait.
func (s *Shell) Stop() { s.StopWithin(usualGrace) }

// StopWithin is Stop with that time between SIGTERM and SIGKILL. Zero sends SIGKILL at once.
// If the shell is already being ended, the SIGKILL that is due first counts, so
// Stop, Terminate, Cleanup and Close cut a long grace short.
func (s *Shell) StopWithin(grace time.Duration) {
	s.announceWaiting()
	s.stop(max(0, grace), func(*Snapshot) {})
}

// stop calls noteCause, unless the shell has gone or is already being ended.
func (s *Shell) stop(grace time.Duration, noteCause func(*Snapshot)) {
	killAt := s.tracker.opts.Clock.Now().Add(grace)
	s.signalMu.Lock()
	defer s.signalMu.Unlock()
	s.mu.Lock()
	attempt := s.termination
	first := attempt == nil || attempt.failure != nil
	if s.gone || !first && !killAt.Before(attempt.killAt) {
		s.mu.Unlock()
		return
	}
	if first {
		attempt = new(termination)
		s.termination = attempt
		noteCause(&s.state)
	}
	s.mu.Unlock()

	attempt.killAt = killAt
	beginKilling := func() {
		if !attempt.killing {
			attempt.killing = true
			if s.tee != nil {
				s.tee.abandon()
			}
			s.kill(0)
		}
	}
	if grace == 0 {
		beginKilling()
		return
	}
	if first {
		// A stopped process handles SIGTERM only once it is continued.
		s.signal(syscall.SIGTERM, syscall.SIGCONT)
	}
	s.signalAfter(grace, beginKilling)
}

// signalAfter is after for a function that needs s.signalMu held.
func (s *Shell) signalAfter(d time.Duration, f func()) {
	s.after(d, func() {
		s.signalMu.Lock()
		defer s.signalMu.Unlock()
		f()
	})
}

// kill sends one round of SIGKILL and sets a timer for the next. since is the time
// since the first round. The caller holds s.signalMu.
func (s *Shell) kill(since time.Duration) {
	if s.isGone() {
		return
	}
	if since >= giveUp {
		failure := &TerminateError{ID: s.id, PIDs: slices.DeleteFunc(s.driver.Members(), func(pid int) bool { return pid == 0 })}
		s.update(func() {
			s.termination.failure = failure
			s.state.Status = StatusError
			s.state.Err = failure
		})
		return
	}
	s.signal(syscall.SIGKILL)
	if since >= purgeAfter {
		s.driver.Purge()
	}
	pause := min(max(firstRound, since), giveUp-since)
	s.signalAfter(pause, func() { s.kill(since + pause) })
}

// awaitEnd waits until a shell that has been stopped is gone, or is given up on.
func (s *Shell) awaitEnd(ctx context.Context) error {
	w := s.newWaiter()
	defer w.close()
	for {
		switch phase := w.phase(false); {
		case phase.gone:
			return nil
		case phase.failure != nil:
			return phase.failure
		case ctx.Err() != nil:
			return ctx.Err()
		}
		w.sleep(ctx, usualGrace+giveUp)
	}
}
