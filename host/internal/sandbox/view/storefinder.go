package view

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// A storeFinder works out where each tool keeps its stores, from the variables and the user's settings that the tool reads.
type storeFinder struct {
	*Layout
	env []string // the host's
}

// all may return stores whose home is not absolute. Those are off, or lie in the workspace.
func (f storeFinder) all() []*Store {
	return slices.Concat([]*Store{
		f.find(Store{name: "cache", variable: "XDG_CACHE_HOME", home: f.cache()}),
		{home: f.expandHome("~/.cache")},
		f.find(Store{name: "cargo", variable: "CARGO_HOME", home: f.expandHome("~/.cargo"), parts: []string{"registry", "git"}, settings: []string{"config", "config.toml"}}),
	}, f.golang(), f.node(), f.python(), f.java())
}

// find moves a store from its usual home to the one that its variable names, or else the first of the tool's settings.
func (f storeFinder) find(s Store, settings ...string) *Store {
	if home := cmp.Or(environ.Get(f.env, s.variable), cmp.Or(settings...)); home != "" {
		s.home = f.expandHome(home)
		s.chosen = true
	}
	return &s
}

// expandHome replaces a leading ~/. If there is no home folder, it returns "" for such a path.
func (l *Layout) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return cmp.Or(paths.Below(l.Home(), rest)...)
	}
	return path
}

// xdg returns a path in one of the XDG base folders, or "".
func (f storeFinder) xdg(variable, usual, name string) string {
	return cmp.Or(slices.Concat(paths.Below(environ.Get(f.env, variable), name), paths.Below(f.expandHome(usual), name))...)
}

func (f storeFinder) cache(name ...string) string {
	return f.xdg("XDG_CACHE_HOME", "~/.cache", filepath.Join(name...))
}
func (f storeFinder) config(name string) string { return f.xdg("XDG_CONFIG_HOME", "~/.config", name) }
func (f storeFinder) data(name string) string   { return f.xdg("XDG_DATA_HOME", "~/.local/share", name) }

// setting returns the value of a key, which is a pattern, in the first of some INI, TOML or YAML files that has it on one line.
func setting(key string, files ...string) string {
	line := regexp.MustCompile(`(?m)^[ \t]*` + key + `[ \t]*[=:][ \t]*(?:"(.*?)"|'(.*?)'|([^\r\n]*?)[ \t\r]*(?:[ \t]#.*)?$)`)
	for _, file := range files {
		if found := line.FindStringSubmatch(ReadSettings(file)); found != nil {
			return cmp.Or(found[1:]...)
		}
	}
	return ""
}

func (f storeFinder) golang() []*Store {
	var written []string // by go env -w
	if file := cmp.Or(environ.Get(f.env, "GOENV"), f.config("go/env")); file != "off" {
		written = strings.Split(ReadSettings(file), "\n")
	}
	find := func(s Store) *Store { return f.find(s, environ.Get(written, s.variable)) }
	// The checksum database has its cache in pkg, wherever the modules are.
	path := find(Store{name: "go", variable: "GOPATH", home: f.expandHome("~/go"), Path: "pkg", settings: []string{"bin", "src"}})
	first, _, _ := strings.Cut(path.home, ":")
	return []*Store{
		path,
		find(Store{name: "go-modules", variable: "GOMODCACHE", home: cmp.Or(paths.Below(first, "pkg/mod")...)}),
		find(Store{name: "go-build", variable: "GOCACHE", home: f.cache("go-build")}),
	}
}

func (f storeFinder) node() []*Store {
	npm := map[string]string{}
	for key, value := range npmEntries(ReadSettings(userNpmrc(f.env, f.Layout))) {
		npm[key] = npmExpand(value, f.env, nil)
	}
	// pnpm keeps the releases that projects ask for in its home.
	pnpmHome := f.find(Store{name: "pnpm-home", variable: "PNPM_HOME", home: f.data("pnpm"), chosen: true})
	// It leaves a store to which it cannot make hard links, unless it is told to use that one.
	pnpm := f.find(Store{name: "pnpm-home/store", variable: "pnpm_config_store_dir", home: cmp.Or(paths.Below(pnpmHome.home, "store")...), chosen: true},
		environ.Get(f.env, "PNPM_CONFIG_STORE_DIR"), npmVariableOf(f.env, "npm_config_store_dir"),
		f.pnpmProjectStore(), setting("storeDir", f.config("pnpm/config.yaml")), npm["store-dir"], setting("store-dir", f.config("pnpm/rc")))
	all := []*Store{pnpmHome, pnpm}
	// Before its release 11 only this variable tells it, of which npm complains.
	if f.usesPnpm(pnpm.home) {
		older := *pnpm
		older.variable = "npm_config_store_dir"
		all = append(all, &older)
	}
	all = append(all, f.find(Store{name: "npm", variable: "npm_config_cache", home: f.expandHome("~/.npm"), parts: []string{"_cacache"}},
		environ.Get(f.env, "NPM_CONFIG_CACHE"), npm["cache"]))
	// Of two spellings npm takes whichever comes last, so they must agree.
	for _, s := range all {
		if upper := strings.ToUpper(s.variable); upper != s.variable && environ.Get(f.env, upper) != "" {
			capitals := *s
			capitals.variable = upper
			all = append(all, &capitals)
		}
	}
	return all
}

// pnpmProjectStore returns a store that the workspace keeps for itself. Shells can change
// that setting, so one that leads elsewhere is not followed.
func (f storeFinder) pnpmProjectStore() string {
	path := cmp.Or(setting("storeDir", filepath.Join(f.Workspace, "pnpm-workspace.yaml")), setting("store-dir", filepath.Join(f.Workspace, ".npmrc")))
	if !filepath.IsLocal(path) || strings.ContainsAny(path, "~$") {
		return ""
	}
	return path
}

// usesPnpm goes by the lock files at the top of the workspace and just below it, or else by whether the user has a store.
func (f storeFinder) usesPnpm(store string) bool {
	has := func(name string) bool {
		entries, _ := os.ReadDir(f.Workspace)
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			_, err := os.Lstat(filepath.Join(f.Workspace, entry.Name(), name))
			return entry.Name() == name || err == nil
		})
	}
	return has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") || paths.IsFolder(store) && !has("package-lock.json")
}

func (f storeFinder) python() []*Store {
	return []*Store{
		f.find(Store{name: "pip", variable: "PIP_CACHE_DIR", home: f.cache("pip")},
			setting("cache[-_]dir", environ.Get(f.env, "PIP_CONFIG_FILE"), f.config("pip/pip.conf"), f.expandHome("~/.pip/pip.conf"), "/etc/pip.conf")),
		f.find(Store{name: "uv", variable: "UV_CACHE_DIR", home: f.cache("uv")},
			setting("cache-dir", environ.Get(f.env, "UV_CONFIG_FILE"), f.config("uv/uv.toml"), "/etc/uv/uv.toml")),
		f.find(Store{name: "uv-python", variable: "UV_PYTHON_INSTALL_DIR", home: f.data("uv/python"), chosen: true}),
		f.find(Store{name: "uv-tools", variable: "UV_TOOL_DIR", home: f.data("uv/tools"), chosen: true}),
	}
}

// javaFolder returns a folder in the user's registered home, which Java prefers to HOME, or else in HOME.
func (f storeFinder) javaFolder(name string) string {
	for _, home := range slices.Backward(f.Homes) {
		if path := filepath.Join(home, name); paths.IsFolder(path) {
			return path
		}
	}
	return f.expandHome("~/" + name)
}

func (f storeFinder) java() []*Store {
	m2 := f.javaFolder(".m2")
	var settings struct {
		LocalRepository string `xml:"localRepository"`
	}
	_ = xml.Unmarshal([]byte(ReadSettings(filepath.Join(m2, "settings.xml"))), &settings) // Maven says what is wrong with it.
	repository := os.Expand(strings.TrimSpace(settings.LocalRepository), func(name string) string {
		if name == "user.home" {
			return filepath.Dir(m2)
		}
		return environ.Get(f.env, strings.TrimPrefix(name, "env."))
	})
	maven := &Store{name: "maven", variable: "MAVEN_OPTS", option: "-Dmaven.repo.local=", home: cmp.Or(repository, cmp.Or(paths.Below(m2, "repository")...)), chosen: len(f.Homes) > 1}
	for option := range strings.FieldsSeq(environ.Get(f.env, maven.variable)) {
		if path, ok := strings.CutPrefix(option, maven.option); ok {
			maven.home = path
			maven.chosen = true
		}
	}
	return []*Store{
		maven,
		{home: m2}, {home: f.expandHome("~/.gradle")},
		f.find(Store{name: "maven-wrapper", variable: "MAVEN_USER_HOME", home: f.expandHome("~/.m2")}),
		f.find(Store{
			name: "gradle", variable: "GRADLE_USER_HOME", home: f.javaFolder(".gradle"), chosen: true,
			parts: []string{"caches", "wrapper"}, settings: []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"},
		}),
	}
}
