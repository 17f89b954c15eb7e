package view

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// addShown adds what shells only read, and keeps them from writing beside any of the user's folders.
func (p *Plan) addShown(in Contents) {
	// A folder that has one of these in it is shown entry by entry.
	reserved := slices.Concat(slices.Collect(maps.Keys(p.Areas)), kernelFolders, p.open)
	for _, s := range in.Kit.Settings {
		if !p.reveals(s.Path) {
			reserved = append(reserved, filepath.Join(paths.Resolve(filepath.Dir(s.Path)), filepath.Base(s.Path)))
		}
	}
	users := append(slices.Clone(p.Writable), paths.Resolve(p.InnerHome()))
	project := append([]string{p.Workspace}, in.Repository...)
	for _, path := range slices.SortedFunc(slices.Values(slices.Concat(project, p.Show, in.Kit.Named)), byLength) {
		t := p.trace(path)
		isProject := slices.Contains(project, path)
		if !t.Exists() || paths.WithinAny(p.secret, t.Target) && !slices.Contains(p.Shown, t.Target) {
			continue
		}
		switch {
		case isProject && !paths.Within(t.Target, paths.Resolve(p.InnerHome())):
			// Also in a store: a write to a workspace that is not writable must fail, and not go to a copy.
			if !paths.WithinAny(p.Writable, t.Target) {
				p.Mount(tracker.MountReadable, t.Target, t.Target)
			}
		case slices.Contains(p.Shown, t.Target):
			p.show(t.Target, nil)
		default:
			p.show(t.Target, slices.Concat(reserved, p.secret))
		}
		if isProject || slices.Contains(p.Show, path) {
			users = append(users, t.Target)
		}
	}
	for _, path := range users {
		p.frame(path)
	}
}

// show adds a path of the machine's, read-only, but for the reserved paths in it. To leave a hidden file
// out is safer than to mask it, which is possible only once it exists.
func (p *Plan) show(path string, reserved []string) {
	reserved = slices.DeleteFunc(slices.Clone(reserved), func(inner string) bool { return !paths.Within(path, inner) })
	_, isArea := p.Areas[path]
	switch {
	case p.Shows(path) || slices.Contains(kernelFolders, path) || paths.Within("/proc", path):
	case p.mounts[path].Kind != 0 && !isArea: // a store that the user lacks
	case slices.Contains(p.secret, path) && !slices.Contains(p.Shown, path):
	case len(reserved) == 0:
		p.Mount(tracker.MountReadable, path, path)
	case paths.IsFolder(path):
		p.showEntries(path, reserved)
	}
}

func (p *Plan) showEntries(dir string, reserved []string) {
	entries, _ := p.Files.Entries(dir) // What the user cannot list, shells need not find.
	p.Sights.Watch(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case slices.Contains(reserved, path) && !entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			if text, err := os.Readlink(path); err == nil {
				p.links[path] = text
			}
		case entry.IsDir() || entry.Type().IsRegular():
			p.show(path, reserved)
		}
	}
	if _, _, inArea := p.Backing(dir); inArea && !p.isOpen(dir) {
		p.addFrame(dir)
	}
}

// isOpen reports whether a folder in an area must stay writable.
func (p *Plan) isOpen(dir string) bool {
	area := p.Enclosing(dir).Path
	isHome := area == paths.Resolve(p.InnerHome())
	return dir == area || slices.ContainsFunc(p.open, func(path string) bool {
		return paths.Within(dir, path) && p.Enclosing(filepath.Dir(path)).Path == area && (isHome || p.mounts[path].Kind == 0)
	})
}

// frame makes read-only the folders that an area has on the way to one of the user's. A file that
// was written there would seem to lie beside the user's, and yet be in the sandbox alone.
func (p *Plan) frame(path string) {
	parent := filepath.Dir(path)
	backing, name, inArea := p.Backing(parent)
	if !inArea || p.mounts[path].Kind == 0 {
		return
	}
	p.Points = append(p.Points, filepath.Join(backing, name, filepath.Base(path)))
	dir := p.Enclosing(parent).Path
	for i, step := range strings.Split(name, "/") {
		dir = filepath.Join(dir, step)
		// Tools that the table does not know keep their files in such a folder too.
		if isDotted := i == 0 && strings.HasPrefix(step, "."); !isDotted && !p.isOpen(dir) {
			p.addFrame(dir)
			return
		}
	}
	p.Beside = append(p.Beside, parent)
}

func (p *Plan) addFrame(dir string) {
	if !p.isFramed(dir) {
		area := p.Enclosing(dir).Path
		p.frames = slices.DeleteFunc(p.frames, func(inner string) bool { return paths.Within(dir, inner) && p.Enclosing(inner).Path == area })
		p.frames = append(p.frames, dir)
	}
}

// isFramed reports whether a path in an area lies in one of that area's frames.
func (p *Plan) isFramed(path string) bool {
	area := p.Enclosing(path).Path
	return slices.ContainsFunc(p.frames, func(dir string) bool { return paths.Within(area, dir) && paths.Within(dir, path) })
}

// Writes reports whether shells can write at a path that has no links.
func (p *Plan) Writes(path string) bool {
	if _, _, inArea := p.Backing(path); inArea {
		return !p.isFramed(path)
	}
	kind := p.Enclosing(path).Kind
	return kind == tracker.MountWritable || kind == tracker.MountCopy
}
