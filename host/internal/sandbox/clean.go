package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// Clean removes the copies and caches in a cache directory that no host is
// using, and returns how many folders it removed and how many are in use.
func Clean(cacheDir string) (removed, inUse int, err error) {
	root := view.RootIn(cacheDir)
	removed, inUse, err = removeUnused(root, true)
	return removed, inUse, errors.Join(err, sweep(root))
}

// CleanHomes is Clean for the home folders of all a user's sandboxes, given their environment.
func CleanHomes(env []string) (removed, inUse int, err error) {
	homes := view.HomesIn(env, environ.Get(env, "HOME"))
	if homes == "" {
		return 0, 0, errors.New("cannot find the folder for state: set HOME or XDG_STATE_HOME")
	}
	return removeUnused(homes, false)
}

// removeUnused removes the folders in root that no host has claimed, and with copies the unused ones in the others.
func removeUnused(root string, copies bool) (removed, inUse int, err error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	var errs []error
	count := func(path string) (gone bool) {
		switch err := abandon(path, filepath.Join(root, trash)); {
		case err == nil:
			removed++
			return true
		case !errors.Is(err, errInUse):
			errs = append(errs, err)
		}
		return false
	}
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if entry.Name() == runs || entry.Name() == trash || !entry.IsDir() || count(dir) {
			continue
		}
		inUse++
		if copies {
			for _, path := range children(dir, copyPrefix) {
				count(path)
			}
		}
	}
	errs = append(errs, emptyTrash(root))
	_ = os.Remove(filepath.Join(root, trash)) // Another host may be filling it.
	return removed, inUse, errors.Join(errs...)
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
