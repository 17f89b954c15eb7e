package scenario

import (
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
)

// needKeys are those of needs, in the order of listsOf.
var needKeys = []string{"show", "write", "network", "env"}

func listsOf(n *abi.Needs) []*[]string { return []*[]string{&n.Show, &n.Write, &n.Network, &n.Env} }

// needsMatch reports whether each expected entry matches one that was asked for, and the other way round.
func needsMatch(expected, asked abi.Needs, folders script.Folders) bool {
	matches := func(pattern, entry string) bool { return script.Matches(folders.Expand(pattern), entry) }
	for i, patterns := range listsOf(&expected) {
		entries := *listsOf(&asked)[i]
		for _, pattern := range *patterns {
			if !slices.ContainsFunc(entries, func(entry string) bool { return matches(pattern, entry) }) {
				return false
			}
		}
		for _, entry := range entries {
			if !slices.ContainsFunc(*patterns, func(pattern string) bool { return matches(pattern, entry) }) {
				return false
			}
		}
	}
	return true
}

// needsSpec returns needs as a scenario has them.
func needsSpec(n abi.Needs, folders script.Folders) *document.Value {
	spec := document.NewMap()
	for i, entries := range listsOf(&n) {
		var items []*document.Value
		for _, entry := range *entries {
			items = append(items, document.NewString(folders.Abridge(entry)))
		}
		if items != nil {
			spec.Set(needKeys[i], document.NewList(items...))
		}
	}
	return spec
}

func (d *decoder) needs(v *document.Value) (n abi.Needs) {
	if v.Absent() || !d.object(v, "needs", needKeys...) {
		return n
	}
	for i, entries := range listsOf(&n) {
		for _, item := range list(v.Get(needKeys[i])) {
			*entries = append(*entries, d.text(item))
		}
	}
	return n
}
