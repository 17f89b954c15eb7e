package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StandardPath is the PATH of a process that has none.
const StandardPath = "/usr/local/bin:/usr/bin:/bin"

// Untrusted lists folders that a sandboxed shell can write, with their links resolved.
// Nothing that is found in one may run outside a sandbox.
type Untrusted []string

// With returns u and the absolute folders dirs.
func (u Untrusted) With(dirs ...string) Untrusted {
	u = slices.Clip(u)
	for _, dir := range dirs {
		u = append(u, Resolve(dir))
	}
	return u
}

// WithProject adds a workspace and the repository around it, where some host's shells may have written.
// It leaves out a folder that contains home: no sandbox can write there, since it could not hide the credentials.
func (u Untrusted) WithProject(workspace, home string) Untrusted {
	home = Resolve(cmp.Or(home, "/"))
	workspace = Resolve(workspace)
	for dir := workspace; !Within(dir, home) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if dir == workspace || exists(dir+"/.git") {
			u = append(slices.Clip(u), dir)
		}
	}
	return u
}

// WithProjectsOn adds the folders of a project's own programs that a PATH has. They stay
// on it after the user has left that project, where another host's shells may have written.
func (u Untrusted) WithProjectsOn(search, home string) Untrusted {
	for _, dir := range filepath.SplitList(search) {
		if !filepath.IsAbs(dir) {
			continue
		}
		dir = filepath.Clean(dir)
		packages := filepath.Dir(dir)
		project := filepath.Dir(packages)
		isLocal := strings.HasSuffix(dir, "/node_modules/.bin") || strings.HasSuffix(dir, "/.venv/bin") ||
			exists(packages+"/pyvenv.cfg") && exists(project+"/.git")
		if isLocal && !Within(Resolve(project), Resolve(cmp.Or(home, "/"))) {
			u = u.With(packages)
		}
	}
	return u
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Has reports whether a shell could choose what path leads to. A relative path counts, since it depends on the working directory.
func (u Untrusted) Has(path string) bool {
	return !filepath.IsAbs(path) || len(u) > 0 && Follow(path).Touches(u...)
}

// SearchPath returns a PATH without its untrusted folders. It is never empty, which would mean the working directory.
func (u Untrusted) SearchPath(search string) string {
	trusted := slices.DeleteFunc(filepath.SplitList(cmp.Or(search, StandardPath)), u.Has)
	return cmp.Or(strings.Join(trusted, ":"), os.DevNull)
}

// LookPath returns the first program of that name in a PATH that no shell could have put there.
func (u Untrusted) LookPath(name, search string) (string, bool) {
	for _, dir := range filepath.SplitList(cmp.Or(search, StandardPath)) {
		if path := dir + "/" + name; filepath.IsAbs(dir) && (Local{}).IsProgram(path) && !u.Has(path) {
			return filepath.Join(dir, name), true
		}
	}
	return "", false
}
