package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/shellhost/shellhost/host/internal/egress"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/tracker"
)

// Hooks are how a sandbox tells and asks its host. A nil one is not called. They are called with no lock held.
type Hooks struct {
	// Blocked hears of each connection that is refused, with the id of the shell that tried, if that is known.
	Blocked func(target, shellID string)
	// Ask is called, only if Grant.Ask, for each connection to a destination that is not listed.
	// The target is host:port, canonical and safe to print, and shell is nil only if the owner cannot
	// be found. Ask may block, and the connection is held meanwhile. It must return soon after ctx ends,
	// which it does if the program gives up, a reload settles the matter, or the sandbox closes.
	Ask func(ctx context.Context, target string, shell *tracker.Shell) Verdict
}

// A Verdict is the answer to Hooks.Ask.
type Verdict struct {
	Allowed bool
	// Advice is the host's sentence for the hint, if not allowed. It takes the place of the advice about --allow-net.
	Advice string
}

// New is Open for the grant of a plugin. It returns nil if the plugin has none.
func (c *Config) New(plugin, client, workspace string, blocked func(target, shellID string)) (*Sandbox, error) {
	g, found := c.grantOf(plugin)
	if !found {
		return nil, nil
	}
	return c.Open(g, client, workspace, Hooks{Blocked: blocked})
}

func (c *Config) grantOf(plugin string) (Grant, bool) {
	i := slices.IndexFunc(c.Grants, func(g Grant) bool { return g.Plugin == plugin })
	if i < 0 {
		return Grant{}, false
	}
	return c.Grants[i], true
}

// Open returns a sandbox for one client. The grant is its plugin's, which Check has passed, or else a narrower
// one of the client's own, on which Open makes the same checks. It changes no file until the first start.
func (c *Config) Open(g Grant, client, workspace string, hooks Hooks) (*Sandbox, error) {
	l, err := c.layOut(g, workspace)
	if err != nil {
		return nil, err
	}
	plugins, confined := c.grantOf(g.Plugin)
	own := !confined || !reflect.DeepEqual(g, plugins)
	if own && confined {
		if l.outer, err = c.layOut(plugins, workspace); err != nil {
			return nil, err
		}
	}
	if own {
		if err = c.checkKernel(g); err == nil && l.isolated {
			err = c.checkIsolation(g)
		}
		if err != nil {
			return nil, err
		}
	}
	if own || workspace != c.Workspace {
		if err := c.checkWritable(l); err != nil {
			return nil, err
		}
	}
	l.Reach = nil
	l.Ask = false
	l.Publish = nil
	// The workspace counts too: a build cache holds code, and one repository must not fill another's.
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", client, g.Plugin, workspace))
	s := &Sandbox{
		cfg: c, layout: l, hooked: c.Hooked, npmrc: newNpmrc(l, c.Environ),
		folders: folders{root: c.root(), name: fmt.Sprintf("%s-%x", g.Plugin, id[:12]), isolated: l.isolated, logger: c.Logger},
	}
	s.terms.Store(c.termsOf(g, hooks))
	s.guard = repo.NewGuard(filepath.Join(stateHome(c.Environ, l.home()), "shellhost", "aside"), s.shells.anyLive, c.Logger.With("plugin", g.Plugin))
	// The host found the cache safe from its own workspace, and is running the compiled code in it.
	if write, exposed := paths.Covering(l.write, c.CacheDir); exposed && s.folders.root != "" {
		return nil, fmt.Errorf("plugin %s: the host's cache %s lies under the write path %s; narrow write or the workspace, or move the cache with XDG_CACHE_HOME", g.Plugin, c.CacheDir, write)
	}
	if l.isolated {
		var files reader
		s.repository, err = files.findRepository(paths.Resolve(workspace))
		if files.shortage != nil {
			return nil, files.shortage
		} else if err != nil && s.workspaceIsWritable() && !c.Hooked {
			c.Logger.Warn("isolated shells cannot commit: "+err.Error(), "plugin", g.Plugin)
		}
	}
	return s, nil
}

// ask is the gateway's way to Hooks.Ask.
func (s *Sandbox) ask(ctx context.Context, target string, from netip.AddrPort) egress.Verdict {
	ask := s.terms.Load().hooks.Ask
	if ask == nil {
		return egress.Verdict{}
	}
	shell := s.shells.awaitOwner(ctx, from)
	verdict := ask(ctx, target, shell)
	if verdict.Allowed {
		s.shells.forget(shell, target)
	}
	return egress.Verdict{Allowed: verdict.Allowed, Advice: verdict.Advice, Owner: shell}
}

// refused hears of a connection that the gateway has refused.
func (s *Sandbox) refused(r egress.Refusal) {
	shellID := s.shells.note(r)
	if blocked := s.terms.Load().hooks.Blocked; blocked != nil && !r.Failed {
		blocked(r.Target, shellID)
	}
}
