package sandbox

import (
	"sync"

	"github.com/shellhost/shellhost/tracker"
)

// A Trial shows once for a host that this machine can isolate shells, by making an isolation. That is much
// of a first start's time, so it keeps it for the first sandbox. The zero value is ready, and must be closed.
// A nil one tries each time, and keeps nothing. It is safe for concurrent use.
type Trial struct {
	mu     sync.Mutex // guards what follows
	passed bool
	spare  *tracker.Isolation // has a network of its own
}

func (t *Trial) run() error {
	if t == nil {
		t = new(Trial)
		defer t.Close()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passed {
		return nil
	}
	var err error
	t.spare, err = newIsolation(true)
	t.passed = err == nil
	return err
}

// isolation is tracker.NewIsolation, but returns the spare one if that fits.
func (t *Trial) isolation(ownNetwork bool) (*tracker.Isolation, error) {
	if t != nil && ownNetwork {
		if in := t.take(); in != nil && tracker.Unstable.IsolationAlive(in) {
			return in, nil
		} else if in != nil {
			in.Close()
		}
	}
	return newIsolation(ownNetwork)
}

func (t *Trial) take() *tracker.Isolation {
	t.mu.Lock()
	defer t.mu.Unlock()
	in := t.spare
	t.spare = nil
	return in
}

// Close frees the spare isolation, if no sandbox has taken it.
func (t *Trial) Close() {
	if in := t.take(); in != nil {
		in.Close()
	}
}
