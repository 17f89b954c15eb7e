package tracker

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/tracker/internal/output"
)

// retain keeps the shell from being forgotten until release is called, so that a
// call in progress can still read it however many others finish meanwhile.
func (s *Shell) retain() (release func()) {
	t := s.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	s.retains++
	return sync.OnceFunc(func() {
		t.mu.Lock()
		s.retains--
		t.mu.Unlock()
		t.forget(s.group)
	})
}

// retire counts a shell among its group's finished ones, once its last process has gone.
func (t *Tracker) retire(s *Shell) {
	t.mu.Lock()
	g := t.groups[s.group]
	g.live--
	g.finished = append(g.finished, s)
	t.serial++
	s.finished = t.serial
	t.mu.Unlock()
	t.forget(s.group)
}

// forget drops finished shells until the group is within its limit.
func (t *Tracker) forget(name string) {
	for s := t.takeOldest(name); s != nil; s = t.takeOldest(name) {
		s.discard()
	}
}

func (t *Tracker) takeOldest(name string) *Shell {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.groups[name]
	if len(g.finished) <= t.opts.FinishedShells {
		return nil
	}
	// The newest is kept, since nobody has had time to ask how it ended.
	older := g.finished[:len(g.finished)-1]
	i := slices.IndexFunc(older, func(s *Shell) bool { return s.retains == 0 && !s.hasUnread() })
	if i < 0 {
		// Every candidate has unread output or is retained. A retained one is about to be read, and
		// can then be forgotten at no loss, so retained ones do not count against the limit.
		free := slices.DeleteFunc(slices.Clone(older), func(s *Shell) bool { return s.retains > 0 })
		if len(free) < t.opts.FinishedShells {
			return nil
		}
		i = slices.Index(older, free[0])
	}
	s := older[i]
	g.finished = slices.Delete(g.finished, i, i+1)
	delete(t.shells, s.id)
	return s
}

// discard frees the shell's output.
func (s *Shell) discard() {
	for _, l := range s.logs {
		s.tracker.retained.Add(l.Shrink(0))
	}
	if s.screen != nil {
		s.screen.Close()
	}
}

// account notes a change in retained output, and frees some if there is too much.
func (t *Tracker) account(change int64) {
	if t.retained.Add(change) <= t.opts.OutputTotal || change <= 0 {
		return
	}
	t.reclaimMu.Lock()
	defer t.reclaimMu.Unlock()
	over := func() bool { return t.retained.Load() > t.opts.OutputTotal }

	var finished []*Shell
	var logs []*output.Log
	t.mu.Lock()
	for _, s := range t.shells {
		if s.finished != 0 && s.retains == 0 {
			finished = append(finished, s)
		} else {
			logs = append(logs, s.logs[:]...)
		}
	}
	slices.SortFunc(finished, func(a, b *Shell) int { return cmp.Compare(a.finished, b.finished) })
	t.mu.Unlock()

	for ; over() && len(finished) > 0; finished = finished[1:] {
		finished[0].discard()
	}
	for over() && len(logs) > 0 {
		longest := slices.MaxFunc(logs, func(a, b *output.Log) int { return cmp.Compare(a.Retained(), b.Retained()) })
		if longest.Retained() == 0 {
			return // The excess belongs to a shell that is still starting.
		}
		t.retained.Add(longest.Shrink(longest.Retained() / 2))
	}
}
