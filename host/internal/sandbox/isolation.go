package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/host/internal/sandbox/neighbours"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// patrolPace is how often a sandbox in which shells run looks for what has changed outside, if no call makes it.
const patrolPace = time.Second

// An isolation is one life of a sandbox's namespaces. The sandbox's mutex guards it.
type isolation struct {
	*tracker.Isolation
	gateway *egress.Gateway // nil unless the shells have a loopback; never changed
	// ended is closed once the holder has gone, and the gateway and the shells after it.
	ended chan struct{}

	plan    *view.Plan               // the last one that was carried out, or nil
	mounted map[string]tracker.Mount // what that plan put at each path
	// uncopied has the stores and toolchains on which an overlay has failed.
	uncopied []string

	uses map[*tracker.Shell]use

	neighbours *neighbours.Watch
	// busy has the mounts that keep shells from what outside processes are using.
	busy []tracker.Mount
	// mended is the plan of the last look, which may have been one of mend's.
	mended *view.Plan
	// occupied has those of busy that may be mounted.
	occupied map[tracker.Mount]bool
	patrol   *time.Timer // nil while no shell runs
	strays   strays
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
		clear(in.mounted)
		if err := s.folders.linkTemp(); err != nil {
			s.cfg.Logger.Warn("the TMPDIR of isolated shells will not have the same path outside", "plugin", s.Plugin, "error", err)
		}
	}
	if s.rules == nil {
		s.rules = share(tracker.Unstable.Shared(in.Isolation, tracker.ConfineRules{Write: s.reach.Write, Network: s.Network || s.Loopback}))
	}
	if in.patrol == nil {
		in.patrol = time.AfterFunc(patrolPace, func() { s.patrol(in) })
	}
	return s.refreshAll()
}

func (in *isolation) socket(domain, typ, proto int) (int, error) {
	return tracker.Unstable.Socket(in.Isolation, domain, typ, proto)
}

func (s *Sandbox) newIsolation() (_ *isolation, err error) {
	in := &isolation{ended: make(chan struct{}), mounted: map[string]tracker.Mount{}, occupied: map[tracker.Mount]bool{}}
	if in.Isolation, err = s.cfg.Trial.isolation(!s.Network); err != nil {
		return nil, err
	}
	if s.Loopback {
		in.gateway, err = s.openGateway(in.socket)
		if err != nil {
			in.Close()
			return nil, fmt.Errorf("cannot set up the network: %w", err)
		}
	}
	own := mountNamespace(tracker.Unstable.HolderPID(in.Isolation))
	in.neighbours = neighbours.New(func(pid int) bool { return own != "" && mountNamespace(pid) == own })
	s.rules.release()
	s.rules = nil
	// The kernel removes a mount whose file is replaced from outside, and so a mask or a protection.
	tracker.Unstable.OnMountChange(in.Isolation, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mend(in)
	})
	go func() {
		defer close(in.ended)
		<-tracker.Unstable.IsolationDone(in.Isolation)
		if in.gateway != nil {
			_ = in.gateway.Close() // Nothing is left to use what it failed to close.
		}
		s.shells.terminate(in) // Without processes of their own, they have outlived the holder.
	}()
	return in, nil
}

func mountNamespace(pid int) string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	return name
}

// mend puts back, for running shells, the masks and protections that changes outside have removed. It protects
// nothing new, which a command may be halfway through making, and writes no file, since the user may be clearing the cache.
func (s *Sandbox) mend(in *isolation) {
	if s.closed || s.isolation != in || in.plan == nil || s.kit == nil || in.isGone() {
		return
	}
	if !in.mended.Stamps.Stale() && slices.Equal(s.findBusy(in.mended), in.busy) {
		return
	}
	in.mended = s.makePlan(s.reach, nil)
	in.busy = s.occupy(in.mended)
	mounts, _ := in.mended.Ordered(in.mounted) // The next start is refused with the cause, as it is for a mount that fails.
	for _, m := range mounts {
		_, _, inArea := in.mended.Backing(filepath.Dir(m.Path))
		isNew := m.Kind == tracker.MountHidden || slices.Contains(in.busy, m)
		isBack := in.mounted[m.Path] == m && (m.Kind == tracker.MountProtected || m.Kind == tracker.MountReadable && !inArea) ||
			m.Kind == tracker.MountPinned && in.plan.Pins[m.Path] != ""
		if (isNew || isBack) && in.Mount(m) == nil && isNew {
			in.mounted[m.Path] = m
		}
	}
}

func (s *Sandbox) patrol(in *isolation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in.patrol = nil
	if !s.closed && !in.isGone() && s.shells.anyLive() {
		s.mend(in)
		in.patrol = time.AfterFunc(patrolPace, func() { s.patrol(in) })
	}
}

func (in *isolation) close() {
	if in.patrol != nil {
		in.patrol.Stop()
	}
	in.Close()
	<-in.ended
	in.neighbours.Close()
}
