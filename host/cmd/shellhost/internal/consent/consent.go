// Package consent says in plain words what a plugin's entry grants, and what one entry grants beyond another.
package consent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/policy"
)

// A weight orders terms, the gravest first.
type weight int

const (
	gravest weight = iota
	dangerous
	ordinary
	// A restraint takes power away, so that it is its removal that widens a grant.
	restraint
)

// A term is one thing that a grant allows, or a limit that it sets.
type term struct {
	weight weight
	text   string
	// in reports whether another grant has this term or a stronger one. If in doubt it returns false.
	in func(other *Grant) bool
	// implied marks a default, which is worth a line only when it is a change.
	implied bool
}

// A Grant is a plugin's entry, parsed into terms.
type Grant struct {
	entry  *document.Value
	plugin host.Plugin
	open   bool
	// confine has the defaults filled in. Those of an open grant apply once a flag confines it.
	confine host.Confine
	terms   []term
}

// Read parses an entry.
func Read(entry *document.Value) (*Grant, error) {
	var p host.Plugin
	if err := config.DecodePlugin("the entry", entry, &p); err != nil {
		return nil, err
	}
	return newGrant(entry, p), nil
}

func newGrant(entry *document.Value, p host.Plugin) *Grant {
	g := &Grant{entry: entry, plugin: p, open: policy.IsOpen(p.Grant.Allow), confine: *cmp.Or(p.Grant.Confine, &host.Confine{})}
	if g.open && g.confine.Write == nil {
		g.confine.Write = []string{"."}
	}
	g.commands()
	g.environment()
	g.confinement()
	g.resources()
	g.settings()
	g.unexplained()
	slices.SortStableFunc(g.terms, func(a, b term) int { return cmp.Compare(a.weight, b.weight) })
	return g
}

func (g *Grant) add(w weight, in func(other *Grant) bool, format string, args ...any) *term {
	g.terms = append(g.terms, term{weight: w, in: in, text: render.Line(fmt.Sprintf(format, args...))})
	return &g.terms[len(g.terms)-1]
}

func always(*Grant) bool { return true }

// explained lists, by parent key, the keys of an entry that this package describes or that grant nothing.
var explained = map[string][]string{
	"": {"path", "sha256", "source", "version", "description", "why", "allow", "deny", "ask", "binPath", "stdin", "setEnv", "passEnv",
		"shells", "confine", "eachShell", "config", "memory", "computeTime", "maxWait"},
	"confine":   {"write", "hide", "show", "protect", "network", "publish", "isolate", "ask"},
	"eachShell": {"memory", "processes"},
}

// unexplained takes a key that the loader knows, and this package does not, as both a danger and a restraint.
func (g *Grant) unexplained() {
	for _, parent := range []string{"", "confine", "eachShell"} {
		below := func(g *Grant) *document.Value {
			if parent == "" {
				return g.entry
			}
			return g.entry.Get(parent)
		}
		for _, key := range cmp.Or(below(g), document.NewMap()).Keys {
			if slices.Contains(explained[parent], key.Text) {
				continue
			}
			value := below(g).Get(key.Text)
			same := func(other *Grant) bool { return value.Equal(below(other).Get(key.Text)) }
			text := strings.TrimPrefix(parent+"."+key.Text, ".") + ": " + value.JSON()
			g.add(gravest, same, "have %s, which this command cannot explain", text)
			g.add(restraint, same, "%s", text).implied = true
		}
	}
}

// A Request is lines of text for a person to agree to. They are safe to print.
type Request struct {
	Text string
	// Dangers counts the lines that are marked with !.
	Dangers int
}

func (r *Request) section(title string, terms []term) {
	if len(terms) > 0 {
		r.Text += title + "\n"
	}
	for _, t := range terms {
		mark := "-"
		if t.weight <= dangerous {
			mark = "!"
			r.Dangers++
		}
		r.Text += "  " + mark + " " + t.text + "\n"
	}
}

// sort returns the terms that pass a test: those that allow something, and the restraints.
func (g *Grant) sort(keep func(term) bool) (powers, restraints []term) {
	for _, t := range g.terms {
		if keep(t) && t.weight == restraint {
			restraints = append(restraints, t)
		} else if keep(t) {
			powers = append(powers, t)
		}
	}
	return powers, restraints
}

// Request returns all that the grant says, the dangerous parts first.
func (g *Grant) Request() (r Request) {
	powers, restraints := g.sort(func(t term) bool { return !t.implied })
	r.section("It asks to:", powers)
	r.section("It has these restrictions:", restraints)
	if !g.canStart() {
		r.Text += "It may run no command.\n"
	}
	return r
}

// Beyond returns what g would allow that old does not. Its Text is empty if that is nothing.
func (g *Grant) Beyond(old *Grant) (r Request) {
	gained, _ := g.sort(func(t term) bool { return !t.in(old) })
	_, lifted := old.sort(func(t term) bool { return !t.in(g) })
	for i := range lifted {
		lifted[i].weight = dangerous
	}
	r.section("It would lose these restrictions:", lifted)
	r.section("It now asks to:", gained)
	return r
}

// ShortOf returns what old allows and g would not.
func (g *Grant) ShortOf(old *Grant) string {
	lost, _ := old.sort(func(t term) bool { return !t.implied && !t.in(g) })
	_, added := g.sort(func(t term) bool { return !t.implied && !t.in(old) })
	for i := range lost {
		lost[i].weight = ordinary
	}
	var r Request
	r.section("It no longer asks to:", lost)
	r.section("It would gain these restrictions:", added)
	return r.Text
}

func (g *Grant) canStart() bool { return len(g.plugin.Grant.Allow)+len(g.plugin.Grant.Ask) > 0 }
