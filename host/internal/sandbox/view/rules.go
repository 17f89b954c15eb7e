package view

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	// Links has the text of each link to make, by path.
	Links map[string]string
}

// NewRules returns the rules of a layout. Of the contents' folders it uses Scratch alone.
func (c *Config) NewRules(l *Layout, in Contents) *Rules {
	k := in.Kit
	settings := filepath.Join(in.Scratch, SettingsFolder)
	r := &Rules{Env: k.variables(l.Closed), Texts: map[string]string{}, ConfineRules: tracker.ConfineRules{
		Write: slices.Clone(l.Write), Hide: slices.Clone(l.Hide), Network: l.Network, Read: append([]string{settings}, l.Shown...),
	}}
	shown := slices.Concat(system(), kernelFolders, []string{l.Workspace, resolver}, in.Repository, l.Show, k.Toolchains, k.Roots, k.Stores, k.Named)
	hidden := slices.Concat(l.Credentials, c.Private(l), systemSecrets(), k.Private)
	for _, s := range k.Settings {
		if l.reveals(s.Path) || paths.WithinAny(l.Hide, s.Path) {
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
	r.moveConfigHome(k, configHome(c.Environ, l.Home()), filepath.Join(settings, "config-home"), hidden)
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

// moveConfigHome points XDG_CONFIG_HOME at a folder with copies, if a hidden file there has no variable of its own.
// pnpm would go on without its file, and so with the public registry. All else in that folder leads to the user's.
func (r *Rules) moveConfigHome(k *Kit, home, moved string, hidden []string) {
	var copied []string // the tools' folders
	for _, s := range k.Settings {
		if len(s.Variables) == 0 && slices.Contains(hidden, s.Path) && filepath.Dir(filepath.Dir(s.Path)) == home && filepath.Base(filepath.Dir(s.Path)) != "git" {
			copied = append(copied, filepath.Dir(s.Path))
		}
	}
	if len(copied) == 0 {
		return
	}
	for _, s := range k.Settings {
		if paths.WithinAny(copied, s.Path) {
			r.Texts[moved+strings.TrimPrefix(s.Path, home)] = s.Text
		}
	}
	r.Links = map[string]string{}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if path := filepath.Join(home, entry.Name()); !slices.Contains(copied, path) {
			r.Links[filepath.Join(moved, entry.Name())] = path
		}
	}
	r.Env = append(r.Env, Variable{Name: "XDG_CONFIG_HOME", Value: moved})
}
