package wasm

import (
	"bytes"
	"cmp"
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
	cacheFolder  = "wasm"
	infoFile     = "module.json"
	checksumFile = "checksum"
	moduleFile   = "module.wasm"
	// maxEntries bounds the cache, as each build of a plugin under development adds one.
	maxEntries = 64
)

// cacheEntry is a folder that contains one rewritten module, what was learned about it, and
// its machine code. It appears whole, by a rename, so that hosts can share the cache.
type cacheEntry struct{ dir string }

// toolchain names all that an entry depends on, besides its module. Its first
// word changes with the layout of an entry, since hosts of several releases share the cache.
var toolchain = sync.OnceValue(func() string {
	return strings.Join(append([]string{"2", rewrite.Version, runtime.GOOS, runtime.GOARCH, libraryVersions()}, slices.Sorted(maps.Keys(functions))...), " ")
})

func entryFor(cacheDir string, wasm []byte) cacheEntry {
	hash := sha256.New()
	hash.Write([]byte(toolchain()))
	hash.Write(wasm)
	return cacheEntry{filepath.Join(cacheDir, cacheFolder, hex.EncodeToString(hash.Sum(nil)))}
}

// read returns the rewritten module, or nil if the entry is missing or damaged.
func (e cacheEntry) read() *rewrite.Module {
	module := new(rewrite.Module)
	sum, _ := os.ReadFile(filepath.Join(e.dir, checksumFile))
	info, _ := os.ReadFile(filepath.Join(e.dir, infoFile))
	module.Wasm, _ = os.ReadFile(filepath.Join(e.dir, moduleFile))
	if sum == nil || !bytes.Equal(sum, checksum(e.dir)) || json.Unmarshal(info, module) != nil {
		return nil
	}
	_ = os.Chtimes(e.dir, time.Time{}, time.Now()) // This is for prune; a read-only cache still serves.
	return module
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
	info, _ := json.Marshal(module) // It has only strings and numbers.
	err = errors.Join(os.WriteFile(filepath.Join(entry, infoFile), info, 0o600), os.WriteFile(filepath.Join(entry, moduleFile), module.Wasm, 0o600))
	if err := cmp.Or(err, os.WriteFile(filepath.Join(entry, checksumFile), checksum(entry), 0o600)); err != nil {
		return p, err
	}
	_ = os.Rename(e.dir, filepath.Join(work, "old")) // there may be none
	if err := os.Rename(entry, e.dir); !errors.Is(err, fs.ErrExist) {
		return p, err
	}
	return p, nil // another host has just written the same
}

// checksum returns the checksum of all the other files of an entry, or nil if it cannot read them.
// wazero runs what it finds in its cache without checking all of it, so damage could crash the host.
func checksum(dir string) []byte {
	hash := crc32.NewIEEE()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == checksumFile {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(hash, file)
		return err
	})
	if err != nil {
		return nil
	}
	return hash.Sum(nil)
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
