package tools

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// A mark tells the prefix of an installation from any other folder that has a bin.
type mark struct {
	path string // below the prefix
	// parts are all that is shown of a prefix that has other things too. If there are none, all of it is.
	parts string
	// settings are those that the prefix has of its own. Their paths are below it.
	settings *file
}

// usualParts are shown of a marked prefix that other programs share, such as ~/.local.
const usualParts = "bin lib lib64 libexec include"

func (f *finder) searchPath() (all []string) {
	for _, dir := range filepath.SplitList(cmp.Or(environ.Get(f.env, "PATH"), paths.StandardPath)) {
		add(&all, f.absolute(dir))
	}
	return all
}

// lookPath returns where the first program of that name on PATH leads, or "".
func (f *finder) lookPath(name string) string {
	for _, dir := range f.searchPath() {
		if path := filepath.Join(dir, name); f.follow(path).isProgram() && !f.isUntrusted(path) {
			return f.follow(path).target
		}
	}
	return ""
}

// addPath shows the folders on PATH, and what their programs need.
func (f *finder) addPath() {
	for _, dir := range f.searchPath() {
		// A version manager whose variable is not set, as MCP clients leave it, is still told by its shims.
		if root := filepath.Dir(dir); filepath.Base(dir) == "shims" && !f.isUntrusted(root) && (paths.IsFolder(root+"/versions") || paths.IsFolder(root+"/installs")) {
			f.show(&f.kit.Roots, root)
		}
	}
	for _, dir := range f.searchPath() {
		if f.inWorkspace(dir) || f.objection(dir) != "" {
			continue
		}
		add(&f.kit.Toolchains, dir)
		if target := f.follow(dir).target; !f.isSystem(target) || target == "/usr/local/bin" {
			f.addPrograms(dir)
		}
	}
}

// addPrograms shows what the programs in a folder need: their prefix, what its links lead to, and the interpreters of its scripts.
func (f *finder) addPrograms(dir string) {
	if f.isUntrusted(dir) {
		return
	}
	add(&f.kit.Sources, dir)
	dir = f.follow(dir).target
	// An installation has hundreds of programs, which need nothing outside it unless they are links.
	installation := f.rootOf(dir)
	if installation == "" {
		installation = f.addPrefix(dir)
	}
	for _, item := range f.list(dir) {
		path := filepath.Join(dir, item.Name())
		switch {
		case item.Type() == fs.ModeSymlink:
			text, _ := os.Readlink(path)
			if next := paths.Abs(dir, text); filepath.Dir(next) != dir && (installation == "" || !within(installation, next)) {
				f.addProgram(path)
			}
		case item.Type().IsRegular() && installation == "":
			f.addInterpreter(path)
		}
	}
}

// rootOf returns the version manager's root that a path without links lies in, or "".
func (f *finder) rootOf(path string) string {
	for _, root := range f.kit.Roots {
		if target := f.follow(root).target; within(target, path) {
			return target
		}
	}
	return ""
}

// addProgram shows a program with its prefix, and likewise each link on the way to it, as a virtual environment's python is one.
func (f *finder) addProgram(path string) {
	e := f.follow(path)
	if f.programs[path] || !e.isProgram() || f.objection(path) != "" {
		return
	}
	f.programs[path] = true
	dir := f.follow(filepath.Dir(path)).target
	if f.isUntrusted(dir) {
		return
	}
	isShown := f.rootOf(dir) != "" || f.addPrefix(dir) != "" || f.isSystem(dir) || slices.Contains(f.kit.Toolchains, dir)
	if !isShown || dir != filepath.Dir(path) && !f.isSystem(path) {
		f.show(&f.kit.Toolchains, path)
	}
	if e.link != "" {
		f.addProgram(paths.Abs(dir, e.link))
	} else if !f.isPackaged(dir) {
		f.addInterpreter(path)
	}
}

// isPackaged reports whether a folder is one of the system's where users install nothing.
func (f *finder) isPackaged(dir string) bool {
	return f.isSystem(dir) && !within("/opt", dir) && !within("/usr/local", dir)
}

// addInterpreter shows the program that a script's first line names. One that env finds is on PATH.
func (f *finder) addInterpreter(script string) {
	const longestLine = 256 // as in the kernel
	if !f.follow(script).isProgram() {
		return
	}
	text, _ := f.read(script, longestLine)
	if line, ok := strings.CutPrefix(text, "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		if words := strings.Fields(line); len(words) > 0 && filepath.IsAbs(words[0]) {
			f.addProgram(filepath.Clean(words[0]))
		}
	}
}

// addPrefix shows the installation that a folder of programs is part of, and returns its prefix, or "". The folder has no links.
func (f *finder) addPrefix(dir string) string {
	const deepest = 4 // as in Homebrew's Cellar/name/version/bin
	if prefix, ok := f.prefixes[dir]; ok {
		return prefix
	}
	f.prefixes[dir] = ""
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		// A package's dependencies may lie beside it.
		f.prefixes[dir] = before + "/node_modules"
		f.show(&f.kit.Toolchains, f.prefixes[dir])
		return f.prefixes[dir]
	}
	if f.isPackaged(dir) {
		return ""
	}
	for prefix, depth := dir, 0; depth <= deepest && prefix != "/" && prefix != "/usr/local"; depth++ {
		if m, ok := f.markOf(prefix); ok && (depth <= 1 || !f.isShared(prefix)) {
			f.showPrefix(prefix, m)
			if !f.isShared(prefix) && f.covers(prefix, m, dir) {
				f.prefixes[dir] = prefix
			}
			break
		}
		if f.isShared(prefix) {
			break
		}
		prefix = filepath.Dir(prefix)
	}
	return f.prefixes[dir]
}

// covers reports whether what is shown of a prefix contains a folder.
func (f *finder) covers(prefix string, m mark, dir string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(dir, prefix+"/"), "/")
	return m.parts == "" || matchesAny(m.parts, first)
}

func (f *finder) markOf(dir string) (mark, bool) {
	for _, m := range f.marks {
		first, _, _ := strings.Cut(m.path, "/")
		if f.follow(dir+"/"+first).exists && f.follow(dir+"/"+m.path).exists {
			return m, true
		}
	}
	return mark{}, false
}

func (f *finder) showPrefix(prefix string, m mark) {
	parts := m.parts
	if f.isShared(prefix) {
		parts = cmp.Or(parts, usualParts)
	}
	hasOthers := parts != "" && slices.ContainsFunc(f.list(prefix), func(item os.DirEntry) bool { return !matchesAny(parts, item.Name()) })
	if !hasOthers {
		f.show(&f.kit.Toolchains, prefix)
	} else {
		for _, item := range f.list(prefix) {
			if matchesAny(parts, item.Name()) {
				f.show(&f.kit.Toolchains, filepath.Join(prefix, item.Name()))
			}
		}
	}
	if m.settings != nil {
		f.addSetting(filepath.Join(prefix, m.settings.paths), *m.settings, nil)
	}
	if m.path == venvMark {
		f.addBasePython(prefix)
	}
}
