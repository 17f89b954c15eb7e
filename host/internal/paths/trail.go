package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Trail is the way that the kernel takes to a path. Guarding the file at its end is not
// enough: whoever can replace any step can make the path lead elsewhere.
type Trail struct {
	// Steps has each folder and link on the way, and the target if it exists. None has a link among its parents.
	Steps []string
	// Links has the text of each step that is a link.
	Links map[string]string
	// Target is where the path leads, whether or not that exists.
	Target string
	// Missing is the first name on the way that does not exist, or else empty.
	Missing string
	// Barred means that Missing may exist, but its folder cannot be searched.
	Barred bool
}

// Follow returns the trail of an absolute path.
func Follow(path string) Trail {
	const mostLinks = 40 // as in the kernel
	t := Trail{Target: "/"}
	for rest, followed := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(t.Target, name)
		if name == "" || name == "." || name == ".." {
			t.Target = next
			continue
		}
		info, err := os.Lstat(next)
		if err != nil || followed > mostLinks {
			t.Missing = next
			t.Target = filepath.Join(next, rest)
			t.Barred = errors.Is(err, fs.ErrPermission)
			break
		}
		t.Steps = append(t.Steps, next)
		if info.Mode().Type() != fs.ModeSymlink {
			t.Target = next
			continue
		}
		text, _ := os.Readlink(next) // A link that has just gone leads to its folder.
		if t.Links == nil {
			t.Links = map[string]string{}
		}
		t.Links[next] = text
		rest = text + "/" + rest
		followed++
		if filepath.IsAbs(text) {
			t.Target = "/"
		}
	}
	return t
}

// Exists reports whether the path leads to something.
func (t Trail) Exists() bool { return t.Missing == "" }

// Touches reports whether the target or any step lies in one of dirs, which have no links.
func (t Trail) Touches(dirs ...string) bool {
	return WithinAny(dirs, t.Target) || WithinAny(dirs, t.Missing) ||
		slices.ContainsFunc(t.Steps, func(step string) bool { return WithinAny(dirs, step) })
}

// HasLinkIn reports whether any link on the way lies in one of dirs.
func (t Trail) HasLinkIn(dirs []string) bool {
	return slices.ContainsFunc(t.Steps, func(step string) bool { return t.Links[step] != "" && WithinAny(dirs, step) })
}

// Covering returns the one of dirs that contains path, or a link on the way to it.
// The path is absolute, or else empty and so in none.
func Covering(dirs []string, path string) (string, bool) {
	if path == "" {
		return "", false
	}
	t := Follow(path)
	for _, dir := range dirs {
		if t.Touches(Resolve(dir)) {
			return dir, true
		}
	}
	return "", false
}
