package install

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// A Change is what is to become of one plugin.
type Change struct {
	Name string
	// Module is nil for a removal.
	Module *Module
	// Notes are sentences for the operator. They may contain a stranger's text.
	Notes []string
	// tools names those of the module, once File.Check has passed.
	tools []string
	// The entry is nil before an addition, and after a removal.
	before, after *document.Value
}

func (c *Change) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Add returns the change that installs a module under a name, with the grant that its manifest asks for.
func (f *File) Add(m *Module, name string) (*Change, error) {
	if f.broken != nil {
		return nil, f.broken
	}
	if err := manifest.CheckName(name); err != nil {
		return nil, fmt.Errorf("%w; choose another with --name", err)
	}
	if taken := f.entry(name); taken != nil {
		mend := "give this one another --name"
		if m.Source != "" && text(taken, "source") == m.Source {
			mend = "shellhost update " + name + " fetches it again"
		}
		return nil, fmt.Errorf("%s already has a plugin called %s; %s", f.Path(), name, mend)
	}
	c := &Change{Name: name, Module: m, after: m.request().Clone()}
	if m.Manifest == nil {
		c.note("It has no manifest, so it is added with no grant. If it needs to run commands, list them under allow in its entry.")
	}
	if m.Source == "" {
		c.note("It comes from a pipe, so shellhost update cannot fetch it again.")
	} else {
		c.after.Set("source", document.NewString(m.Source), keys(c.after)...)
	}
	for _, client := range f.loaded.Clients {
		if client.Plugins != nil {
			c.note("The client %s will not have it until you add it to that client's plugins.", client.Name)
		}
	}
	return c, f.pin(c)
}

// request returns the entry that the module asks for.
func (m *Module) request() *document.Value {
	if m.Manifest == nil {
		return document.NewMap()
	}
	return m.Manifest.Entry
}

func keys(v *document.Value) (names []string) {
	for _, key := range cmp.Or(v, document.NewMap()).Keys {
		names = append(names, key.Text)
	}
	return names
}

// pin has the entry name the copy of its module, and that module's digest.
func (f *File) pin(c *Change) error {
	store, err := f.store()
	path := filepath.Join(store, c.Name+"-"+c.Module.SHA256[:16]+".wasm")
	c.after.Set("sha256", document.NewString(c.Module.SHA256), keys(c.after)...)
	c.after.Set("path", document.NewString(path), keys(c.after)...)
	return err
}

// Updatable returns the plugins that have a source: all of them, or the one that is named.
func (f *File) Updatable(names ...string) ([]string, error) {
	if f.broken != nil {
		return nil, f.broken
	}
	lacksSource := func(name string) bool {
		return text(f.entry(name), "source") == "" || text(f.entry(name), "path") == ""
	}
	for _, name := range names {
		if f.entry(name) == nil {
			return nil, f.unknown(name)
		} else if lacksSource(name) {
			return nil, fmt.Errorf("%s has no source to fetch from, since shellhost add did not install it", name)
		}
	}
	if len(names) > 0 {
		return names, nil
	}
	return slices.DeleteFunc(f.Names(), lacksSource), nil
}

// Update fetches a plugin that is Updatable, and returns the change that brings it up to date. That is nil if it is so already.
func (f *File) Update(ctx context.Context, name string, untrusted paths.Untrusted) (*Change, error) {
	if err := manifest.CheckName(name); err != nil { // It becomes part of a file's name.
		return nil, err
	}
	c := &Change{Name: name, before: f.entry(name)}
	var err error
	if c.Module, err = Fetch(ctx, text(c.before, "source"), filepath.Dir(f.Path()), untrusted); err != nil {
		return nil, err
	}
	p := f.plugin(name)
	installed, err := ReadModule(p)
	if err == nil && digest(installed) == c.Module.SHA256 {
		return nil, nil
	}
	old := new(Module)
	if err == nil {
		old.Manifest, err = manifest.Read(installed)
	}
	base := old.request()
	theirs := c.Module.request()
	switch {
	case p.SHA256 == c.Module.SHA256:
		c.note("Its module is put back, since %v.", err)
		base = theirs
	case err != nil:
		c.note("Its grant stays as you have it: your edits cannot be told from its old request, since %v. Remove it and add it again to take the new request.", err)
		base = theirs.Clone().Set("version", manifest.AsText(c.before.Get("version")))
	case c.Module.Manifest == nil && old.Manifest != nil:
		c.note("The new module has no manifest, so its grant stays as you have it.")
		theirs = base.Clone().Set("version", nil)
	}
	c.after = c.merge("", base, c.before, theirs).Clone()
	if store, _ := f.store(); filepath.Dir(p.Path) != store {
		c.note("Its path was %s. That file is left where it is, and no longer used.", p.Path)
	}
	return c, f.pin(c)
}

func (f *File) plugin(name string) host.Plugin {
	plugins := f.loaded.Host.Plugins
	return plugins[slices.IndexFunc(plugins, func(p host.Plugin) bool { return p.Name == name })]
}

// ReadModule returns a plugin's module, unless that is not the one that was pinned.
func ReadModule(p host.Plugin) ([]byte, error) {
	module, err := bounded.ReadFile(p.Path, "a module", wasm.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("the module cannot be read (%w)", err)
	} else if p.SHA256 != "" && digest(module) != p.SHA256 {
		return nil, fmt.Errorf("%s does not have the pinned sha256", p.Path)
	}
	return module, nil
}

// Remove returns the change that takes a plugin out.
func (f *File) Remove(name string) (*Change, error) {
	c := &Change{Name: name, before: f.entry(name)}
	if c.before == nil {
		return nil, f.unknown(name)
	}
	if len(f.root.Get("plugins").Keys) == 1 {
		c.note("No plugin is left, so a host offers no tools. For the built-in ones, write %s: {} under plugins.", host.BuiltinName)
	}
	return c, nil
}
