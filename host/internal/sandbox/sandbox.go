package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// cacheFolders are the caches of shells that are not isolated, by the variable that names each.
var cacheFolders = map[string]string{"XDG_CACHE_HOME": "cache", "GOCACHE": "go-build", "npm_config_cache": "npm"}

var errClosed = errors.New("the client is closed")

// Sandbox confines the shells of one client and plugin, and keeps their private
// folders. It is safe for concurrent use. A nil *Sandbox confines nothing.
type Sandbox struct {
	*view.Layout
	hooked     bool
	terms      atomic.Pointer[terms] // is replaced only under mu
	repository *repo.Repository      // nil unless its shells are isolated and in one
	shells     shellList
	guard      *repo.Guard // of the files that git folders lack

	mu      sync.Mutex // guards what follows; it is taken before shells.mu
	cfg     *Config
	closed  bool
	folders folders
	npmrc   view.Npmrc
	// foldersAreNew means that the folders have been made since the last start, so that earlier mounts lead nowhere.
	foldersAreNew bool
	// rules and env are what the next shell gets. They are nil until the first start.
	rules *ruleset
	env   []view.Variable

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
	env := s.env
	if s.npmrc.Exists {
		env = append(slices.Clip(env), view.Variable{Name: "NPM_CONFIG_USERCONFIG"}, view.Variable{Name: "npm_config_userconfig", Value: s.npmrcPath()})
	}
	cmd.Env = s.cfg.SetVariables(cmd.Env, env)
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
	return s.refresh()
}

func (s *Sandbox) npmrcPath() string {
	if s.Isolated {
		return filepath.Join(view.SystemTemp, ".npmrc")
	}
	return s.folders.inScratch("npmrc")
}

// makeFolders makes the private folders, unless they are in place.
func (s *Sandbox) makeFolders() error {
	made, err := s.folders.ensure()
	s.foldersAreNew = s.foldersAreNew || made
	return err
}

// open brings the folders and the rules up to date for a start.
func (s *Sandbox) open() error {
	if err := s.makeFolders(); err != nil {
		return err
	}
	if err := s.npmrc.Update(s.folders.inScratch("npmrc"), s.foldersAreNew); err != nil {
		return err
	}
	foldersAreNew := s.foldersAreNew
	s.foldersAreNew = false
	if s.Isolated {
		return s.openIsolation(foldersAreNew)
	}
	return s.openFolders()
}

// openFolders is open for shells that are not isolated.
func (s *Sandbox) openFolders() error {
	temp, _ := s.tempNames()
	private := []string{s.folders.temp()}
	s.env = []view.Variable{{Name: "TMPDIR", Value: temp}, {Name: "NPM_CONFIG_CACHE"}}
	for name, folder := range cacheFolders {
		folder = filepath.Join(s.folders.caches.path(), folder)
		private = append(private, folder)
		s.env = append(s.env, view.Variable{Name: name, Value: folder})
	}
	for _, folder := range private {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	if s.rules != nil {
		return nil
	}
	c, err := tracker.NewConfinement(tracker.ConfineRules{
		Write: slices.Concat(s.Write, private), Hide: s.allHidden(), Network: s.Network,
		Read: append([]string{s.npmrcPath()}, s.Shown...), Sockets: private,
	})
	if err == nil {
		s.rules = share(c)
	}
	return err
}

// allHidden adds the folders of other sandboxes to what the grant hides.
func (s *Sandbox) allHidden() []string {
	if root := s.folders.root; root != "" {
		return append(s.Hidden(), root)
	} else if s.Isolated && s.cfg.CacheDir != "" { // Other hosts may find it safe.
		return append(s.Hidden(), view.RootIn(s.cfg.CacheDir))
	}
	return s.Hidden()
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
		ConfineRules: tracker.ConfineRules{Write: s.Write, Hide: s.allHidden(), Read: s.Shown, Network: s.Network},
		Isolated:     s.Isolated, Loopback: s.Loopback, Reach: t.names(),
	}
	if s.Loopback {
		rules.Publish = t.publish
	}
	if s.Isolated {
		rules.Protect = s.cfg.ProtectedByName(s.Layout)
	}
	return rules
}
