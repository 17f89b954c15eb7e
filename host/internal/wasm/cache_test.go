package wasm

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func cachedProbe(t *testing.T) (Source, cacheEntry) {
	source := probe()
	source.CacheDir = t.TempDir()
	return source, entryFor(source.CacheDir, source.Wasm)
}

// wantLoad loads a source and sees it work, having been built afresh or not.
func wantLoad(t *testing.T, source Source, wantBuilt bool) {
	t.Helper()
	built := false
	m := mustLoad(t, source, func(wasm []byte, redirect func(rewrite.Import) bool) (*rewrite.Module, error) {
		built = true
		return rewrite.Rewrite(wasm, redirect)
	})
	wantEqual(t, built, wantBuilt)
	p := m.NewPool()
	wantEqual(t, structured(t, p, "relay", `{"a":1}`, echo), `{"a":1}`)
	wantFailure(t, p, "trap", "unreachable, in call_tool")
}

func (e cacheEntry) files(t *testing.T) (paths []string) {
	sums, err := checksums(e.dir)
	check.Must(t, err)
	for name := range sums {
		paths = append(paths, filepath.Join(e.dir, name))
	}
	return append(paths, filepath.Join(e.dir, indexFile))
}

func TestCacheSurvivesDamage(t *testing.T) {
	source, entry := cachedProbe(t)
	wantLoad(t, source, true)
	wantLoad(t, source, false)
	for name, damage := range map[string]func([]byte) []byte{
		"truncated": func(data []byte) []byte { return data[:len(data)/2] },
		"flipped":   func(data []byte) []byte { data[30] ^= 0x10; return data }, // in wazero's table of functions
	} {
		t.Run(name, func(t *testing.T) {
			for _, path := range entry.files(t) {
				data, _ := os.ReadFile(path)
				if err := os.WriteFile(path, damage(data), 0o600); err != nil {
					t.Fatal(err)
				}
				wantLoad(t, source, true)
			}
			wantLoad(t, source, false)
		})
	}
}

func TestCachedCodeStillStops(t *testing.T) {
	for path, rewriter := range paths {
		t.Run(path, func(t *testing.T) {
			source, _ := cachedProbe(t)
			source.ComputeTime = 20 * time.Millisecond
			mustLoad(t, source, rewriter)
			wantFailure(t, mustLoad(t, source, nil).NewPool(), "recurse", "ran out of time")
		})
	}
}

func TestUnusableCacheOnlyWarns(t *testing.T) {
	source := probe()
	source.CacheDir = filepath.Join(os.DevNull, "cache")
	log := logTo(&source)
	wantLoad(t, source, true)
	if !strings.Contains(log.String(), "cannot cache") {
		t.Errorf("the log has %q", log)
	}
}

func TestHostsShareTheCache(t *testing.T) {
	source, _ := cachedProbe(t)
	log := logTo(&source)
	var hosts sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			for range 3 {
				if m, err := Load(t.Context(), source); err != nil {
					t.Error(err)
				} else {
					m.Close()
				}
			}
		})
	}
	hosts.Wait()
	wantEqual(t, log.String(), "")
	wantLoad(t, source, false)
}

func TestCacheIsBoundedAndPrivate(t *testing.T) {
	source, entry := cachedProbe(t)
	parent := filepath.Dir(entry.dir)
	for i := range maxEntries + 5 {
		old := filepath.Join(parent, strconv.Itoa(i))
		if err := os.MkdirAll(old, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	wantLoad(t, source, true)
	wantLoad(t, source, false)
	entries, _ := os.ReadDir(parent)
	wantEqual(t, len(entries), maxEntries)
	info, err := os.Stat(entry.dir)
	check.Must(t, err)
	wantEqual(t, info.Mode(), fs.ModeDir|0o700)
}
