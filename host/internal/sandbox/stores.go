package sandbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// emptyStores is where isolated shells find the stores that the user does not have.
// It is the same at each run, since build caches and virtual environments record such paths.
const emptyStores = systemTemp + "/.stores"

// A store is a folder where a tool keeps what it has fetched or built. Isolated shells get
// a copy of it at the same path, or else an empty one, to which variable points the tool.
type store struct {
	name     string
	variable string // empty if the store cannot be moved
	option   string // if set, the variable holds options, and this begins the one for the store
	// home is the variable's value for the user's store, and path is the folder below it that the tool writes.
	home, path string
	target     string // where path led when the store was found
	// settings names the files in home without which the tool might fetch from elsewhere.
	settings []string
	// chosen means that the host's environment names it, which a closed grant's does not.
	chosen bool
	// empty means that the user has no such folder, or that no copy of it can be made.
	empty bool
}

// findStores returns the user's stores, outer ones first.
func findStores(env []string, l *layout, hidden []string) []*store {
	home := l.home()
	get := func(name string) string {
		return cmp.Or(environ.Get(env, name), environ.Get(env, strings.ToUpper(name)))
	}
	folder := func(name, usual string) string { return cmp.Or(get(name), filepath.Join(home, usual)) }
	cache := folder("XDG_CACHE_HOME", ".cache")
	goEnv := strings.Split(readSettings(cmp.Or(get("GOENV"), filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "go/env"))), "\n")
	npm := map[string]string{}
	for key, value := range npmEntries(readSettings(userNpmrc(env, home))) {
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = filepath.Join(home, rest)
		}
		npm[key] = value
	}
	pnpmHome := cmp.Or(get("PNPM_HOME"), filepath.Join(folder("XDG_DATA_HOME", ".local/share"), "pnpm"))
	pnpmStore := cmp.Or(get("npm_config_store_dir"), npm["store-dir"], filepath.Join(pnpmHome, "store"))

	all := []*store{
		{name: "cache", variable: "XDG_CACHE_HOME", home: cache},
		{name: "home-cache", home: filepath.Join(home, ".cache")},
		{name: "go", variable: "GOPATH", home: cmp.Or(environ.Get(goEnv, "GOPATH"), filepath.Join(home, "go")), path: "pkg"},
		{name: "go-modules", variable: "GOMODCACHE", home: environ.Get(goEnv, "GOMODCACHE")},
		{name: "go-build", variable: "GOCACHE", home: cmp.Or(environ.Get(goEnv, "GOCACHE"), filepath.Join(cache, "go-build"))},
		{name: "cargo", variable: "CARGO_HOME", home: filepath.Join(home, ".cargo"), settings: []string{"config", "config.toml"}},
		{name: "npm", variable: "npm_config_cache", home: cmp.Or(npm["cache"], filepath.Join(home, ".npm"))},
		{name: "pnpm", variable: "pnpm_config_store_dir", home: pnpmStore, chosen: true},
		{name: "pip", variable: "PIP_CACHE_DIR", home: filepath.Join(cache, "pip")},
		{name: "uv", variable: "UV_CACHE_DIR", home: filepath.Join(cache, "uv")},
		{name: "maven", variable: "MAVEN_OPTS", option: "-Dmaven.repo.local=", home: filepath.Join(home, ".m2")},
		{name: "gradle", variable: "GRADLE_USER_HOME", home: filepath.Join(home, ".gradle"), settings: []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"}},
	}
	// pnpm leaves a store to which it cannot make hard links, unless it is told to use it. Before
	// its release 11 only this variable tells it, of which npm complains, so only its own projects get it.
	if _, err := os.Lstat(filepath.Join(l.workspace, "pnpm-lock.yaml")); err == nil {
		all = append(all, &store{name: "pnpm", variable: "npm_config_store_dir", home: pnpmStore, chosen: true})
	}
	for _, s := range all {
		if value := get(s.variable); value != "" && s.option == "" {
			s.home, s.chosen = value, true
		}
	}
	all = slices.DeleteFunc(all, func(s *store) bool { return !filepath.IsAbs(s.home) })
	for _, s := range all {
		s.path = filepath.Join(filepath.SplitList(s.home)[0], s.path)
		s.target = paths.Resolve(s.path)
		holdsOthers := slices.ContainsFunc(slices.Concat(l.homes, privateAreas), func(dir string) bool { return paths.Within(s.target, dir) })
		s.empty = !isFolder(s.target) || within(hidden, s.target) || holdsOthers
	}
	slices.SortStableFunc(all, func(a, b *store) int { return cmp.Compare(len(a.target), len(b.target)) })
	return all
}

// changesOf returns the name of the folder that keeps the changes to the user's folder at path.
func changesOf(path string) string {
	return fmt.Sprintf("%s-%.4x", strings.TrimPrefix(filepath.Base(path), "."), sha256.Sum256([]byte(path)))
}

// linkSettings gives an empty store, whose folder on the machine is dir, the settings of the user's.
func (s *store) linkSettings(dir *os.Root) {
	for _, name := range s.settings {
		if _, err := os.Stat(filepath.Join(s.home, name)); err == nil && s.empty && dir.MkdirAll(s.name, 0o700) == nil {
			_ = dir.Symlink(filepath.Join(s.home, name), filepath.Join(s.name, name)) // It may be there from an earlier run.
		}
	}
}
