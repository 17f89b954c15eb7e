package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// A searchPath is the folders of a PATH.
type searchPath []string

// trustedPath drops the folders that a repository could have filled.
func trustedPath(files Resolver, path, workspace string) searchPath {
	resolved := files.Resolve(workspace)
	return slices.DeleteFunc(filepath.SplitList(cmp.Or(path, "/usr/local/bin:/usr/bin:/bin")), func(dir string) bool {
		dir = filepath.Clean(dir)
		return !filepath.IsAbs(dir) || paths.Within(workspace, dir) || paths.Within(resolved, dir) || paths.Within(resolved, files.Resolve(dir))
	})
}

func (s searchPath) String() string {
	// An empty PATH would mean the current directory.
	return cmp.Or(strings.Join(s, ":"), "/dev/null")
}

func (s searchPath) find(files Resolver, name string) (string, bool) {
	for _, dir := range s {
		if path := filepath.Join(dir, name); files.IsProgram(path) {
			return path, true
		}
	}
	return "", false
}

// shell returns the absolute path of the shell, so that no PATH can replace it later.
func (s searchPath) shell(files Resolver, configured string) string {
	if strings.Contains(configured, "/") {
		return configured
	}
	if path, ok := s.find(files, cmp.Or(configured, "bash")); ok {
		return path
	}
	return cmp.Or(configured, "/bin/sh")
}
