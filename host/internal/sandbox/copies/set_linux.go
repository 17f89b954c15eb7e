package copies

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Set is the stores of one sandbox. Its zero value is empty and ready. It is not safe for concurrent use.
type Set struct {
	stores  map[string]*store // by their folders of changes
	watcher watcher
}

// Add takes in the overlay of changes/upper on lower, which the next Settle scans. Either folder may be missing, and may
// appear or be replaced at any time. What is remembered between hosts is kept in changes/twins.
func (s *Set) Add(lower, changes string) error {
	known := s.stores[changes]
	if known != nil && known.lower == lower {
		return nil
	}
	if !filepath.IsAbs(lower) || !filepath.IsAbs(changes) {
		return fmt.Errorf("a store needs absolute paths, not %q and %q", lower, changes)
	}
	if known != nil {
		known.lower = lower
		known.moved = true
		return nil
	}
	if s.stores == nil {
		s.stores = map[string]*store{}
	}
	s.stores[changes] = &store{lower: lower, changes: changes, watcher: &s.watcher, moved: true}
	return nil
}

// Settle removes what the user has superseded from each upper folder. A mounted overlay shows that once its caches are dropped.
// An error in one place does not stop the work in others, and the next call tries that place again.
func (s *Set) Settle() error {
	if len(s.stores) == 0 {
		return nil
	}
	now := fileClock()
	if complete := s.watcher.drain(); !complete {
		for _, st := range s.stores {
			st.moved = true
			st.root.rescan()
		}
	}
	var errs []error
	for _, st := range s.stores {
		if err := st.settle(now); err != nil {
			errs = append(errs, fmt.Errorf("cannot bring the sandbox's copy of %s up to date: %w", st.lower, err))
		}
	}
	return errors.Join(errs...)
}

// Close settles, saves what the next host needs, and empties the set.
func (s *Set) Close() error {
	errs := []error{s.Settle()}
	for _, st := range s.stores {
		errs = append(errs, st.save())
	}
	s.watcher.close()
	*s = Set{}
	return errors.Join(errs...)
}

// fileClock returns a time that no later change to a file is stamped before. The precise clock runs ahead of those stamps.
func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // Zero only makes every write look recent.
	return now.Nano()
}
