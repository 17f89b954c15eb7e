// Package install adds, updates and removes the plugins of a configuration file.
//
// Each of these first makes a Change, which touches nothing. File.Check finds what
// a host would refuse in the result, and File.Commit carries it out in one step.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/replace"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// maxConfig is the loader's limit.
const maxConfig = 1 << 20

// A File is a configuration as it stood when it was opened. It need not exist.
type File struct {
	disk replace.File
	// root is a map, and has the key plugins even if the file leaves that to its default.
	root *document.Value
	// loaded is nil, and broken is set, if the loader refuses the file. A removal may yet mend it.
	loaded *config.File
	broken error
}

// Open reads the configuration at an absolute path.
func Open(path string) (*File, error) {
	disk, err := replace.Read(path, "a configuration", maxConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration %s: %w", path, err)
	}
	f := &File{disk: disk}
	if f.root, err = document.Parse(path, disk.Old); err != nil {
		return nil, err
	}
	f.loaded, f.broken = config.Parse(path, disk.Old)
	if f.root.Absent() {
		f.root = document.NewMap()
	}
	switch plugins := f.root.Get("plugins"); {
	case f.root.Kind != document.Map, !plugins.Absent() && plugins.Kind != document.Map:
		return nil, f.broken
	case plugins == nil:
		f.root.Set("plugins", document.NewMap().Set(host.BuiltinName, document.NewMap()), "clients")
	case plugins.Absent():
		f.root.Set("plugins", document.NewMap())
	}
	return f, nil
}

// Path returns where the file is.
func (f *File) Path() string { return f.disk.Path }

// Exists reports whether there is such a file yet.
func (f *File) Exists() bool { return f.disk.Exists() }

// Config returns what a host would read from the file.
func (f *File) Config() (*config.File, error) { return f.loaded, f.broken }

func (f *File) entry(name string) *document.Value { return f.root.Get("plugins").Get(name) }

// Names returns those of the file's plugins.
func (f *File) Names() []string { return keys(f.root.Get("plugins")) }

func (f *File) unknown(name string) error {
	return fmt.Errorf("no plugin is called %q; %s has [%s]", name, f.Path(), strings.Join(f.Names(), ", "))
}

// text returns the value of one of an entry's keys, or "".
func text(entry *document.Value, key string) string {
	if v := entry.Get(key); v != nil {
		return strings.TrimSpace(v.Text)
	}
	return ""
}

// store returns the folder of this configuration's modules. Each configuration
// has its own, so that it can delete a module without knowing of the others.
func (f *File) store() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) { // The specification has a relative one ignored.
		data = filepath.Join(os.Getenv("HOME"), ".local", "share")
		if !filepath.IsAbs(data) {
			return "", errors.New("there is nowhere to keep modules: set HOME or XDG_DATA_HOME")
		}
	}
	target, err := replace.Target(f.Path())
	return filepath.Join(data, "shellhost", "plugins", digest([]byte(target))[:12]), err
}

// edit returns the file's text with the changes made, and what the loader makes of that.
func (f *File) edit(changes []*Change) ([]byte, *config.File, error) {
	want := f.root.Clone()
	for _, c := range changes {
		want.Get("plugins").Set(c.Name, c.after)
		if c.after == nil {
			removeFromClients(want.Get("clients"), c.Name)
		}
	}
	edited, err := document.Edit(f.disk.Old, want)
	if err == nil {
		err = f.disk.CheckWritable()
	}
	if err == nil && len(edited) > maxConfig {
		err = fmt.Errorf("it would be past the limit of %d MiB", maxConfig>>20)
	}
	if err == nil {
		// To Edit, values may be equal that the loader tells apart.
		if got, _ := document.Parse(f.Path(), edited); !manifest.AsText(got).Equal(manifest.AsText(want)) {
			err = errors.New("a value would change its meaning; put numbers such as 1.10 in quotes")
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot edit %s: %w", f.Path(), err)
	}
	loaded, err := config.Parse(f.Path(), edited)
	if err != nil && f.broken != nil {
		return nil, nil, f.broken
	} else if at, ok := errors.AsType[*document.Error](err); ok { // Its line is not one of the file's.
		return nil, nil, fmt.Errorf("a host would refuse the result: %s", at.Message)
	}
	return edited, loaded, err
}

// removeFromClients leaves an empty list where the plugin was the only one, since no list would mean all.
func removeFromClients(clients *document.Value, name string) {
	if clients == nil {
		return
	}
	for _, client := range clients.Items {
		listed := client.Get("plugins").List()
		left := slices.DeleteFunc(slices.Clone(listed), func(v *document.Value) bool { return strings.TrimSpace(v.Text) == name })
		if len(left) < len(listed) {
			client.Set("plugins", document.NewList(left...))
		}
	}
}

// Commit makes all of the changes or none. What others have meanwhile changed in the file stays, unless it is one of these plugins.
func (f *File) Commit(ctx context.Context, changes ...*Change) error {
	if err := f.commit(ctx, changes); err != nil {
		return fmt.Errorf("%s is as it was: %w", f.Path(), err)
	}
	return nil
}

func (f *File) commit(ctx context.Context, changes []*Change) error {
	lock, err := replace.Lock(f.Path())
	if err != nil {
		return err
	}
	defer lock.Close()
	now, err := Open(f.Path())
	if err != nil {
		return err
	}
	if !slices.Equal(now.disk.Old, f.disk.Old) {
		for _, c := range changes {
			if !manifest.AsText(now.entry(c.Name)).Equal(manifest.AsText(c.before)) {
				return fmt.Errorf("the entry of %s was changed meanwhile; run the command again", c.Name)
			}
		}
		if _, err := now.Check(ctx, changes...); err != nil {
			return err
		}
	}
	edited, loaded, err := now.edit(changes)
	if err != nil {
		return err
	}
	// A module's file is named by its digest and written first, so the configuration never names one that is not there.
	for _, c := range changes {
		if c.Module != nil && err == nil {
			err = storeModule(text(c.after, "path"), c.Module.wasm)
		}
	}
	if err == nil {
		err = now.disk.Save(edited)
	}
	for _, c := range changes {
		if err == nil {
			now.discard(c.before, loaded)
		} else if now.loaded != nil {
			now.discard(c.after, now.loaded)
		}
	}
	return err
}

func storeModule(path string, module []byte) error {
	file, err := replace.Read(path, "a module", wasm.MaxSize)
	if err == nil && !slices.Equal(file.Old, module) {
		file.Mode = 0o644
		err = file.Save(module)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// discard deletes an entry's module, if this package put it there and the configuration in force has no use for it.
func (f *File) discard(entry *document.Value, inForce *config.File) {
	path := locate(text(entry, "path"), filepath.Dir(f.Path()))
	used := slices.ContainsFunc(inForce.Host.Plugins, func(p host.Plugin) bool { return p.Path != "" && paths.Resolve(p.Path) == paths.Resolve(path) })
	if store, err := f.store(); err == nil && filepath.Dir(path) == store && !used {
		// A file that stays behind does no harm, and the folder goes only if it is empty.
		_ = os.Remove(path)
		_ = os.Remove(store)
	}
}
