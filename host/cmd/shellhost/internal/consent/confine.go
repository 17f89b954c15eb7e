package consent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// anyWorkspace stands for a client's. It is no folder of this machine, so that no link in one sways a comparison.
const anyWorkspace = "/dev/null/workspace"

// place describes a path of a grant for the user.
func place(path string) string {
	path = filepath.Clean(path)
	switch {
	case path == ".":
		return "the whole workspace (.)"
	case filepath.IsLocal(path):
		return path + " in the workspace"
	case filepath.IsAbs(path):
		return path
	}
	return path + ", outside the workspace"
}

func hasPath(list []string, path string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) })
}

// allowConfined adds what confined shells may do. Those that opt out of confinement may do it all.
func (g *Grant) allowConfined(w weight, in func(other *Grant) bool, format string, args ...any) *term {
	return g.add(w, func(other *Grant) bool { return other.plugin.Grant.Unconfined || in(other) }, format, args...)
}

func (g *Grant) confinement() {
	const powers = "run its commands unconfined: they can read and write all your files, your keys too, and use the network"
	switch grant := g.plugin.Grant; {
	case grant.Unconfined:
		g.add(gravest, func(other *Grant) bool { return other.plugin.Grant.Unconfined }, powers+" (confine: false, which takes it out of the sandbox; a host that is given --sandbox does not start)")
		return
	case g.open && grant.Confine == nil:
		g.allowConfined(gravest, func(other *Grant) bool { return other.open && other.plugin.Grant.Confine == nil }, powers+", under serve --sandbox=false and under call")
	case g.canStart() || grant.Confine != nil:
		g.add(restraint, always, "its commands are confined: they read only the system, your toolchains and the workspace")
		if len(g.confine.Write) == 0 {
			g.add(restraint, always, "they write only temporary files")
		}
		if g.open && !g.says("network") {
			g.add(restraint, always, "they have no network, but for a loopback of their own in the sandbox")
		} else if !g.confine.Network && !g.confine.Loopback {
			g.add(restraint, always, "they have no network")
		}
	}
	g.files()
	g.network()
	g.isolation()
}

func (g *Grant) files() {
	for _, path := range g.confine.Write {
		g.allowConfined(dangerous, func(other *Grant) bool { return other.writes(path) }, "write to %s", place(path)).implied = g.plugin.Grant.Confine == nil
	}
	for _, path := range g.confine.Show {
		g.allowConfined(gravest, func(other *Grant) bool { return hasPath(other.confine.Show, path) }, "read %s, and any secrets there (show)", place(path))
	}
	// A parent does not stand in for these, since they may be links that lead out of it.
	for _, path := range g.confine.Hide {
		g.add(restraint, func(other *Grant) bool { return hasPath(other.confine.Hide, path) }, "it cannot read %s (hide)", place(path))
	}
	for _, path := range g.confine.Protect {
		g.add(restraint, func(other *Grant) bool { return hasPath(other.confine.Protect, path) }, "it cannot change %s (protect)", place(path))
	}
}

// writes reports whether g's shells can write to path in every workspace.
func (g *Grant) writes(path string) bool {
	c := g.confine
	alike := slices.DeleteFunc(slices.Clone(c.Write), func(own string) bool {
		return (!filepath.IsLocal(own) || !filepath.IsLocal(path)) && (!filepath.IsAbs(own) || !filepath.IsAbs(path))
	})
	writing := func(list ...string) host.Confine {
		return host.Confine{Write: list, Hide: c.Hide, Protect: c.Protect, Isolate: new(true)}
	}
	return hasPath(c.Write, path) || len(alike) > 0 && grant.Within(writing(path), writing(alike...), anyWorkspace) == nil
}

func (g *Grant) network() {
	c := g.confine
	if c.Network {
		g.allowConfined(dangerous, func(other *Grant) bool { return other.confine.Network },
			"use the whole network and this machine's services, even in the sandbox, so that it can send away whatever it reads (network: inet)")
	}
	for _, entry := range c.Reach {
		g.allowConfined(dangerous, func(other *Grant) bool { return other.reaches(entry) }, "reach %s over the network", entry)
	}
	if c.Ask {
		g.allowConfined(dangerous, func(other *Grant) bool { return other.confine.Ask }, "ask you for more files, hosts or variables, or to run a command unconfined (confine.ask)")
	}
	if c.Loopback {
		g.allowConfined(ordinary, func(other *Grant) bool { return other.confine.Network || other.confine.Loopback }, "use a loopback network of its own")
	}
	publishes := func(port int) func(*Grant) bool {
		return func(other *Grant) bool {
			o := other.confine
			return o.Network || o.Loopback && o.Publish == nil || slices.Contains(o.Publish, port)
		}
	}
	for _, port := range c.Publish {
		g.allowConfined(ordinary, publishes(port), "serve port %d on this machine's loopback (publish)", port)
	}
	if c.Publish == nil && c.Loopback {
		g.allowConfined(ordinary, publishes(0), "serve any port that it listens on at this machine's loopback (publish)")
	} else if c.Publish != nil && len(c.Publish) == 0 && !c.Network {
		g.add(restraint, always, "none of its ports is served on this machine (publish: false)")
	}

	// In the sandbox, an open grant gets a loopback, its ports and the right to ask, unless it says otherwise.
	if !g.open {
		return
	}
	withhold := func(key string, narrower bool) {
		if narrower && g.says(key) {
			g.add(restraint, func(other *Grant) bool { return !other.open || other.says(key) }, "even in the sandbox it has %s: %s", key, g.entry.Get("confine").Get(key).JSON())
		}
	}
	withhold("network", !c.Network && !c.Loopback)
	withhold("publish", true)
	withhold("ask", !c.Ask)
}

// says reports whether a key under confine has a value.
func (g *Grant) says(key string) bool {
	v := g.entry.Get("confine").Get(key)
	return v != nil && (v.Kind == document.List || strings.TrimSpace(v.Text) != "")
}

func (g *Grant) reaches(entry string) bool {
	var rules []egress.Rule
	for _, own := range append([]string{entry}, g.confine.Reach...) {
		rule, _ := egress.ParseRule(own) // The loader has checked it.
		rules = append(rules, rule)
	}
	return g.confine.Network || rules[0].Within(rules[1:])
}

func (g *Grant) isolation() {
	refuses := func(g *Grant) bool { return g.confine.Isolate != nil && !*g.confine.Isolate }
	if refuses(g) {
		g.allowConfined(dangerous, refuses, "never be isolated (isolate: false, which takes it out of the sandbox; a host that is given --sandbox does not start)")
	} else if g.isolated() {
		g.add(restraint, (*Grant).isolated, "its commands are isolated: they have their own /tmp, and cannot change git's hooks or the agents' settings")
	}
}

func (g *Grant) isolated() bool {
	c := g.confine
	if c.Isolate != nil {
		return *c.Isolate
	}
	return c.Loopback || len(c.Protect) > 0 || slices.ContainsFunc(c.Hide, func(hidden string) bool {
		return slices.ContainsFunc(c.Write, func(dir string) bool {
			return paths.Within(paths.Abs(anyWorkspace, dir), paths.Abs(anyWorkspace, hidden))
		})
	})
}
