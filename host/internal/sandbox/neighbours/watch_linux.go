package neighbours

import (
	"slices"
	"sync"
)

// A Watch follows the neighbours of one sandbox. It works only when it is called, and is safe for concurrent use.
type Watch struct {
	mu        sync.Mutex // guards the rest, and is held while isInside and visible run
	closed    bool
	databases databases
	sockets   sockets
}

// New returns a Watch. isInside reports whether a process or thread, by its id on the machine, is one of the sandbox's.
func New(isInside func(pid int) bool) *Watch {
	return &Watch{
		databases: databases{isInside: isInside, found: map[fileID]*database{}},
		sockets:   sockets{isInside: isInside, found: map[uint32]*socket{}, networks: map[string]*group{}},
	}
}

// PidFiles returns the postmaster.pid of each PostgreSQL that runs outside on data in the given folders, which are real paths.
// A server inside cannot start on that data while the file is bound read-only. One that restarts makes a new file at the same path.
//
// For a server inside, it changes that file so that none starts outside.
func (w *Watch) PidFiles(writable []string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	return sorted(w.databases.pidFiles(writable))
}

// Sockets returns the real paths, among those that are visible, of the Unix sockets that are served from outside.
// A socket whose server cannot be told is taken for one of them.
func (w *Watch) Sockets(visible func(path string) bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	return sorted(w.sockets.paths(visible))
}

// Close stops guarding the servers inside, so it comes after their end. Later calls find nothing.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.databases.close()
		w.sockets.close()
	}
	w.closed = true
}

func sorted(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
