package tools

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// A tool is a row of the table. Its strings are lists, separated by spaces.
// A path in them is absolute, or begins with ~ or with $ and the variable of any row's place.
// For toolchains, named and settings, the last name may have a *, and a leading ../ stands for each folder above the project.
type tool struct {
	name string
	// homes say where a toolchain is, so every closed grant inherits them. Other places are passed on only in a sandbox.
	homes, places []place
	// versions are the variables that pick a version, and registries those that say where packages come from, in capitals.
	versions, registries string
	// certificates are the variables that name a file or a folder of them.
	certificates string
	// These are as in Kit.
	toolchains, roots, stores, own, named string
	// private has patterns for the names, at the top of its stores, that shells must not read.
	private string
	// bins are where the tool installs programs. They go at the end of PATH.
	bins string
	// credentials are always hidden.
	credentials string
	// marks tell the prefix of one of its installations, wherever that was unpacked.
	marks []mark
	// settings are in rising order of precedence.
	settings []file
	// env is set for isolated shells.
	env []Variable
	// prepare and finish do what no column can, before the row's settings are read and after all else.
	prepare, finish func(*finder)
}

// A place is a file or a folder that a variable can move.
type place struct {
	variable string
	usual    string // empty if there is none
}

// usualPlaces returns the usual path of each place, by its variable.
func usualPlaces() map[string]string {
	all := map[string]string{}
	for _, t := range table {
		for _, p := range slices.Concat(t.homes, t.places) {
			all[p.variable] = p.usual
		}
	}
	return all
}

// A locator turns the table's paths into a user's.
type locator struct {
	home string
	env  []string
	// usual has each place, and moved those that settings have moved, by their variables.
	usual, moved map[string]string
}

// all returns those of a list of the table's paths that lead somewhere.
func (l *locator) all(list string) (all []string) {
	for path := range strings.FieldsSeq(list) {
		add(&all, l.locate(path))
	}
	return all
}

// locate returns one of the table's paths as an absolute one, or "".
func (l *locator) locate(path string) string {
	if variable, ok := strings.CutPrefix(path, "$"); ok {
		variable, rest, _ := strings.Cut(variable, "/")
		if base := l.place(variable); base != "" {
			return filepath.Join(base, rest)
		}
		return ""
	}
	return l.absolute(path)
}

// place returns where a variable's place is, or "" if it is turned off or depends on the working directory.
func (l *locator) place(variable string) string {
	value := cmp.Or(l.variable(variable), l.moved[variable])
	if isList(variable) {
		value, _, _ = strings.Cut(value, ":")
	}
	// XDG's specification has a relative path ignored.
	if value == "" || strings.HasPrefix(variable, "XDG_") && !filepath.IsAbs(value) {
		return l.locate(l.usual[variable])
	}
	return l.absolute(value)
}

func isList(variable string) bool {
	return matchesAny("GOPATH GEM_PATH XDG_CONFIG_DIRS SSL_CERT_DIR", variable)
}

// variable returns a variable of the host's. Those of npm and pnpm may also be spelt in capitals.
func (l *locator) variable(name string) string {
	value := environ.Get(l.env, name)
	if value == "" && strings.Contains(name, "npm_config_") {
		value = environ.Get(l.env, strings.ToUpper(name))
	}
	if strings.HasPrefix(name, "npm_config_") {
		return npmExpand(value, l.env, nil)
	}
	return value
}

// absolute cleans a path and replaces its leading ~. It returns "" for a relative one.
func (l *locator) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if l.home == "" {
			return ""
		}
		path = l.home + path[1:]
	}
	if !filepath.IsAbs(path) || path == os.DevNull {
		return ""
	}
	return filepath.Clean(path)
}
