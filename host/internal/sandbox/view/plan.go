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
	Stamps *Stamps
	Files  Reader
	// Writable has the machine's folders that shells change: the write paths, and the repository's.
	Writable []string
	Rules    tracker.ConfineRules
	Env      []Variable
	// Protected says why each protected path is, and Pins why each pinned one cannot be moved.
	Protected, Pins map[string]string
	// Absent has the paths that would be protected if they existed, and that shells can make.
	Absent []string

	mounts map[string]tracker.Mount // by path
	err    error
}

// NewPlan returns a plan with no mounts yet.
func NewPlan(l *Layout) *Plan {
	return &Plan{
		Layout: l, Stamps: newStamps(), Writable: slices.Clone(l.Write),
		mounts: map[string]tracker.Mount{}, Pins: map[string]string{}, Protected: map[string]string{},
		Rules: tracker.ConfineRules{Network: l.Network || l.Loopback, Read: slices.Clone(l.Shown)},
	}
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

// Enclosing returns the mount in which path lies, or a zero one.
func (p *Plan) Enclosing(path string) tracker.Mount {
	for ; path != "/"; path = filepath.Dir(path) {
		if m, ok := p.mounts[path]; ok {
			return m
		}
	}
	return tracker.Mount{}
}

// Ordered returns the mounts, outer ones first and the pins last, without those that would change nothing.
func (p *Plan) Ordered() (all []tracker.Mount, err error) {
	for _, path := range slices.Sorted(maps.Keys(p.mounts)) {
		m := p.mounts[path]
		outer := p.Enclosing(filepath.Dir(path))
		// A needless mount would stop renames across its edge, and of the file itself.
		same := m.Kind == outer.Kind && (m.Kind == tracker.MountProtected || m.Source == m.Path && outer.Source == outer.Path)
		if same || outer.Kind == tracker.MountHidden {
			delete(p.mounts, path)
		} else {
			all = append(append(all, p.anchorsFor(path, outer)...), m)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.Pins)) {
		if _, mounted := p.mounts[path]; !mounted {
			all = append(all, tracker.Mount{Kind: tracker.MountPinned, Path: path})
		}
	}
	if len(all) > MaxMounts {
		return nil, fmt.Errorf("%d paths would have to be mounted, past the limit of %d; remove the submodules, worktrees or links that are not needed", len(all), MaxMounts)
	}
	return all, cmp.Or(p.Files.Shortage, p.err)
}

// anchorsFor returns what keeps in place the folders that a private area has on the way to a mount, outer ones
// first. If a shell moved one, the mount would go with it, to where later masks and protections do not apply.
func (p *Plan) anchorsFor(path string, outer tracker.Mount) (all []tracker.Mount) {
	if outer.Kind == 0 || outer.Path == SystemTemp {
		for dir := filepath.Dir(path); paths.WithinAny(PrivateAreas, filepath.Dir(dir)); dir = filepath.Dir(dir) {
			all = slices.Insert(all, 0, tracker.Mount{Kind: tracker.MountAnchored, Path: dir})
		}
	}
	return all
}

// AddWritable lets shells write the paths in Writable.
func (p *Plan) AddWritable() {
	for _, path := range p.Writable {
		p.Stamps.Watch(path)
		p.Rules.Write = append(p.Rules.Write, path)
		if paths.Follow(path).Exists() {
			p.Mount(tracker.MountWritable, path, path)
		}
	}
}

// AddStores gives shells a copy of each store, with its changes in the folder changes.
func (p *Plan) AddStores(stores []*Store, changes string) {
	var copied []string
	for _, s := range stores {
		path, value := s.Target, s.home
		switch covered := paths.WithinAny(copied, path) || paths.WithinAny(p.Writable, path); {
		case covered && !s.chosen:
			value = ""
		case covered:
		case s.Empty:
			value = filepath.Join(EmptyStores, s.name)
		default:
			p.Stamps.Watch(filepath.Dir(path))
			copied = append(copied, path)
			p.Rules.Write = append(p.Rules.Write, path)
			p.Mount(tracker.MountCopy, path, filepath.Join(changes, changesOf(path)))
			if s.option != "" && !s.chosen {
				value = ""
			}
		}
		if s.variable != "" && value != "" {
			p.Env = append(p.Env, Variable{Name: s.variable, Value: s.option + value, Add: s.option != "", overHost: true})
		}
	}
	// In a private area, what is kept in sight inside a copy would cover that part of it, read-only.
	maps.DeleteFunc(p.mounts, func(path string, m tracker.Mount) bool {
		return m.Kind == tracker.MountReadable && m.Source == path && paths.WithinAny(copied, path)
	})
	// No hard link can cross from a store to the workspace, and uv would warn of that at each install.
	p.Env = append(p.Env, Variable{Name: "UV_LINK_MODE", Value: "copy"})
	// A write to a workspace that is not writable must fail, and not go to a copy.
	if workspace := paths.Resolve(p.Workspace); paths.WithinAny(copied, workspace) && !paths.WithinAny(p.Writable, workspace) {
		p.Mount(tracker.MountReadable, workspace, workspace)
	}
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

// HidePath keeps shells from reading a path: by Landlock where it can, which also covers
// a file that appears later, and by a mask where a rule for writing covers the path.
func (p *Plan) HidePath(path string) {
	mounted := slices.Concat(p.Rules.Write, PrivateAreas)
	if !paths.Follow(path).Touches(mounted...) {
		p.Rules.Hide = append(p.Rules.Hide, path)
		return
	}
	t := p.Follow(path)
	p.Pin(t, "it leads to "+path+", which is hidden")
	outer := p.Enclosing(t.Target)
	switch {
	case !paths.WithinAny(mounted, t.Target):
		p.Rules.Hide = append(p.Rules.Hide, t.Target)
	case !t.Exists() || outer.Kind == 0 || outer.Path != outer.Source && outer.Kind == tracker.MountWritable: // Shells cannot see it.
	case slices.ContainsFunc(p.Writable, func(write string) bool { return paths.Within(t.Target, write) }):
		p.Fail(fmt.Errorf("cannot hide %s, which contains a write path", path))
	default:
		p.Mount(tracker.MountHidden, t.Target, "")
	}
}

// AllowSockets lets shells use each other's sockets in a private area. A rule covers all
// below its folder, so not if one of the machine's folders is visible there, with its sockets.
func (p *Plan) AllowSockets(area string) {
	visible := slices.Clone(p.Writable)
	for path, m := range p.mounts {
		if m.Source == path {
			visible = append(visible, path)
		}
	}
	if !slices.ContainsFunc(visible, func(path string) bool { return paths.Within(area, path) }) {
		p.Rules.Sockets = append(p.Rules.Sockets, area)
	}
}
