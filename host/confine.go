package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox"
)

// Confine is what a plugin's confined shells may reach. Paths are absolute or
// relative to the workspace.
type Confine struct {
	// Write lists where they may write. Nil means the workspace under an open
	// grant, and nowhere under a closed one.
	Write []string
	// Hide lists what they may not read, besides the usual homes of credentials.
	Hide []string
	// Network lets them use the machine's IPv4 and IPv6 networks.
	Network bool

	// Show lists paths to take off the usual homes of credentials, or to be read inside one.
	Show []string
	// Isolate gives the shells of each client a view of the machine of their own: a private /tmp,
	// copies of the user's package stores, and protection for git's hooks and the like.
	// Nil means only if it is needed: by Loopback, Reach, Protect, or a Hide inside Write.
	Isolate *bool
	// Protect lists paths inside Write that stay read-only.
	Protect []string
	// Loopback gives them a loopback of their own. Network must then be false.
	Loopback bool
	// Reach lists what they may reach from that loopback, which it implies: entries
	// such as example.com, *.example.org, db.example.com:5432 and localhost:6379.
	Reach []string
	// Publish lists the ports of that loopback that are also served on the machine's,
	// once a call has waited for them. Nil means any, and empty none.
	Publish []int
	// Ask has the user asked about a destination that is not listed, and about a
	// command that is to run unconfined. False refuses both.
	Ask bool
}

// CleanCache removes from a Config.CacheDir the caches and the copies of package stores that no
// host is using. It returns how many folders it removed, and how many it left because they are in use.
func CleanCache(dir string) (removed, inUse int, err error) {
	dir = cmp.Or(dir, defaultCacheDir())
	if dir == "" {
		return 0, 0, errors.New("cannot find the cache directory: set HOME or XDG_CACHE_HOME")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return 0, 0, err
	}
	return sandbox.Clean(dir)
}

// sandboxes returns the confinement of each plugin that has any, with the defaults filled in.
func (cfg *Config) sandboxes() (*sandbox.Config, error) {
	c := &sandbox.Config{Workspace: cfg.Workspace, CacheDir: cfg.CacheDir, Environ: cfg.Environ, Logger: cfg.Logger, Hooked: cfg.Spawn != nil}
	for _, path := range cfg.Protected {
		c.Sensitive = append(c.Sensitive, sandbox.File{Path: path, What: "the configuration", Mend: "move it out"})
	}
	c.Sensitive = append(c.Sensitive, sandbox.File{Path: cfg.AuditFile, What: "the audit file", Mend: "move it out"})
	c.Sensitive = append(c.Sensitive, sandbox.File{Path: string(cfg.Approvals), What: "the approvals file", Mend: "move it out"})
	if dir, err := os.UserConfigDir(); err == nil && cfg.Login { // The login shell may name another.
		c.Sensitive = append(c.Sensitive, sandbox.File{Path: filepath.Join(dir, "shellhost"), What: "the host's own settings"})
	}
	for _, p := range cfg.Plugins {
		module := sandbox.File{Path: p.Path, What: "an unpinned plugin", Mend: "move it out, or pin its sha256"}
		if p.SHA256 != "" {
			module = sandbox.File{Path: p.Path, What: "a plugin"}
		}
		c.Sensitive = append(c.Sensitive, module)
		grant, err := p.Grant.confinement(p.Name)
		if err != nil {
			return nil, p.describe(err)
		}
		if grant != nil {
			c.Grants = append(c.Grants, *grant)
		}
	}
	return c, nil
}

func (g Grant) canStart() bool { return len(g.Allow)+len(g.Ask) > 0 }

// confinement returns nil unless the grant can start shells, and they are confined.
func (g Grant) confinement(plugin string) (*sandbox.Grant, error) {
	if g.Confine != nil && g.Unconfined {
		return nil, errors.New("its grant has both Confine and Unconfined; set one")
	}
	open := policy.IsOpen(g.Allow)
	grant, err := valueOr(g.Confine, Confine{}).grant(plugin, open)
	if err != nil || !g.canStart() || g.Confine == nil && (open || g.Unconfined) {
		return nil, err
	}
	return &grant, nil
}

func (c Confine) grant(plugin string, open bool) (sandbox.Grant, error) {
	g := sandbox.Grant{
		Plugin: plugin, Write: c.Write, Hide: c.Hide, Protect: c.Protect, Show: c.Show, Isolate: c.Isolate,
		Network: c.Network, Loopback: c.Loopback || len(c.Reach) > 0, Publish: c.Publish, Ask: c.Ask,
	}
	if open && c.Write == nil {
		g.Write = []string{"."}
	}
	for _, entry := range c.Reach {
		rule, err := egress.ParseRule(entry)
		if err != nil {
			return g, err
		}
		g.Reach = append(g.Reach, rule)
	}
	switch i := slices.IndexFunc(c.Publish, func(port int) bool { return port < 1 || port > 65535 }); {
	case g.Loopback && g.Network:
		return g, errors.New("its shells cannot have both the machine's network and a loopback of their own; choose one")
	case len(c.Publish) > 0 && !g.Loopback:
		return g, errors.New("publish is for a loopback of the shells' own; set network to loopback or to a list of names")
	case i >= 0:
		return g, fmt.Errorf("publish takes ports from 1 to 65535, not %d", c.Publish[i])
	}
	return g, nil
}
