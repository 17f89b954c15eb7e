package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/tracker"
)

// publish serves a shell's port on the machine, if the grant allows that. It returns a hint if it cannot.
func (s *Sandbox) publish(in *isolation, shell *tracker.Shell, port int) string {
	t := s.terms.Load()
	if !t.publishes(port) || !tracker.Unstable.Listening(shell, port) {
		return ""
	}
	if slices.Contains(t.reserved, port) {
		return fmt.Sprintf("Port %d is not served outside the sandbox, since a grant names localhost:%[1]d. For a browser, use another port.", port)
	}
	for _, old := range s.earlier() { // A server that has just been stopped there may still have the port.
		if gateway := old.gateway(); gateway != nil {
			gateway.ReviewPublished()
		}
	}
	wanted := func() bool {
		t := s.terms.Load()
		return t.publishes(port) && !slices.Contains(t.reserved, port) && tracker.Unstable.Listening(shell, port)
	}
	switch err := in.publish(shell, port, wanted); {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Sprintf("Port %d is taken on the machine, so a browser reaches another server there. Commands in the sandbox reach this one. For a browser, use another port.", port)
	case err != nil:
		return fmt.Sprintf("Port %d is not served outside the sandbox: %v. Commands in the sandbox reach it.", port, err)
	}
	return ""
}

// publish serves a port on the machine whenever it is wanted, for as long as the shell lives.
func (in *isolation) publish(shell *tracker.Shell, port int, wanted func() bool) error {
	var closed sync.Once
	return in.gateway.Publish(port, func() bool {
		listens := wanted()
		if !listens {
			closed.Do(func() { go in.publishAgain(shell, port, wanted) })
		}
		return listens
	})
}

// publishAgain waits for a server that has closed its port to open it again, as one does that restarts when a file is saved.
func (in *isolation) publishAgain(shell *tracker.Shell, port int, wanted func() bool) {
	for pause := 50 * time.Millisecond; shell.Snapshot().Live(); pause = min(pause+pause/4, time.Second) {
		select {
		case <-tracker.Unstable.IsolationDone(in.Isolation):
			return
		case <-time.After(pause):
		}
		if wanted() && in.publish(shell, port, wanted) == nil {
			return
		}
	}
}
