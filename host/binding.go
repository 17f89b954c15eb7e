package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/session"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/tracker"
)

// A binding is a plugin as one client has it under one configuration. It never changes: a reload makes a new one.
type binding struct {
	*plugin
	// grant is the plugin's, or the client's narrower one.
	grant   Grant
	policy  *policy.Policy
	confine *sandbox.Grant    // nil if its shells are not confined
	sandbox *sandbox.Sandbox  // nil likewise
	pool    func() *wasm.Pool // may be called only once the plugin is loaded
	jobs    *jobs
	// plainTemp is the TMPDIR of its shells where no sandbox gives them one.
	plainTemp string
}

func (b *binding) isOpen() bool { return policy.IsOpen(b.grant.Allow) }

// bindings are a client's plugins, in the host's order.
type bindings []*binding

// named returns nil if there is no such plugin.
func (list bindings) named(name string) *binding {
	for _, b := range list {
		if b.Name == name {
			return b
		}
	}
	return nil
}

// bind gives the client its share of a set of plugins. Nothing changes until commit is called.
// The caller holds Host.changing.
func (c *Client) bind(set *pluginSet) (commit func(), err error) {
	var next bindings
	var commits []func()
	old := c.current()
	for _, p := range set.plugins {
		if c.opts.Plugins != nil && !slices.Contains(c.opts.Plugins, p.Name) {
			continue
		}
		b, err := c.newBinding(set.cfg, p)
		if err != nil {
			return nil, p.describe(err)
		}
		was := cmp.Or(old.named(p.Name), &binding{})
		if was.plugin == p {
			b.pool = was.pool
		}
		var commit func()
		if b.sandbox, commit, err = set.sandboxes.Renew(was.sandbox, b.confine, c.name, c.workspace, c.sandboxHooks(p.Name)); err != nil {
			return nil, err
		}
		next = append(next, b)
		commits = append(commits, commit)
	}
	return func() {
		for _, b := range next {
			if c.jobs[b.Name] == nil {
				c.jobs[b.Name] = newJobs(session.NewSet(set.sandboxes, c.workspace))
			}
			b.jobs = c.jobs[b.Name]
		}
		c.mu.Lock()
		c.plugins.Store(&next)
		c.mu.Unlock()
		for _, commit := range commits {
			commit()
		}
		c.retire(old, next)
	}, nil
}

// newBinding works out the client's grant for a plugin.
func (c *Client) newBinding(cfg *Config, p *plugin) (b *binding, err error) {
	b = &binding{plugin: p, grant: p.Grant, pool: sync.OnceValue(func() *wasm.Pool { return c.newPool(p) })}
	rules := p.Grant.rules(p.Name)
	if b.confine, err = p.Grant.confinement(p.Name); err != nil {
		return nil, err
	}
	if own, ok := c.opts.Grants[p.Name]; ok {
		outer := b.confine
		if b.confine, err = own.confinement(p.Name); err != nil {
			return nil, fmt.Errorf("the client's grant: %w", err)
		}
		if rules, err = policy.Narrow(own.rules(p.Name), rules); err == nil {
			err = narrowConfinement(b.confine, outer, own, c.workspace)
		}
		if own.AllShells && !p.Grant.AllShells {
			err = errors.New("it has AllShells")
		}
		if err != nil {
			return nil, fmt.Errorf("the client's grant must be within the plugin's, but %w", err)
		}
		b.grant = own
	}
	b.plainTemp = inheritedTemp(b.grant, cfg.Environ)
	b.policy, err = policy.New(rules, cfg.scope(c.workspace))
	return b, err
}

// narrowConfinement gives inner the hidden and protected paths of outer too, and checks that it is within outer.
func narrowConfinement(inner, outer *sandbox.Grant, own Grant, workspace string) error {
	switch {
	case outer == nil || !own.canStart():
		return nil
	case inner == nil:
		return errors.New("it is not confined")
	}
	inner.Hide = slices.Concat(inner.Hide, outer.Hide)
	if len(inner.Write) > 0 {
		inner.Protect = slices.Concat(inner.Protect, outer.Protect)
	}
	if inner.Isolate == nil && outer.Isolate != nil && *outer.Isolate {
		inner.Isolate = outer.Isolate
	}
	return inner.Within(*outer, workspace)
}

func (c *Client) sandboxHooks(plugin string) sandbox.Hooks {
	return sandbox.Hooks{
		Blocked: func(target, shellID string) {
			c.events.Publish(event.Event{Source: event.Source{Client: c.name, Plugin: plugin}, What: event.Blocked{ShellID: shellID, Target: target}})
		},
		Ask: func(ctx context.Context, target string, shell *tracker.Shell) sandbox.Verdict {
			return c.askToConnect(ctx, plugin, target, shell)
		},
	}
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
