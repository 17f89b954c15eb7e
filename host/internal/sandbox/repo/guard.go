// Package repo keeps shells from changing what the user's git runs: it finds a workspace's
// repositories, plans the mounts that protect them, and guards the files that they lack.
package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// How often a Guard looks while shells run, with and without notice of changes from the kernel.
const notifiedPace, pollingPace = 500 * time.Millisecond, 20 * time.Millisecond

// A Guard takes out of git folders the files that would have the user's git run a shell's program.
//
// A read-only mount protects only what exists, and a placeholder would change what the user's own git
// does. So a file that is absent can be made, and is moved away as soon as it is. It is safe for concurrent use.
type Guard struct {
	aside   string
	running func() bool
	logger  *slog.Logger

	mu      sync.Mutex // guards what follows
	closed  bool
	folders map[string]*gitFolder // by path
	watcher *watcher              // nil until there is a folder, and where the kernel gives none
	// polling means that some folder could not be watched.
	polling bool
	// exposed means that a shell may have run since the last sweep. While it is set, timer sweeps.
	exposed bool
	timer   *time.Timer
	// unsurveyed means that a shell may have run since the folders were last added.
	unsurveyed bool
	// untold has, by path, the warnings that no reply has had yet.
	untold map[string]string
}

// NewGuard returns a Guard that moves files to the folder aside. running reports whether
// any process of the sandbox lives or is being started, and must not use the Guard.
func NewGuard(aside string, running func() bool, logger *slog.Logger) *Guard {
	return &Guard{aside: aside, running: running, logger: logger, folders: map[string]*gitFolder{}, untold: map[string]string{}}
}

// add has the Guard look after those of the names that a git folder lacks. The folder lies in writable.
func (g *Guard) add(writable, dir string, main bool, names []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.folders[dir]
	if f == nil || !f.inPlace() {
		g.drop(dir)
		var err error
		if f, err = openGitFolder(writable, dir, main); err != nil {
			return err
		}
		g.folders[dir] = f
		g.watch(dir)
		// A worktree that a shell has just added came with settings that nobody has looked at.
		if !main && g.unsurveyed && slices.Contains(names, worktreeConfig) {
			f.suspect[worktreeConfig] = true
			g.exposed = true
		}
	}
	for _, name := range names {
		switch name {
		case commonDir:
			if f.main {
				f.suspect[name] = true
			}
		case "gitdir": // It tells git only where the worktree is.
		default:
			if !f.has(name) {
				f.suspect[name] = true
			}
		}
	}
	return g.clear(f)
}

func (g *Guard) watch(dir string) {
	if g.watcher == nil {
		g.watcher, _ = newWatcher(g.changed) // Polling takes its place.
	}
	if g.watcher == nil || g.watcher.add(dir) != nil {
		g.polling = true
	}
}

func (g *Guard) drop(dir string) {
	if f := g.folders[dir]; f != nil {
		f.close()
		delete(g.folders, dir)
	}
}

// Expose notes that a shell is about to start. Call it once running counts that shell.
func (g *Guard) Expose() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.exposed = true
	g.unsurveyed = true
	g.sweepSoon()
}

func (g *Guard) sweepSoon() {
	pace := notifiedPace
	if g.polling {
		pace = pollingPace
	}
	if g.timer == nil {
		g.timer = time.AfterFunc(pace, func() { _ = g.sweep() }) // A failure is among the warnings.
	} else {
		g.timer.Reset(pace)
	}
}

// Sweep calls survey, which adds any git folders that are new, and takes away what has appeared.
// It fails if something is still in place. Expose must not be called meanwhile.
func (g *Guard) Sweep(survey func() error) error {
	g.mu.Lock()
	busy := g.unsurveyed && g.running()
	g.mu.Unlock()
	err := survey()
	if err == nil {
		g.mu.Lock()
		g.unsurveyed = busy
		g.mu.Unlock()
	}
	return errors.Join(err, g.sweep())
}

func (g *Guard) sweep() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// This is asked first, so that nothing can have been written after the look.
	busy := g.exposed && g.running()
	err := g.clearAll()
	g.exposed = !g.closed && (busy || err != nil)
	if g.exposed {
		g.sweepSoon()
	} else if g.timer != nil {
		g.timer.Stop()
	}
	return err
}

// changed is called when an entry of a folder has been made or written.
func (g *Guard) changed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.clearAll() // A failure is among the warnings.
}

func (g *Guard) clearAll() error {
	var errs []error
	for dir, f := range g.folders {
		errs = append(errs, g.clear(f))
		if !f.inPlace() {
			g.drop(dir)
		}
	}
	return errors.Join(errs...)
}

// clear deals with each suspect name that exists in a folder.
func (g *Guard) clear(f *gitFolder) error {
	var errs []error
	for name := range f.suspect {
		switch {
		case !f.has(name):
		case name == commonDir && f.removePlaceholder():
		case name != commonDir && !g.exposed: // No shell can have made it, so it is the user's.
			delete(f.suspect, name)
		case name == worktreeConfig && g.isHarmless(f):
		default:
			errs = append(errs, g.putAside(f, name))
		}
	}
	return errors.Join(errs...)
}

// isHarmless reports whether a folder's config.worktree runs nothing new. The user's own git
// may make one while a shell runs, and a bare repository or a sparse checkout depends on it.
func (g *Guard) isHarmless(f *gitFolder) bool {
	text := f.read(worktreeConfig)
	if runsNothing(text) {
		return true
	}
	// git worktree add copies that of the main worktree.
	main := g.folders[filepath.Dir(filepath.Dir(f.path))]
	return text != "" && !f.main && main != nil && !main.suspect[worktreeConfig] && text == main.read(worktreeConfig)
}

func (g *Guard) putAside(f *gitFolder, name string) error {
	path := filepath.Join(f.path, name)
	now, err := f.moveOut(name, g.aside)
	warning := fmt.Sprintf("%s appeared while the sandbox was open, and could have made the user's git run a program, so it was moved to %s; if the user wants it, they can read it and move it back", path, now)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		err = fmt.Errorf("%s could make the user's git run a program, and cannot be moved away (%w); the user should remove it before they run git", path, err)
		warning = err.Error()
	case now == os.DevNull:
		warning = path + " appeared while the sandbox was open, and could have made the user's git run a program; there was no room to keep it, so it was removed"
	}
	if _, repeated := g.untold[path]; !repeated {
		g.logger.Warn(warning)
	}
	g.untold[path] = warning
	return err
}

// Warnings returns what the Guard has done since the last call.
func (g *Guard) Warnings() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	warnings := slices.Sorted(maps.Values(g.untold))
	clear(g.untold)
	return warnings
}

// Close sweeps for the last time. The sandbox's shells must have ended.
func (g *Guard) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.clearAll()
	g.closed = true
	for dir := range g.folders {
		g.drop(dir)
	}
	if g.timer != nil {
		g.timer.Stop()
	}
	if g.watcher != nil {
		g.watcher.close()
	}
	return err
}
