package view

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// MaxMounts bounds a plan, which grows with what shells put in the workspace.
const MaxMounts = 5000

// A Plan is what isolated shells must see, worked out from the files as they are. A mount
// goes when its file is replaced from outside, so a plan is made again whenever its stamps are stale.
type Plan struct {
	*Layout
	// Stamps go stale when something may need protecting, and Sights when something may need showing.
	Stamps, Sights *Stamps
	Files          Reader
	// Writable has the machine's folders that shells change: the write paths, and the repository's.
	Writable []string
	Env      []Variable
	// Protected says why each protected path is, and Pins why each pinned one cannot be moved.
	Protected, Pins map[string]string
	// Absent has the paths that would be protected if they existed, and that shells can make.
	Absent []string
	// Areas gives the folder on the machine for each that is the sandbox's own, such as its home and its /tmp.
	Areas map[string]string
	// Stores gives the folder of changes for each store and toolchain of which shells have a copy.
	Stores map[string]string
	// Texts has the files that shells get in place of the machine's, by path. One in an area is a
	// plain copy, which shells can replace. Any other is the Source of a mount, and named by that.
	Texts map[string]string
	// Beside has the folders of areas in which a new file would lie beside the user's.
	Beside []string
	// Points has the mount points of the user's folders in areas, as the machine names them. Another host's shell can remove one.
	Points []string
	// Occupied has the mounts that last only while a process outside uses their files.
	Occupied []tracker.Mount

	mounts map[string]tracker.Mount // by path
	links  map[string]string        // the text of each, by path
	frames []string
	// open has the folders that tools must be able to write, and secret those that no mount may show.
	open, secret []string
	err          error
}

// NewPlan returns a plan that has only what every isolation begins with.
func NewPlan(l *Layout) *Plan {
	p := &Plan{
		Layout: l, Stamps: NewStamps(), Sights: NewStamps(), Writable: slices.Clone(l.Write), Pins: map[string]string{}, Protected: map[string]string{},
		Areas: map[string]string{}, Stores: map[string]string{}, Texts: map[string]string{}, mounts: map[string]tracker.Mount{}, links: map[string]string{},
	}
	for _, dir := range system() {
		p.Mount(tracker.MountReadable, dir, dir)
	}
	return p
}

// Fail has Ordered return an error, unless it has one already.
func (p *Plan) Fail(err error) { p.err = cmp.Or(p.err, err) }

// Follow is paths.Follow, and notes the folders in which a change would alter the trail's end.
func (p *Plan) Follow(path string) paths.Trail {
	t := paths.Follow(path)
	p.Stamps.Watch(filepath.Dir(cmp.Or(t.Missing, t.Target)))
	for link := range t.Links {
		p.Stamps.Watch(filepath.Dir(link))
	}
	if t.Barred {
		p.Bar(filepath.Dir(t.Missing))
	}
	return t
}

// Bar makes read-only a folder that the host may not look into. A shell could have taken away its
// permissions, so as to give them back, and find what is in it unprotected.
func (p *Plan) Bar(dir string) {
	if paths.WithinAny(p.Writable, dir) {
		p.Pin(paths.Follow(dir), whyBarred)
		p.Protected[dir] = cmp.Or(p.Protected[dir], whyBarred)
		p.Mount(tracker.MountProtected, dir, "")
	}
}

// Mount adds a mount. Of two for one path, the one that allows less stays.
func (p *Plan) Mount(kind tracker.MountKind, path, source string) {
	m := tracker.Mount{Kind: kind, Path: path, Source: source}
	old := p.mounts[path]
	switch {
	case old.Kind == tracker.MountHidden:
	case kind != tracker.MountProtected || old.Kind == 0:
		p.mounts[path] = m
	case old.Kind == tracker.MountWritable:
		p.mounts[path] = tracker.Mount{Kind: tracker.MountReadable, Path: path, Source: old.Source}
	}
}

// Occupy adds a mount that keeps shells from a file which a process outside is using, unless that is out of their reach as it is.
func (p *Plan) Occupy(m tracker.Mount) (added bool) {
	if _, mounted := p.mounts[m.Path]; mounted || m.Kind != tracker.MountHidden && !p.Writes(m.Path) {
		return false
	}
	p.Stamps.Watch(filepath.Dir(m.Path)) // A server that starts again makes a new file.
	p.mounts[m.Path] = m
	p.Occupied = append(p.Occupied, m)
	return true
}

// Enclosing returns the mount in which path lies, or a zero one.
func (p *Plan) Enclosing(path string) tracker.Mount {
	for ; path != "/"; path = filepath.Dir(path) {
		if m, ok := p.mounts[path]; ok {
			return m
		}
	}
	return tracker.Mount{}
}

// Shows reports whether shells find the machine's file at a path that has no links, or a copy of a store's.
func (p *Plan) Shows(path string) bool {
	switch m := p.Enclosing(path); m.Kind {
	case tracker.MountCopy:
		return true
	case tracker.MountProtected:
		return p.Shows(filepath.Dir(m.Path))
	default:
		return m.Source == m.Path && m.Path != ""
	}
}

// Given reports whether shells have a copy of the user's settings at a path.
func (p *Plan) Given(path string) bool {
	_, ok := p.Texts[path]
	return ok
}

// Backing returns where on the machine a path in one of the Areas is kept, as that folder and a name in it.
func (p *Plan) Backing(path string) (dir, name string, ok bool) {
	m := p.Enclosing(path)
	if dir, ok = p.Areas[m.Path]; !ok || m.Source != dir {
		return "", "", false
	}
	name, _ = filepath.Rel(m.Path, path) // One lies in the other.
	return dir, name, true
}

// canMake reports whether a mount point or a link can be made at a path.
func (p *Plan) canMake(path string) bool {
	_, _, inArea := p.Backing(filepath.Dir(path))
	return inArea || p.Enclosing(filepath.Dir(path)).Kind == 0
}

// Ordered returns the mounts, outer ones first and the pins last, without those that would change nothing.
// mounted has those of an earlier plan.
func (p *Plan) Ordered(mounted map[string]tracker.Mount) (all []tracker.Mount, err error) {
	for _, path := range slices.Sorted(maps.Keys(p.mounts)) {
		m := p.mounts[path]
		outer := p.Enclosing(filepath.Dir(path))
		// A needless mount would stop renames across its edge, and of the file itself.
		same := m.Kind == outer.Kind && (m.Kind == tracker.MountProtected || m.Source == m.Path && outer.Source == outer.Path)
		// But shells may be running in one that is there already, and later masks must reach them.
		same = same && (m.Kind != tracker.MountWritable || mounted[path] != m)
		switch {
		case same || outer.Kind == tracker.MountHidden:
			delete(p.mounts, path)
		case m.Kind != tracker.MountReadable || m.Source != path || !slices.Contains(system(), path):
			all = append(all, m)
		}
	}
	pins := p.pinsInAreas(all)
	for _, path := range p.frames {
		all = append(all, tracker.Mount{Kind: tracker.MountFrame, Path: path})
	}
	for path, text := range p.links {
		if _, isMount := p.mounts[path]; !isMount && p.canMake(path) && !slices.Contains(tracker.Unstable.SystemFolders(), path) {
			all = append(all, tracker.Mount{Kind: tracker.MountLink, Path: path, Source: text})
		}
	}
	slices.SortFunc(all, func(a, b tracker.Mount) int { return cmp.Compare(a.Path, b.Path) })
	for path := range p.Pins {
		if _, isMount := p.mounts[path]; !isMount {
			pins = append(pins, path)
		}
	}
	slices.Sort(pins)
	for _, path := range slices.Compact(pins) {
		all = append(all, tracker.Mount{Kind: tracker.MountPinned, Path: path})
	}
	if len(all) > MaxMounts {
		return nil, fmt.Errorf("%d paths would have to be mounted, past the limit of %d; remove the submodules, worktrees or links that are not needed, or show less", len(all), MaxMounts)
	}
	return all, cmp.Or(p.Files.Shortage, p.err)
}

// pinsInAreas returns the folders that the areas have on the way to some mounts. If a shell
// moved one, the mount would go with it, to where later masks and protections do not apply.
func (p *Plan) pinsInAreas(mounts []tracker.Mount) (pins []string) {
	for _, m := range mounts {
		for path := filepath.Dir(m.Path); ; path = filepath.Dir(path) {
			dir, name, ok := p.Backing(path)
			if !ok || name == "." {
				break
			} else if !p.isFramed(path) {
				pins = append(pins, filepath.Join(dir, name))
			}
		}
	}
	return pins
}

// Pin keeps shells from replacing any step of a trail.
func (p *Plan) Pin(t paths.Trail, why string) {
	for _, step := range t.Steps {
		if _, isLink := t.Links[step]; paths.WithinAny(p.Writable, filepath.Dir(step)) && (t.Exists() || isLink) {
			p.Pins[step] = cmp.Or(p.Pins[step], why)
			p.Stamps.Watch(filepath.Dir(step))
		}
	}
}

// Protect keeps shells from changing what a path leads to. If that does not exist and they could make it, it returns false.
func (p *Plan) Protect(path, why string) (protected bool) {
	t := p.Follow(path)
	p.Pin(t, why)
	if !t.Exists() {
		return t.Barred || !paths.WithinAny(p.Writable, t.Missing)
	}
	if paths.WithinAny(p.Writable, t.Target) {
		p.Protected[t.Target] = cmp.Or(p.Protected[t.Target], why)
		p.Mount(tracker.MountProtected, t.Target, "")
	}
	// A write path inside it stays writable, but not one that a shell may have pointed there, nor a client's own.
	for i, write := range p.Write {
		if paths.Within(t.Target, write) && (paths.Follow(p.Named[i]).HasLinkIn(p.Untrusted) || !grant.OpensUp(p.Widest().Write, t.Target, write)) {
			p.Protected[write] = cmp.Or(p.Protected[write], why)
			p.Mount(tracker.MountProtected, write, "")
		}
	}
	return true
}

// hide masks a path where a mount would show it.
func (p *Plan) hide(path string, t paths.Trail) {
	if !p.Shows(t.Target) && !t.Touches(p.Writable...) {
		return
	}
	t = p.Follow(path)
	p.Pin(t, "it leads to "+path+", which is hidden")
	switch {
	case !t.Exists() || !p.Shows(t.Target):
	case slices.ContainsFunc(p.Writable, func(write string) bool { return paths.Within(t.Target, write) }):
		p.Fail(fmt.Errorf("cannot hide %s, which contains a write path", path))
	default:
		p.Mount(tracker.MountHidden, t.Target, "")
	}
}
