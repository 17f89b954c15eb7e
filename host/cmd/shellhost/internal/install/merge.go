package install

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/internal/document"
)

// plainLists are the keys whose absence means an empty list.
var plainLists = []string{"allow", "deny", "ask", "binPath", "setEnv", "passEnv", "confine.hide", "confine.show", "confine.protect"}

func same(a, b *document.Value) bool { return manifest.AsText(a).Equal(manifest.AsText(b)) }

// merge returns ours, the operator's value of a key, with what the author has changed from base to theirs. Where
// both have changed one thing, ours stays. A nil value is a key that is absent, and the key "" is the whole entry.
func (c *Change) merge(key string, base, ours, theirs *document.Value) *document.Value {
	all := func(test func(*document.Value) bool) bool { return test(base) && test(ours) && test(theirs) }
	switch {
	case same(base, theirs) || same(ours, theirs):
		return ours
	case same(base, ours):
		return theirs
	case all(func(v *document.Value) bool { return isMap(key, v) }):
		return c.mergeMaps(key, base, ours, theirs)
	case key == "allow" && isOpen(ours): // Another rule beside it would close the grant.
	case slices.Contains(plainLists, key), key == "confine.write" && ours != nil,
		ours != nil && all(func(v *document.Value) bool { return v == nil || v.Kind == document.List }):
		return mergeLists(base, ours, theirs)
	}
	c.note("You and its author both changed %s. Yours stays: %s, and not %s.", key, show(ours), show(theirs))
	return ours
}

func show(v *document.Value) string {
	if v == nil {
		return "the default"
	}
	return manifest.AsText(v).JSON()
}

// isMap reports whether a key's value has keys of its own, or means the same as having none.
func isMap(key string, v *document.Value) bool {
	switch key {
	case "", "config", "eachShell":
		return true
	case "confine":
		return v.Absent() || v.Kind == document.Map || v.JSON() == "true"
	}
	return false
}

func isOpen(allow *document.Value) bool {
	rules := allow.List()
	return len(rules) == 1 && strings.TrimSpace(rules[0].Text) == "*"
}

func (c *Change) mergeMaps(key string, base, ours, theirs *document.Value) *document.Value {
	merged := document.NewMap()
	done := map[string]bool{}
	for _, name := range slices.Concat(keys(ours), keys(theirs)) {
		if !done[name] {
			done[name] = true
			merged.Set(name, c.merge(strings.TrimPrefix(key+"."+name, "."), base.Get(name), ours.Get(name), theirs.Get(name)))
		}
	}
	if len(merged.Keys) == 0 && len(keys(ours)) == 0 {
		return ours
	}
	return merged
}

func mergeLists(base, ours, theirs *document.Value) *document.Value {
	has := func(list, item *document.Value) bool {
		return slices.ContainsFunc(list.List(), func(other *document.Value) bool {
			return strings.TrimSpace(manifest.AsText(other).Text) == strings.TrimSpace(manifest.AsText(item).Text)
		})
	}
	merged := document.NewList()
	for _, item := range ours.List() {
		if has(theirs, item) || !has(base, item) {
			merged.Items = append(merged.Items, item)
		}
	}
	for _, item := range theirs.List() {
		if !has(base, item) && !has(merged, item) {
			merged.Items = append(merged.Items, item)
		}
	}
	if same(merged, document.NewList(ours.List()...)) {
		return ours
	}
	return merged
}
