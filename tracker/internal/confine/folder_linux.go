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
	parent, err := f.findOrMake(filepath.Dir(path), true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if isFolder {
		err = unix.Mkdirat(parent, filepath.Base(path), 0o700)
	} else {
		err = unix.Mknodat(parent, filepath.Base(path), unix.S_IFREG|0o600, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return f.find(path)
}

func (f folder) lstat(path string, stat *unix.Stat_t) error {
	if f.file != nil {
		path = "." + path
	}
	return f.use(func(root int) error { return unix.Fstatat(root, path, stat, unix.AT_SYMLINK_NOFOLLOW) })
}
