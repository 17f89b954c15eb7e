package view

import (
	"maps"
	"slices"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
)

// A Kit is what shells need of the user's tools and of the system's settings, as those were at one time.
type Kit struct {
	*tools.Kit
	system map[string]string // from systemTexts
	stamps *Stamps
}

// FindKit reads the user's settings, and the files that the repository's include. Those were named in sources.
func (c *Config) FindKit(l *Layout, includes, sources []string) (*Kit, error) {
	k := &Kit{stamps: NewStamps()}
	u := tools.User{Environ: c.Environ, Home: l.Home(), Workspace: l.Workspace, Untrusted: l.Untrusted, Proxies: l.Network, Isolated: l.Isolated}
	u.GitIncludes = includes
	if l.Isolated {
		u.Home = l.InnerHome()
		k.system = systemTexts(u.Home, k.stamps)
	}
	var err error
	if k.Kit, err = tools.Find(u); err != nil {
		return nil, err
	}
	for _, path := range append(k.Sources, sources...) {
		k.stamps.watchAbsent(path)
	}
	return k, nil
}

// Stale reports whether the kit must be found again. It is true for nil.
func (k *Kit) Stale() bool { return k == nil || k.stamps.Stale() }

// Copies reports whether shells get a copy of the settings at a path that has no links. It is false for nil.
func (k *Kit) Copies(path string) bool {
	return k != nil && slices.ContainsFunc(k.Settings, func(s tools.Setting) bool { return paths.Resolve(s.Path) == path })
}

// Replace has isolated shells get these texts in place of the system's files.
func (k *Kit) Replace(texts map[string]string) { maps.Copy(k.system, texts) }

// variables returns those that the tools need. A closed grant has chosen its PATH.
func (k *Kit) variables(closed bool) (all []Variable) {
	for _, v := range k.Env {
		if !closed || v.Name != "PATH" {
			all = append(all, Variable{Name: v.Name, Value: v.Value, Append: v.Append})
		}
	}
	return all
}
