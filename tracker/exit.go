package tracker

import (
	"cmp"
	"errors"
	"syscall"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// fail records that a new shell got no process.
func (s *Shell) fail(err error) {
	s.update(func() {
		s.state.Status = StatusError
		s.state.Err = err
		s.state.EndTime = s.startTime
		s.gone = true
	})
}

// follow is the one goroutine that records how a shell ends.
func (s *Shell) follow() {
	exit, err := s.driver.Wait()
	if exit.Alone {
		s.release()
	}
	// The observers come first, so that a caller who hears of the exit finds it in the audit file.
	final := s.finalState(exit, err)
	s.announceExit(final, exit.Alone)
	s.update(func() {
		if !exit.Alone { // While OnExit ran, its background children may have been stopped or given up on.
			final.TimedOut = s.state.TimedOut
			final.Exceeded = s.state.Exceeded
			final.Err = cmp.Or(final.Err, s.state.Err)
		}
		s.state = final
		s.gone = exit.Alone
		close(s.done)
	})

	if !exit.Alone {
		err := s.driver.WaitAlone()
		s.release()
		s.events.flush()
		s.update(func() {
			s.gone = true
			s.state.Err = cmp.Or(s.state.Err, err)
		})
	}
	s.mu.Lock()
	stops := s.stopTimers
	s.stopTimers = nil
	s.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// release frees what a shell with no processes no longer needs. It comes before
// anyone is told, so that they find its output final and room for another shell.
func (s *Shell) release() {
	s.driver.Close()
	s.notices.flush() // Once the shell is retired, its output may be freed.
	for _, l := range s.logs {
		l.End()
	}
	s.mu.Lock()
	s.postOutput() // A split character that was pending is output now.
	s.mu.Unlock()
	s.tracker.retire(s)
}

// finalState returns the state of the shell, given what waiting for it returned.
func (s *Shell) finalState(exit proc.Exit, err error) Snapshot {
	now := s.tracker.opts.Clock.Now()
	s.signalMu.Lock()
	defer s.signalMu.Unlock()
	s.exitedAlone = exit.Alone
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endInputWatch()
	final := s.state
	final.EndTime = now
	if err == nil {
		final.Exit = &Exit{Code: exit.Code, Signal: exit.Signal}
		final.Signaled = final.Signaled || exit.Signal != 0
	}
	switch {
	case final.Err != nil: // It outlived SIGKILL, and stays an error.
	case err != nil:
		final.Status = StatusError
		final.Err = err
	case s.streamErr != nil && (exit.Signal == 0 || !errors.Is(s.streamErr, errAbandoned)):
		final.Status = StatusError
		final.Err = s.streamErr
	case s.sent[syscall.SIGTERM] || s.sent[syscall.SIGKILL] || s.sent[exit.Signal]:
		final.Status = StatusTerminated
	case exit.Code == 0 && exit.Signal == 0:
		final.Status = StatusCompleted
	default:
		final.Status = StatusError
	}
	return final
}
