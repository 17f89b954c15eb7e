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
)

// folders are the private folders of one sandbox: a scratch folder, ROOT/run/ID, which lasts as long as the sandbox, and its depot.
type folders struct {
	root   string // empty if there is none that can be used
	logger *slog.Logger

	scratch *claim
	depot   *depot
	// generation is the depot's at the last look.
	generation int
}

// ensure makes the folders, and makes them again if someone has cleared the cache. It reports whether it had to.
func (f *folders) ensure(isolated bool) (made bool, err error) {
	if !f.scratch.inPlace() {
		if err := f.claimScratch(); err != nil {
			return false, err
		}
		made = true
	}
	if f.root == "" && f.depot.spare == "" { // No other sandbox may share folders that go with this one.
		f.depot = f.depot.movedTo(f.scratch.path())
	}
	generation, err := f.depot.ensure(isolated)
	made = made || generation != f.generation
	f.generation = generation
	return made, err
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

// temp returns the folder that TMPDIR leads to.
func (f *folders) temp() string { return filepath.Join(f.scratch.path(), "tmp") }

// paths returns where they all are, once ensure has made them.
func (f *folders) paths() view.Folders {
	all := f.depot.paths()
	all.Scratch = f.scratch.path()
	all.Temp = f.temp()
	all.TempName = shortName(f.scratch.path())
	return all
}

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
func (f *folders) remove() error {
	err := f.depot.leave()
	if f.scratch != nil {
		err = errors.Join(err, removeScratch(f.scratch.path()))
	}
	f.scratch.release()
	return err
}
