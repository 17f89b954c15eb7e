package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A trail is the way that the kernel takes to a path. To hold the file at its end is not
// enough: whoever can replace any step can make the path lead elsewhere.
type trail struct {
	// steps has each folder and link on the way, and the target if it exists. None has a link among its parents.
	steps []string
	// links has the text of each step that is a link.
	links map[string]string
	// target is where the path leads, whether or not that exists.
	target string
	// missing is the first name on the way that does not exist, or else empty.
	missing string
	// barred means that it may exist, but its folder cannot be searched.
	barred bool
}

// follow returns the trail of an absolute path.
func follow(path string) trail {
	const mostLinks = 40 // as in the kernel
	t := trail{target: "/"}
	for rest, followed := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(t.target, name)
		if name == "" || name == "." || name == ".." {
			t.target = next
			continue
		}
		info, err := os.Lstat(next)
		if err != nil || followed > mostLinks {
			t.missing = next
			t.target = filepath.Join(next, rest)
			t.barred = errors.Is(err, fs.ErrPermission)
			break
		}
		t.steps = append(t.steps, next)
		if info.Mode().Type() != fs.ModeSymlink {
			t.target = next
			continue
		}
		text, _ := os.Readlink(next) // If it has gone meanwhile, its folder's stamp shows that.
		if t.links == nil {
			t.links = map[string]string{}
		}
		t.links[next], rest, followed = text, text+"/"+rest, followed+1
		if filepath.IsAbs(text) {
			t.target = "/"
		}
	}
	return t
}

func (t trail) exists() bool { return t.missing == "" }

// touches reports whether the target or any step lies in one of dirs.
func (t trail) touches(dirs ...string) bool {
	return within(dirs, t.target) || slices.ContainsFunc(t.steps, func(step string) bool { return within(dirs, step) })
}

// hasLinkIn reports whether any link on the way lies in one of dirs.
func (t trail) hasLinkIn(dirs []string) bool {
	return slices.ContainsFunc(t.steps, func(step string) bool { return t.links[step] != "" && within(dirs, step) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
