package sandbox

import (
	"fmt"
	"sync"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// checkStray refuses a folder outside the cache directory that confined shells could write.
func (c *Config) checkStray(path, workspace string) error {
	if write, exposed := c.exposes(path, workspace); exposed {
		return fmt.Errorf("the cache directory cannot be used, and the temporary folder lies under the write path %s; narrow write, or move the cache with XDG_CACHE_HOME", write)
	}
	return nil
}

// exposes returns the write path that covers path, in the host's workspace or in a client's.
func (c *Config) exposes(path, workspace string) (write string, exposed bool) {
	return paths.Covering(append(c.WritePaths(c.Workspace), c.WritePaths(workspace)...), path)
}

// A Scratch is a folder for the sessions of unconfined shells, which no confined shell can write.
// If its host is killed, a later one removes it. The zero value is ready, and it is safe for concurrent use.
type Scratch struct {
	mu     sync.Mutex // guards what follows
	closed bool
	claim  *claim
}

// Path makes the folder for a client with that workspace. It makes another
// if someone has cleared the cache, or if the grants in c now let shells write it.
func (s *Scratch) Path(c *Config, workspace string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errClosed
	}
	if s.claim.inPlace() {
		if _, exposed := c.exposes(s.claim.path(), workspace); !exposed {
			return s.claim.path(), nil
		}
		if err := s.remove(); err != nil {
			return "", err
		}
	}
	root := c.Root()
	if _, exposed := c.exposes(root, workspace); exposed {
		root = ""
	}
	_ = sweep(root) // The next host tries again, and shellhost clean says what is in the way.
	inRoot, path := scratchPaths(root)
	if inRoot != "" && reclaim(&s.claim, inRoot, syscall.LOCK_EX) == nil {
		return s.claim.path(), nil
	}
	if err := c.checkStray(path, workspace); err != nil {
		return "", err
	}
	return path, reclaim(&s.claim, path, syscall.LOCK_EX)
}

// Close removes the folder.
func (s *Scratch) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.remove()
}

func (s *Scratch) remove() error {
	if s.claim == nil {
		return nil
	}
	err := removeAll(s.claim.path())
	s.claim.release()
	s.claim = nil
	return err
}
