package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

const mayRead, mayWrite = unix.R_OK, unix.W_OK

func userMay(path string, mode uint32) bool { return unix.Access(path, mode) == nil }

var (
	changeOfFolder = lazily(`(?:^|[\s;&(])(?:cd|pushd|-C) +([^\s;&|)]+)`)
	gitCall        = lazily(`\bgit\b`)
)

// locate returns the files that a word of a complaint may name, the likeliest first.
func (e *evidence) locate(word string) (all []string) {
	absolute := func(base, path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			return filepath.Join(e.home(), path[1:])
		}
		return paths.Abs(base, path)
	}
	bases := []string{e.dir}
	for _, match := range changeOfFolder().FindAllStringSubmatch(e.command(), 4) {
		if dir := absolute(bases[0], strings.Trim(match[1], `'"`)); paths.IsFolder(dir) {
			bases = slices.Insert(bases, 0, dir)
		}
	}
	if e.repository != nil { // git names files from here.
		bases = append(bases, e.repository.top)
	}
	for _, base := range bases {
		all = append(all, absolute(base, word))
	}
	return slices.Compact(all)
}

// pathHint explains a complaint about a file.
func (e *evidence) pathHint(c complaint) string {
	words := c.paths()
	if strings.Contains(c.line, "(publickey") { // ssh names no file.
		words = []string{"~/.ssh"}
	}
	named := words
	if c.cause == immovable { // sed -i, say, names only the file that it could not rename over the protected one.
		named = slices.Concat(words, strings.Fields(phrase.Clip(e.command(), 1<<10)))
	}
	for _, explain := range []func(complaint, string) string{e.hiddenHint, e.protectedHint} {
		for _, word := range named {
			for _, path := range e.locate(word) {
				if hint := explain(c, path); hint != "" {
					return hint
				}
			}
		}
	}
	for _, word := range words {
		if hint := e.outsideHint(c, e.locate(word)[0]); hint != "" {
			return hint
		}
	}
	return ""
}

func (e *evidence) hiddenHint(c complaint, path string) string {
	if c.cause != denied && c.cause != immovable && c.cause != readOnly || !userMay(path, mayRead) {
		return ""
	}
	target := paths.Follow(path).Target
	covers := func(hidden string) bool { return paths.Within(paths.Follow(hidden).Target, target) }
	switch {
	case paths.WithinAny(e.shown, target):
	case slices.ContainsFunc(e.hide, covers):
		return fmt.Sprintf("The sandbox hides %s, as confine.hide says. Do without it, or ask the user to take it off that list. %s", path, e.mayWrite())
	case slices.ContainsFunc(e.credentials, covers):
		return fmt.Sprintf("The sandbox hides %s, where credentials are usually kept. Do without it, or ask the user to run this command or to add the path to confine.show. %s", path, e.mayWrite())
	}
	return ""
}

func (e *evidence) protectedHint(c complaint, path string) string {
	if e.plan == nil || c.cause != readOnly && c.cause != immovable {
		return ""
	}
	entry := filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))
	target := paths.Follow(path).Target
	held, why := entry, ""
	if c.cause == immovable {
		why = e.plan.pins[entry]
	}
	for _, dir := range slices.Sorted(maps.Keys(e.plan.held)) {
		if paths.Within(dir, entry) || paths.Within(dir, target) {
			held, why = dir, e.plan.held[dir]
			break
		}
	}
	if why == "" {
		return ""
	}
	hint := fmt.Sprintf("The sandbox keeps %s from being changed or moved: %s. Ask the user to make this change", held, why)
	if _, liftable := e.plan.held[held]; liftable && (why == whyGit || why == whyLauncher || why == whyWorktree) {
		hint += ", or to name that path in confine.write"
	}
	hint += ". " + e.mayWrite()
	if gitCall().MatchString(e.command()) || strings.HasPrefix(c.line, "error: ") || strings.HasPrefix(c.line, "fatal: ") {
		hint += " git may have stopped part-way and left the work tree half updated: check git status."
		if filepath.Base(held) == "config" {
			hint += " No setting was saved; git -c sets one for a single command."
		}
	}
	return hint
}

// outsideHint explains a complaint about a file outside the folders that shells may write or see.
func (e *evidence) outsideHint(c complaint, path string) string {
	t := paths.Follow(path)
	if c.cause == notFound && t.Exists() && e.isOutOfSight(t.Target) {
		return fmt.Sprintf("%s is on the machine, but the sandbox has a /tmp of its own. Files pass between the two through the workspace or $TMPDIR; or ask the user to add the path to confine.write.", path)
	}
	existing := t.Target
	if !t.Exists() {
		existing = filepath.Dir(t.Missing)
	}
	// It is the sandbox's doing only if the user could have done it.
	var fs unix.Statfs_t
	switch {
	case e.isWritable(t.Target) && e.isWritable(filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))):
		return ""
	case c.cause == readOnly && e.plan != nil && unix.Statfs(existing, &fs) == nil && fs.Flags&1 == 0: // 1 is read-only on every system.
	case c.cause == denied && !e.cannotRun && userMay(existing, mayRead|mayWrite) && (e.plan == nil || paths.Within("/dev", existing)):
	default:
		return ""
	}
	hint := fmt.Sprintf("The sandbox does not let shells write %s. %s If the work needs more, ask the user to add the path to confine.write.", path, e.mayWrite())
	if e.plan == nil && paths.Within(systemTemp, path) {
		hint += " With --sandbox, shells get a /tmp of their own."
	}
	return hint
}

// isOutOfSight reports whether a file of the machine's lies behind a private area.
func (e *evidence) isOutOfSight(path string) bool {
	if e.plan == nil || !paths.WithinAny(privateAreas, path) {
		return false
	}
	m := e.plan.enclosing(path)
	return m.Kind == 0 || m.Path == systemTemp
}

func (e *evidence) isWritable(path string) bool {
	if _, err := os.Stat(path); err == nil && slices.Contains([]string{os.DevNull, "/dev/tty"}, path) {
		return true
	}
	if e.plan != nil {
		m := e.plan.enclosing(path)
		return m.Kind == tracker.MountWritable || m.Kind == tracker.MountCopy || m.Kind == 0 && paths.WithinAny(privateAreas, path)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return paths.WithinAny(e.write, path) || paths.WithinAny([]string{sharedMemory, e.folders.scratch.path(), e.folders.caches.path()}, path)
}

// mayWrite is a sentence on where shells may write.
func (e *evidence) mayWrite() string {
	var places []string
	for _, path := range e.write {
		if path == paths.Resolve(e.workspace) {
			path = "the workspace"
		}
		places = append(places, path)
	}
	if e.isolated {
		places = append(places, systemTemp)
	}
	if len(places) == 0 {
		return "Shells may write only $TMPDIR."
	}
	return "Shells may write " + list(places) + " and $TMPDIR."
}
