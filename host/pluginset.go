package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// The most plugins that a host loads, and the most bytes in all their modules.
const maxPlugins, maxModules = 1000, 1 << 30

// A pluginSet is the plugins of one configuration. A reload makes a new one.
type pluginSet struct {
	cfg     *Config
	plugins []*plugin
	rules   *launch.Rules
}

// newPluginSet finds every mistake that can be found without compiling a module.
func newPluginSet(cfg *Config, trial *sandbox.Trial) (*pluginSet, error) {
	if n := len(cfg.Plugins); n > maxPlugins {
		return nil, fmt.Errorf("%d plugins are past the limit of %d; share them among several hosts", n, maxPlugins)
	}
	s := &pluginSet{cfg: cfg}
	size := 0
	for i := range cfg.Plugins {
		p := &cfg.Plugins[i]
		if slices.ContainsFunc(s.plugins, func(other *plugin) bool { return other.Name == p.Name }) {
			return nil, fmt.Errorf("two plugins are named %s", p.Name)
		}
		code, err := p.check()
		if err != nil {
			return nil, p.describe(err)
		}
		size += len(code)
		if size > maxModules {
			return nil, p.describe(fmt.Errorf("the modules together are past the limit of %d GiB; share them among several hosts", maxModules>>30))
		}
		s.plugins = append(s.plugins, &plugin{Plugin: p, wasm: code})
	}
	var err error
	s.rules, err = cfg.rules(trial)
	return s, err
}

// rules checks all the grants, against each other and this machine.
func (cfg *Config) rules(trial *sandbox.Trial) (*launch.Rules, error) {
	c := launch.Config{
		Workspace: cfg.Workspace, Workspaces: cfg.OtherWorkspaces, Shell: cfg.Shell, Environ: cfg.Environ, Secrets: cfg.Secrets,
		CacheDir: cfg.CacheDir, Approvals: string(cfg.Approvals), Hooked: cfg.Spawn != nil, Logger: cfg.Logger, Trial: trial,
	}
	for _, path := range cfg.Protected {
		c.Sensitive = append(c.Sensitive, view.File{Path: path, What: "the configuration", Mend: "move it out"})
	}
	c.Sensitive = append(c.Sensitive, view.File{Path: cfg.AuditFile, What: "the audit file", Mend: "move it out"})
	if dir, err := os.UserConfigDir(); err == nil && cfg.Login { // The login shell may name another.
		c.Sensitive = append(c.Sensitive, view.File{Path: filepath.Join(dir, "shellhost"), What: "the host's own settings"})
	}
	for _, p := range cfg.Plugins {
		module := view.File{Path: p.Path, What: "an unpinned plugin", Mend: "move it out, or pin its sha256"}
		if p.SHA256 != "" {
			module = view.File{Path: p.Path, What: "a plugin"}
		}
		c.Sensitive = append(c.Sensitive, module)
		c.Grantees = append(c.Grantees, launch.Grantee{Name: p.Name, Label: p.label(), Grant: p.Grant, EachShell: p.EachShell})
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Grants)) {
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("grant %q: %w", name, err)
		}
		if slices.ContainsFunc(cfg.Plugins, func(p Plugin) bool { return p.Name == name }) {
			return nil, fmt.Errorf("a plugin and one of Config.Grants are both named %s", name)
		}
		c.Grantees = append(c.Grantees, launch.Grantee{Name: name, Label: "grant " + name, Grant: cfg.Grants[name]})
	}
	return launch.NewRules(c)
}

// load compiles the plugins side by side, and checks the names of their tools.
func (s *pluginSet) load(ctx context.Context) error {
	shared := wasm.Source{CacheDir: s.cfg.CacheDir, Code: (*wasm.CodeCache)(s.cfg.CodeCache), Logger: s.cfg.Logger}
	if s.rules.CacheIsWritable() { // Whoever can write the cache can run code in the host.
		s.cfg.Logger.Warn("the cache lies under a write path, so plugins are compiled afresh at each start", "cache", shared.CacheDir)
		shared.CacheDir = ""
	}
	errs := make([]error, len(s.plugins))
	var compiling sync.WaitGroup
	slots := make(chan struct{}, max(4, runtime.GOMAXPROCS(0))) // Compiling takes many times a module's size.
	for i, p := range s.plugins {
		slots <- struct{}{}
		compiling.Go(func() {
			errs[i] = p.compile(ctx, shared)
			<-slots
		})
	}
	compiling.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return s.checkToolNames()
}

func (s *pluginSet) names() (names []string) {
	for _, p := range s.plugins {
		names = append(names, p.Name)
	}
	return names
}

// close frees the modules. Loading must be over, and no call may be using them.
func (s *pluginSet) close() {
	for _, p := range s.plugins {
		if p.module != nil {
			p.module.Close()
		}
	}
}
