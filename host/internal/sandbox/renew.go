package sandbox

import (
	"maps"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// terms are what a reload can change under running shells. They are never changed in place.
type terms struct {
	egress.Policy
	publish []int
	// reserved has the ports that some grant names as localhost:PORT. Its
	// shells would take a server that is published there for the machine's.
	reserved []int
	hooks    Hooks
	// succeeded means that this reload has found a retired sandbox a successor, whose grant has settled Ask.
	succeeded bool
	widening  widening
}

func (c *Config) termsOf(g grant.Confine, hooks Hooks) *terms {
	t := &terms{Policy: egress.Policy{Allow: grant.Destinations(g), Ask: g.Ask}, publish: g.Publish, hooks: hooks}
	for _, g := range append(slices.Collect(maps.Values(c.Grants)), g) {
		for _, rule := range grant.Destinations(g) {
			t.reserved = append(t.reserved, rule.LoopbackPorts()...)
		}
	}
	return t
}

func (t *terms) publishes(port int) bool { return t.publish == nil || slices.Contains(t.publish, port) }

// names returns the entries of the network list.
func (t *terms) names() (all []string) {
	for _, rule := range t.Allow {
		all = append(all, rule.String())
	}
	return all
}

// Renew returns the sandbox for the starts that follow a reload to c. Nothing changes until commit
// is called. If nothing but Reach, Ask and Publish differ, next is s, so that its shells keep sharing
// /tmp and the loopback. Otherwise s is retired: the caller closes it once its shells have ended.
//
// s may be nil. g is nil if the plugin is now unconfined or gone, and then so is next.
func (c *Config) Renew(s *Sandbox, plugin string, g *grant.Confine, client, workspace string, hooks Hooks) (next *Sandbox, commit func(), err error) {
	if g != nil {
		if next, err = c.Open(plugin, *g, client, workspace, hooks); err != nil {
			return nil, nil, err
		}
	}
	if s == nil {
		return next, func() {}, nil
	}
	if g == nil {
		return nil, func() {
			for _, old := range append(s.earlier(), s) {
				old.amend(c, func(*terms) {})
			}
		}, nil
	}
	fresh := next
	if s.isLike(fresh) && !s.Overdrawn(g.Ask) {
		next = s
	}
	return next, func() {
		retired := s.earlier()
		now := fresh.terms.Load()
		if next == s {
			s.mu.Lock()
			s.Untrusted = fresh.Untrusted
			s.reach.Untrusted = slices.Concat(fresh.Untrusted, s.reach.Write)
			s.kit = nil
			s.mu.Unlock()
			s.amend(c, func(t *terms) {
				kept := t.widening
				*t = *now
				t.widening = kept
			})
		} else {
			retired = append(retired, s)
			next.inherit(s)
		}
		next.mu.Lock()
		next.retired = retired
		next.mu.Unlock()
		for _, old := range retired {
			old.amend(c, func(t *terms) {
				t.reserved = now.reserved
				t.hooks = now.hooks
				t.succeeded = true
				if !fresh.Network {
					t.Policy = now.Policy
					t.publish = now.publish
				}
			})
		}
	}, nil
}

// inherit has a sandbox that nothing uses yet go on with the copies of the one that it replaces.
func (s *Sandbox) inherit(old *Sandbox) {
	old.mu.Lock()
	defer old.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if was, own := old.folders.depot, s.folders.depot; !old.closed && was.spare == "" && was.root == own.root && was.homes == own.homes && was.name == own.name {
		_ = own.leave() // It has nothing yet.
		s.folders.depot = was.join()
	}
}

// isLike reports whether a sandbox that nothing uses yet differs from s in its terms alone.
func (s *Sandbox) isLike(fresh *Sandbox) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, now := s.cfg, fresh.cfg
	return !s.closed && s.IsLike(fresh.Layout) && s.Widest().IsLike(fresh.Widest()) &&
		slices.Equal(was.Environ, now.Environ) && was.Hooked == now.Hooked && was.CacheDir == now.CacheDir && was.Root() == now.Root()
}

// Retire tells a sandbox that is no longer used for starts what its shells may reach now, and
// closes their other connections. If that is the machine's whole network, they keep what they have.
// Unless Renew has just given the plugin a grant that asks, answers no longer count for them either.
// Shells that were started with the machine's network cannot be cut off from it.
func (s *Sandbox) Retire(reach []egress.Rule, machine bool) {
	if s == nil {
		return
	}
	s.amend(nil, func(t *terms) {
		if !machine {
			t.Allow = reach
			t.Ask = t.Ask && t.succeeded
		}
		t.succeeded = false
	})
}

// amend changes the terms for running shells too. Unless c is nil, it also takes over the host's new configuration.
func (s *Sandbox) amend(c *Config, change func(*terms)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.terms.Load().changed(change)
	s.terms.Store(&t)
	if c != nil {
		s.cfg = c
	}
	in := s.isolation
	if s.closed || in == nil || in.isGone() {
		return
	}
	if in.gateway != nil {
		if err := in.gateway.SetPolicy(t.Policy); err != nil {
			s.cfg.Logger.Warn("shells cannot reach an address that the reload has added; stop the server that has its port in the sandbox, and reload again", "plugin", s.Plugin, "error", err)
		}
		in.gateway.ReviewPublished()
	}
	if c != nil && in.plan != nil { // There may be new files to protect.
		in.plan.Stamps.Unsettled = true
		if err := s.refresh(); err != nil {
			s.cfg.Logger.Warn("the files that the reload has added are not protected from running shells, and no more will start", "plugin", s.Plugin, "error", err)
		}
	}
}

// earlier returns the retired sandboxes of this client and plugin that are still open.
func (s *Sandbox) earlier() []*Sandbox {
	s.mu.Lock()
	all := slices.Clone(s.retired)
	s.mu.Unlock()
	return slices.DeleteFunc(all, func(old *Sandbox) bool {
		old.mu.Lock()
		defer old.mu.Unlock()
		return old.closed
	})
}

// gateway returns the way out of the shells' loopback, or nil if there is none yet.
func (s *Sandbox) gateway() *egress.Gateway {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isolation == nil {
		return nil
	}
	return s.isolation.gateway
}
