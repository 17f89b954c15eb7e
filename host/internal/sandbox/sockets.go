package sandbox

import (
	"iter"
	"sync"
	"time"

	"github.com/shellhost/shellhost/tracker"
)

// A socketIndex finds the shell that has a socket. The kernel can only list a process's descriptors, so
// the index keeps all that a search has passed. A burst of connections then costs one search, not one each.
type socketIndex struct {
	mu     sync.Mutex // guards what follows, and is held during a search, which those who wait for it may then be spared
	owners map[uint64]*tracker.Shell
	since  time.Time // when owners was last emptied
	// lastOwner has the socket that was last searched for, at lastAt.
	lastOwner *tracker.Shell
	lastAt    descriptor
	// searchedAll is when the last search began that passed every shell.
	searchedAll time.Time
	// restUntil is when the next search may begin.
	restUntil time.Time
}

type descriptor = struct{ PID, FD int }

// owner returns the one of some shells that has the socket with an inode, or nil.
func (x *socketIndex) owner(inode uint64, shells iter.Seq[*tracker.Shell]) *tracker.Shell {
	const trust = 5 * time.Second // Inodes and pids are used again in the end.
	asked := time.Now()
	x.mu.Lock()
	defer x.mu.Unlock()
	if time.Since(x.since) > trust {
		x.owners = map[uint64]*tracker.Shell{}
		x.since = time.Now()
		x.lastOwner = nil
	}
	if owner := x.owners[inode]; owner != nil || x.searchedAll.After(asked) {
		return owner
	}
	// A new descriptor gets the lowest free number, so a program's next socket is most often at or above its last.
	if x.lastOwner != nil {
		for found, at := range tracker.Unstable.SocketsFrom(x.lastAt) {
			x.owners[found] = x.lastOwner
			if found == inode {
				x.lastAt = at
				return x.lastOwner
			}
		}
	}
	return x.search(inode, shells)
}

// search looks through one shell after another. The caller holds mu.
func (x *socketIndex) search(inode uint64, shells iter.Seq[*tracker.Shell]) *tracker.Shell {
	// Where each connection has a process of its own, each needs a search. A rest lets the next one serve many.
	const restFactor, longestRest = 8, 500 * time.Millisecond
	time.Sleep(time.Until(x.restUntil))
	began := time.Now()
	defer func() { x.restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest)) }()
	for shell := range shells {
		for found, at := range tracker.Unstable.Sockets(shell) {
			x.owners[found] = shell
			if found == inode {
				x.lastOwner = shell
				x.lastAt = at
			}
		}
		if x.owners[inode] != nil {
			return shell
		}
	}
	x.searchedAll = began
	return nil
}
