// Package sandbox runs the life of one sandbox, which the shells of one client and plugin share: its private
// folders, its namespaces and mounts, its way to the network, and what a reload changes under running shells.
//
// The packages below it work out what shells see (view), protect the repository (repo),
// carry connections (egress) and word hints (explain).
package sandbox

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// Config is what all the sandboxes of one host share.
type Config struct {
	view.Config
	Logger *slog.Logger
	Trial  *Trial // may be nil
}

// These are variables so that tests can stand in for other kernels.
var (
	kernelSupport = tracker.Unstable.ConfinementSupport
	newIsolation  = tracker.NewIsolation
)

// Check refuses a grant that the kernel cannot enforce, and warns of what weakens one.
// It also removes the folders of hosts that were killed, and caches that have expired.
func (c *Config) Check() error {
	for _, plugin := range slices.Sorted(maps.Keys(c.Grants)) {
		l, err := c.LayOut(plugin, c.Grants[plugin], c.Workspace)
		if err == nil {
			err = c.checkMachine(l)
		}
		if err != nil {
			return err
		}
		c.warnOfWritable(l)
		for _, path := range l.Show {
			if !c.Hooked && !paths.Follow(path).Exists() {
				c.Logger.Warn("show names a path that does not exist", "plugin", plugin, "path", path)
			}
		}
	}
	if len(c.Grants) > 0 && !c.Hooked {
		_ = sweep(c.Root()) // The next host tries again, and shellhost clean says what is in the way.
		expire(c.Root())
	}
	return nil
}

func (c *Config) checkMachine(l *view.Layout) error {
	switch {
	case c.Hooked:
		return nil
	case l.Isolated:
		return c.checkIsolation(l.Plugin)
	}
	return c.checkKernel(l.Plugin)
}

func (c *Config) checkKernel(plugin string) error {
	lacking, err := kernelSupport()
	if err != nil {
		return fmt.Errorf("plugin %s is confined, but %w; confine: false opts out, and gives its shells all of this user's powers", plugin, err)
	}
	for _, part := range lacking {
		c.Logger.Warn("this kernel lacks "+part, "plugin", plugin)
	}
	return nil
}

func (c *Config) checkIsolation(plugin string) error {
	if err := c.Trial.run(); err != nil {
		return fmt.Errorf("plugin %s is isolated, but %w. shellhost doctor says more; --confine, and the keys write, show and network: none or inet, need no namespaces", plugin, err)
	}
	return nil
}

// warnOfWritable warns of each of the host's own files that shells can change. Isolated ones can change none.
func (c *Config) warnOfWritable(l *view.Layout) {
	if l.Isolated {
		return
	}
	for _, file := range c.Sensitive {
		if dir, ok := paths.Covering(l.Write, file.Path); ok && file.Mend != "" {
			c.Logger.Warn(file.What+" lies under a write path, so confined shells can change it; "+file.Mend, "plugin", l.Plugin, "file", file.Path, "write", dir)
		}
	}
	if dir, ok := paths.Covering(append([]string{grant.SharedMemory}, l.Write...), c.SocketFolder()); ok && !c.Hooked {
		c.Logger.Warn("the operator's sockets lie under a write path, so confined shells can replace them, though not use them; set isolate: true, or move them with SHELLHOST_RUN_DIR",
			"plugin", l.Plugin, "folder", c.SocketFolder(), "write", dir)
	}
}
