package explain

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

const mayRead, mayWrite = unix.R_OK, unix.W_OK

func userMay(path string, mode uint32) bool { return unix.Access(path, mode) == nil }

var (
	changeOfFolder = lazy.Regexp(`(?:^|[\s;&(])(?:cd|pushd|-C) +([^\s;&|)]+)`)
	gitCall        = lazy.Regexp(`\bgit\b`)
)

// locate returns the files that a word of a complaint may name, the likeliest first.
func (e *evidence) locate(word string) (all []string) {
	absolute := func(base, path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			return filepath.Join(e.Home(), path[1:])
		}
		return paths.Abs(base, path)
	}
	bases := []string{e.dir}
	for _, match := range changeOfFolder().FindAllStringSubmatch(e.command(), 4) {
		if dir := absolute(bases[0], strings.Trim(match[1], `'"`)); paths.IsFolder(dir) {
			bases = slices.Insert(bases, 0, dir)
		}
	}
	if e.Repository != "" { // git names files from here.
		bases = append(bases, e.Repository)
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
	case paths.WithinAny(e.Shown, target):
	case slices.ContainsFunc(e.Hide, covers):
		return fmt.Sprintf("The sandbox hides %s, as confine.hide says. Do without it, or ask the user to take it off that list. %s", path, e.mayWrite())
	case slices.ContainsFunc(e.Credentials, covers):
		return fmt.Sprintf("The sandbox hides %s, where credentials are usually kept. Do without it, or ask the user to run this command or to add the path to confine.show. %s", path, e.mayWrite())
	}
	return ""
}

func (e *evidence) protectedHint(c complaint, path string) string {
	if e.Plan == nil || c.cause != readOnly && c.cause != immovable {
		return ""
	}
	entry := filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))
	target := paths.Follow(path).Target
	protected, why := entry, ""
	if c.cause == immovable {
		why = e.Plan.Pins[entry]
	}
	for _, dir := range slices.Sorted(maps.Keys(e.Plan.Protected)) {
		if paths.Within(dir, entry) || paths.Within(dir, target) {
			protected = dir
			why = e.Plan.Protected[dir]
			break
		}
	}
	if why == "" {
		return ""
	}
	hint := fmt.Sprintf("The sandbox keeps %s from being changed or moved: %s. Ask the user to make this change", protected, why)
	if _, liftable := e.Plan.Protected[protected]; liftable && (why == view.WhyGit || why == view.WhyLauncher || why == view.WhyWorktree) {
		hint += ", or to name that path in confine.write"
	}
	hint += ". " + e.mayWrite()
	if gitCall().MatchString(e.command()) || strings.HasPrefix(c.line, "error: ") || strings.HasPrefix(c.line, "fatal: ") {
		hint += " git may have stopped part-way and left the work tree half updated: check git status."
		if filepath.Base(protected) == "config" {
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
	case c.cause == readOnly && e.Plan != nil && unix.Statfs(existing, &fs) == nil && fs.Flags&1 == 0: // 1 is read-only on every system.
	case c.cause == denied && !e.cannotRun && userMay(existing, mayRead|mayWrite) && (e.Plan == nil || paths.Within("/dev", existing)):
	default:
		return ""
	}
	hint := fmt.Sprintf("The sandbox does not let shells write %s. %s If the work needs more, ask the user to add the path to confine.write.", path, e.mayWrite())
	if e.Plan == nil && paths.Within(view.SystemTemp, path) {
		hint += " With --sandbox, shells get a /tmp of their own."
	}
	return hint
}

// isOutOfSight reports whether a file of the machine's lies behind a private area.
func (e *evidence) isOutOfSight(path string) bool {
	if e.Plan == nil || !paths.WithinAny(view.PrivateAreas, path) {
		return false
	}
	m := e.Plan.Enclosing(path)
	return m.Kind == 0 || m.Path == view.SystemTemp
}

func (e *evidence) isWritable(path string) bool {
	if _, err := os.Stat(path); err == nil && slices.Contains([]string{os.DevNull, "/dev/tty"}, path) {
		return true
	}
	if e.Plan != nil {
		m := e.Plan.Enclosing(path)
		return m.Kind == tracker.MountWritable || m.Kind == tracker.MountCopy || m.Kind == 0 && paths.WithinAny(view.PrivateAreas, path)
	}
	return paths.WithinAny(slices.Concat(e.Write, e.Private, []string{grant.SharedMemory}), path)
}

// mayWrite is a sentence on where shells may write.
func (e *evidence) mayWrite() string {
	var places []string
	for _, path := range e.Write {
		if path == paths.Resolve(e.Workspace) {
			path = "the workspace"
		}
		places = append(places, path)
	}
	if e.Isolated {
		places = append(places, view.SystemTemp)
	}
	if len(places) == 0 {
		return "Shells may write only $TMPDIR."
	}
	return "Shells may write " + list(places) + " and $TMPDIR."
}
