package sandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

const (
	// runs is the folder in the root that has every scratch folder.
	runs = "run"
	// strayPrefix begins the name of a scratch folder that could not go in the root.
	strayPrefix = "shellhost-scratch-"
	copyPrefix  = "copy-"
)

// folders are the private folders of one sandbox:
//
//	ROOT/run/ID/       the scratch folder, which lasts as long as the sandbox
//	ROOT/NAME/         the caches, which last for this client, plugin and workspace
//	ROOT/NAME/copy-N/  its changes to the user's stores, for one host at a time
//
// Without a root that can be used, the caches are in the scratch folder.
type folders struct {
	root, name string
	isolated   bool
	logger     *slog.Logger

	scratch, caches, copy *claim
}

// ensure makes the folders, and makes them again if someone has cleared the cache. It reports whether it had to.
func (f *folders) ensure() (made bool, err error) {
	if f.scratch.inPlace() && f.caches.inPlace() && (!f.isolated || f.copy.inPlace()) {
		return false, nil
	}
	if !f.scratch.inPlace() {
		if err := f.claimScratch(); err != nil {
			return false, err
		}
	}
	if !f.caches.inPlace() {
		path := filepath.Join(f.root, f.name)
		if f.root == "" {
			path = f.inScratch("caches")
		}
		if err := reclaim(&f.caches, path, syscall.LOCK_SH); err != nil {
			return false, err
		}
	}
	for n := 0; f.isolated && !f.copy.inPlace(); n++ {
		f.copy.release()
		f.copy, err = makeClaim(filepath.Join(f.caches.path(), fmt.Sprint(copyPrefix, n)), syscall.LOCK_EX)
		if err != nil && !errors.Is(err, errInUse) {
			return false, err
		}
	}
	return true, nil
}

// reclaim replaces a claim. It outwaits a sweep, which locks a folder for a moment.
func reclaim(c **claim, path string, how int) error {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		fresh, err := makeClaim(path, how)
		if err == nil {
			(*c).release()
			*c = fresh
			return nil
		} else if !errors.Is(err, errInUse) || time.Now().After(deadline) {
			return fmt.Errorf("cannot use %s: %w", path, err)
		}
	}
}

func (f *folders) claimScratch() error {
	if f.scratch != nil { // Running shells know its path.
		return reclaim(&f.scratch, f.scratch.path(), syscall.LOCK_EX)
	}
	inRoot, path := scratchPaths(f.root)
	if inRoot != "" && reclaim(&f.scratch, inRoot, syscall.LOCK_EX) == nil {
		return nil
	}
	f.logger.Warn("the cache directory is missing, full, read-only or under a write path, so confined shells get caches that do not last and that others can read", "instead", path)
	f.root = ""
	return reclaim(&f.scratch, path, syscall.LOCK_EX)
}

func (f *folders) inScratch(name string) string { return filepath.Join(f.scratch.path(), name) }

// temp returns the folder that TMPDIR leads to.
func (f *folders) temp() string { return f.inScratch("tmp") }

// shortName returns the path in /tmp that stands for the TMPDIR of a scratch folder. The path
// of a Unix socket has room for 107 bytes, and that of the folder itself may take most of them.
func shortName(scratch string) string {
	return filepath.Join(view.SystemTemp, "sh-"+strings.TrimPrefix(filepath.Base(scratch), strayPrefix))
}

// linkTemp makes the short name lead to TMPDIR on the machine.
func (f *folders) linkTemp() error {
	link := shortName(f.scratch.path())
	if target, _ := os.Readlink(link); target == f.temp() {
		return nil
	}
	return os.Symlink(f.temp(), link)
}

// remove removes the scratch folder, and gives up the others.
func (f *folders) remove() (err error) {
	f.copy.release()
	f.caches.release()
	if f.scratch != nil {
		err = removeScratch(f.scratch.path())
	}
	f.scratch.release()
	return err
}
