package sandbox

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// givenFile, in the folder that a sandbox keeps, has the SHA-256 of each copy of settings as it was last given, in JSON.
const givenFile = "given.json"

// writeTexts writes the copies of settings. One in an area is replaced only if the user's has
// changed since it was given, so that of the user's change and a shell's the later one stays.
func (f *furnisher) writeTexts() error {
	record := filepath.Join(f.Kept, givenFile)
	was := map[string][]byte{}
	_ = json.Unmarshal([]byte(view.ReadSettings(record)), &was) // Without it, all are given afresh.
	given := maps.Clone(was)
	for path, text := range f.Texts {
		if paths.Within(filepath.Join(f.Scratch, view.SettingsFolder), path) {
			if err := writeInPlace(path, text); err != nil {
				return err
			}
			continue
		}
		sum := sha256.Sum256([]byte(text))
		given[path] = sum[:]
		if err := f.give(path, text, !bytes.Equal(was[path], sum[:])); err != nil {
			return fmt.Errorf("cannot copy %s: %w", path, err)
		}
	}
	for path, sum := range was {
		if _, wanted := f.Texts[path]; !wanted && (!paths.Follow(path).Exists() || paths.WithinAny(f.Hide, path)) {
			f.takeBack(path, sum)
			delete(given, path)
		}
	}
	if maps.EqualFunc(given, was, bytes.Equal) {
		return nil
	}
	text, _ := json.Marshal(given) // Strings and bytes always encode.
	return os.WriteFile(record, text, 0o600)
}

func (f *furnisher) give(path, text string, isNew bool) error {
	dir, name, _ := f.Backing(path)
	if err := makeArea(tracker.Mount{Source: dir}); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && !isNew {
		return nil
	}
	f.given = append(f.given, path)
	draft := name + ".new-" + strings.ToLower(rand.Text()[:6])
	return cmp.Or(f.makeFolders(root, filepath.Dir(name), false), f.makeEntry(root, name, 0, false, func() error { return nil }),
		root.WriteFile(draft, []byte(text), 0o600), root.Rename(draft, name))
}

// takeBack removes a copy whose original has gone, unless a shell has changed it.
func (f *furnisher) takeBack(path string, sum []byte) {
	dir, name, inArea := f.Backing(path)
	if now := sha256.Sum256([]byte(view.ReadSettings(filepath.Join(dir, name)))); !inArea || !bytes.Equal(now[:], sum) {
		return
	}
	if root, err := os.OpenRoot(dir); err == nil {
		_ = root.Remove(name) // If it stays, it has no secret.
		root.Close()
	}
}

// writeInPlace keeps the file's inode, which the mounts and rules of running shells name.
func writeInPlace(path, text string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	size, err := file.WriteString(text)
	return cmp.Or(err, file.Truncate(int64(size)), file.Close())
}
