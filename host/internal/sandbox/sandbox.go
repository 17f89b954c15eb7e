package sandbox

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

var errClosed = errors.New("the client is closed")

// Sandbox confines the shells of one client and plugin, and keeps their private
// folders. It is safe for concurrent use. A nil *Sandbox confines nothing.
type Sandbox struct {
	*view.Layout
	hooked     bool
	terms      atomic.Pointer[terms] // is replaced only under mu
	repository *repo.Repository      // nil unless the workspace is in one
	shells     shellList
	guard      *repo.Guard // of the files that git folders lack

	mu      sync.Mutex // guards what follows; it is taken before shells.mu
	cfg     *Config
	closed  bool
	folders folders
	// reach is the layout with what the user has added to the grant.
	reach  *view.Layout
	kit    *view.Kit // nil until the first start, and once it is stale
	warned []string  // the kits' warnings that the log has
	// alternates returns the folders from which the repository borrows objects.
	alternates func() []string
	// foldersAreNew means that the folders have been made since the last start, so that earlier mounts lead nowhere.
	foldersAreNew bool
	// rules and env are what the next shell gets. They are nil until the first start.
	rules *ruleset
	env   []view.Variable

	// visible has what shells that are not isolated read, which is so until stamps are stale.
	visible []string
	stamps  *view.Stamps
	links   []string // that their rules have made

	isolation *isolation // nil until the first start, and unless its shells are isolated
	// absent has the protected paths that were missing at the last look, and
	// appeared those that have come since and of which no reply has told yet.
	absent, appeared []string
	// retired has the earlier sandboxes of this client and plugin, whose shells may still run.
	retired []*Sandbox
}

// Apply confines cmd and points it at the private folders. Call started with its shell, or with nil if none started.
func (s *Sandbox) Apply(cmd *tracker.Command) (started func(*tracker.Shell), err error) {
	if s == nil {
		return func(*tracker.Shell) {}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.hooked {
		cmd.Confine = tracker.DescribeConfinement(s.rulesForHook())
		return func(*tracker.Shell) {}, nil
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	rules := s.rules.acquire()
	cmd.Confine = rules.Confinement
	cmd.Env = s.cfg.SetVariables(cmd.Env, s.env)
	dir, in := cmd.Dir, s.isolation
	s.shells.expect()
	if s.Isolated {
		s.guard.Expose()
	}
	return func(shell *tracker.Shell) {
		rules.release()
		s.shells.add(shell, dir, in)
	}, nil
}

// Refresh restores what changes outside have taken from the mounts of running shells. Call it before giving one input.
func (s *Sandbox) Refresh() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.isolation == nil || s.isolation.plan == nil {
		return nil
	}
	return s.refreshAll()
}

// makeFolders makes the private folders, unless they are in place.
func (s *Sandbox) makeFolders() error {
	made, err := s.folders.ensure(s.Isolated)
	s.foldersAreNew = s.foldersAreNew || made
	return err
}

// open brings the folders and the rules up to date for a start.
func (s *Sandbox) open() error {
	if err := s.makeFolders(); err != nil {
		return err
	}
	foldersAreNew := s.foldersAreNew
	s.foldersAreNew = false
	if s.Isolated {
		return s.openIsolation(foldersAreNew)
	}
	return s.openConfined(foldersAreNew)
}

// contents returns what shells get besides the grant's own paths. It notes in stamps what that depends on.
func (s *Sandbox) contents(stamps *view.Stamps) view.Contents {
	return view.Contents{Folders: s.folders.paths(), Kit: s.kit, Repository: append(s.repository.Folders(stamps, s.cfg.Environ, s.InnerHome()), s.alternates()...)}
}

// Close frees all that lasts only as long as the sandbox. Its shells must have ended.
func (s *Sandbox) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.rules.release()
	if s.isolation != nil {
		s.isolation.close()
	}
	s.noteAppeared(nil)
	return errors.Join(s.guard.Close(), s.folders.remove())
}

// rulesForHook returns what a Spawn hook must enforce. The caller holds mu.
func (s *Sandbox) rulesForHook() tracker.SandboxRules {
	t := s.terms.Load()
	rules := tracker.SandboxRules{
		ConfineRules: tracker.ConfineRules{Write: s.reach.Write, Hide: s.Hidden(), Read: s.Shown, Network: s.Network},
		Isolated:     s.Isolated, Loopback: s.Loopback, Reach: t.names(),
	}
	if root := s.folders.root; root != "" {
		rules.Hide = append(rules.Hide, root)
	}
	for _, path := range s.reach.Show {
		if path = paths.Resolve(path); !slices.Contains(rules.Read, path) && !slices.ContainsFunc(rules.Hide, func(hidden string) bool { return paths.Within(path, hidden) }) {
			rules.Read = append(slices.Clip(rules.Read), path)
		}
	}
	if s.Loopback {
		rules.Publish = t.publish
	}
	if s.Isolated {
		rules.Protect = s.cfg.ProtectedByName(s.reach)
	}
	return rules
}
