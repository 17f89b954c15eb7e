package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/tracker"
)

const (
	// keptShells is how many finished shells are remembered, for the hints of replies that come later.
	keptShells = 256
	// keptRefusals is how many refused connections are remembered, for replies to tell of.
	keptRefusals = 256
	// longestStart is how long a connection waits for the shell that made it to be listed.
	longestStart = 5 * time.Second
)

// A shellList is a sandbox's shells, and the connections that they were refused.
type shellList struct {
	sockets socketIndex

	mu       sync.Mutex // guards what follows; nothing is called while it is held
	shells   []shellEntry
	pruneAt  int // the length at which finished shells are next dropped
	refusals []refusal
	// running has the shells that were live when they were last looked at.
	running []shellEntry
	// starting counts the starts whose shells are not listed yet, the last of which began at lastStart.
	starting  int
	lastStart time.Time
	// added, unless it is nil, is closed when one of those is over.
	added chan struct{}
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

// expect notes a start, which add ends.
func (l *shellList) expect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.lastStart) > longestStart {
		l.starting = 0
	}
	l.starting++
	l.lastStart = now
}

// add lists a shell, which is nil if its start has failed.
func (l *shellList) add(shell *tracker.Shell, dir string, in *isolation) {
	l.mu.Lock()
	l.starting = max(0, l.starting-1)
	if l.added != nil {
		close(l.added)
		l.added = nil
	}
	if shell == nil {
		l.mu.Unlock()
		return
	}
	l.shells = append(l.shells, shellEntry{shell, dir, in})
	l.running = append(l.running, shellEntry{shell, dir, in})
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
	case <-tracker.Unstable.IsolationDone(in.Isolation):
		return true
	default:
		return false
	}
}

func (l *shellList) live() []shellEntry {
	l.mu.Lock()
	all := slices.Clone(l.running)
	l.mu.Unlock()
	ended := map[*tracker.Shell]bool{}
	for _, e := range all {
		ended[e.Shell] = !e.Snapshot().Live()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = slices.DeleteFunc(l.running, func(e shellEntry) bool { return ended[e.Shell] })
	return slices.Clone(l.running)
}

// anyLive reports whether a shell has a process, or is being started. It looks at no more shells than it must.
func (l *shellList) anyLive() bool {
	for {
		l.mu.Lock()
		starting := l.starting > 0
		if starting || len(l.running) == 0 {
			l.mu.Unlock()
			return starting
		}
		oldest := l.running[0]
		l.mu.Unlock()
		if oldest.Snapshot().Live() {
			return true
		}
		l.mu.Lock()
		if len(l.running) > 0 && l.running[0] == oldest {
			l.running = slices.Delete(l.running, 0, 1)
		}
		l.mu.Unlock()
	}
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

// owner returns the listed shell that has a connection, or nil.
func (l *shellList) owner(from egress.Origin) *tracker.Shell {
	newestFirst := func(yield func(*tracker.Shell) bool) {
		for _, e := range slices.Backward(l.live()) {
			if !yield(e.Shell) {
				return
			}
		}
	}
	switch {
	case from.Inode != 0:
		return l.sockets.owner(from.Inode, newestFirst)
	case from.Port != 0:
		for shell := range newestFirst {
			if tracker.Unstable.Connected(shell, from.Port) {
				return shell
			}
		}
	}
	return nil
}

// awaitOwner is owner for a connection that may have come before its shell's start returned.
func (l *shellList) awaitOwner(ctx context.Context, from egress.Origin) *tracker.Shell {
	if from == (egress.Origin{}) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestStart)
	defer cancel()
	for {
		l.mu.Lock()
		if l.added == nil {
			l.added = make(chan struct{})
		}
		added := l.added
		starting := l.starting > 0 && time.Since(l.lastStart) < longestStart
		l.mu.Unlock()
		if shell := l.owner(from); shell != nil || !starting {
			return shell
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil
		}
	}
}

// note keeps a refusal for a reply to tell of. It returns the id of the shell that met it, or "".
func (l *shellList) note(r egress.Refusal) (shellID string) {
	noted := refusal{Refusal: r, at: time.Now()}
	noted.shell, _ = r.Owner.(*tracker.Shell)
	if noted.shell == nil {
		noted.shell = l.awaitOwner(context.Background(), r.From)
	}
	if noted.shell != nil {
		shellID = noted.shell.ID()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	repeated := func(old refusal) bool { return old.shell == noted.shell && old.Target == r.Target }
	l.refusals = append(slices.DeleteFunc(l.refusals, repeated), noted)
	l.refusals = l.refusals[max(0, len(l.refusals)-keptRefusals):]
	return shellID
}

// forget drops the refusal that a shell met before a target was allowed, so that no hint asks for that again.
func (l *shellList) forget(shell *tracker.Shell, target string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusals = slices.DeleteFunc(l.refusals, func(r refusal) bool { return r.shell == shell && r.Target == target })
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
			l.refusals[i].shell = shell
			l.refusals[i].told = true
		}
	}
	return passed
}
