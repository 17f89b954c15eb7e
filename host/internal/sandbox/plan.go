package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// maxMounts bounds a plan, which grows with what shells put in the workspace.
const maxMounts = 5000

// A plan is what isolated shells must see, worked out from the files as they are. A mount
// goes when its file is replaced from outside, so a plan is made again whenever its stamps are stale.
type plan struct {
	*layout
	stamps *stamps
	files  reader
	// writable has the machine's folders that shells change: the write paths, and the repository's.
	writable []string
	mounts   map[string]tracker.Mount // by path
	pins     map[string]string        // why each is pinned
	rules    tracker.ConfineRules
	env      []variable
	// held says why each protected path is.
	held map[string]string
	// absent has the paths that would be protected if they existed, and that shells can make.
	absent []string
	err    error
}

// A variable is set for every shell, unless its request has set it. An empty value removes it.
type variable struct {
	name, value string
	// add means that the value goes before the present one, which can so override it.
	// With overHost it goes after one that the host's environment gave.
	add, overHost bool
}

func newPlan(l *layout) *plan {
	return &plan{
		layout: l, stamps: newStamps(), writable: slices.Clone(l.write),
		mounts: map[string]tracker.Mount{}, pins: map[string]string{}, held: map[string]string{},
		rules: tracker.ConfineRules{Network: l.Network || l.Loopback, Read: slices.Clone(l.shown)},
	}
}

// follow is the function follow, and notes the folders in which a change would alter the trail's end.
func (p *plan) follow(path string) paths.Trail {
	t := paths.Follow(path)
	p.stamps.watch(filepath.Dir(cmp.Or(t.Missing, t.Target)))
	for link := range t.Links {
		p.stamps.watch(filepath.Dir(link))
	}
	if t.Barred {
		p.bar(filepath.Dir(t.Missing))
	}
	return t
}

// bar holds a folder that the host may not look into. A shell could have taken away its
// permissions, so as to give them back, and find what is in it unprotected.
func (p *plan) bar(dir string) {
	if paths.WithinAny(p.writable, dir) {
		p.pin(paths.Follow(dir), whyBarred)
		p.held[dir] = cmp.Or(p.held[dir], whyBarred)
		p.mount(tracker.MountProtected, dir, "")
	}
}

// mount adds a mount. Of two for one path, the one that allows less stays.
func (p *plan) mount(kind tracker.MountKind, path, source string) {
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

// enclosing returns the mount in which path lies, or a zero one.
func (p *plan) enclosing(path string) tracker.Mount {
	for ; path != "/"; path = filepath.Dir(path) {
		if m, ok := p.mounts[path]; ok {
			return m
		}
	}
	return tracker.Mount{}
}

// ordered returns the mounts, outer ones first and the pins last, without those that would change nothing.
func (p *plan) ordered() (all []tracker.Mount, err error) {
	for _, path := range slices.Sorted(maps.Keys(p.mounts)) {
		m := p.mounts[path]
		outer := p.enclosing(filepath.Dir(path))
		// A needless mount would stop renames across its edge, and of the file itself.
		same := m.Kind == outer.Kind && (m.Kind == tracker.MountProtected || m.Source == m.Path && outer.Source == outer.Path)
		if same || outer.Kind == tracker.MountHidden {
			delete(p.mounts, path)
		} else {
			all = append(append(all, p.anchorsFor(path, outer)...), m)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.pins)) {
		if _, mounted := p.mounts[path]; !mounted {
			all = append(all, tracker.Mount{Kind: tracker.MountPinned, Path: path})
		}
	}
	if len(all) > maxMounts {
		return nil, fmt.Errorf("%d paths would have to be held, past the limit of %d; remove the submodules, worktrees or links that are not needed", len(all), maxMounts)
	}
	return all, cmp.Or(p.files.shortage, p.err)
}

// anchorsFor returns what keeps in place the folders that a private area has on the way to a mount, outer ones
// first. If a shell moved one, the mount would go with it, to where later masks and protections do not apply.
func (p *plan) anchorsFor(path string, outer tracker.Mount) (all []tracker.Mount) {
	if outer.Kind == 0 || outer.Path == systemTemp {
		for dir := filepath.Dir(path); paths.WithinAny(privateAreas, filepath.Dir(dir)); dir = filepath.Dir(dir) {
			all = slices.Insert(all, 0, tracker.Mount{Kind: tracker.MountAnchored, Path: dir})
		}
	}
	return all
}

func (p *plan) addWritable() {
	for _, path := range p.writable {
		p.stamps.watch(path)
		p.rules.Write = append(p.rules.Write, path)
		if paths.Follow(path).Exists() {
			p.mount(tracker.MountWritable, path, path)
		}
	}
}

// addStores gives shells a copy of each store, with its changes in the folder changes.
func (p *plan) addStores(stores []*store, changes string) {
	var copied []string
	for _, s := range stores {
		path, value := s.target, s.home
		switch covered := paths.WithinAny(copied, path) || paths.WithinAny(p.writable, path); {
		case covered && !s.chosen:
			value = ""
		case covered:
		case s.empty:
			value = filepath.Join(emptyStores, s.name)
		default:
			p.stamps.watch(filepath.Dir(path))
			copied = append(copied, path)
			p.rules.Write = append(p.rules.Write, path)
			p.mount(tracker.MountCopy, path, filepath.Join(changes, changesOf(path)))
			if s.option != "" && !s.chosen {
				value = ""
			}
		}
		if s.variable != "" && value != "" {
			p.env = append(p.env, variable{name: s.variable, value: s.option + value, add: s.option != "", overHost: true})
		}
	}
	// In a private area, what is kept in sight inside a copy would cover that part of it, read-only.
	maps.DeleteFunc(p.mounts, func(path string, m tracker.Mount) bool {
		return m.Kind == tracker.MountReadable && m.Source == path && paths.WithinAny(copied, path)
	})
	// No hard link can cross from a store to the workspace, and uv would warn of that at each install.
	p.env = append(p.env, variable{name: "UV_LINK_MODE", value: "copy"})
	// A write to a workspace that is not writable must fail, and not go to a copy.
	if workspace := paths.Resolve(p.workspace); paths.WithinAny(copied, workspace) && !paths.WithinAny(p.writable, workspace) {
		p.mount(tracker.MountReadable, workspace, workspace)
	}
}

// pin keeps shells from replacing any step of a trail.
func (p *plan) pin(t paths.Trail, why string) {
	for _, step := range t.Steps {
		if _, isLink := t.Links[step]; paths.WithinAny(p.writable, filepath.Dir(step)) && (t.Exists() || isLink) {
			p.pins[step] = cmp.Or(p.pins[step], why)
			p.stamps.watch(filepath.Dir(step))
		}
	}
}

// protect keeps shells from changing what a path leads to. If that does not exist and they could make it, it returns false.
func (p *plan) protect(path, why string) (held bool) {
	t := p.follow(path)
	p.pin(t, why)
	if !t.Exists() {
		return t.Barred || !paths.WithinAny(p.writable, t.Missing)
	}
	if paths.WithinAny(p.writable, t.Target) {
		p.held[t.Target] = cmp.Or(p.held[t.Target], why)
		p.mount(tracker.MountProtected, t.Target, "")
	}
	// A write path inside it stays writable, but not one that a shell may have pointed there, nor a client's own.
	for i, write := range p.write {
		if paths.Within(t.Target, write) && (paths.Follow(p.named[i]).HasLinkIn(p.untrusted) || !opensUp(p.widest().write, t.Target, write)) {
			p.held[write] = cmp.Or(p.held[write], why)
			p.mount(tracker.MountProtected, write, "")
		}
	}
	return true
}

// hide keeps shells from reading a path: by Landlock where it can, which also holds
// for a file that appears later, and by a mask where a rule for writing covers the path.
func (p *plan) hide(path string) {
	mounted := slices.Concat(p.rules.Write, privateAreas)
	if !paths.Follow(path).Touches(mounted...) {
		p.rules.Hide = append(p.rules.Hide, path)
		return
	}
	t := p.follow(path)
	p.pin(t, "it leads to "+path+", which is hidden")
	outer := p.enclosing(t.Target)
	switch {
	case !paths.WithinAny(mounted, t.Target):
		p.rules.Hide = append(p.rules.Hide, t.Target)
	case !t.Exists() || outer.Kind == 0 || outer.Path != outer.Source && outer.Kind == tracker.MountWritable: // Shells cannot see it.
	case slices.ContainsFunc(p.writable, func(write string) bool { return paths.Within(t.Target, write) }):
		p.err = cmp.Or(p.err, fmt.Errorf("cannot hide %s, which holds a write path", path))
	default:
		p.mount(tracker.MountHidden, t.Target, "")
	}
}

// allowSockets lets shells use each other's sockets in a private area. A rule covers all
// below its folder, so not if one of the machine's folders is visible there, with its sockets.
func (p *plan) allowSockets(area string) {
	visible := slices.Clone(p.writable)
	for path, m := range p.mounts {
		if m.Source == path {
			visible = append(visible, path)
		}
	}
	if !slices.ContainsFunc(visible, func(path string) bool { return paths.Within(area, path) }) {
		p.rules.Sockets = append(p.rules.Sockets, area)
	}
}
