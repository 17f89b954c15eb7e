package view

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// EmptyStores is where isolated shells find the stores that the user does not have.
// It is the same at each run, since build caches and virtual environments record such paths.
const EmptyStores = SystemTemp + "/.stores"

// A Store is a folder where a tool keeps what it has fetched or built. Isolated shells get
// a copy of it at the same path, or else an empty one, to which variable points the tool.
type Store struct {
	name     string
	variable string // empty if the store cannot be moved
	option   string // if set, the variable lists options, and this begins the one for the store
	// home is the variable's value for the user's store, and Path is the folder below it that the tool writes.
	home, Path string
	Target     string // where Path led when the store was found
	// parts names the large folders in path, which may be links to another disk and so need copies of their own.
	parts []string
	// settings names what an empty store borrows from home: above all, the files without which the tool might fetch from elsewhere.
	settings []string
	// chosen means that the tool finds it only if told, as when the host's environment names it, which a closed grant's does not.
	chosen bool
	// Empty means that the user has no such folder, or that no copy of it can be made.
	Empty bool
}

// folder returns home, or its first entry if it is a list.
func (s *Store) folder() string {
	if s.variable == "GOPATH" {
		return filepath.SplitList(s.home)[0]
	}
	return s.home
}

// FindStores returns the user's stores, outer ones first.
func FindStores(env []string, l *Layout, hidden []string) []*Store {
	all := slices.DeleteFunc(storeFinder{l, env}.all(), func(s *Store) bool { return !filepath.IsAbs(s.home) })
	for _, s := range all {
		s.Path = filepath.Join(s.folder(), s.Path)
		// Shells could make the links in a store that lies in a write path.
		for _, part := range s.parts {
			if !paths.WithinAny(l.Write, paths.Resolve(s.Path)) {
				all = append(all, &Store{Path: filepath.Join(s.Path, part)})
			}
		}
	}
	for _, s := range all {
		s.Target = paths.Resolve(s.Path)
		containsOthers := slices.ContainsFunc(slices.Concat(l.Homes, PrivateAreas), func(dir string) bool { return paths.Within(s.Target, dir) })
		s.Empty = !paths.IsFolder(s.Target) || paths.WithinAny(hidden, s.Target) || containsOthers
	}
	slices.SortStableFunc(all, func(a, b *Store) int { return cmp.Compare(len(a.Target), len(b.Target)) })
	return all
}

// changesOf returns the name of the folder that keeps the changes to the user's folder at path.
func changesOf(path string) string {
	return fmt.Sprintf("%s-%.4x", strings.TrimPrefix(filepath.Base(path), "."), sha256.Sum256([]byte(path)))
}

// LinkSettings makes an empty store in dir, which is the machine's folder for them, and gives it the settings of the user's.
func (s *Store) LinkSettings(dir *os.Root) {
	if !s.Empty || s.variable == "" || dir.MkdirAll(s.name, 0o700) != nil {
		return
	}
	for _, name := range s.settings {
		if _, err := os.Stat(filepath.Join(s.folder(), name)); err == nil {
			_ = dir.Symlink(filepath.Join(s.folder(), name), filepath.Join(s.name, name)) // It may be there from an earlier run.
		}
	}
}
