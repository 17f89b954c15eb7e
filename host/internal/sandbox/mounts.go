package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// refreshAll is refresh, and also shows what the user has changed in their stores, toolchains, settings and shown folders.
func (s *Sandbox) refreshAll() error {
	in := s.isolation
	if s.kit.Stale() {
		s.kit = nil
	}
	if in.plan != nil {
		if err := errors.Join(s.folders.depot.settle(nil), tracker.Unstable.RefreshCopies(in.Isolation)); err != nil {
			return err
		}
		s.renewStaleCopies()
		in.plan.Stamps.Unsettled = in.plan.Stamps.Unsettled || in.plan.Sights.Stale()
	}
	return s.refresh()
}

// refresh makes the mounts fit the files, if those have changed.
func (s *Sandbox) refresh() error { return s.guard.Sweep(s.replan) }

func (s *Sandbox) replan() error {
	in := s.isolation
	stale := in.plan == nil || in.plan != in.mended || in.plan.Stamps.Stale()
	if s.kit == nil {
		if err := s.findKit(); err != nil {
			return err
		}
		stale = true
	}
	if !stale && slices.Equal(s.findBusy(in.plan), in.busy) {
		return nil
	}
	const attempts = 3 // for a file that goes between the plan and its mount
	for failed := 0; ; {
		p := s.makePlan(s.reach, s.guard)
		busy := s.occupy(p)
		s.noteAppeared(p)
		m, err := s.carryOut(p)
		switch {
		case err == nil:
			in.plan = p
			in.mended = p
			in.busy = busy
			s.env = p.Env
			return nil
		case m.Kind == tracker.MountCopy && s.giveUpCopy(m.Path, err):
		case errors.Is(err, fs.ErrNotExist) && failed < attempts:
			failed++
		default:
			if in.plan != nil {
				in.plan.Stamps.Unsettled = true
			}
			return err
		}
	}
}

func (s *Sandbox) findKit() error {
	sources, includes := s.repository.Includes(s.InnerHome())
	kit, err := s.cfg.FindKit(s.reach, includes, sources)
	if err != nil {
		return err
	}
	if s.Loopback {
		kit.Replace(map[string]string{"/etc/resolv.conf": string(egress.ResolvConf()), "/etc/hosts": string(egress.Hosts([]byte(view.ReadSettings("/etc/hosts"))))})
	}
	for _, warning := range kit.Warnings {
		if !slices.Contains(s.warned, warning) {
			s.warned = append(s.warned, warning)
			s.cfg.Logger.Warn(warning, "plugin", s.Plugin)
		}
	}
	s.kit = kit
	return nil
}

// makePlan returns the plan for a layout. The guard is nil if it is only to be looked at.
func (s *Sandbox) makePlan(l *view.Layout, guard *repo.Guard) *view.Plan {
	p := view.NewPlan(l)
	r := s.repository
	if r != nil && s.WorkspaceIsWritable() && l.Widest().Isolated && !paths.WithinAny(p.Writable, r.Common) && !l.Hides(r.Common) {
		p.Writable = append(p.Writable, r.Common)
	}
	contents := s.contents(p.Stamps)
	if in := s.isolation; in != nil {
		contents.Uncopied = in.uncopied
		if in.gateway != nil {
			for name, value := range in.gateway.Environ() {
				p.Env = append(p.Env, view.Variable{Name: name, Value: value})
			}
		}
	}
	p.Fill(&s.cfg.Config, contents)
	p.ProtectHost(&s.cfg.Config)
	p.ProtectProject()
	repo.Protect(p, r, s.cfg.Environ, guard)
	return p
}

// occupy adds to a plan the mounts of findBusy, and returns those.
func (s *Sandbox) occupy(p *view.Plan) []tracker.Mount {
	busy := s.findBusy(p)
	for _, m := range busy {
		if p.Occupy(m) {
			s.isolation.occupied[m] = true
		}
	}
	return busy
}

// findBusy returns the mounts that keep shells from what processes outside are using under a plan.
func (s *Sandbox) findBusy(p *view.Plan) (all []tracker.Mount) {
	in := s.isolation
	// A server inside could not see the one outside, would take it for dead, and would start on its data.
	for _, path := range slices.Sorted(slices.Values(in.neighbours.PidFiles(p.Writable))) {
		all = append(all, tracker.Mount{Kind: tracker.MountProtected, Path: path})
	}
	if tracker.Unstable.FiltersUnixSockets() || !tracker.Unstable.HasUnixSockets(in.Isolation) {
		return all
	}
	temp := s.folders.temp()
	reachable := func(path string) bool {
		return paths.Within(temp, path) || p.Shows(path) && p.Enclosing(path).Kind != tracker.MountCopy
	}
	for _, path := range slices.Sorted(slices.Values(in.neighbours.Sockets(reachable))) {
		if paths.Within(temp, path) { // An unconfined command has made it.
			path = shortName(s.folders.scratch.path()) + path[len(temp):]
		}
		all = append(all, tracker.Mount{Kind: tracker.MountHidden, Path: path})
	}
	return all
}

// carryOut makes a plan's mounts. It returns the one that failed.
func (s *Sandbox) carryOut(p *view.Plan) (tracker.Mount, error) {
	in := s.isolation
	mounts, err := p.Ordered(in.mounted)
	if err != nil {
		return tracker.Mount{}, err
	}
	f := &furnisher{Plan: p, Folders: s.folders.paths()}
	if err := errors.Join(in.unmountStale(p, mounts), f.writeTexts()); err != nil {
		return tracker.Mount{}, err
	}
	if in.plan == nil || !maps.Equal(p.Stores, in.plan.Stores) {
		for path, changes := range p.Stores {
			f.adopt(path, changes)
		}
		if err := errors.Join(s.folders.depot.settle(p.Stores), tracker.Unstable.RefreshCopies(in.Isolation)); err != nil {
			return tracker.Mount{}, err
		}
	}
	for _, m := range mounts {
		if err := in.mount(m, f); err != nil {
			return m, errors.Join(err, f.finish())
		}
	}
	for _, point := range p.Points {
		p.Sights.WatchName(point)
	}
	in.strays.expect(p, mounts, f.given)
	return tracker.Mount{}, f.finish()
}

func (in *isolation) mount(m tracker.Mount, f *furnisher) error {
	if m.Kind == tracker.MountPinned {
		return in.Mount(m)
	}
	if in.mounted[m.Path] == m && in.Mount(m) == nil {
		return nil
	}
	err := f.prepare(m)
	// The furnisher has made a link in an area, which may be read-only in the view.
	if _, _, inArea := f.Backing(filepath.Dir(m.Path)); err == nil && (m.Kind != tracker.MountLink || !inArea) {
		err = in.Mount(m)
	}
	switch outer := f.Enclosing(filepath.Dir(m.Path)); {
	case err == nil:
		in.mounted[m.Path] = m
	case outer.Kind != tracker.MountCopy:
		return err
	case errors.Is(err, fs.ErrNotExist) && m.Kind == tracker.MountHidden:
		// A copy notices a file that is new in the user's folder only at a start. Until then shells cannot read it either.
		f.Stamps.Unsettled = true
	default:
		return fmt.Errorf("%w; if a shell has changed the way to it in the copy of %s, stop this host and remove %s", err, outer.Path, outer.Source)
	}
	return nil
}

// unmountStale removes the mounts that a plan no longer has. One that has others below it stays: to
// remove it would remove those too, and a shell that is in that folder could read what they have masked.
func (in *isolation) unmountStale(p *view.Plan, mounts []tracker.Mount) error {
	wanted := map[tracker.Mount]bool{}
	for _, m := range mounts {
		wanted[m] = true
	}
	for path, m := range in.mounted {
		if wanted[m] {
			continue
		}
		delete(in.mounted, path)
		if in.plan == nil || m.Kind == tracker.MountFrame {
			continue
		}
		_, wasStore := in.plan.Stores[path]
		isLeaf := !slices.ContainsFunc(slices.Collect(maps.Keys(in.mounted)), func(other string) bool { return paths.Within(path, other) })
		isGone := m.Kind == tracker.MountReadable && p.Enclosing(path).Path != path
		if isLeaf && (wasStore || isGone || in.occupied[m]) {
			delete(in.occupied, m)
			if err := tracker.Unstable.Unmount(in.Isolation, path); err != nil {
				return err
			}
			if dir, name, inArea := p.Backing(path); inArea && isGone {
				removeEmptyIn(dir, name)
			}
		}
	}
	return nil
}

// giveUpCopy does without an overlay that cannot be made, unless the cause may pass.
func (s *Sandbox) giveUpCopy(path string, cause error) (replaced bool) {
	if _, isErrno := errors.AsType[syscall.Errno](cause); !isErrno || view.IsShortage(cause) {
		return false
	}
	s.isolation.uncopied = append(s.isolation.uncopied, path)
	s.cfg.Logger.Warn("no copy of this folder can be made, so isolated shells get an empty store or a read-only toolchain; it may contain a mount, or shellhost doctor names the cause",
		"plugin", s.Plugin, "folder", path, "error", cause)
	return true
}

// noteAppeared warns of each path that was absent from the last plan but is not from p, which is nil at the end.
func (s *Sandbox) noteAppeared(p *view.Plan) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(s.absent))) {
		_, err := os.Lstat(path) // A link counts even if it dangles, unless it was there before.
		if p == nil && paths.Follow(path).Exists() || p != nil && err == nil && !slices.Contains(p.Absent, path) {
			s.cfg.Logger.Warn("a protected path has appeared, and an isolated shell may have made it; read it before you use it", "plugin", s.Plugin, "path", path)
			s.appeared = append(s.appeared, path)
		}
	}
	s.absent = nil
	if p != nil {
		s.absent = p.Absent
	}
}
