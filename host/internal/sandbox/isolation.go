package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// An isolation is one life of a sandbox's namespaces. The sandbox's mutex guards it.
type isolation struct {
	*tracker.Isolation
	gateway *egress.Gateway // nil unless the shells have a loopback; never changed
	// ended is closed once the holder has gone, and the gateway and the shells after it.
	ended chan struct{}

	// These are found once. A running shell could otherwise steer them, by changing a link.
	stores  []*view.Store
	visible []string // what stays in sight though it lies in a private area

	plan *view.Plan // the last one that was carried out, or nil
}

// openIsolation is open for isolated shells. foldersAreNew means that the mounts of earlier ones lead nowhere.
func (s *Sandbox) openIsolation(foldersAreNew bool) (err error) {
	if s.isolation != nil && !tracker.Unstable.IsolationAlive(s.isolation.Isolation) {
		s.cfg.Logger.Warn("the process that kept the sandbox open was killed, so its shells were ended; starting another", "plugin", s.Plugin)
		s.isolation.close()
		s.isolation = nil
	}
	if s.isolation == nil {
		if s.isolation, err = s.newIsolation(); err != nil {
			return err
		}
	}
	in := s.isolation
	if foldersAreNew || in.plan == nil {
		in.plan = nil
		if err := s.fillFolders(); err != nil {
			return err
		}
	}
	if err := s.folders.linkTemp(); err != nil && in.plan == nil {
		s.cfg.Logger.Warn("the TMPDIR of isolated shells will not have the same path outside", "plugin", s.Plugin, "error", err)
	}
	return s.refresh()
}

func (in *isolation) socket(domain, typ, proto int) (int, error) {
	return tracker.Unstable.Socket(in.Isolation, domain, typ, proto)
}

func (s *Sandbox) newIsolation() (_ *isolation, err error) {
	in := &isolation{ended: make(chan struct{})}
	if in.Isolation, err = tracker.NewIsolation(!s.Network); err != nil {
		return nil, err
	}
	if s.Loopback {
		in.gateway, err = s.openGateway(in.socket)
		if err != nil {
			in.Close()
			return nil, fmt.Errorf("cannot set up the network: %w", err)
		}
	}
	go func() {
		defer close(in.ended)
		<-tracker.Unstable.IsolationDone(in.Isolation)
		if in.gateway != nil {
			_ = in.gateway.Close() // Nothing is left to use what it failed to close.
		}
		// They would share their copies of the stores with the next holder's shells, which corrupts them.
		s.shells.terminate(in)
	}()
	return in, nil
}

func (in *isolation) close() {
	in.Close()
	<-in.ended
}

// refresh makes the mounts and the rules fit the files, if those have changed.
func (s *Sandbox) refresh() error { return s.guard.Sweep(s.replan) }

func (s *Sandbox) replan() error {
	in := s.isolation
	if in.plan != nil && !in.plan.Stamps.Stale() {
		return nil
	}
	const attempts = 3 // for a file that goes between the plan and its mount
	for failed := 0; ; {
		p := s.makePlan()
		s.noteAppeared(p)
		m, err := in.carryOut(p)
		switch {
		case err == nil:
			return s.adopt(p)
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

// carryOut makes a plan's mounts. It returns the one that failed.
func (in *isolation) carryOut(p *view.Plan) (tracker.Mount, error) {
	mounts, err := p.Ordered()
	if err != nil {
		return tracker.Mount{}, err
	}
	for _, m := range mounts {
		err := in.Mount(m)
		switch outer := p.Enclosing(filepath.Dir(m.Path)); {
		case err == nil:
		case outer.Kind != tracker.MountCopy:
			return m, err
		case errors.Is(err, fs.ErrNotExist) && m.Kind == tracker.MountHidden:
			// A copy is slow to notice a file that is new in the user's folder. Until it does, shells cannot read it either.
			p.Stamps.Unsettled = true
		default:
			return m, fmt.Errorf("%w; if a shell has changed the way to it in the copy of %s, stop this host and run shellhost clean", err, outer.Path)
		}
	}
	return tracker.Mount{}, nil
}

// giveUpCopy replaces a store of which no copy can be made with an empty one, unless the cause may pass.
func (s *Sandbox) giveUpCopy(path string, cause error) (replaced bool) {
	if _, isErrno := errors.AsType[syscall.Errno](cause); !isErrno || view.IsShortage(cause) {
		return false
	}
	for _, store := range s.isolation.stores {
		if store.Target == path && !store.Empty {
			store.Empty = true
			replaced = true
		}
	}
	s.cfg.Logger.Warn("isolated shells get an empty store, as no copy of the user's can be made; it may contain a mount, or shellhost doctor names the cause",
		"plugin", s.Plugin, "store", path, "error", cause)
	return replaced
}

// adopt has later shells start under a plan whose mounts are in place.
func (s *Sandbox) adopt(p *view.Plan) error {
	in := s.isolation
	if in.plan == nil || !reflect.DeepEqual(p.Rules, in.plan.Rules) {
		c, err := in.Confine(p.Rules)
		if err != nil {
			return err
		}
		s.rules.release()
		s.rules = share(c)
		if dir, err := os.OpenRoot(s.emptyStoresFolder()); err == nil {
			for _, store := range in.stores {
				store.LinkSettings(dir)
			}
			dir.Close()
		}
	}
	in.plan = p
	s.env = p.Env
	return nil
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

func (s *Sandbox) makePlan() *view.Plan {
	p := view.NewPlan(s.Layout)
	in := s.isolation
	r := s.repository
	if r != nil && s.WorkspaceIsWritable() && s.Widest().Isolated && !paths.WithinAny(p.Writable, r.Common) && !paths.WithinAny(s.hiddenTargets(), r.Common) {
		p.Writable = append(p.Writable, r.Common)
	}
	s.planPrivate(p)
	p.AddWritable()
	p.AddStores(in.stores, s.folders.copy.path())
	for _, path := range in.visible {
		p.Stamps.Watch(path)
		if !paths.WithinAny(p.Writable, path) && p.Enclosing(path).Kind != tracker.MountCopy && paths.Follow(path).Exists() {
			p.Mount(tracker.MountReadable, path, path)
		}
	}
	for _, area := range view.PrivateAreas {
		p.AllowSockets(area)
	}
	for _, path := range s.allHidden() {
		p.HidePath(path)
	}

	p.ProtectHost(&s.cfg.Config)
	p.ProtectProject()
	repo.Protect(p, r, s.cfg.Environ, s.guard)
	return p
}
