package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/tracker"
)

// publish serves a shell's port on the machine, if the grant allows that. It returns a hint if it cannot.
func (s *Sandbox) publish(in *isolation, shell *tracker.Shell, port int) string {
	if s.Publish != nil && !slices.Contains(s.Publish, port) || !shell.Listening(port) {
		return ""
	}
	// The shells of another sandbox would take this one's server for the machine's.
	for _, g := range s.cfg.Grants {
		if slices.ContainsFunc(g.Reach, func(r egress.Rule) bool { return slices.Contains(r.LoopbackPorts(), port) }) {
			return fmt.Sprintf("Port %d is not served outside the sandbox, since a grant names localhost:%[1]d. For a browser, use another port.", port)
		}
	}
	switch err := in.publish(shell, port); {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Sprintf("Port %d is taken on the machine, so a browser reaches another server there. Commands in the sandbox reach this one. For a browser, use another port.", port)
	case err != nil:
		return fmt.Sprintf("Port %d is not served outside the sandbox: %v. Commands in the sandbox reach it.", port, err)
	}
	return ""
}

// publish serves a port on the machine whenever the shell listens on it.
func (in *isolation) publish(shell *tracker.Shell, port int) error {
	var closed sync.Once
	return in.gateway.Publish(port, func() bool {
		listens := shell.Listening(port)
		if !listens {
			closed.Do(func() { go in.publishAgain(shell, port) })
		}
		return listens
	})
}

// publishAgain waits for a server that has closed its port to open it again, as one does that restarts when a file is saved.
func (in *isolation) publishAgain(shell *tracker.Shell, port int) {
	for pause := 50 * time.Millisecond; shell.Snapshot().Live(); pause = min(pause+pause/4, time.Second) {
		select {
		case <-in.Done():
			return
		case <-time.After(pause):
		}
		if shell.Listening(port) && in.publish(shell, port) == nil {
			return
		}
	}
}
