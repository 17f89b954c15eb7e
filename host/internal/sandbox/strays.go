package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/explain"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// mostEntries is how many of a folder's entries are looked at for strays.
const mostEntries = 2000

var (
	// chatter matches the files in which programs note what was typed.
	chatter = lazy.Regexp(`^\..*(hist|hst|viminfo|recently|\.lock$|\.moved-)`)
	// forPeople matches what is made to be opened.
	forPeople = lazy.Regexp(`(?i)report|\.(html?|pdf|md|csv|png|jpe?g|gif|svg|mp4|zip|tgz|tar\.\w+|patch|diff|docx|xlsx|pptx|ipynb)$`)
	// ownPath matches a word of a command that may name a file in the home folder or in /tmp.
	ownPath = lazy.Regexp(`(?:~|\$HOME|\$\{HOME\}|)/[^\s;&|<>()'"]+`)
)

// strays finds the files that shells have made in the sandbox's own folders, and that
// might be taken for the user's: those that the user has too, and those that they would look for.
type strays struct {
	// seen has the time of each entry's last change, by its path as shells know it. For a folder that is zero.
	seen map[string]time.Time
	// expected has what the host has made itself.
	expected map[string]bool
}

// expect notes what carrying out a plan has put in its areas. given has the copies of settings that were just written.
func (s *strays) expect(p *view.Plan, mounts []tracker.Mount, given []string) {
	s.expected = map[string]bool{}
	for _, m := range mounts {
		for path := m.Path; path != "/" && m.Kind != tracker.MountPinned; path = filepath.Dir(path) {
			s.expected[path] = true
		}
	}
	if s.seen == nil {
		s.seen = map[string]time.Time{}
		s.find(p, "", time.Time{})
	}
	for _, path := range given {
		s.seen[path], _ = changeTime(outsideOf(p, path))
	}
}

const lastingTemp = "/var/tmp"

func isTemp(dir string) bool { return dir == view.SystemTemp || dir == lastingTemp }

// outsideOf returns where on the machine the sandbox keeps a file of its own.
func outsideOf(p *view.Plan, path string) string {
	if m := p.Enclosing(path); m.Kind == tracker.MountCopy {
		return filepath.Join(m.Source, "upper", strings.TrimPrefix(path, m.Path))
	}
	dir, name, _ := p.Backing(path)
	return filepath.Join(dir, name)
}

// changeTime returns zero for a folder, whose own changes do not matter.
func changeTime(path string) (_ time.Time, exists bool) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return time.Time{}, err == nil
	}
	return time.Unix(stat.Ctim.Unix()), true
}

// find returns the strays that are new since the last look. The command is the one whose reply will tell of them.
func (s *strays) find(p *view.Plan, command string, started time.Time) (found []explain.Stray) {
	home := paths.Resolve(p.InnerHome())
	var named []string
	for _, word := range ownPath().FindAllString(command, 16) {
		if head, rest, _ := strings.Cut(word, "/"); head != "" {
			word = home + "/" + rest
		}
		named = append(named, filepath.Clean(word))
	}
	note := func(path string) {
		found = append(found, explain.Stray{Path: path, Outside: outsideOf(p, path), Twin: paths.Follow(path).Exists(), Passing: !paths.Within(home, path)})
	}
	for _, dir := range append([]string{home, view.SystemTemp, lastingTemp}, p.Beside...) {
		for _, path := range s.changedIn(p, dir) {
			isNamed := slices.ContainsFunc(named, func(word string) bool { return paths.Within(path, word) })
			isBeside := slices.Contains(p.Beside, dir) && strings.Contains(command, "../"+filepath.Base(path))
			if isBeside || isStray(path, outsideOf(p, path), isTemp(dir), isNamed) {
				note(path)
			}
		}
	}
	// Further down, only the command's own words say where to look.
	for _, path := range named {
		const tick = 10 * time.Millisecond // the coarsest of the kernel's clocks
		_, _, inArea := p.Backing(path)
		isProgram := p.Enclosing(path).Kind == tracker.MountCopy && filepath.Base(filepath.Dir(path)) == "bin"
		if !inArea && !isProgram || !paths.Within(home, path) || s.expected[path] || filepath.Dir(path) == home {
			continue
		}
		if at, _ := changeTime(outsideOf(p, path)); at.After(started.Add(-tick)) && !at.Equal(s.seen[path]) && len(found) == 0 {
			s.seen[path] = at
			note(path)
		}
	}
	return found
}

// changedIn returns the entries of one of the sandbox's own folders that are new or have changed. In /tmp only new ones count.
func (s *strays) changedIn(p *view.Plan, dir string) (changed []string) {
	if _, _, inArea := p.Backing(dir); !inArea {
		return nil
	}
	outside := outsideOf(p, dir)
	folder, err := os.OpenFile(outside, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(mostEntries)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		was, seen := s.seen[path]
		if s.expected[path] || seen && (isTemp(dir) || entry.IsDir()) {
			continue
		}
		if now, exists := changeTime(filepath.Join(outside, entry.Name())); exists && (!seen || !now.Equal(was)) {
			s.seen[path] = now
			changed = append(changed, path)
		}
	}
	if len(s.seen) > 16*mostEntries { // Names in /tmp come and go.
		clear(s.seen)
	}
	return changed
}

// isStray judges an entry at the top of the home folder or of /tmp. named means that the command has its path.
func isStray(path, outside string, inTemp, named bool) bool {
	name := filepath.Base(path)
	hasTwin := paths.Follow(path).Exists()
	isFolder := paths.IsFolder(outside)
	switch {
	case paths.Follow(filepath.Join(outside, ".git")).Exists() && !strings.HasPrefix(name, "."):
		return true
	case inTemp: // Programs keep folders there under the same names as outside.
		return hasTwin && (named || !isFolder) || forPeople().MatchString(name)
	case !strings.HasPrefix(name, "."):
		return true
	}
	return named || hasTwin && !isFolder && !chatter().MatchString(name)
}
