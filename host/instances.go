package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// instances are one client's of one plugin. They never change: a reload makes new ones.
type instances struct {
	*plugin
	pool func() *wasm.Pool // may be called only once the plugin is loaded
}

func (c *Client) current() []*instances { return *c.plugins.Load() }

// bind gives the client its share of a set of plugins. Nothing changes until commit is called.
// The caller holds Host.changing.
func (c *Client) bind(set *pluginSet) (commit func(), err error) {
	commitGrants, err := c.launcher.Bind(set.rules)
	if err != nil {
		return nil, err
	}
	var next []*instances
	old := c.current()
	for _, p := range set.plugins {
		if c.opts.Plugins != nil && !slices.Contains(c.opts.Plugins, p.Name) {
			continue
		}
		if i := slices.IndexFunc(old, func(was *instances) bool { return was.plugin == p }); i >= 0 {
			next = append(next, old[i])
		} else {
			next = append(next, &instances{p, sync.OnceValue(func() *wasm.Pool { return c.newPool(p) })})
		}
	}
	return func() {
		commitGrants() // first, so that no tool is offered before it has its grant
		c.mu.Lock()
		defer c.mu.Unlock()
		c.plugins.Store(&next)
	}, nil
}

func (c *Client) newPool(p *plugin) *wasm.Pool {
	return p.module.NewPool(wasm.Client{
		Workspace: c.workspace,
		TempDir:   func(ctx context.Context) (string, error) { return c.launcher.TempDir(ctx, p.Name) },
	})
}

// binding returns the client's grant of that name.
func (c *Client) binding(name string) (*launch.Binding, error) {
	var names []string
	for _, b := range c.launcher.Bindings() {
		if b.Plugin == name {
			return b, nil
		}
		names = append(names, b.Plugin)
	}
	return nil, unknownPlugin(name, names)
}

// checkNames refuses options that name a plugin which the client would not have.
func (o ClientOptions) checkNames(known []string) error {
	for _, name := range o.Plugins {
		if !slices.Contains(known, name) {
			return unknownPlugin(name, known)
		}
	}
	if o.Plugins != nil {
		known = o.Plugins
	}
	for _, name := range slices.Sorted(maps.Keys(o.Grants)) {
		if !slices.Contains(known, name) {
			return unknownPlugin(name, known)
		}
	}
	return nil
}

func unknownPlugin(name string, known []string) error {
	return fmt.Errorf("no plugin is named %q; there are: %s", name, cmp.Or(strings.Join(known, ", "), "none"))
}
