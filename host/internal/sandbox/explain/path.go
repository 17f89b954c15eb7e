package explain

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/abi/phrase"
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
		if head, rest, _ := strings.Cut(path, "/"); head == "~" || head == "$HOME" || head == "${HOME}" {
			return filepath.Join(e.InnerHome(), rest)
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
	if strings.Contains(c.line, "postmaster.pid") && e.Plan != nil {
		if i := slices.IndexFunc(e.Plan.Occupied, func(m tracker.Mount) bool { return m.Kind == tracker.MountProtected }); i >= 0 && (c.cause == readOnly || c.cause == immovable) {
			return occupiedHint(e.Plan.Occupied[i].Path)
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
	if !slices.Contains([]cause{denied, immovable, readOnly, notFound}, c.cause) || !userMay(path, mayRead) {
		return ""
	}
	target := paths.Follow(path).Target
	covers := func(hidden string) bool { return paths.Within(paths.Follow(hidden).Target, target) }
	switch {
	case paths.WithinAny(e.Shown, target):
	case slices.ContainsFunc(e.Hide, covers):
		return fmt.Sprintf("The sandbox hides %s, as confine.hide says. Do without it, or ask the user to take it off that list.", path) + e.lastResort()
	case slices.ContainsFunc(e.Credentials, covers):
		return fmt.Sprintf("The sandbox hides %s, where credentials are usually kept. Do without it, or ask the user to run this command or to add the path to confine.show.", path) + e.lastResort()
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
	if _, isStore := e.Plan.Stores[target]; why == "" && isStore && c.cause == immovable {
		return path + " is the sandbox's copy of a store, and can be emptied but not removed. If that was the aim, there is nothing more to do."
	} else if why == "" {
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
	return hint + e.lastResort()
}

func occupiedHint(pidFile string) string {
	return fmt.Sprintf("A PostgreSQL server outside the sandbox is using %s, and a second one there would lose data. "+
		"Connect to that server on localhost, or ask the user to stop it.", filepath.Dir(pidFile))
}
