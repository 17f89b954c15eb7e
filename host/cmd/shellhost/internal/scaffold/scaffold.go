// Package scaffold writes a new plugin: a template, and a copy of its kit.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/shellhost/shellhost/plugins/sdk"
	"github.com/shellhost/shellhost/plugins/templates"
)

// Language is one that has a kit.
type Language struct {
	Name string
	// Build is the shell line that builds a new plugin in its folder, into Module.
	Build, Module string

	aliases []string
}

// Languages lists them all.
var Languages = []Language{
	{"go", "GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared", "plugin.wasm", []string{"golang"}},
	{"rust", "cargo build --release --target wasm32-unknown-unknown", "target/wasm32-unknown-unknown/release/plugin.wasm", []string{"rs"}},
	{"assemblyscript", "npm install && npm run build", "plugin.wasm", []string{"as"}},
	{"c", "make", "plugin.wasm", nil},
	{"typescript", "npm install && npm run build", "plugin.wasm", []string{"ts"}},
}

// Names returns the names of the Languages.
func Names() (names []string) {
	for _, l := range Languages {
		names = append(names, l.Name)
	}
	return names
}

// Find returns the language with this name.
func Find(name string) (Language, error) {
	for _, l := range Languages {
		if word := strings.ToLower(name); word == l.Name || slices.Contains(l.aliases, word) {
			return l, nil
		}
	}
	return Language{}, fmt.Errorf("there is no kit for %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// PluginName makes a name for a plugin out of that of a file or folder.
func PluginName(base string) string {
	const longest = 24 // leaves room for a tool's name in the 64 bytes that MCP clients take
	words := strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.TrimLeft(strings.Join(words, "-"), "0123456789-")
	name = strings.TrimRight(name[:min(len(name), longest)], "-")
	switch name {
	case "":
		return "plugin"
	case "shell": // the built-in plugin's
		return "my-shell"
	}
	return name
}

// Write creates a plugin in dir, and returns its name. Dir may exist if it
// contains only hidden files, such as .git. No file is ever overwritten.
func (l Language) Write(dir string) (name string, err error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name = PluginName(filepath.Base(abs))
	files, err := l.files(name)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(abs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, entry := range entries {
		if _, clash := files[entry.Name()]; clash || !strings.HasPrefix(entry.Name(), ".") {
			return "", fmt.Errorf("%s already contains %s, and nothing is overwritten; name a new or empty folder", dir, entry.Name())
		}
	}
	return name, os.CopyFS(dir, files)
}

// goKitModule makes the copy of the Go kit a module, so that its import path stays the same.
const goKitModule = "module github.com/shellhost/shellhost/plugins/sdk/go\n\ngo 1.24\n"

// files returns the contents of a new plugin, by path.
func (l Language) files(name string) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	if l.Name == "go" {
		files["kit/go.mod"] = &fstest.MapFile{Data: []byte(goKitModule)}
	}
	// Templates go under other names where the real ones would act on this repository.
	rename := strings.NewReplacer("gitignore", ".gitignore", ".tmpl", "")
	add := func(from fs.FS, folder string) error {
		return fs.WalkDir(from, l.Name, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(file, "_test.go") {
				return err
			}
			data, err := fs.ReadFile(from, file)
			file = folder + rename.Replace(strings.TrimPrefix(file, l.Name+"/"))
			files[file] = &fstest.MapFile{Data: bytes.ReplaceAll(data, []byte("{{name}}"), []byte(name))}
			return err
		})
	}
	return files, errors.Join(add(sdk.FS, "kit/"), add(templates.FS, ""))
}
