package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/tracker"
)

const (
	// keptShells is how many finished shells are remembered, for the hints of replies that come later.
	keptShells = 256
	// keptRefusals is how many refused connections are remembered, for replies to tell of.
	keptRefusals = 256
)

// A shellList is a sandbox's shells, and the connections that they were refused.
type shellList struct {
	blocked func(target, shellID string)

	mu       sync.Mutex // guards what follows; nothing is called while it is held
	shells   []shellEntry
	pruneAt  int // the length at which finished shells are next dropped
	refusals []refusal
}

type shellEntry struct {
	*tracker.Shell
	dir string
	in  *isolation // nil if it is not isolated
}

type refusal struct {
	egress.Refusal
	at    time.Time
	shell *tracker.Shell // nil if the connection had gone before its owner was found
	told  bool
}

func (l *shellList) add(shell *tracker.Shell, dir string, in *isolation) {
	l.mu.Lock()
	l.shells = append(l.shells, shellEntry{shell, dir, in})
	prune := len(l.shells) >= max(l.pruneAt, 2*keptShells)
	l.mu.Unlock()
	if prune {
		live := l.live()
		l.mu.Lock()
		recent := max(0, len(l.shells)-keptShells)
		old := slices.DeleteFunc(slices.Clone(l.shells[:recent]), func(e shellEntry) bool { return !slices.Contains(live, e) })
		l.shells = append(old, l.shells[recent:]...)
		l.pruneAt = len(l.shells) + keptShells
		l.mu.Unlock()
	}
	if in != nil && in.isGone() { // It went while the shell was starting.
		shell.Stop()
	}
}

func (in *isolation) isGone() bool {
	select {
	case <-in.Done():
		return true
	default:
		return false
	}
}

func (l *shellList) live() []shellEntry {
	l.mu.Lock()
	all := slices.Clone(l.shells)
	l.mu.Unlock()
	return slices.DeleteFunc(all, func(e shellEntry) bool { return !e.Snapshot().Live() })
}

// find returns a shell's entry, which is zero if it has been dropped.
func (l *shellList) find(shell *tracker.Shell) shellEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.shells) {
		if e.Shell == shell {
			return e
		}
	}
	return shellEntry{}
}

// terminate ends the shells of an isolation.
func (l *shellList) terminate(in *isolation) {
	var ending sync.WaitGroup
	for _, e := range l.live() {
		if e.in == in {
			ending.Go(func() { _ = e.Terminate(context.Background()) }) // A survivor shows in its replies.
		}
	}
	ending.Wait()
}

// refused notes a connection that the gateway has refused.
func (l *shellList) refused(r egress.Refusal) {
	noted, id := refusal{Refusal: r, at: time.Now()}, ""
	for _, e := range slices.Backward(l.live()) {
		if r.From.IsValid() && e.Connected(int(r.From.Port())) {
			noted.shell, id = e.Shell, e.ID()
			break
		}
	}
	l.mu.Lock()
	repeated := func(old refusal) bool { return old.shell == noted.shell && old.Target == r.Target }
	l.refusals = append(slices.DeleteFunc(l.refusals, repeated), noted)
	l.refusals = l.refusals[max(0, len(l.refusals)-keptRefusals):]
	l.mu.Unlock()
	if !r.Failed {
		l.blocked(r.Target, id)
	}
}

// tell returns the refusals that pass a test, and notes that a reply about the shell has told of them.
func (l *shellList) tell(shell *tracker.Shell, test func(refusal) bool) []refusal {
	l.mu.Lock()
	all := slices.Clone(l.refusals)
	l.mu.Unlock()
	passed := slices.DeleteFunc(all, func(r refusal) bool { return !test(r) })
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, r := range l.refusals {
		if slices.Contains(passed, r) {
			l.refusals[i].shell, l.refusals[i].told = shell, true
		}
	}
	return passed
}
