package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// A reliance records why an open connection was allowed, so that SetPolicy can close it once that reason is gone.
type reliance struct {
	to       destination
	answered bool          // an answer allowed it
	vetted   []destination // the special addresses that it may lead to only because they are listed
}

func (r reliance) validUnder(p Policy) bool {
	unlisted := func(to destination) bool { return !list(p.Allow).allows(to) }
	return r.to == destination{} || (!unlisted(r.to) || r.answered && p.Ask) && !slices.ContainsFunc(r.vetted, unlisted)
}

// SetPolicy replaces the policy. Before it returns, it closes the connections that the new one does not allow.
// It reports them, and cancels the questions that it makes needless. An error names the listed addresses that
// cannot be served, as when a server in the sandbox has the port; the rest is in force all the same.
func (g *Gateway) SetPolicy(p Policy) error {
	g.policyMu.Lock()
	defer g.policyMu.Unlock()
	p = Policy{Allow: slices.Clone(p.Allow), Ask: p.Ask && g.ask != nil}
	g.mu.Lock()
	g.policy = p
	var cut []*client
	refused := map[destination]ends{}
	for c := range g.clients {
		if !c.reliance.validUnder(p) {
			cut = append(cut, c)
			refused[c.reliance.to] = c.ends
		}
	}
	for conn := range g.pending {
		if !p.Ask || list(p.Allow).allows(conn.to) {
			conn.cancel(nil)
		}
	}
	for _, r := range p.Allow {
		for _, port := range r.LoopbackPorts() {
			if published := g.published[uint16(port)]; published != nil {
				g.unpublish(published)
			}
		}
	}
	g.mu.Unlock()
	for to, e := range refused {
		from := g.sockets.origin(e)
		var cause declined
		if g.owner != nil {
			cause.Owner = g.owner(from)
		}
		g.refuseLater(to, e, from, cause)
	}
	for _, c := range cut {
		reset(c.Conn) // Cancelling does this too, but only some time after SetPolicy has returned.
		c.cancel()
	}
	return g.listenOnListed(p.Allow)
}

// listenOnListed serves each address that the list has literally, and frees the ports of those that it had.
func (g *Gateway) listenOnListed(allow list) (failed error) {
	for _, at := range g.listed {
		if !allow.allows(destinationAt(at)) {
			g.poller.remove(at)
		}
	}
	g.listed = nil
	for _, r := range allow {
		for _, addr := range r.addrs() {
			for _, port := range r.ports() {
				at := netip.AddrPortFrom(addr, port)
				if err := g.serveListed(at); err != nil && (r.to.name != "localhost" || addr.Is4() || !lacksIPv6(err)) {
					failed = errors.Join(failed, fmt.Errorf("%s: %w", r, err))
				}
			}
		}
	}
	return failed
}

func (g *Gateway) serveListed(at netip.AddrPort) error {
	switch addr := at.Addr(); {
	case addr.IsLoopback():
	case addr.Is4(): // The raw socket sees its SYNs. It needs its own route in case routeAttempts could add no default one.
		return g.inside.addRoute(netip.PrefixFrom(addr, addr.BitLen()), unix.RT_TABLE_MAIN)
	default:
		if err := g.inside.addAddress(addr); err != nil {
			return err
		}
	}
	g.listed = append(g.listed, at)
	return g.listen(at, destinationAt(at), func(c *client) { g.carry(c, destinationAt(at)) })
}

// allowed returns the list in force.
func (g *Gateway) allowed() list {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.policy.Allow
}

// decide is the one place that says whether a client may reach a destination. It runs
// in the client's goroutine with no lock held, before any look-up, and may wait for an answer.
func (g *Gateway) decide(c *client, to destination) (err error) {
	if !g.rely(c, to, c.answered) {
		err = g.consult(c, to)
		if g.rely(c, to, err == nil) {
			err = nil
		} else if err == nil { // The policy has changed meanwhile.
			err = errNotListed
		}
	}
	if err == nil {
		c.settle()
	}
	return err
}

// rely reports whether the policy lets a client reach a destination, and if so records the reliance.
func (g *Gateway) rely(c *client, to destination, answered bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := reliance{to: to, answered: answered}
	if c.reliance.to == to { // The client may have kept its server.
		r.vetted = c.reliance.vetted
	}
	if !r.validUnder(g.policy) {
		return false
	}
	c.reliance = r
	return true
}

// vet is list.vet for an address that is about to be dialled for a client.
func (g *Gateway) vet(c *client, at netip.AddrPort) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := list(g.policy.Allow).vet(at)
	if to := destinationAt(at); err == nil && specialKind(to.addr) != "" && !slices.Contains(c.reliance.vetted, to) {
		c.reliance.vetted = append(c.reliance.vetted, to)
	}
	return err
}
