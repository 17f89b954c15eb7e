package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/tracker"
)

// cacheFolders are the caches of shells that are not isolated, by the variable that names each.
var cacheFolders = map[string]string{"XDG_CACHE_HOME": "cache", "GOCACHE": "go-build", "npm_config_cache": "npm"}

// Sandbox confines the shells of one client and plugin, and keeps their private
// folders. It is safe for concurrent use. A nil *Sandbox confines nothing.
type Sandbox struct {
	*layout
	hooked     bool
	terms      atomic.Pointer[terms] // is replaced only under mu
	repository *repository           // nil unless its shells are isolated and in one
	shells     shellList
	guard      *repo.Guard // of the files that git folders lack

	mu      sync.Mutex // guards what follows; it is taken before shells.mu
	cfg     *Config
	closed  bool
	folders folders
	npmrc   npmrc
	// confinement and env are what the next shell gets. They are nil until the first start.
	confinement *tracker.Confinement
	env         []variable

	isolation *isolation // nil until the first start, and unless its shells are isolated
	// absent has the protected paths that were missing at the last look, and
	// appeared those that have come since and of which no reply has told yet.
	absent, appeared []string
	// retired has the earlier sandboxes of this client and plugin, whose shells may still run.
	retired []*Sandbox
}

func (l *layout) workspaceIsWritable() bool {
	return paths.WithinAny(l.write, paths.Resolve(l.workspace))
}

// Apply confines cmd and points it at the private folders. Call started with its shell, or with nil if none started.
func (s *Sandbox) Apply(cmd *tracker.Command) (started func(*tracker.Shell), err error) {
	if s == nil {
		return func(*tracker.Shell) {}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the client is closed")
	}
	if s.hooked {
		cmd.Confine = tracker.DescribeConfinement(s.rulesForHook())
		return func(*tracker.Shell) {}, nil
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	cmd.Confine = s.confinement
	env := s.env
	if s.npmrc.exists {
		env = append(slices.Clip(env), variable{name: "NPM_CONFIG_USERCONFIG"}, variable{name: "npm_config_userconfig", value: s.npmrcPath()})
	}
	cmd.Env = s.setVariables(cmd.Env, env)
	dir, in := cmd.Dir, s.isolation
	s.shells.expect()
	if s.isolated {
		s.guard.Expose()
	}
	return func(shell *tracker.Shell) { s.shells.add(shell, dir, in) }, nil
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

// setVariables leaves alone what the request has set: an inherited folder cannot be written, but that one may be.
func (s *Sandbox) setVariables(env []string, variables []variable) []string {
	inherited := func(name string) bool {
		value := environ.Get(env, name)
		return value == "" || value == environ.Get(s.cfg.Environ, name)
	}
	for _, v := range variables {
		switch {
		case v.add && v.overHost && inherited(v.name):
			env = environ.Set(env, v.name, environ.Get(env, v.name)+" "+v.value)
		case v.add:
			env = environ.Set(env, v.name, strings.TrimSpace(v.value+" "+environ.Get(env, v.name)))
		case !inherited(v.name) || v.name == "npm_config_userconfig" && !inherited("NPM_CONFIG_USERCONFIG"):
		case v.value == "":
			env = environ.Unset(env, v.name)
		default:
			env = environ.Set(env, v.name, v.value)
		}
	}
	return env
}

func (s *Sandbox) npmrcPath() string {
	if s.isolated {
		return filepath.Join(systemTemp, ".npmrc")
	}
	return s.folders.inScratch("npmrc")
}

// open brings the folders and the rules up to date for a start.
func (s *Sandbox) open() error {
	made, err := s.folders.ensure()
	if made {
		s.npmrc.written = nil
	}
	if err == nil {
		err = s.npmrc.update(s.folders.inScratch("npmrc"))
	}
	if err != nil {
		return err
	}
	if s.isolated {
		return s.openIsolation(made)
	}
	return s.openFolders()
}

// openFolders is open for shells that are not isolated.
func (s *Sandbox) openFolders() (err error) {
	// Python adds 32 bytes to TMPDIR for the path of a socket, and others add more.
	const longestTemp = 60
	temp := s.folders.temp()
	private := []string{temp}
	env := []variable{{name: "TMPDIR", value: temp}, {name: "NPM_CONFIG_CACHE"}}
	if len(temp) > longestTemp && s.folders.linkTemp() == nil {
		env[0].value = shortName(s.folders.scratch.path())
	}
	for name, folder := range cacheFolders {
		folder = filepath.Join(s.folders.caches.path(), folder)
		private = append(private, folder)
		env = append(env, variable{name: name, value: folder})
	}
	for _, folder := range private {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	s.env = env
	if s.confinement == nil {
		s.confinement, err = tracker.NewConfinement(tracker.ConfineRules{
			Write: slices.Concat(s.write, private), Hide: s.allHidden(), Network: s.Network,
			Read: append([]string{s.npmrcPath()}, s.shown...), Sockets: private,
		})
	}
	return err
}

// allHidden adds the folders of other sandboxes to what the grant hides.
func (s *Sandbox) allHidden() []string {
	if root := s.folders.root; root != "" {
		return append(s.hidden(), root)
	} else if s.isolated && s.cfg.CacheDir != "" { // Other hosts may find it safe.
		return append(s.hidden(), rootIn(s.cfg.CacheDir))
	}
	return s.hidden()
}

// Close frees all that lasts only as long as the sandbox. Its shells must have ended.
func (s *Sandbox) Close() (err error) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	if s.isolation != nil {
		s.isolation.close()
	} else if s.confinement != nil {
		err = s.confinement.Close()
	}
	s.noteAppeared(nil)
	return errors.Join(err, s.guard.Close(), s.folders.remove())
}
