package tools

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

const (
	// systemFolders are read-only in every sandbox, and their programs need nothing from elsewhere.
	systemFolders = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /gnu /snap /System /Library"
	// sharedFolders have the files of many programs, so neither they nor a folder that contains one is ever shown.
	sharedFolders = `~ ~/.cache ~/.config ~/.local/share ~/.local/state $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME
		/tmp /var/tmp /dev/shm /run /home /mnt /media /srv $TMPDIR $XDG_RUNTIME_DIR`
)

// A finder is one call of Find.
type finder struct {
	User
	locator
	files
	kit Kit

	// These have each path both as it is spelt and without its links.
	shared, credentials []string
	// above has the folders above the project.
	above []string
	marks []mark
	// prefixes has the installation that each folder is part of, or "".
	prefixes map[string]string
	// programs has those that were looked at.
	programs map[string]bool
}

func newFinder(u User) *finder {
	f := &finder{
		User:     u,
		locator:  locator{home: u.Home, env: u.Environ, usual: usualPlaces(), moved: map[string]string{}},
		files:    files{untrusted: u.Untrusted, known: make(map[string]entry, 400)},
		prefixes: map[string]string{},
		programs: map[string]bool{},
	}
	for _, t := range table {
		f.marks = append(f.marks, t.marks...)
	}
	f.shared = f.withTargets(f.all(sharedFolders))
	f.credentials = f.withTargets(Credentials(u.Environ, u.Home))
	f.above = f.foldersAbove()
	return f
}

func (f *finder) withTargets(list []string) []string {
	for _, path := range list {
		add(&list, f.follow(path).target)
	}
	return list
}

// isSystem is false in a home folder such as /opt/jenkins.
func (f *finder) isSystem(path string) bool {
	for dir := range strings.FieldsSeq(systemFolders) {
		if within(dir, path) {
			return !within(dir, f.Home) || !within(f.Home, path)
		}
	}
	return false
}

// within is paths.Within without its allocation, since Find asks it some thousand times.
func within(dir, path string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// isShared reports whether a path is or contains one of sharedFolders.
func (f *finder) isShared(path string) bool {
	target := f.follow(path).target
	return slices.ContainsFunc(f.shared, func(dir string) bool { return within(path, dir) || within(target, dir) })
}

// objection says why a path may not be shown, or returns "".
func (f *finder) objection(path string) string {
	e := f.follow(path)
	switch {
	case e.planted:
		return "a link on the way to it lies where shells can write"
	case f.isShared(path):
		return "it has the files of other programs too"
	case within("/proc", e.target), within("/dev", e.target) && !within("/dev/shm", e.target):
		return "it is the kernel's"
	case slices.ContainsFunc(f.credentials, func(dir string) bool { return within(dir, path) || within(dir, e.target) }):
		return "it is among the credentials that are always hidden"
	}
	return ""
}

// inWorkspace reports whether a path is the project's, and so not the kit's to show. A workspace that contains the home folder is no project.
func (f *finder) inWorkspace(path string) bool {
	return f.Workspace != "" && within(f.Workspace, path) && !within(f.Workspace, f.Home)
}

// show adds paths to one of the kit's lists, but for those that may not be shown.
func (f *finder) show(list *[]string, all ...string) {
	for _, path := range all {
		if path != "" && !f.inWorkspace(path) && f.objection(path) == "" {
			add(list, path)
		}
	}
}

func (f *finder) warn(format string, args ...any) {
	add(&f.kit.Warnings, fmt.Sprintf(format, args...))
}

func (f *finder) addFolders(t tool) {
	f.show(&f.kit.Toolchains, f.glob(t.toolchains)...)
	f.show(&f.kit.Roots, f.all(t.roots)...)
	for _, dir := range f.all(t.stores) {
		f.addStore(dir, t.private)
	}
	for _, path := range f.glob(t.named) {
		f.addNamed(path)
	}
	if !f.Isolated {
		return
	}
	for _, dir := range f.all(t.own + " " + t.bins) {
		f.addOwn(dir)
	}
	for _, dir := range f.all(t.bins) {
		f.appendToPath(dir)
	}
}

// addStore leaves out a store that has too many private files, since each takes a mount.
func (f *finder) addStore(dir, private string) {
	const most = 200
	var found []string
	if private != "" {
		found = f.matching(dir, private)
	}
	if len(found) > most {
		f.warn("shells start without the store %s, which has more than %d private files (%s); remove those that you do not need", dir, most, private)
		return
	}
	f.show(&f.kit.Stores, dir)
	f.kit.Private = append(f.kit.Private, found...)
}

// addOwn leaves out a folder where a private one would cover the home folder or a part of the system.
func (f *finder) addOwn(dir string) {
	isAdded := matchesAny("/opt/* /usr/local/*", dir) && !matchesAny("bin sbin lib share include etc", strings.TrimPrefix(dir, "/usr/local/"))
	isSystems := f.isSystem(dir) && !isAdded || matchesAny("/tmp /var /var/tmp /var/lib /run /dev/shm", dir)
	if !isSystems && !within(dir, f.Home) && !f.inWorkspace(dir) && !f.follow(dir).planted {
		add(&f.kit.Own, dir)
	}
}

func (f *finder) appendToPath(dir string) {
	v := Variable{Name: "PATH", Value: dir, Append: true}
	if !slices.Contains(f.searchPath(), dir) && !slices.Contains(f.kit.Env, v) && !strings.Contains(dir, ":") && !f.isUntrusted(dir) {
		f.kit.Env = append(f.kit.Env, v)
	}
}

// addVariables passes on the host's variables that move a row's places, which a closed grant would not inherit.
func (f *finder) addVariables(t tool) {
	for _, p := range slices.Concat(t.homes, t.places) {
		// Shells that are not isolated cannot write the user's caches, and are given others.
		isCache := strings.Contains(strings.ToUpper(p.variable), "CACHE")
		if f.Isolated || !isCache {
			f.passOn(p.variable)
		}
	}
	for name := range strings.FieldsSeq(t.certificates) {
		for _, path := range f.passOn(name) {
			f.addCertificates(path, name)
		}
	}
	if f.Isolated {
		f.kit.Env = append(f.kit.Env, t.env...)
	}
}

// passOn returns the paths that a variable names. It passes the variable on unless a shell could choose what one of them leads to.
func (f *finder) passOn(name string) (named []string) {
	value := f.variable(name)
	if value == "" {
		return nil
	}
	list := []string{value}
	if isList(name) {
		list = filepath.SplitList(value)
	}
	for _, path := range list {
		add(&named, f.absolute(path))
	}
	if len(named) == 0 && value != "off" && value != "/dev/null" || len(list) > 1 && len(named) < len(list) || slices.ContainsFunc(named, f.isUntrusted) {
		return named
	}
	if environ.Get(f.env, name) == "" {
		name = strings.ToUpper(name)
	}
	f.setVariable(name, value)
	return named
}

func (f *finder) setVariable(name, value string) {
	f.kit.Env = slices.DeleteFunc(f.kit.Env, func(v Variable) bool { return v.Name == name })
	f.kit.Env = append(f.kit.Env, Variable{Name: name, Value: value})
}

// isUntrusted reports whether a shell could choose what an absolute path leads to.
func (f *finder) isUntrusted(path string) bool {
	e := f.follow(path)
	return e.planted || paths.WithinAny(f.Untrusted, e.target)
}
