package scenario

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/grant"
)

// Setup is what a Session starts from.
type Setup struct {
	// Host has one plugin, the one under test. Without a Workspace, the session makes one.
	Host host.Config
	// Files are written to the workspace. A path that ends in a slash is a folder.
	Files map[string]string
	// Real runs real processes.
	Real bool

	// module is the file under test: Wasm, or a configuration that declares tools.
	module string
	// record runs real processes behind scripted ones, whose scripts it writes.
	record bool
}

// NewSetup returns the setup for a module that is allowed nothing, or for the tools that a configuration file declares.
func NewSetup(module string) (Setup, error) {
	s := Setup{module: module, Host: host.Config{Plugins: []host.Plugin{{Name: "plugin", Path: module}}}}
	if !s.isDeclared() {
		return s, nil
	}
	err := s.From(module)
	return s, err
}

func (s *Setup) isDeclared() bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(s.module)))
}

// Plugin returns the plugin under test.
func (s *Setup) Plugin() *host.Plugin { return &s.Host.Plugins[0] }

// From takes the limits and the plugin's settings from a configuration file: those
// of its only module, or else of the one with the same file name as that under test.
func (s *Setup) From(path string) error {
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	pick := s.pickModule
	if s.isDeclared() {
		pick = s.pickDeclared
	}
	plugin, err := pick(path, file.Host.Plugins)
	if err != nil {
		return err
	}
	s.Host.Plugins = []host.Plugin{plugin}
	s.Host.Limits = file.Host.Limits
	s.Host.Shell = file.Host.Shell
	return nil
}

func (s *Setup) pickModule(path string, plugins []host.Plugin) (host.Plugin, error) {
	name := filepath.Base(s.module)
	plugins = slices.DeleteFunc(plugins, func(p host.Plugin) bool { return p.Path == "" })
	if len(plugins) > 1 {
		plugins = slices.DeleteFunc(plugins, func(p host.Plugin) bool { return filepath.Base(p.Path) != name })
	}
	if len(plugins) != 1 {
		return host.Plugin{}, fmt.Errorf("%s must list one plugin with a path, or one whose path ends in %s", path, name)
	}
	// A pin is for the module that was released, not for each build that is tested.
	plugins[0].Path = s.module
	plugins[0].SHA256 = ""
	return plugins[0], nil
}

func (s *Setup) pickDeclared(path string, plugins []host.Plugin) (host.Plugin, error) {
	tested, errTested := os.Stat(s.module)
	named, errNamed := os.Stat(path)
	if err := errors.Join(errTested, errNamed); err != nil {
		return host.Plugin{}, err
	}
	if !os.SameFile(tested, named) {
		return host.Plugin{}, fmt.Errorf("the tools of %s have their grant there, and cannot take it from %s", s.module, path)
	}
	plugins = slices.DeleteFunc(plugins, func(p host.Plugin) bool { return p.Wasm == nil })
	if len(plugins) != 1 {
		return host.Plugin{}, fmt.Errorf("%s must have one entry that declares tools, and has %d; to test a module, name its .wasm file", path, len(plugins))
	}
	return plugins[0], nil
}

// makeFolders gives cfg the folders that are the session's own.
func (s *Session) makeFolders(cfg *host.Config, setup Setup) (err error) {
	// The name always has the same length, as output that contains it is counted and cut by bytes.
	scratch := filepath.Join(os.TempDir(), "shellhost-test-"+strings.ToLower(rand.Text()[:10]))
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	s.scratch = scratch
	cfg.Approvals = cmp.Or(cfg.Approvals, host.Approvals(filepath.Join(scratch, "state", "approvals.json")))
	if cfg.Workspace == "" {
		cfg.Workspace = filepath.Join(scratch, "workspace")
		if err := errors.Join(os.Mkdir(cfg.Workspace, 0o777), writeFiles(cfg.Workspace, setup.Files)); err != nil {
			return err
		}
		// Confined shells get lasting build caches for each workspace, which would outlive this one.
		if (setup.Real || setup.record) && cfg.CacheDir == "" && grant.IsConfined(setup.Plugin().Grant) {
			cfg.CacheDir = filepath.Join(scratch, "cache")
		}
	}
	// Programs print the path without links, and <workspace> has to match it.
	if cfg.Workspace, err = filepath.Abs(cfg.Workspace); err == nil {
		cfg.Workspace, err = filepath.EvalSymlinks(cfg.Workspace)
	}
	return err
}

// makeTemp makes the TMPDIR of a session whose processes are scripted.
func (s *Session) makeTemp() (string, error) {
	dir := filepath.Join(s.scratch, "tmp")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// scripted returns the plugin as a host has it whose processes are scripted. Nothing of this machine may bear
// on the outcome, so its confinement is dropped, unless it asks: then it decides which needs are lacking.
func scripted(p host.Plugin) host.Plugin {
	p.Grant.PassEnv = append(slices.Clone(p.Grant.PassEnv), "TMPDIR")
	if g := &p.Grant; grant.IsConfined(*g) && (g.Confine == nil || !g.Confine.Ask) {
		g.Confine = &host.Confine{Write: []string{}}
		g.Unconfined = false
	}
	return p
}

func writeFiles(dir string, files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file %q is not inside the workspace", name)
		}
		folder, base := filepath.Split(name)
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
		if base == "" {
			continue
		}
		mode := os.FileMode(0o666)
		if strings.HasPrefix(files[name], "#!") {
			mode = 0o777
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[name]), mode); err != nil {
			return err
		}
	}
	return nil
}
