package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// SessionFolder returns a folder that this sandbox's shells can write and no other confined
// shell can: its path for the host, and its path for them. Call it after Apply.
func (s *Sandbox) SessionFolder() (outside, inside string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.folders.scratch == nil {
		return "", "", errors.New("the sandbox is closed")
	}
	if s.folders.root == "" {
		if err := s.cfg.checkStray(s.folders.scratch.path(), s.workspace); err != nil {
			return "", "", err
		}
	}
	if s.isolated {
		return s.folders.temp(), shortName(s.folders.scratch.path()), nil
	}
	return s.folders.temp(), s.folders.temp(), nil
}

// checkStray refuses a folder outside the cache directory that confined shells could write.
func (c *Config) checkStray(path, workspace string) error {
	if write, exposed := paths.Covering(append(c.writePaths(c.Workspace), c.writePaths(workspace)...), path); exposed {
		return fmt.Errorf("the cache directory cannot be used, and the temporary folder lies under the write path %s; narrow write, or move the cache with XDG_CACHE_HOME", write)
	}
	return nil
}

// A Scratch is a folder for unconfined shells, which no confined shell can write.
// If its host is killed, a later one removes it. It is not safe for concurrent use.
type Scratch struct {
	cfg       *Config
	workspace string
	claim     *claim
}

// NewScratch returns a Scratch for a client with that workspace. It changes no file.
func (c *Config) NewScratch(workspace string) *Scratch {
	return &Scratch{cfg: c, workspace: workspace}
}

// Path makes the folder, and makes another if someone has cleared the cache.
func (s *Scratch) Path() (string, error) {
	if s.claim.inPlace() {
		return s.claim.path(), nil
	}
	root := s.cfg.root()
	id := strings.ToLower(rand.Text()[:10])
	if _, exposed := paths.Covering(s.cfg.writePaths(s.workspace), root); exposed {
		root = ""
	}
	_ = sweep(root) // The next host tries again, and shellhost clean says what is in the way.
	if root != "" && reclaim(&s.claim, filepath.Join(root, runs, id), syscall.LOCK_EX) == nil {
		return s.claim.path(), nil
	}
	path := filepath.Join(paths.Resolve(os.TempDir()), strayPrefix+id)
	if err := s.cfg.checkStray(path, s.workspace); err != nil {
		return "", err
	}
	return path, reclaim(&s.claim, path, syscall.LOCK_EX)
}

// Close removes the folder.
func (s *Scratch) Close() error {
	if s.claim == nil {
		return nil
	}
	err := removeAll(s.claim.path())
	s.claim.release()
	s.claim = nil
	return err
}
