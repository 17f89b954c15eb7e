package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// makeScratch makes the folder that lasts as long as the sandbox, and returns the
// one for its caches. Without a usable cache directory they are the same.
func (s *Sandbox) makeScratch() (caches string, err error) {
	var scratch string
	if s.root != "" {
		runs := filepath.Join(s.root, "run")
		if os.MkdirAll(runs, 0o700) == nil {
			sweep(runs)
			scratch, _ = os.MkdirTemp(runs, "") // On failure, the temporary folder is used below.
		}
		caches = filepath.Join(s.root, s.name)
	}
	if scratch == "" {
		if scratch, err = os.MkdirTemp(paths.Resolve(os.TempDir()), "shellhost-"); err != nil {
			return "", err
		}
		s.cfg.Logger.Warn("the cache directory is missing, read-only or under a write path, so confined shells get caches that do not last and that others can read",
			"cache", s.cfg.CacheDir, "instead", scratch)
		caches = scratch
	}
	if s.scratch, err = os.Open(scratch); err != nil {
		return "", errors.Join(err, os.Remove(scratch))
	}
	_ = lock(s.scratch) // On a file system without locks, sweep cannot lock either, and so removes nothing.
	return caches, nil
}

func (s *Sandbox) removeScratch() error {
	return errors.Join(removeAll(s.scratch.Name()), s.scratch.Close())
}

func lock(dir *os.File) error { return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

// sweep removes the scratch folders of hosts that were killed, which are those that nobody has locked.
func sweep(runs string) {
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		// A new folder may be about to be locked.
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if dir, err := os.Open(filepath.Join(runs, entry.Name())); err == nil {
			if lock(dir) == nil {
				_ = removeAll(dir.Name()) // The next sweep tries again.
			}
			dir.Close()
		}
	}
}

// removeAll also removes folders that a shell made read-only, as Go does those of its module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700) // RemoveAll reports what is left.
			}
			return nil
		})
		root.Close()
	}
	return os.RemoveAll(dir)
}
