// Package view works out what confined shells see: which paths they write, what is hidden
// and protected, and the mounts, stores and settings of isolated ones. It mounts nothing itself.
package view

import (
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// Config is what the views of one host have in common.
type Config struct {
	// Grants has the confinement of each confined plugin, by its name. All of them
	// bear on each view, since one's shells could plant a link for another's.
	Grants map[string]grant.Confine
	// Workspace is the host's, which a client may replace. CacheDir may be empty.
	Workspace, CacheDir string
	// Workspaces has those of other clients, and Closed the plugins whose grants are closed.
	Workspaces, Closed []string
	// Environ is the host's environment.
	Environ []string
	// Sensitive lists the files through which a shell could widen its own grant or cover its tracks.
	Sensitive []File
	// Approvals is the host's file of kept answers, or empty.
	Approvals string
	// Hooked means that a Spawn hook runs the commands. They then carry a description of their confinement, and nothing is set up here.
	Hooked bool
}

// File is a file that confined shells should not be able to write. Isolated ones cannot.
// If others can, What and Mend word a warning, unless Mend is empty.
type File struct{ Path, What, Mend string }

// CacheIsWritable reports whether the shells of some grant can write to CacheDir, in the host's workspace.
func (c *Config) CacheIsWritable() bool {
	_, ok := paths.Covering(c.WritePaths(c.Workspace), c.CacheDir)
	return ok
}

// Root returns the folder that has the folders of all sandboxes, and is hidden from
// each of them. It is empty if there is no cache directory that is safe to use.
func (c *Config) Root() string {
	if c.CacheDir == "" || c.CacheIsWritable() {
		return ""
	}
	return RootIn(c.CacheDir)
}

// RootIn returns the folder in a cache directory that has the folders of all sandboxes.
func RootIn(cacheDir string) string { return paths.Resolve(filepath.Join(cacheDir, "confined")) }

// HomesIn returns the folder that has what all the sandboxes of a user keep: their home folders above all.
// It is empty if the user has no folder for state.
func HomesIn(env []string, home string) string {
	dir := filepath.Join(StateHome(env, home), "shellhost", "sandboxes")
	if !filepath.IsAbs(dir) {
		return ""
	}
	return paths.Resolve(dir)
}

// Private returns what no shell in a workspace may read, whatever its grant shows: the folders
// of all sandboxes, and those workspaces of other clients that are no part of its own.
func (c *Config) Private(l *Layout) (all []string) {
	if c.CacheDir != "" {
		all = append(all, RootIn(c.CacheDir))
	}
	if homes := HomesIn(c.Environ, l.Home()); homes != "" {
		all = append(all, homes)
	}
	own := slices.Concat([]string{l.Workspace}, l.Write, l.Show)
	for _, other := range append([]string{c.Workspace}, c.Workspaces...) {
		other = paths.Resolve(other)
		overlaps := func(dir string) bool {
			return paths.Within(paths.Resolve(dir), other) || paths.Within(other, paths.Resolve(dir))
		}
		if !slices.ContainsFunc(own, overlaps) && !paths.Within(other, paths.Resolve(l.InnerHome())) && !slices.Contains(slices.Concat(system(), PrivateAreas), other) {
			all = append(all, other)
		}
	}
	return all
}

// WritePaths returns where the shells of all grants may write.
func (c *Config) WritePaths(workspace string) []string {
	var all []string
	for _, g := range c.Grants {
		all = append(all, grant.SharedMemory)
		for _, path := range g.Write {
			all = append(all, paths.Abs(workspace, path))
		}
	}
	return all
}
