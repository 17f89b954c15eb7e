// Package launch is the one way to a process. A start passes the grant's policy, the user's answer if
// it needs one, the sandbox, the session and the audit file, in that order, and then reaches the tracker.
//
// Rules are a host's checked configuration. Each client has a Launcher, which binds them to its
// workspace, and whoever asks it for a shell is a Caller.
package launch

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// Config is what a host's launchers have in common. Its paths are absolute.
type Config struct {
	Grantees []Grantee
	// Workspace is the host's, and Workspaces has others that clients may have.
	Workspace  string
	Workspaces []string
	// Shell, Environ and Secrets are as in host.Config.
	Shell            string
	Environ, Secrets []string
	// CacheDir and Approvals, the file of kept answers, may be empty.
	CacheDir, Approvals string
	// Sensitive lists the files through which a shell could widen its own grant or cover its tracks.
	Sensitive []view.File
	// Hooked means that a Spawn hook runs the commands.
	Hooked bool
	// Trial lasts through reloads. It may be nil.
	Trial  *sandbox.Trial
	Logger *slog.Logger
}

// A Grantee is a plugin, or a grant that belongs to none.
type Grantee struct {
	Name string
	// Label names it in errors.
	Label     string
	Grant     grant.Grant
	EachShell tracker.Limits
}

// Rules are a Config that has been checked. They never change: a reload makes new ones.
type Rules struct {
	cfg       Config
	sandboxes *sandbox.Config
}

// DefaultCacheDir returns "" if the user has no cache directory.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "shellhost")
}

// NewRules refuses a grant that is malformed, or that this machine cannot enforce.
func NewRules(cfg Config) (*Rules, error) {
	r := &Rules{cfg: cfg, sandboxes: &sandbox.Config{Logger: cfg.Logger, Trial: cfg.Trial, Config: view.Config{
		Grants: map[string]grant.Confine{}, Workspace: cfg.Workspace, Workspaces: cfg.Workspaces, CacheDir: cfg.CacheDir, Environ: cfg.Environ,
		Sensitive: cfg.Sensitive, Approvals: cfg.Approvals, Hooked: cfg.Hooked,
	}}}
	for _, g := range cfg.Grantees {
		terms, err := grant.NewTerms(g.Name, g.Grant, nil, r.scope(cfg.Workspace))
		if err = cmp.Or(tracker.Unstable.CheckLimits(g.EachShell), err); err != nil {
			return nil, fmt.Errorf("%s: %w", g.Label, err)
		}
		if terms.Confine != nil {
			r.sandboxes.Grants[g.Name] = *terms.Confine
		}
		if !grant.IsOpen(g.Grant) {
			r.sandboxes.Closed = append(r.sandboxes.Closed, g.Name)
		}
	}
	return r, r.sandboxes.Check()
}

func (r *Rules) scope(workspace string) policy.Scope {
	c := &r.cfg
	return policy.Scope{Workspace: workspace, Shell: c.Shell, Environ: c.Environ, Secrets: c.Secrets, Files: paths.Local{}, Hooked: c.Hooked}
}

// Names returns those of the grantees.
func (r *Rules) Names() (names []string) {
	for _, g := range r.cfg.Grantees {
		names = append(names, g.Name)
	}
	return names
}

// CacheIsWritable reports whether some confined shell can write the cache directory.
func (r *Rules) CacheIsWritable() bool { return r.sandboxes.CacheIsWritable() }

// untrusted returns the folders in which a confined shell, of this host or an earlier one, may have
// left a program. own is a client's workspace, and more has the write paths of its own grants.
func (r *Rules) untrusted(own string, more ...string) (all paths.Untrusted) {
	home := environ.Get(r.cfg.Environ, "HOME")
	for _, workspace := range slices.Compact(append([]string{own, r.cfg.Workspace}, r.cfg.Workspaces...)) {
		all = all.WithProject(workspace, home).With(r.sandboxes.WritePaths(workspace)...)
	}
	kept, _ := approval.Store(r.cfg.Approvals).List() // A file that cannot be read grants nothing.
	for _, q := range kept {
		all = all.With(q.Needs.Write...)
	}
	if r.cfg.CacheDir != "" {
		all = append(all, view.RootIn(r.cfg.CacheDir))
	}
	return all.WithProjectsOn(environ.Get(r.cfg.Environ, "PATH"), home).With(more...)
}
