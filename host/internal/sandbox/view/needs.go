package view

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// Hides reports whether a path that has no links lies in one that shells may not read.
func (l *Layout) Hides(path string) bool {
	return !paths.WithinAny(l.Shown, path) && slices.ContainsFunc(l.Hidden(), func(hidden string) bool { return paths.Within(paths.Follow(hidden).Target, path) })
}

// Names reports whether a path that has no links lies in the workspace, or in one that the layout shows or lets shells write.
func (l *Layout) Names(path string) bool {
	return slices.ContainsFunc(slices.Concat([]string{l.Workspace}, l.Show, l.Write), func(dir string) bool { return paths.Within(paths.Resolve(dir), path) })
}

// CheckShow says why no answer of the user's can let shells read a path that has no links, or returns nil.
func (c *Config) CheckShow(l *Layout, path string) error {
	info, err := os.Lstat(path)
	switch {
	case l.Hides(path) || paths.WithinAny(systemSecrets(), path):
		return fmt.Errorf("%s is always hidden; only the user can change that, in the configuration", path)
	case paths.WithinAny(c.Private(l), path):
		return fmt.Errorf("%s is hidden: it belongs to sandboxes, or to another client", path)
	case paths.Within("/proc", path) || path == "/dev":
		return fmt.Errorf("%s cannot be given to a sandbox, which has its own", path)
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		return fmt.Errorf("%s is a socket, and what listens there could act for shells outside the sandbox", path)
	case err == nil && info.Mode().Type() == fs.ModeDevice:
		return fmt.Errorf("%s is a disk, on which every hidden file can be read", path)
	}
	return nil
}

// CheckWrite is CheckShow for writing. The plan is the one in force, or nil if the shells are not isolated.
func (c *Config) CheckWrite(l *Layout, p *Plan, path string) error {
	if err := c.CheckShow(l, path); err != nil {
		return err
	}
	if p != nil {
		for _, dir := range slices.Sorted(maps.Keys(p.Protected)) {
			if paths.Within(dir, path) {
				return fmt.Errorf("%s is protected: %s", dir, p.Protected[dir])
			}
		}
	}
	for dir := path; dir != "/"; dir = filepath.Dir(dir) {
		name := filepath.Base(dir)
		if slices.Contains(grant.Launchers, name) && !grant.OpensUp(l.Widest().Write, dir, path) || name == ".git" && !paths.WithinAny(l.Write, path) {
			return fmt.Errorf("%s is protected: git, agents or editors run commands from it", dir)
		}
	}
	if paths.WithinAny(l.Write, path) {
		return nil
	}
	for _, dir := range slices.Concat(PrivateAreas, []string{"/sys", "/run"}, l.Credentials, c.Private(l)) {
		if _, covered := paths.Covering([]string{path}, dir); covered {
			return fmt.Errorf("%s cannot be written, since it is or contains %s; name a folder below it", path, dir)
		}
	}
	for _, file := range append(c.hostFiles(l.Homes), File{Path: c.CacheDir, What: "the host's cache"}, File{Path: c.SocketFolder(), What: "the folder of the operator's sockets"}) {
		if file.Path == "" {
			continue
		}
		// Isolation can protect a file inside a write path, and Landlock cannot.
		if _, covered := paths.Covering([]string{path}, file.Path); paths.Within(paths.Follow(file.Path).Target, path) || covered && !l.Isolated {
			return fmt.Errorf("%s is protected: it is %s", file.Path, file.What)
		}
	}
	for _, dir := range filepath.SplitList(environ.Get(c.Environ, "PATH")) {
		if _, covered := paths.Covering([]string{path}, dir); filepath.IsAbs(dir) && (covered || filepath.Dir(path) == paths.Resolve(dir)) {
			return fmt.Errorf("%s is protected: it is on PATH, so the user's own commands would run what is put there", dir)
		}
	}
	for _, hidden := range l.Hide {
		if _, covered := paths.Covering([]string{path}, hidden); covered && !l.Isolated {
			return fmt.Errorf("%s cannot be written, since it contains %s, which is hidden; name a folder below it", path, hidden)
		}
	}
	for _, protected := range l.protect {
		if paths.Within(paths.Resolve(protected), path) {
			return fmt.Errorf("%s is protected: %s", protected, whyProtect)
		}
	}
	return nil
}
