package host

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// The most plugins that a host loads, and the most bytes in all their modules.
const maxPlugins, maxModules = 1000, 1 << 30

// A pluginSet is the plugins of one configuration. A reload makes a new one.
type pluginSet struct {
	cfg       *Config
	plugins   []*plugin
	sandboxes *sandbox.Config
}

// newPluginSet finds every mistake that can be found without compiling a module.
func newPluginSet(cfg *Config) (*pluginSet, error) {
	sandboxes, err := cfg.sandboxes()
	if err != nil {
		return nil, err
	}
	if n := len(cfg.Plugins); n > maxPlugins {
		return nil, fmt.Errorf("%d plugins are past the limit of %d; share them among several hosts", n, maxPlugins)
	}
	s := &pluginSet{cfg: cfg, sandboxes: sandboxes}
	size := 0
	for i := range cfg.Plugins {
		p := &cfg.Plugins[i]
		if slices.ContainsFunc(s.plugins, func(other *plugin) bool { return other.Name == p.Name }) {
			return nil, fmt.Errorf("two plugins are named %s", p.Name)
		}
		code, err := p.check(cfg)
		if err != nil {
			return nil, p.describe(err)
		}
		size += len(code)
		if size > maxModules {
			return nil, p.describe(fmt.Errorf("the modules together are past the limit of %d GiB; share them among several hosts", maxModules>>30))
		}
		s.plugins = append(s.plugins, &plugin{Plugin: p, wasm: code})
	}
	return s, sandboxes.Check()
}

// load compiles the plugins side by side, and checks the names of their tools.
func (s *pluginSet) load(ctx context.Context) error {
	shared := wasm.Source{CacheDir: s.cfg.CacheDir, Code: (*wasm.CodeCache)(s.cfg.CodeCache), Logger: s.cfg.Logger}
	if s.sandboxes.CacheIsWritable() { // Whoever can write the cache can run code in the host.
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
