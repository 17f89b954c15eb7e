package repo

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The names in a git folder that git reads if they exist, and that most lack.
const commonDir, worktreeConfig = "commondir", "config.worktree"

// A gitFolder is a repository's main git folder, or a worktree's record in one. It is
// used by descriptor, so that no link of a shell's can lead the host's changes elsewhere.
type gitFolder struct {
	path string
	dir  *os.File
	info fs.FileInfo
	main bool
	// suspect has the names that a shell could make.
	suspect map[string]bool
}

func openGitFolder(writable, path string, main bool) (*gitFolder, error) {
	root, err := os.OpenRoot(writable)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name, _ := filepath.Rel(writable, path) // One lies in the other.
	dir, err := root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	info, err := dir.Stat()
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &gitFolder{path: path, dir: dir, info: info, main: main, suspect: map[string]bool{}}, nil
}

func (f *gitFolder) close() { f.dir.Close() }

// inPlace is false once the user has removed or replaced the folder. One that is only out of reach is still in place.
func (f *gitFolder) inPlace() bool {
	now, err := os.Lstat(f.path)
	return err == nil && os.SameFile(f.info, now) || errors.Is(err, fs.ErrPermission)
}

// insist runs op on the folder's descriptor. A shell may have taken away the folder's permissions, so it gives them back for that long.
func (f *gitFolder) insist(op func(dir int) error) error {
	dir := int(f.dir.Fd())
	err := op(dir)
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	if info, statErr := f.dir.Stat(); statErr == nil && info.Mode()&0o700 != 0o700 && f.dir.Chmod(info.Mode()|0o700) == nil {
		err = errors.Join(op(dir), f.dir.Chmod(info.Mode()))
	}
	return err
}

func (f *gitFolder) has(name string) bool {
	var stat unix.Stat_t
	return f.insist(func(dir int) error { return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) }) == nil
}

// read returns the text of a small regular file that has no other name, and otherwise "".
func (f *gitFolder) read(name string) string {
	const most = 1 << 20
	var fd int
	err := f.insist(func(dir int) (err error) {
		fd, err = unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return ""
	}
	text, err := io.ReadAll(io.LimitReader(file, most))
	if err != nil || len(text) == most {
		return ""
	}
	return string(text)
}

func (f *gitFolder) remove(name string) error {
	return f.insist(func(dir int) error { return unix.Unlinkat(dir, name, 0) })
}

// removePlaceholder removes a commondir that leads to its own folder. Earlier releases
// wrote one, and left it if they crashed. It has nothing in it that is worth keeping.
func (f *gitFolder) removePlaceholder() (removed bool) {
	return f.read(commonDir) == "./\n" && f.remove(commonDir) == nil
}

// moveOut moves an entry to the folder aside, and returns where it is now. One that cannot go
// there stays under a name that git ignores. On a disk too full for that it is removed, and so is in os.DevNull.
func (f *gitFolder) moveOut(name, aside string) (now string, err error) {
	inert := time.Now().UTC().Format("20060102T150405") + "-" + strings.ToLower(rand.Text()[:6]) + "-" + name
	// This comes first, since it takes effect at once.
	err = f.insist(func(dir int) error { return unix.Renameat(dir, name, dir, inert) })
	if errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if err != nil {
		return os.DevNull, f.remove(name)
	}
	now = filepath.Join(aside, inert)
	if filepath.IsAbs(aside) && os.MkdirAll(aside, 0o700) == nil {
		if f.insist(func(dir int) error { return unix.Renameat(dir, inert, unix.AT_FDCWD, now) }) == nil {
			return now, nil
		}
		if text := f.read(inert); text != "" && os.WriteFile(now, []byte(text), 0o600) == nil && f.remove(inert) == nil {
			return now, nil
		}
	}
	return filepath.Join(f.path, inert), nil
}
