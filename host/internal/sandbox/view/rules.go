package view

import (
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Rules are a Plan for shells that are not isolated. They read what isolated ones see, but with no
// mounts they find the copies of settings only through variables.
type Rules struct {
	tracker.ConfineRules
	Env []Variable
	// Texts has the copies of settings, by path.
	Texts map[string]string
}

// NewRules returns the rules of a layout. Of the contents' folders it uses Scratch alone.
func (c *Config) NewRules(l *Layout, in Contents) *Rules {
	k := in.Kit
	settings := filepath.Join(in.Scratch, SettingsFolder)
	r := &Rules{Env: k.variables(l.Closed), Texts: map[string]string{}, ConfineRules: tracker.ConfineRules{
		Write: slices.Clone(l.Write), Hide: slices.Clone(l.Hide), Network: l.Network, Read: append([]string{settings}, l.Shown...),
	}}
	shown := slices.Concat(system(), kernelFolders, []string{l.Workspace, resolver}, in.Repository, l.Show, k.Toolchains, k.Roots, k.Stores, k.Named)
	hidden := slices.Concat(l.Credentials, c.Private(l), systemSecrets())
	for _, s := range k.Settings {
		if slices.Contains(l.Show, s.Path) || paths.WithinAny(l.Hide, s.Path) {
			continue
		}
		r.Texts[filepath.Join(settings, s.Name)] = s.Text
		if s.Same && !paths.WithinAny(l.Credentials, s.Path) {
			shown = append(shown, s.Path)
			continue
		}
		hidden = append(hidden, s.Path)
		for _, name := range s.Variables {
			r.Env = append(r.Env, Variable{Name: name, Value: filepath.Join(settings, s.Name)})
		}
	}
	writable := append([]string{paths.Resolve(grant.SharedMemory)}, l.Write...)
	for _, path := range hidden {
		if !paths.Follow(path).Touches(writable...) { // Landlock cannot hide it there. If a credential were there, the shells would be isolated.
			r.Hide = append(r.Hide, path)
		}
	}
	for _, path := range shown {
		r.Visible = append(r.Visible, paths.Resolve(path))
	}
	return r
}
