package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/tracker"
)

// loadTime bounds a trial load, in which a stranger's computeTime is already in force.
const loadTime = 3 * time.Minute

// Check loads the changed configuration as a host would, and returns what the changes would make it refuse.
// A fault that the other plugins have anyway must not keep these from being mended, and so is only a warning.
func (f *File) Check(ctx context.Context, changes ...*Change) (warning, err error) {
	_, loaded, err := f.edit(changes)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.Module == nil })
	if len(changes) == 0 {
		return nil, nil
	}
	cfg := loaded.Host
	cfg.Login = false
	cfg.CodeCache = new(host.CodeCache)
	defer cfg.CodeCache.Clear()
	var changed, others, rivals []host.Plugin
	for _, p := range cfg.Plugins {
		if i := slices.IndexFunc(changes, func(c *Change) bool { return c.Name == p.Name }); i >= 0 {
			p.Path = ""
			p.Wasm = changes[i].Module.wasm
			changed = append(changed, p)
			continue
		}
		others = append(others, p)
		// Only names such as a and a-b can have a tool's name in common.
		if slices.ContainsFunc(changes, func(c *Change) bool {
			return strings.HasPrefix(c.Name, p.Name+"-") || strings.HasPrefix(p.Name, c.Name+"-")
		}) {
			rivals = append(rivals, p)
		}
	}
	if err = tryHost(ctx, cfg, slices.Concat(others, changed)); err != nil {
		warning = tryHost(ctx, cfg, others)
		if warning != nil {
			cfg.Workspace = ""
			err = tryHost(ctx, cfg, slices.Concat(rivals, changed))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("a host would refuse the result: %w", err)
	}
	for _, p := range changed {
		c := changes[slices.IndexFunc(changes, func(c *Change) bool { return c.Name == p.Name })]
		if c.tools, err = toolsOf(ctx, p, cfg.CodeCache); err != nil {
			return nil, err
		}
	}
	return warning, nil
}

// tryHost loads some plugins, and starts no shell.
func tryHost(ctx context.Context, cfg host.Config, plugins []host.Plugin) error {
	// This command's own folder says nothing of where hosts will run. It may be the home folder, which no plugin may write.
	if cfg.Workspace == "" {
		dir, err := os.MkdirTemp("", "shellhost-workspace-")
		if err != nil {
			return err
		}
		defer os.Remove(dir)
		cfg.Workspace = dir
	}
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	cfg.Plugins = plugins
	h, err := host.New(ctx, cfg)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the plugins did not load within %v", loadTime)
	} else if err != nil {
		return err
	}
	return h.Close()
}

func toolsOf(ctx context.Context, p host.Plugin, code *host.CodeCache) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	module, err := wasm.Load(ctx, wasm.Source{Name: p.Name, Wasm: p.Wasm, Config: p.Config, Memory: p.Memory, ComputeTime: p.ComputeTime, Code: (*wasm.CodeCache)(code)})
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", p.Name, err)
	}
	defer module.Close()
	for _, tool := range module.Tools() {
		names = append(names, p.Name+"-"+tool.Name)
	}
	return names, nil
}

// CheckModule returns why no host would load a module under its manifest, which may be nil.
func CheckModule(ctx context.Context, module []byte, m *manifest.Manifest) (err error) {
	p := host.Plugin{Name: "plugin"}
	if m != nil {
		if err := manifest.CheckName(m.Name); err != nil {
			return err
		}
		if p, err = m.Plugin(); err != nil {
			return err
		}
	}
	p.Wasm = module
	// With a hook, it does not matter whether this machine could confine the shells.
	noSpawn := func(context.Context, tracker.Command) (tracker.Process, error) { return nil, errors.ErrUnsupported }
	return tryHost(ctx, host.Config{Spawn: noSpawn}, []host.Plugin{p})
}
