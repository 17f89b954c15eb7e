package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

const (
	cacheFolder = "wasm"
	indexFile   = "index"
	moduleFile  = "module.wasm"
	// maxEntries bounds the cache, as each build of a plugin under development adds one.
	maxEntries = 64
)

// cacheEntry is a folder that holds one rewritten module, its machine code, and
// an index of both. It appears whole, by a rename, so that hosts can share the cache.
type cacheEntry struct{ dir string }

// index is stored as JSON, after a line that holds its own checksum.
type index struct {
	Module *rewrite.Module
	// Files has the checksum of every other file. wazero runs what it finds in its
	// cache without checking all of it, so damage there could crash the host.
	Files map[string]uint32
}

// toolchain names all that an entry depends on, besides its module. Its first
// word changes with the layout of an entry, since hosts of several releases share the cache.
var toolchain = sync.OnceValue(func() string {
	return strings.Join(append([]string{"2", rewrite.Version, runtime.GOOS, runtime.GOARCH, libraryVersions()}, redirectedNames()...), " ")
})

func entryFor(cacheDir string, wasm []byte) cacheEntry {
	hash := sha256.New()
	hash.Write([]byte(toolchain()))
	hash.Write(wasm)
	return cacheEntry{filepath.Join(cacheDir, cacheFolder, hex.EncodeToString(hash.Sum(nil)))}
}

// read returns the rewritten module, or nil if the entry is missing or damaged.
func (e cacheEntry) read() *rewrite.Module {
	data, _ := os.ReadFile(filepath.Join(e.dir, indexFile))
	sum, text, _ := strings.Cut(string(data), "\n")
	var idx index
	if sum != digest(text) || json.Unmarshal([]byte(text), &idx) != nil || idx.Module == nil {
		return nil
	}
	if files, err := checksums(e.dir); err != nil || !maps.Equal(files, idx.Files) {
		return nil
	}
	var err error
	if idx.Module.Wasm, err = os.ReadFile(filepath.Join(e.dir, moduleFile)); err != nil {
		return nil
	}
	_ = os.Chtimes(e.dir, time.Time{}, time.Now()) // for prune; a read-only cache still serves
	return idx.Module
}

// write compiles a module and replaces the entry. It may return a program as well as an error.
func (e cacheEntry) write(ctx context.Context, module *rewrite.Module) (*program, error) {
	parent := filepath.Dir(e.dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(parent, "new-")
	if err != nil {
		return nil, err
	}
	defer prune(parent)
	defer os.RemoveAll(work)
	entry := filepath.Join(work, "entry")
	p, err := compile(ctx, module, entry)
	if err != nil {
		return nil, err
	}
	if err := writeIndex(entry, module); err != nil {
		return p, err
	}
	_ = os.Rename(e.dir, filepath.Join(work, "old")) // there may be none
	if err := os.Rename(entry, e.dir); !errors.Is(err, fs.ErrExist) {
		return p, err
	}
	return p, nil // another host has just written the same
}

func writeIndex(dir string, module *rewrite.Module) error {
	if err := os.WriteFile(filepath.Join(dir, moduleFile), module.Wasm, 0o600); err != nil {
		return err
	}
	files, err := checksums(dir)
	if err != nil {
		return err
	}
	text, err := json.Marshal(index{module, files})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, indexFile), []byte(digest(string(text))+"\n"+string(text)), 0o600)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// checksums returns the checksum of each file below dir, except the index.
func checksums(dir string) (map[string]uint32, error) {
	sums := make(map[string]uint32)
	root := os.DirFS(dir)
	return sums, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == indexFile {
			return err
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := crc32.NewIEEE()
		_, err = io.Copy(hash, file)
		sums[name] = hash.Sum32()
		return err
	})
}

// prune removes the entries used longest ago, and in time what a killed host left half written.
func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos[min(len(infos), maxEntries):] {
		os.RemoveAll(filepath.Join(dir, info.Name()))
	}
}
