// Package manifest reads and writes what a module says of itself: its name, and the
// entry that it asks for in a configuration. A manifest is a stranger's text, and grants nothing.
package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/document"
)

const (
	// format changes only when an older release would misread a manifest.
	format  = 1
	maxSize = 64 << 10
	maxName = 64
)

// localKeys are those of an entry that say which module it is for. Only whoever installs one may write them.
var localKeys = []string{"path", "sha256", "source"}

// A Manifest is a plugin's request.
type Manifest struct {
	// Name is the one that it would like. It has not been through CheckName.
	Name string
	// Entry is a map that the configuration's loader accepts.
	Entry *document.Value
}

// MarshalJSON returns the manifest as a module contains it.
func (m *Manifest) MarshalJSON() ([]byte, error) {
	root := document.NewMap().Set("format", document.NewInt(format)).Set("name", document.NewString(m.Name)).Set("entry", m.Entry)
	return []byte(root.JSON()), nil
}

// CheckName refuses a name that an installed plugin cannot have.
func CheckName(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case name == host.BuiltinName:
		return fmt.Errorf("%s is the name of the built-in plugin", name)
	case name == "" || len(name) > maxName || name[0] == '-' || strings.Trim(name, letters) != "":
		return fmt.Errorf("%q cannot name a plugin, which takes 1 to %d letters, digits, _ and -, with no - first", phrase.Clip(name, 2*maxName), maxName)
	}
	return nil
}

// FromConfig returns the manifest of the one plugin in a configuration, and that plugin.
func FromConfig(path string, data []byte) (*Manifest, host.Plugin, error) {
	var none host.Plugin
	file, err := config.Parse(path, data)
	if err != nil {
		return nil, none, err
	}
	root, err := document.Parse(path, data)
	if err != nil {
		return nil, none, err
	}
	var names []string
	for _, p := range file.Host.Plugins {
		names = append(names, p.Name)
	}
	switch {
	case len(names) > 1:
		return nil, none, fmt.Errorf("%s has %d plugins (%s), and a module is one; give it a file of its own", path, len(names), strings.Join(names, ", "))
	case len(names) == 0 || names[0] == host.BuiltinName:
		return nil, none, fmt.Errorf("%s has no plugin to pack; it needs one under plugins, with a path", path)
	}
	p := file.Host.Plugins[0]
	if p.Path == "" {
		return nil, none, fmt.Errorf("%s declares the tools of %s, which have no module to pack; hand over the entry itself", path, p.Name)
	}
	if err := CheckName(p.Name); err != nil {
		return nil, none, fmt.Errorf("%s: %w", path, err)
	}
	entry := AsText(root.Get("plugins").Get(p.Name))
	for _, key := range localKeys {
		entry.Set(key, nil)
	}
	return &Manifest{p.Name, entry}, p, nil
}

// AsText returns a copy of v that means the same to the configuration's loader, be it written as JSON or as YAML.
// The loader reads each value as it was typed, so that 1.10, 010 and ~ have to become strings.
func AsText(v *document.Value) *document.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == document.List || v.Kind == document.Map:
		c := &document.Value{Kind: v.Kind}
		for _, key := range v.Keys {
			c.Keys = append(c.Keys, document.NewString(key.Text))
		}
		for _, item := range v.Items {
			c.Items = append(c.Items, AsText(item))
		}
		return c
	case v.Tilde:
		return document.NewString("~")
	case v.Kind == document.Null:
		return &document.Value{}
	case v.Kind == document.Bool && (v.Text == "true" || v.Text == "false"):
		return document.NewBool(v.Text == "true")
	}
	if n, err := strconv.Atoi(v.Text); v.Kind == document.Number && err == nil && strconv.Itoa(n) == v.Text {
		return document.NewInt(n)
	}
	return &document.Value{Kind: document.String, Text: v.Text, Quoted: true}
}

// Pack returns the module with m in place of any manifest that it had. The same inputs give the same bytes.
func (m *Manifest) Pack(module []byte) ([]byte, error) {
	bare, _, err := split(module)
	if err != nil {
		return nil, err
	}
	text, _ := m.MarshalJSON()
	if _, err := parse(text); err != nil {
		return nil, fmt.Errorf("its manifest %w", err)
	}
	return appendSection(bare, text), nil
}

// Read returns a module's manifest, or nil if it has none. An error's text reads on from the file's name and a colon.
func Read(module []byte) (*Manifest, error) {
	_, sections, err := split(module)
	if err != nil || len(sections) == 0 {
		return nil, err
	} else if len(sections) > 1 {
		return nil, errors.New("it has several manifests; ask its author to pack it again")
	}
	m, err := parse(sections[0])
	if err != nil {
		return nil, fmt.Errorf("its manifest %w", err)
	}
	return m, nil
}

func parse(text []byte) (*Manifest, error) {
	damaged := func(cause any) error { return fmt.Errorf("is damaged (%v); ask its author to pack it again", cause) }
	if len(text) > maxSize {
		return nil, fmt.Errorf("is past the limit of %d KiB", maxSize>>10)
	} else if !utf8.Valid(text) {
		return nil, damaged("it is not UTF-8")
	}
	root, err := document.FromJSON(text)
	if err == nil {
		err = checkKeys(root)
	}
	if err != nil {
		return nil, damaged(err)
	}
	is := func(key string, kind document.Kind) bool { return root.Get(key) != nil && root.Get(key).Kind == kind }
	if !is("format", document.Number) {
		return nil, damaged("it has no format")
	}
	switch n, _ := strconv.Atoi(root.Get("format").Text); {
	case n > format:
		return nil, fmt.Errorf("has format %d, and this shellhost reads format %d; upgrade shellhost", n, format)
	case n != format || !is("name", document.String) || !is("entry", document.Map):
		return nil, damaged("it needs format 1, a name and an entry")
	}
	m := &Manifest{root.Get("name").Text, AsText(root.Get("entry"))}
	for _, key := range m.Entry.Keys {
		if slices.Contains(localKeys, key.Text) || key.Text == "tools" {
			return nil, fmt.Errorf("has %s, which only a configuration may say; do not trust this module", key.Text)
		}
	}
	if _, err := m.Plugin(); err != nil {
		if at, ok := errors.AsType[*document.Error](err); ok { // It has no lines to count.
			err = errors.New(at.Message)
		}
		return nil, fmt.Errorf("has a mistake, or needs a newer shellhost: %s", strings.ReplaceAll(err.Error(), "\n", `\n`))
	}
	return m, nil
}

// checkKeys refuses a key that stands twice, of which one might be shown and the other granted.
func checkKeys(v *document.Value) error {
	seen := map[string]bool{}
	for _, key := range v.Keys {
		if seen[key.Text] {
			return fmt.Errorf("it has the key %q twice", key.Text)
		}
		seen[key.Text] = true
	}
	for _, item := range v.Items {
		if err := checkKeys(item); err != nil {
			return err
		}
	}
	return nil
}

// Plugin returns the plugin that the entry describes, without its module.
func (m *Manifest) Plugin() (host.Plugin, error) {
	p := host.Plugin{Name: m.Name}
	err := config.DecodePlugin("the manifest", m.Entry, &p)
	return p, err
}
