package sandbox

import (
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// A use is the files in copies that a shell had open, or was running or in, at one time.
type use struct {
	at    time.Time
	paths []string
}

// renewStaleCopies has the next plan mount afresh each copy in which a running shell uses a file that the user
// has since replaced. An overlay cannot drop a name that is in use, so every shell would go on finding the old file.
func (s *Sandbox) renewStaleCopies() {
	const trust = 250 * time.Millisecond // so that a burst of starts looks at each shell once
	in := s.isolation
	uses := map[*tracker.Shell]use{}
	stale := map[string]bool{}
	for _, e := range s.shells.live() {
		u, known := in.uses[e.Shell]
		if !known || time.Since(u.at) > trust {
			u = use{at: time.Now()}
			for _, path := range tracker.Unstable.OpenFiles(e.Shell) {
				if in.plan.Enclosing(path).Kind == tracker.MountCopy {
					u.paths = append(u.paths, path)
				}
			}
		}
		uses[e.Shell] = u
		for _, path := range u.paths {
			if m := in.plan.Enclosing(path); m.Kind == tracker.MountCopy && !stale[m.Path] && in.isStale(m, path) {
				stale[m.Path] = true
				tracker.Unstable.RenewCopy(in.Isolation, m.Path)
				in.plan.Stamps.Unsettled = true
			}
		}
	}
	in.uses = uses
}

// isStale reports whether shells find at a path a file that is in neither layer of a copy.
func (in *isolation) isStale(m tracker.Mount, path string) bool {
	seen, err := tracker.Unstable.Stat(in.Isolation, path)
	if err != nil {
		return false
	}
	if paths.Follow(filepath.Join(m.Source, "upper", strings.TrimPrefix(path, m.Path))).Exists() {
		return seen.Nlink == 0
	}
	var now unix.Stat_t
	isFolder := seen.Mode&unix.S_IFMT == unix.S_IFDIR
	// An overlay may number folders anew, and may use the high bits of a file's number.
	return unix.Lstat(path, &now) != nil || seen.Nlink == 0 || !isFolder && uint32(now.Ino) != uint32(seen.Ino)
}
