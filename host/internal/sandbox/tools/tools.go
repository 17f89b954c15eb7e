// Package tools knows what a sandbox needs of the user's tools: their toolchains, their stores, and their settings
// without secrets. That knowledge is one table, in table.go. The package reads files; it runs and mounts nothing.
package tools

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// A User is whose tools to find, and for what kind of shell.
type User struct {
	Environ         []string // the host's
	Home, Workspace string
	// Untrusted has the folders that shells can write. No link or setting that is found in one widens what is shown.
	Untrusted paths.Untrusted
	// Proxies keeps the settings of proxies, without their passwords, for shells that have the machine's network.
	Proxies bool
	// Isolated is false for shells that have only Landlock, so that nothing can be put at the user's own paths.
	Isolated bool
	// GitIncludes are files that the repository's own settings include.
	GitIncludes []string
}

// A Kit is what shells need of a user's tools. Its paths are absolute, and may have links. None contains the home folder or
// lies in one of Credentials, but a toolchain or a root may contain one of those, or one of Settings.
type Kit struct {
	// Toolchains are files and folders to show, if they exist.
	Toolchains []string
	// Roots are the folders of version managers, which write to them, and the stores of rarer tools. They are shown if they exist.
	Roots []string
	// Stores are where tools keep what they have fetched or built. They need not exist.
	Stores []string
	// Private are the files and folders in stores that shells must not read.
	Private []string
	// Own are folders that tools must be able to make and write, and of which shells see nothing that is the user's.
	Own      []string
	Settings []Setting
	// Named are the certificates, hooks, templates and the like that settings and variables name. They are shown read-only.
	Named []string
	// Env is what tools need in order to find all that, even under a closed grant.
	Env []Variable
	// Sources are the files that were read or looked for, and the folders that were listed. The kit is stale once one changes.
	Sources []string
	// Warnings say what was left out though a tool will miss it, and why.
	Warnings []string
}

// A Setting is one of the user's files of settings.
type Setting struct {
	// Text is the file's without secrets and proxies. For isolated shells there may be no file at Path outside.
	Path, Text string
	// Same means that Text equals the file's.
	Same bool
	// Variables can each point the tool at a copy elsewhere, for shells that are not isolated.
	Variables []string
	// Name is what such a copy must be called. All go in one folder, even those without Variables, since one may include another.
	Name string
}

// A Variable is one to set for shells.
type Variable struct {
	Name, Value string
	// Append adds Value to the end of a colon-separated list, such as PATH.
	Append bool
}

// Find returns a user's kit. It fails only if the machine is short of descriptors or memory: a file of settings that
// cannot be understood is replaced by one that makes its tool fail and say so.
func Find(u User) (*Kit, error) {
	f := newFinder(u)
	// Settings come first, since they can move the folders of any row.
	for _, t := range table {
		if t.prepare != nil {
			t.prepare(f)
		}
		f.addSettings(t.settings)
	}
	for _, t := range table {
		f.addFolders(t)
		f.addVariables(t)
	}
	f.addPath()
	for _, t := range table {
		if t.finish != nil {
			t.finish(f)
		}
	}
	if f.shortage != nil {
		return nil, f.shortage
	}
	return &f.kit, nil
}

// Credentials returns the paths that are always hidden: where tools usually keep their logins, and where variables move those.
func Credentials(environ []string, home string) []string {
	var all []string
	usual := usualPlaces()
	for _, at := range []locator{{home: home, usual: usual}, {home: home, usual: usual, env: environ}} {
		for _, t := range table {
			for _, path := range at.all(t.credentials) {
				add(&all, path)
			}
		}
	}
	return all
}

// IsHome reports whether a variable says where a toolchain is.
func IsHome(name string) bool {
	return slices.ContainsFunc(table, func(t tool) bool {
		return slices.ContainsFunc(t.homes, func(p place) bool { return p.variable == name })
	})
}

// IsVersion reports whether a variable picks the version of a toolchain.
func IsVersion(name string) bool {
	return slices.ContainsFunc(table, func(t tool) bool { return matchesAny(t.versions, name) })
}

// IsRegistry reports whether a tool that lacks a variable might fetch from a public registry instead of a private one.
func IsRegistry(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(table, func(t tool) bool { return matchesAny(t.registries, name) })
}

// add appends a path that is neither empty nor in the list.
func add(list *[]string, path string) {
	if path != "" && !slices.Contains(*list, path) {
		*list = append(*list, path)
	}
}

// matchesAny reports whether a name matches one of the space-separated patterns, in which one * stands for any text.
func matchesAny(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		start, end, wild := strings.Cut(pattern, "*")
		if pattern == name || wild && len(name) >= len(start)+len(end) && strings.HasPrefix(name, start) && strings.HasSuffix(name, end) {
			return true
		}
	}
	return false
}
