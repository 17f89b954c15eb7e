package confine

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A folder is the root of a tree of mounts, in which absolute paths begin. The
// zero value is this process's own root. It may be closed while it is in use.
type folder struct{ file *os.File }

func newFolder(fd int) folder { return folder{os.NewFile(uintptr(fd), "/")} }

func (f folder) close() { _ = f.file.Close() }

// use calls do with the descriptor in which paths begin.
func (f folder) use(do func(root int) error) (err error) {
	if f.file == nil {
		return do(unix.AT_FDCWD)
	}
	raw, _ := f.file.SyscallConn() // It fails only for a nil file.
	if raw.Control(func(fd uintptr) { err = do(int(fd)) }) != nil {
		return errors.New("the isolation is closed")
	}
	return err
}

func (f folder) open(path string, flags int, resolve uint64) (fd int, err error) {
	if f.file != nil {
		resolve |= unix.RESOLVE_IN_ROOT
	}
	err = f.use(func(root int) (err error) {
		// The kernel asks for another try if anything was renamed while it followed "..".
		for err = unix.EAGAIN; errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR); {
			fd, err = unix.Openat2(root, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: resolve})
		}
		return err
	})
	return fd, err
}

// find follows no link. If path names one, it opens the link itself.
func (f folder) find(path string) (int, error) {
	return f.open(path, unix.O_PATH|unix.O_NOFOLLOW, unix.RESOLVE_NO_SYMLINKS)
}

// findOrMake is find, but first makes an empty file or folder if path names nothing.
func (f folder) findOrMake(path string, isFolder bool) (int, error) {
	if fd, err := f.find(path); !errors.Is(err, unix.ENOENT) || path == "/" {
		return fd, err
	}
	err := f.inParent(path, func(parent int, name string) error {
		if isFolder {
			return unix.Mkdirat(parent, name, 0o755)
		}
		return unix.Mknodat(parent, name, unix.S_IFREG|0o600, 0)
	})
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return f.find(path)
}

// inParent calls do with the folder of path, which it makes if it is missing.
func (f folder) inParent(path string, do func(parent int, name string) error) error {
	parent, err := f.findOrMake(filepath.Dir(path), true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return do(parent, filepath.Base(path))
}

// link makes a symbolic link, in the place of any other.
func (f folder) link(path, text string) error {
	return f.inParent(path, func(parent int, name string) error {
		var old [unix.PathMax]byte
		if n, err := unix.Readlinkat(parent, name, old[:]); err == nil && string(old[:n]) == text {
			return nil
		}
		removeAt(parent, name)
		return unix.Symlinkat(text, parent, name)
	})
}

// removeAt removes a file or an empty folder, if it can.
func removeAt(parent int, name string) {
	if unix.Unlinkat(parent, name, 0) != nil {
		_ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
}

func (f folder) lstat(path string, stat *unix.Stat_t) error {
	if f.file != nil {
		path = "." + path
	}
	return f.use(func(root int) error { return unix.Fstatat(root, path, stat, unix.AT_SYMLINK_NOFOLLOW) })
}
