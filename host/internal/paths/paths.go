// Package paths compares and resolves the paths of files.
package paths

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Abs returns path, cleaned, taking a relative one to start at base.
func Abs(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// WithinAny reports whether path is one of dirs or lies below one.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// Below returns the paths of names in dir, or none if dir is not absolute.
func Below(dir string, names ...string) (all []string) {
	for _, name := range names {
		if filepath.IsAbs(dir) {
			all = append(all, filepath.Join(dir, name))
		}
	}
	return all
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Resolve follows the symbolic links in as much of a clean, absolute path as exists.
func Resolve(path string) string {
	const longest = 4096 // No system call takes a longer path.
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if end > longest {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(path[:end]); err == nil {
			return filepath.Join(resolved, path[end:])
		}
	}
	return path
}

// Local answers a policy's questions from the files of this machine.
type Local struct{}

// Resolve is the function Resolve.
func (Local) Resolve(path string) string { return Resolve(path) }

// IsProgram reports whether the file at an absolute path can be executed.
func (Local) IsProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// OwnedByUser reports whether a file belongs to the user who runs this process.
func OwnedByUser(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
