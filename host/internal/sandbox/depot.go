package sandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/sandbox/copies"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

const (
	copyPrefix = "copy-"
	// workspaceFile, among the caches, names their workspace. Its time is that of their last use.
	workspaceFile = "workspace"
)

// A depot is the folders that last for one client, plugin and workspace:
//
//	ROOT/NAME/          caches
//	ROOT/NAME/copy-N/   changes to the user's stores, for one host at a time
//	HOMES/NAME/         what is kept for good: the home folder, and what was put in it
//	HOMES/NAME/copy-N/  changes to the user's toolchains, for one host at a time
//
// The sandbox that a reload makes shares it with the one before, and so keeps the copies. It is safe for concurrent use.
type depot struct {
	root, homes, name, workspace string
	// spare, if set, is a scratch folder that takes the place of root.
	spare  string
	logger *slog.Logger

	mu    sync.Mutex // guards what follows; it is taken after Sandbox.mu
	users int
	// generation counts the times that folders were made.
	generation                         int
	caches, cachedCopy, kept, keptCopy *claim
	copies                             copies.Set
}

// join adds a user, who must leave.
func (d *depot) join() *depot {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users++
	return d
}

// movedTo leaves the depot for one whose caches are in a scratch folder.
func (d *depot) movedTo(scratch string) *depot {
	_ = d.leave() // Only the memory of which files had twins is at stake.
	return (&depot{homes: d.homes, name: d.name, workspace: d.workspace, spare: scratch, logger: d.logger}).join()
}

// ensure makes the folders that are missing, and returns the generation.
func (d *depot) ensure(isolated bool) (generation int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.caches.inPlace() && (!isolated || d.cachedCopy.inPlace() && d.kept.inPlace() && d.keptCopy.inPlace()) {
		return d.generation, nil
	}
	d.generation++
	if !d.caches.inPlace() {
		path := filepath.Join(d.root, d.name)
		if d.spare != "" {
			path = filepath.Join(d.spare, "caches")
		}
		if err := reclaim(&d.caches, path, syscall.LOCK_SH); err != nil {
			return 0, err
		}
		d.noteUse()
	}
	if !isolated {
		return d.generation, nil
	}
	if err := d.claimKept(); err != nil {
		return 0, err
	}
	return d.generation, errors.Join(claimCopy(&d.cachedCopy, d.caches), claimCopy(&d.keptCopy, d.kept))
}

func (d *depot) noteUse() {
	_ = os.WriteFile(filepath.Join(d.caches.path(), workspaceFile), []byte(d.workspace), 0o600) // Without it they go by their age alone.
}

func (d *depot) claimKept() error {
	if d.kept.inPlace() {
		return nil
	}
	if d.homes != "" && hasRoom(d.homes) && d.claimKeptAt(filepath.Join(d.homes, d.name)) == nil {
		return nil
	}
	path := filepath.Join(d.caches.path(), "kept")
	d.logger.Warn("the folder for state is missing, full or read-only, so the home folder of isolated shells lasts only as their caches do; XDG_STATE_HOME can name another", "instead", path)
	return d.claimKeptAt(path)
}

func (d *depot) claimKeptAt(path string) error {
	if alone, err := makeClaim(path, syscall.LOCK_EX); err == nil {
		removeFurniture(path)
		alone.release()
	}
	if err := unix.Access(path, unix.W_OK); err != nil {
		return fmt.Errorf("cannot use %s: %w", path, err)
	}
	return reclaim(&d.kept, path, syscall.LOCK_SH)
}

// claimCopy takes the first folder for changes that no other host has.
func claimCopy(c **claim, in *claim) (err error) {
	for n := 0; !(*c).inPlace(); n++ {
		(*c).release()
		*c, err = makeClaim(filepath.Join(in.path(), fmt.Sprint(copyPrefix, n)), syscall.LOCK_EX)
		if err != nil && !errors.Is(err, errInUse) {
			return err
		}
	}
	return nil
}

func (d *depot) paths() view.Folders {
	d.mu.Lock()
	defer d.mu.Unlock()
	return view.Folders{Caches: d.caches.path(), CachedCopy: d.cachedCopy.path(), Kept: d.kept.path(), KeptCopy: d.keptCopy.path()}
}

// settle takes out of the copies what the user has since changed in their own stores. stores has any that are new.
func (d *depot) settle(stores map[string]string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for path, changes := range stores {
		errs = append(errs, d.copies.Add(path, changes))
	}
	return errors.Join(append(errs, d.copies.Settle())...)
}

// leave gives up the folders, if this was their last user.
func (d *depot) leave() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	if d.users > 0 || d.caches == nil {
		return nil
	}
	err := d.copies.Close()
	if d.caches.inPlace() {
		d.noteUse()
	}
	for _, c := range []*claim{d.cachedCopy, d.keptCopy, d.caches, d.kept} {
		c.release()
	}
	return err
}
