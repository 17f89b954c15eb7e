package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// confineKeys says which keys an entry has given a value.
type confineKeys struct{ network, ask bool }

// Confine confines each plugin whose entry does not say confine itself.
func (f *File) Confine() {
	for i := range f.Host.Plugins {
		if grant := &f.Host.Plugins[i].Grant; grant.Confine == nil && !grant.Unconfined {
			grant.Confine = &host.Confine{}
		}
	}
}

// LoadSandboxed is Load, but confines and isolates every plugin, and fails if an entry opts out. Those
// with an open grant also get a loopback of their own, and may ask, unless their entry says otherwise.
func LoadSandboxed(path string) (*File, error) { return loadSandboxed(path, true) }

// LoadServed is LoadSandboxed, but leaves as it is a plugin whose entry has confine: false or isolate: false.
// It is how shellhost serve reads its file, unless a flag says otherwise.
func LoadServed(path string) (*File, error) { return loadSandboxed(path, false) }

func loadSandboxed(path string, all bool) (*File, error) {
	const refusal = "plugin %s has %s: false, but --sandbox applies to every plugin; remove the one or the other"
	d := newDecoder(path)
	f, err := d.load()
	if err != nil {
		return nil, err
	}
	f.Confine()
	for _, p := range f.Host.Plugins {
		c := p.Grant.Confine
		switch optsOut := c == nil || c.Isolate != nil && !*c.Isolate; {
		case optsOut && !all:
			continue
		case c == nil:
			return nil, fmt.Errorf(refusal, p.Name, "confine")
		case optsOut:
			return nil, fmt.Errorf(refusal, p.Name, "isolate")
		}
		c.Isolate = new(true)
		if policy.IsOpen(p.Grant.Allow) {
			c.Loopback = c.Loopback || !d.said[c].network
			c.Ask = c.Ask || !d.said[c].ask
		}
	}
	return f, nil
}

// AllowNet adds entries such as example.com to what the confined shells of open grants may reach.
func (f *File) AllowNet(entries ...string) error {
	for _, entry := range entries {
		if _, err := egress.ParseRule(entry); err != nil {
			return fmt.Errorf("--allow-net: %w", err)
		}
	}
	used := len(entries) == 0
	for _, p := range f.Host.Plugins {
		switch c := p.Grant.Confine; {
		case !policy.IsOpen(p.Grant.Allow) || c == nil:
		case c.Network: // They reach everything.
			used = true
		default:
			c.Reach = slices.Concat(c.Reach, entries)
			used = true
		}
	}
	if !used {
		return errors.New("--allow-net would change nothing, since no plugin with an open grant is confined; use the sandbox (--sandbox), or name it in a closed grant's confine.network")
	}
	return nil
}

func (d decoder) confine(v *document.Value, g *host.Grant) error {
	c := &host.Confine{}
	g.Confine = c
	g.Unconfined = false
	if v.Kind == document.Map {
		var ask *bool
		var said confineKeys
		err := d.object(v, map[string]setter{
			"write":   d.list(&c.Write, parseConfinePath),
			"hide":    d.list(&c.Hide, parseConfinePath),
			"protect": d.list(&c.Protect, parseConfinePath),
			"show":    d.list(&c.Show, parseConfinePath),
			"isolate": one(&c.Isolate, parseOptionalBool),
			"ask":     one(&ask, parseOptionalBool),
			"publish": func(v *document.Value) error { return d.publish(v, c) },
			"network": func(v *document.Value) (err error) {
				said.network, err = d.network(v, c)
				return err
			},
		})
		said.ask = ask != nil
		c.Ask = ask != nil && *ask
		d.said[c] = said
		return err
	}
	on := true
	if err := one(&on, document.ParseBool)(v); err != nil {
		return errors.New("write true, false, or keys such as {write: [.], network: inet}")
	}
	if !on {
		g.Confine = nil
		g.Unconfined = true
	}
	return nil
}

func parseOptionalBool(s string) (*bool, error) {
	value, err := document.ParseBool(s)
	return &value, err
}

// network reads one of three words, or a list of destinations. It reports whether there was a value.
func (d decoder) network(v *document.Value, c *host.Confine) (said bool, err error) {
	const choices = "write none, loopback, inet, or a list such as [example.com, localhost:6379]"
	if v.Kind != document.List {
		s, err := text(v)
		switch word := squeeze(s); {
		case err != nil:
			return false, errors.New(choices)
		case word == "" || word == "none" || word == "inet" || word == "loopback":
			c.Network = word == "inet"
			c.Loopback = word == "loopback"
			return word != "", nil
		case !strings.ContainsAny(word, ".:"): // It is more likely a slip than the name of a host.
			return false, fmt.Errorf("%q is not a choice; %s", strings.TrimSpace(s), choices)
		}
	}
	c.Loopback = true
	return true, d.list(&c.Reach, func(s string) (string, error) {
		if word := squeeze(s); word == "none" || word == "inet" || word == "loopback" {
			return "", fmt.Errorf("%s cannot be in a list, which always has a loopback; %s", word, choices)
		}
		_, err := egress.ParseRule(s)
		return s, err
	})(v)
}

// publish reads true, false or a list of ports.
func (d decoder) publish(v *document.Value, c *host.Confine) error {
	if _, err := strconv.Atoi(v.Text); err != nil && v.Kind != document.List {
		all := true
		if one(&all, document.ParseBool)(v) != nil {
			return errors.New("write false, or a list of ports such as [3000, 8080]")
		}
		if !all {
			c.Publish = []int{}
		}
		return nil
	}
	c.Publish = []int{}
	return d.list(new([]string), func(s string) (string, error) {
		port, err := strconv.ParseUint(s, 10, 16)
		if err != nil || port == 0 {
			return "", fmt.Errorf("%q is not a port; write a number from 1 to 65535", s)
		}
		c.Publish = append(c.Publish, int(port))
		return s, nil
	})(v)
}
