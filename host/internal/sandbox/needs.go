package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// Needs are paths to read, paths to write and destinations, on top of a sandbox's grant.
type Needs struct{ Show, Write, Network []string }

// widening is the part of a sandbox's terms that the user has added to its grant.
type widening struct {
	// reach is also the end of the terms' Allow.
	reach []egress.Rule
	// hasPaths means that it was given a path, and overdrawn that one has been taken back since.
	hasPaths, overdrawn bool
}

// Lacks returns the part of n that is not yet granted, in the form that the user should see:
// paths are absolute and have no links. An error says why some of it can never be granted.
func (s *Sandbox) Lacks(n Needs) (lack Needs, err error) {
	if lack.Network, err = s.lacksNetwork(n.Network); err != nil {
		return Needs{}, err
	}
	if len(n.Show)+len(n.Write) > 0 {
		if lack.Show, lack.Write, err = s.lacksFiles(n.Show, n.Write); err != nil {
			return Needs{}, err
		}
	}
	return lack, nil
}

func (s *Sandbox) lacksNetwork(entries []string) (lack []string, err error) {
	for _, entry := range entries {
		rule, err := egress.ParseRule(entry)
		switch {
		case err != nil:
			return nil, err
		case s.Network:
		case !s.Loopback:
			return nil, errors.New("its shells have no network (network: none), so no destination can be added; the user can set network: loopback, or a list of names")
		case rule.Within(s.terms.Load().Allow):
		case servesMetadata(rule):
			return nil, fmt.Errorf("%s is a link-local or metadata address, where a machine's credentials are served; only the user can list it, under confine.network", rule)
		case !slices.Contains(lack, rule.String()):
			lack = append(lack, rule.String())
		}
	}
	return lack, nil
}

// metadataServers are those of AWS, Google, Alibaba, Azure and Oracle whose addresses are not link-local.
var metadataServers = []string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"}

func servesMetadata(rule egress.Rule) bool {
	addr, err := netip.ParseAddr(strings.Trim(rule.String(), "[]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(rule.String()) // A name leaves it invalid. The gateway vets what that leads to.
		addr = withPort.Addr()
	}
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(addr) {
		addr, _ = netip.AddrFromSlice(addr.AsSlice()[12:])
	}
	return addr.IsLinkLocalUnicast() || slices.Contains(metadataServers, addr.String())
}

// Widen grants n, which came from Lacks, at once and to running shells too. Repeating it is harmless.
// After an error it has added no destination.
func (s *Sandbox) Widen(n Needs) error {
	var added []string
	err := s.rewiden(func(t *terms) {
		for _, rule := range grant.Destinations(grant.Confine{Reach: n.Network}) {
			if !slices.Contains(t.widening.reach, rule) {
				t.widening.reach = append(slices.Clip(t.widening.reach), rule)
				added = append(added, rule.String())
			}
		}
	})
	// The error may be about an address that the grant lists, of which a reload has warned.
	if err != nil && slices.ContainsFunc(added, func(entry string) bool { return strings.Contains(err.Error(), entry+":") }) {
		s.Withdraw(Needs{Network: added})
		return fmt.Errorf("%w; if a server in the sandbox has that port, stop it first", err)
	}
	if len(n.Show)+len(n.Write) == 0 {
		return nil
	}
	_ = s.rewiden(func(t *terms) { t.widening.hasPaths = true })
	if err := s.widenFiles(n.Show, n.Write); err != nil {
		s.Withdraw(Needs{Network: added})
		return err
	}
	return nil
}

// Withdraw takes back what Widen has granted. Destinations go at once, with their connections, also in the sandboxes
// that this one has replaced. A path cannot be taken from running shells, so it goes when Renew next makes a sandbox.
func (s *Sandbox) Withdraw(n Needs) {
	for _, box := range append(s.earlier(), s) {
		_ = box.rewiden(func(t *terms) { // Only an address that is added can fail.
			t.widening.reach = slices.DeleteFunc(slices.Clone(t.widening.reach), func(rule egress.Rule) bool { return slices.Contains(n.Network, rule.String()) })
			t.widening.overdrawn = t.widening.overdrawn || len(n.Show)+len(n.Write) > 0
		})
	}
}

// Overdrawn reports whether the shells have a path that was granted by an answer which no longer
// counts. asks says whether the present grant has Ask, without which none does. It is false for nil.
func (s *Sandbox) Overdrawn(asks bool) bool {
	if s == nil {
		return false
	}
	w := s.terms.Load().widening
	return w.hasPaths && (w.overdrawn || !asks)
}

// rewiden changes the widening, for running shells too.
func (s *Sandbox) rewiden(change func(*terms)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.terms.Load()
	t := was.changed(change)
	s.terms.Store(&t)
	in := s.isolation
	if s.closed || in == nil || in.isGone() || in.gateway == nil || slices.Equal(t.Allow, was.Allow) {
		return nil
	}
	return in.gateway.SetPolicy(t.Policy)
}

// changed returns a copy of the terms after a change, which sees only the grant's own destinations in Allow.
func (t *terms) changed(change func(*terms)) terms {
	next := *t
	next.Allow = t.Allow[:len(t.Allow)-len(t.widening.reach)]
	change(&next)
	if !next.Ask {
		next.widening.reach = nil
	}
	next.Allow = slices.Concat(next.Allow, next.widening.reach)
	return next
}
