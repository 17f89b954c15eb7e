package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// Clean removes the copies and caches in a cache directory that no host is
// using, and returns how many folders it removed and how many are in use.
func Clean(cacheDir string) (removed, inUse int, err error) {
	root := view.RootIn(cacheDir)
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, 0, sweep("")
	} else if err != nil {
		return 0, 0, err
	}
	var errs []error
	count := func(path string) (gone bool) {
		switch err := abandon(root, path); {
		case err == nil:
			removed++
			return true
		case !errors.Is(err, errInUse):
			errs = append(errs, err)
		}
		return false
	}
	for _, entry := range entries {
		caches := filepath.Join(root, entry.Name())
		if entry.Name() == runs || !entry.IsDir() || count(caches) {
			continue
		}
		inUse++
		for _, path := range children(caches, copyPrefix) {
			count(path)
		}
	}
	return removed, inUse, errors.Join(append(errs, sweep(root))...)
}

// abandon moves a folder that nobody uses to where sweep removes it. So no host ever takes up one that is half removed.
func abandon(root, path string) error {
	c, err := claimFolder(path, syscall.LOCK_EX)
	defer c.release()
	if err == nil {
		err = os.MkdirAll(filepath.Join(root, runs), 0o700)
	}
	if err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(root, runs, rand.Text()))
}

// sweep removes the scratch folders of hosts that were killed, which are those that nobody has locked.
func sweep(root string) error {
	var found []string
	for _, place := range strayPlaces() {
		found = append(found, children(place, strayPrefix)...)
	}
	if root != "" {
		found = append(found, children(filepath.Join(root, runs), "")...)
	}
	var errs []error
	for _, path := range found {
		c, err := claimFolder(path, syscall.LOCK_EX)
		if err == nil && paths.OwnedByUser(c.info) {
			errs = append(errs, removeScratch(path))
		}
		c.release()
	}
	return errors.Join(errs...)
}

// children returns the paths in dir whose names have the prefix.
func children(dir, prefix string) (all []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			all = append(all, filepath.Join(dir, entry.Name()))
		}
	}
	return all
}

func removeScratch(dir string) error {
	if target, err := os.Readlink(shortName(dir)); err == nil && paths.Within(dir, target) {
		_ = os.Remove(shortName(dir)) // It is harmless once it dangles.
	}
	return removeAll(dir)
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
