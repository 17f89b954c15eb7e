// Package sandbox turns a grant's confinement into the kernel's rules, and keeps
// the private folders of the shells of one client and plugin.
package sandbox

import (
	"fmt"
	"log/slog"
	"os/user"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Grant is what the shells of a confined plugin may reach. Its paths are
// absolute or relative to a workspace.
type Grant struct {
	Plugin      string
	Write, Hide []string
	Network     bool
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
}

// File is a file that confined shells should not be able to write. What and Mend word the warning if they can.
type File struct{ Path, What, Mend string }

// sharedMemory is writable by every confined shell.
const sharedMemory = "/dev/shm"

// The usual homes of credentials, below HOME and below its .config.
var (
	homeCredentials = []string{
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store",
		".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".vault-token",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json",
		".claude/.credentials.json", ".codex/auth.json", ".local/share/keyrings",
	}
	configCredentials = []string{"gcloud", "gh", "glab-cli", "op", "rclone", "git/credentials"}
)

// kernelSupport is a variable so that tests can stand in for older kernels.
var kernelSupport = tracker.ConfinementSupport

// Check refuses a grant that the kernel cannot hold, and warns of what weakens one.
func (c *Config) Check() error {
	for _, g := range c.Grants {
		lacking, err := kernelSupport()
		if err != nil {
			return fmt.Errorf("plugin %s is confined, but %w; confine: false opts out, and gives its shells all of this user's powers", g.Plugin, err)
		}
		for _, part := range lacking {
			c.Logger.Warn("this kernel lacks "+part, "plugin", g.Plugin)
		}
		rules, err := c.rules(g, c.Workspace)
		if err != nil {
			return err
		}
		c.warnOfWritable(g, rules.Write)
	}
	return nil
}

// rules returns the rules of a grant in one workspace.
func (c *Config) rules(g Grant, workspace string) (tracker.ConfineRules, error) {
	rules := tracker.ConfineRules{Network: g.Network, Hide: credentialHomes(c.Environ)}
	for _, path := range g.Hide {
		rules.Hide = append(rules.Hide, paths.Abs(workspace, path))
	}
	// A repository or a shell may have made the links in these folders, and must not gain by it.
	untrusted := append(c.writePaths(workspace), workspace)
	for _, path := range g.Write {
		path = paths.Abs(workspace, path)
		target := paths.Resolve(path)
		for _, dir := range untrusted {
			if paths.Within(dir, path) && !paths.Within(paths.Resolve(dir), target) {
				return rules, fmt.Errorf("plugin %s: the write path %s is a link that leads out of %s; if its shells should write to %s, name that instead", g.Plugin, path, dir, target)
			}
		}
		rules.Write = append(rules.Write, target)
	}
	for _, hidden := range rules.Hide {
		if write, ok := covering(append([]string{sharedMemory}, rules.Write...), hidden); ok {
			return rules, fmt.Errorf("plugin %s: cannot hide %s, which lies below the write path %s; narrow write or the workspace, or move what is hidden", g.Plugin, hidden, write)
		}
	}
	return rules, nil
}

func credentialHomes(env []string) []string {
	homes := []string{environ.Get(env, "HOME")}
	if u, err := user.Current(); err == nil {
		homes = append(homes, u.HomeDir) // ssh looks here, whatever HOME says.
	}
	var all []string
	add := func(dir string, names []string) {
		for _, name := range names {
			if path := filepath.Join(dir, name); filepath.IsAbs(dir) && !slices.Contains(all, path) {
				all = append(all, path)
			}
		}
	}
	for _, home := range homes {
		add(home, homeCredentials)
		add(filepath.Join(home, ".config"), configCredentials)
	}
	add(environ.Get(env, "XDG_CONFIG_HOME"), configCredentials)
	return all
}

func (c *Config) warnOfWritable(g Grant, write []string) {
	for _, file := range c.Sensitive {
		if dir, ok := covering(write, file.Path); ok {
			c.Logger.Warn(file.What+" lies under a write path, so confined shells can change it; "+file.Mend, "plugin", g.Plugin, "file", file.Path, "write", dir)
		}
	}
}

// CacheIsWritable reports whether the shells of some grant can write to CacheDir, in the host's workspace.
func (c *Config) CacheIsWritable() bool {
	_, ok := covering(c.writePaths(c.Workspace), c.CacheDir)
	return ok
}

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

// covering returns the one of dirs that holds path, or a link on the way to it.
// The path is absolute, or else empty and so held by none.
func covering(dirs []string, path string) (string, bool) {
	var steps []string
	for ; len(path) > len("/"); path = filepath.Dir(path) {
		steps = append(steps, paths.Resolve(path))
	}
	for _, dir := range dirs {
		resolved := paths.Resolve(dir)
		if slices.ContainsFunc(steps, func(step string) bool { return paths.Within(resolved, step) }) {
			return dir, true
		}
	}
	return "", false
}
