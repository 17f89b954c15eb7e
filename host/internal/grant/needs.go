package grant

import (
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// Needs are what a start asks for on top of a grant. The functions here take them in
// canonical form: paths are absolute and have no links, and destinations are spelt as by egress.
type Needs = abi.Needs

// Join returns the entries of all, and shares nothing with them.
func Join(all ...Needs) (sum Needs) {
	for _, n := range all {
		sum.Show = union(sum.Show, n.Show)
		sum.Write = union(sum.Write, n.Write)
		sum.Network = union(sum.Network, n.Network)
		sum.Env = union(sum.Env, n.Env)
	}
	return sum
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Split returns each entry by itself.
func Split(n Needs) (each []Needs) {
	for _, path := range n.Write {
		each = append(each, Needs{Write: []string{path}})
	}
	for _, path := range n.Show {
		each = append(each, Needs{Show: []string{path}})
	}
	for _, entry := range n.Network {
		each = append(each, Needs{Network: []string{entry}})
	}
	for _, name := range n.Env {
		each = append(each, Needs{Env: []string{name}})
	}
	return each
}

// Beyond returns the entries of n that have does not cover. Whoever may write a path may read it.
func Beyond(n, have Needs) Needs {
	reach := Destinations(Confine{Reach: have.Network})
	return Needs{
		Show:  without(n.Show, func(path string) bool { return paths.WithinAny(have.Show, path) || paths.WithinAny(have.Write, path) }),
		Write: without(n.Write, func(path string) bool { return paths.WithinAny(have.Write, path) }),
		Network: without(n.Network, func(entry string) bool {
			rule, err := egress.ParseRule(entry)
			return err == nil && rule.Within(reach)
		}),
		Env: without(n.Env, func(name string) bool { return slices.Contains(have.Env, name) }),
	}
}

// Except returns n without exactly the entries of other.
func Except(n, other Needs) Needs {
	in := func(list []string) func(string) bool {
		return func(entry string) bool { return slices.Contains(list, entry) }
	}
	return Needs{
		Show: without(n.Show, in(other.Show)), Write: without(n.Write, in(other.Write)),
		Network: without(n.Network, in(other.Network)), Env: without(n.Env, in(other.Env)),
	}
}

// Reaching returns the entries of n that allow a destination, which is host:port.
func Reaching(n Needs, destination string) Needs {
	return Needs{Network: without(n.Network, func(entry string) bool {
		return Beyond(Needs{Network: []string{destination}}, Needs{Network: []string{entry}}).Len() > 0
	})}
}

func without(list []string, drop func(string) bool) (kept []string) {
	for _, entry := range list {
		if !drop(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Passing returns terms under which shells inherit these variables too.
func (t *Terms) Passing(names []string) (*Terms, error) {
	if len(names) == 0 {
		return t, nil
	}
	wider := *t
	wider.rules.PassEnv = slices.Concat(t.rules.PassEnv, names)
	var err error
	wider.Policy, err = policy.New(wider.rules, wider.scope)
	return &wider, err
}

// Withholds returns those of the names whose variables the host has, and shells lack or get only in part.
// It is an error if one has a token of the host's own.
func (t *Terms) Withholds(names []string) ([]string, error) {
	if err := t.Policy.CheckPassable(names); err != nil {
		return nil, err
	}
	wider, err := t.Passing(names)
	if err != nil {
		return nil, err
	}
	return without(union(names, nil), func(name string) bool { return t.Policy.Agrees(wider.Policy, name) }), nil
}
