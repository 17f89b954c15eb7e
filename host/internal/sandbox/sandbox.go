package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// cacheFolders are the caches that outlast a Sandbox, by the variable that names each.
var cacheFolders = map[string]string{"XDG_CACHE_HOME": "cache", "GOCACHE": "go-build", "npm_config_cache": "npm"}

// Sandbox confines the shells of one client and plugin, and keeps their private
// folders. It is safe for concurrent use. A nil *Sandbox confines nothing.
type Sandbox struct {
	cfg   *Config
	rules tracker.ConfineRules
	// root holds the folders of all sandboxes, and is hidden from each of them.
	// It is empty if there is no cache directory that is safe to use.
	root string
	// name is that of the folder in root which holds this sandbox's caches.
	name string

	mu          sync.Mutex // guards what follows
	closed      bool
	confinement *tracker.Confinement // nil until the first start
	folders     map[string]string    // the private folders, by the variable that names each
	scratch     *os.File             // the folder that Close removes, locked while it is in use
}

// New returns the sandbox of a plugin for one client, or nil if the plugin has
// no Grant. It touches no folder until the first start.
func (c *Config) New(plugin, client, workspace string) (*Sandbox, error) {
	i := slices.IndexFunc(c.Grants, func(g Grant) bool { return g.Plugin == plugin })
	if i < 0 {
		return nil, nil
	}
	rules, err := c.rules(c.Grants[i], workspace)
	if err != nil {
		return nil, err
	}
	if workspace != c.Workspace {
		c.warnOfWritable(c.Grants[i], rules.Write)
	}
	// The workspace counts too: a build cache holds code, and one repository must not fill another's.
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", client, plugin, workspace))
	s := &Sandbox{cfg: c, rules: rules, name: fmt.Sprintf("%s-%x", plugin, id[:12])}
	if c.CacheDir == "" || c.CacheIsWritable() {
		return s, nil
	}
	// The host found the cache safe from its own workspace, and is running the compiled code in it.
	if write, exposed := covering(rules.Write, c.CacheDir); exposed {
		return nil, fmt.Errorf("plugin %s: the host's cache %s lies under the write path %s; narrow write or the workspace, or move the cache with XDG_CACHE_HOME", plugin, c.CacheDir, write)
	}
	s.root = paths.Resolve(filepath.Join(c.CacheDir, "confined"))
	return s, nil
}

// Apply confines cmd and points it at the private folders.
func (s *Sandbox) Apply(cmd *tracker.Command) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the client is closed")
	}
	if err := s.open(); err != nil {
		return err
	}
	cmd.Confine = s.confinement
	for name, folder := range s.folders {
		// An inherited folder cannot be written, but one that the request chose may be.
		if value := environ.Get(cmd.Env, name); value == "" || value == environ.Get(s.cfg.Environ, name) {
			cmd.Env = environ.Set(cmd.Env, name, folder)
		}
	}
	return nil
}

// open makes the folders and the rules. It makes the folders again if someone has cleared the cache meanwhile.
func (s *Sandbox) open() error {
	if s.confinement != nil {
		if _, err := os.Lstat(s.folders["TMPDIR"]); err != nil {
			return s.makeFolders()
		}
		return nil
	}
	caches, err := s.makeScratch()
	if err != nil {
		return err
	}
	s.folders = map[string]string{"TMPDIR": filepath.Join(s.scratch.Name(), "tmp")}
	for name, folder := range cacheFolders {
		s.folders[name] = filepath.Join(caches, folder)
	}
	rules := s.rules
	for _, folder := range s.folders {
		rules.Write = append(slices.Clip(rules.Write), folder)
	}
	if s.root != "" {
		rules.Hide = append(slices.Clip(rules.Hide), s.root)
	}
	if err = s.makeFolders(); err == nil {
		s.confinement, err = tracker.NewConfinement(rules)
	}
	if err != nil {
		return errors.Join(err, s.removeScratch())
	}
	return nil
}

func (s *Sandbox) makeFolders() error {
	for _, folder := range s.folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary folder. The sandbox's shells must have ended.
func (s *Sandbox) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	inUse := !s.closed && s.confinement != nil
	s.closed = true
	if !inUse {
		return nil
	}
	return errors.Join(s.confinement.Close(), s.removeScratch())
}
