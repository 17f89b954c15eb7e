// Package sandbox turns a grant's confinement into the kernel's rules and mounts,
// keeps the private folders of the shells of one client and plugin, and says why
// a command failed when the confinement was the cause.
package sandbox

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Grant is what the shells of a confined plugin may reach; see host.Confine. Its
// paths are absolute or relative to a workspace.
type Grant struct {
	Plugin                     string
	Write, Hide, Protect, Show []string
	Isolate                    *bool
	// At most one of Network and Loopback is set. Reach and Publish need Loopback.
	Network, Loopback bool
	Reach             []egress.Rule
	Publish           []int
	// Ask lets the user be asked about a destination that is not listed, and about running a command unconfined.
	Ask bool
}

// Config is what all the sandboxes of one host share.
type Config struct {
	// Grants has those of all confined plugins, since one's shells could plant a link for another's.
	Grants []Grant
	// Workspace is the host's, which a client may replace. CacheDir may be empty.
	Workspace, CacheDir string
	// Environ is the host's environment.
	Environ []string
	// Sensitive lists the files through which a shell could widen its own grant or cover its tracks.
	Sensitive []File
	Logger    *slog.Logger
	// Asks means that some grant lists commands that need the user's approval.
	Asks bool
	// Hooked means that a Spawn hook runs the commands. They then carry a description of their confinement, and nothing is set up here.
	Hooked bool
}

// File is a file that confined shells should not be able to write. Isolated ones cannot.
// If others can, What and Mend word a warning, unless Mend is empty.
type File struct{ Path, What, Mend string }

// These are variables so that tests can stand in for other kernels.
var (
	kernelSupport    = tracker.ConfinementSupport
	isolationSupport = tracker.IsolationSupport
)

// Check refuses a grant that the kernel cannot hold, and warns of what weakens one.
// It also removes the folders of hosts that were killed.
func (c *Config) Check() error {
	tried := false
	for _, g := range c.Grants {
		l, err := c.layOut(g, c.Workspace)
		if err = cmp.Or(c.checkKernel(g), err); err != nil {
			return err
		}
		if l.isolated && !tried {
			if err := c.checkIsolation(g); err != nil {
				return err
			}
			tried = true
		}
		if err := c.checkWritable(l); err != nil {
			return err
		}
	}
	if len(c.Grants) > 0 && !c.Hooked {
		_ = sweep(c.root()) // The next host tries again, and shellhost clean says what is in the way.
	}
	return nil
}

func (c *Config) checkKernel(g Grant) error {
	if c.Hooked {
		return nil
	}
	lacking, err := kernelSupport()
	if err != nil {
		return fmt.Errorf("plugin %s is confined, but %w; confine: false opts out, and gives its shells all of this user's powers", g.Plugin, err)
	}
	for _, part := range lacking {
		c.Logger.Warn("this kernel lacks "+part, "plugin", g.Plugin)
	}
	return nil
}

func (c *Config) checkIsolation(g Grant) error {
	if c.Hooked {
		return nil
	}
	if err := isolationSupport(); err != nil {
		return fmt.Errorf("plugin %s is isolated, but %w. shellhost doctor says more; --confine, and the keys write, show and network: none or inet, need no namespaces", g.Plugin, err)
	}
	return nil
}

// checkWritable warns of each of the host's own files that shells can change, or refuses the layout.
func (c *Config) checkWritable(l *layout) error {
	for _, file := range c.Sensitive {
		if dir, ok := paths.Covering(l.write, file.Path); ok && file.Mend != "" && !l.isolated {
			c.Logger.Warn(file.What+" lies under a write path, so confined shells can change it; "+file.Mend, "plugin", l.Plugin, "file", file.Path, "write", dir)
		}
	}
	return c.checkAnswers(l)
}

// CacheIsWritable reports whether the shells of some grant can write to CacheDir, in the host's workspace.
func (c *Config) CacheIsWritable() bool {
	_, ok := paths.Covering(c.writePaths(c.Workspace), c.CacheDir)
	return ok
}

// root returns the folder that holds the folders of all sandboxes, and is hidden from
// each of them. It is empty if there is no cache directory that is safe to use.
func (c *Config) root() string {
	if c.CacheDir == "" || c.CacheIsWritable() {
		return ""
	}
	return rootIn(c.CacheDir)
}

func rootIn(cacheDir string) string { return paths.Resolve(filepath.Join(cacheDir, "confined")) }

// writePaths returns where the shells of all grants may write.
func (c *Config) writePaths(workspace string) []string {
	var all []string
	for _, g := range c.Grants {
		all = append(all, sharedMemory)
		for _, path := range g.Write {
			all = append(all, paths.Abs(workspace, path))
		}
	}
	return all
}
