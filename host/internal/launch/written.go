package launch

import (
	"slices"
	"sync"
)

// Written has the paths that needs have let any of a host's shells write. What they left there outlasts their
// client and its answer, so it forgets none. The zero value is empty, and it is safe for concurrent use.
type Written struct {
	mu    sync.Mutex // guards paths, and no other lock is taken while it is held
	paths []string
}

func (w *Written) add(paths []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range paths {
		if !slices.Contains(w.paths, path) {
			w.paths = append(w.paths, path)
		}
	}
}

func (w *Written) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.paths)
}
