package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// Hooks are how a sandbox tells and asks its host. A nil one is not called. They are called with no lock held.
type Hooks struct {
	// Blocked hears of each connection that is refused, with the id of the shell that tried, if that is known.
	Blocked func(target, shellID string)
	// Ask is called, only if the confinement has Ask, for each connection to a destination that is not listed.
	// The target is host:port, canonical and safe to print, and shell is nil only if the owner cannot
	// be found. Ask may block, and the connection waits meanwhile. It must return soon after ctx ends,
	// which it does if the program gives up, a reload settles the matter, or the sandbox closes.
	Ask func(ctx context.Context, target string, shell *tracker.Shell) Verdict
	// Answered comes before Ask, and returns an answer that has been given already. It must not block.
	Answered func(target string) (_ Verdict, ok bool)
}

// A Verdict is the answer to Hooks.Ask.
type Verdict struct {
	Allowed bool
	// Advice is the host's sentence for the hint, if not allowed. It takes the place of the advice about --allow-net.
	Advice string
}

// Open returns a sandbox for one client. The confinement is its plugin's, which Check has passed, or else a narrower
// one of the client's own, on which Open makes the same checks. It changes no file until the first start.
func (c *Config) Open(plugin string, g grant.Confine, client, workspace string, hooks Hooks) (*Sandbox, error) {
	l, err := c.layOutFor(plugin, g, workspace)
	if err != nil {
		return nil, err
	}
	// The workspace counts too: a build cache has code in it, and one repository must not fill another's.
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", client, plugin, workspace))
	homes := view.HomesIn(c.Environ, l.Home())
	lasting := &depot{root: c.Root(), homes: homes, name: fmt.Sprintf("%s-%x", plugin, id[:12]), workspace: workspace, logger: c.Logger}
	s := &Sandbox{cfg: c, Layout: l, reach: l, hooked: c.Hooked, folders: folders{root: c.Root(), logger: c.Logger, depot: lasting.join()}}
	s.terms.Store(c.termsOf(g, hooks))
	aside := filepath.Join(view.StateHome(c.Environ, l.Home()), "shellhost", "aside")
	s.guard = repo.NewGuard(aside, s.shells.anyLive, c.Logger.With("plugin", plugin))
	// The host found the cache safe from its own workspace, and is running the compiled code in it.
	if write, exposed := paths.Covering(l.Write, c.CacheDir); exposed && s.folders.root != "" {
		return nil, fmt.Errorf("plugin %s: the host's cache %s lies under the write path %s; narrow write or the workspace, or move the cache with XDG_CACHE_HOME", plugin, c.CacheDir, write)
	}
	var files view.Reader
	s.repository, err = repo.Find(&files, paths.Resolve(workspace), paths.Resolve(l.InnerHome()))
	if files.Shortage != nil {
		return nil, files.Shortage
	} else if err != nil && l.Isolated && s.WorkspaceIsWritable() && !c.Hooked {
		c.Logger.Warn("isolated shells cannot commit: "+err.Error(), "plugin", plugin)
	}
	s.alternates = sync.OnceValue(func() []string { return repo.Alternates(s.repository, workspace, homes) })
	return s, nil
}

// layOutFor returns a client's layout, and makes the checks that Check has not made on it.
func (c *Config) layOutFor(plugin string, g grant.Confine, workspace string) (*view.Layout, error) {
	l, err := c.LayOut(plugin, g, workspace)
	if err != nil {
		return nil, err
	}
	checked, confined := c.Grants[plugin]
	own := !confined || !reflect.DeepEqual(g, checked)
	if own && confined {
		if l.Outer, err = c.LayOut(plugin, checked, workspace); err != nil {
			return nil, err
		}
		for _, path := range l.Show { // To name a credential lifts its hiding, whereas to show a folder around it does not.
			if l.Outer.Hides(paths.Follow(path).Target) {
				return nil, fmt.Errorf("the client's grant must be within the plugin's, but show has %s, which the wider grant hides", path)
			}
		}
	}
	if own {
		err = c.checkMachine(l)
	}
	if own || workspace != c.Workspace {
		c.warnOfWritable(l)
	}
	return l, err
}
