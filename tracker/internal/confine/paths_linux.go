package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// cleaned returns a copy with clean paths.
func (s Spec) cleaned() (Spec, error) {
	for _, list := range []*[]string{&s.Write, &s.Hide, &s.Read, &s.Sockets, &s.Visible} {
		if *list == nil {
			continue
		}
		paths := make([]string, len(*list))
		for i, path := range *list {
			if !filepath.IsAbs(path) {
				return s, fmt.Errorf("confinement needs absolute paths, not %q", path)
			}
			paths[i] = filepath.Clean(path)
		}
		*list = paths
	}
	return s, nil
}

// checkHidden refuses what Landlock cannot express: a rule covers all below its path.
func checkHidden(hidden, writable []string) error {
	for _, hide := range hidden {
		for _, write := range writable {
			if hide == write || strings.HasPrefix(hide, strings.TrimSuffix(write, "/")+"/") {
				return fmt.Errorf("%s cannot be hidden, because it lies in the writable %s", hide, write)
			}
		}
	}
	return nil
}

// aliases returns path and each path that its links lead to, whether or not that exists yet.
func aliases(path string) []string {
	const mostLinks = 40 // as in the kernel
	paths := []string{path}
	for range mostLinks {
		next, ok := followFirstLink(paths[len(paths)-1])
		if !ok {
			break
		}
		paths = append(paths, next)
	}
	return paths
}

func followFirstLink(path string) (string, bool) {
	dir := "/"
	for rest := path[1:]; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			if filepath.IsAbs(target) {
				dir = "/"
			}
			return filepath.Join(dir, target, rest), true
		}
		dir = filepath.Join(dir, name)
	}
	return "", false
}

// A tree is the hidden paths at or below one folder. Nil means none.
type tree struct {
	whole    bool
	children map[string]*tree
}

// below returns the part of the tree at path.
func (t *tree) below(path string) *tree {
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if t == nil || t.whole {
			break
		}
		t = t.children[name]
	}
	return t
}

func isSlash(c rune) bool { return c == '/' }

func treeOf(paths []string) *tree {
	if len(paths) == 0 {
		return nil
	}
	root := &tree{children: map[string]*tree{}}
	for _, path := range paths {
		node := root
		for name := range strings.FieldsFuncSeq(path, isSlash) {
			if node.children[name] == nil {
				node.children[name] = &tree{children: map[string]*tree{}}
			}
			node = node.children[name]
		}
		node.whole = true
	}
	return root
}
