package copies

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	opaqueAttribute = "user.overlay.opaque"
	originAttribute = "user.overlay.origin" // on what an overlay has copied up
	whiteoutMode    = unix.S_IFMT           // no file has this type
)

// A version tells a file from others, and from itself at other times. The zero value stands for a missing file.
type version struct {
	Inode         uint64
	Born, Changed int64 // Born is zero if the file system does not record it.
	Mode          uint32
}

func (v version) exists() bool     { return v.Mode != 0 }
func (v version) isFolder() bool   { return v.Mode&unix.S_IFMT == unix.S_IFDIR }
func (v version) isPlain() bool    { return v.Mode&unix.S_IFMT == unix.S_IFREG }
func (v version) isWhiteout() bool { return v.Mode == whiteoutMode }
func (v version) isNothing() bool  { return !v.exists() || v.isWhiteout() }
func (v version) perm() uint32     { return v.Mode &^ unix.S_IFMT }

func (v version) sameFile(other version) bool {
	return v.Inode == other.Inode && v.Born == other.Born && v.Mode&unix.S_IFMT == other.Mode&unix.S_IFMT
}

// A dir is an open folder, or nil for a missing one. Its methods take single names and follow no link,
// so that nothing a shell plants can lead them elsewhere.
type dir struct {
	fd int // opened with O_PATH
	version
	entered bool // whether close has its mode to restore
}

// gone reports whether an error says that a file is not there, or is no longer of the kind that it was.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func openRoot(path string, flags int) (*dir, error) {
	d, err := openAt(unix.AT_FDCWD, path, flags)
	if gone(err) {
		return nil, nil
	}
	return d, err
}

func (d *dir) open(name string) (*dir, error) {
	return openAt(d.fd, name, unix.O_NOFOLLOW)
}

func openAt(at int, name string, flags int) (*dir, error) {
	fd, err := unix.Openat(at, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return nil, failed("open", name, err)
	}
	d := &dir{fd: fd}
	d.version, _, err = d.stat("")
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func failed(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (d *dir) close() {
	if d == nil {
		return
	}
	if d.entered {
		_ = d.chmod(d.perm()) // It worked once.
	}
	unix.Close(d.fd)
}

func (d *dir) self() version {
	if d == nil {
		return version{}
	}
	return d.version
}

// path is for the calls that take no descriptor.
func (d *dir) path() string { return "/proc/self/fd/" + strconv.Itoa(d.fd) }

func (d *dir) chmod(perm uint32) error { return unix.Chmod(d.path(), perm) }

// stat returns the version of an entry, and whether it has other names.
func (d *dir) stat(name string) (v version, linked bool, err error) {
	if d == nil {
		return version{}, false, nil
	}
	var st unix.Statx_t
	err = unix.Statx(d.fd, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	if gone(err) {
		return version{}, false, nil
	}
	if err != nil {
		return version{}, false, failed("stat", name, err)
	}
	v = version{Inode: st.Ino, Changed: nanoseconds(st.Ctime), Mode: uint32(st.Mode)}
	if st.Mask&unix.STATX_BTIME != 0 {
		v.Born = nanoseconds(st.Btime)
	}
	if v.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev_major == 0 && st.Rdev_minor == 0 {
		v.Mode = whiteoutMode
	}
	return v, st.Nlink > 1 && !v.isFolder(), nil
}

func nanoseconds(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }

func (d *dir) names() ([]string, error) {
	if d == nil {
		return nil, nil
	}
	fd, err := unix.Openat(d.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, failed("list", ".", err)
	}
	file := os.NewFile(uintptr(fd), ".")
	defer file.Close()
	return file.Readdirnames(-1)
}

func (d *dir) readable() bool {
	return unix.Faccessat(d.fd, ".", unix.R_OK|unix.X_OK, unix.AT_EACCESS) == nil
}

// The methods that follow are for upper folders only.

// enter lets the owner read a folder until it is closed.
func (d *dir) enter() {
	if d.Mode&0o500 != 0o500 {
		d.entered = d.chmod(d.perm()|0o500) == nil
	}
}

// change runs op, for which it makes a read-only folder writable.
func (d *dir) change(op func() error) error {
	err := op()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	now, _, statErr := d.stat("")
	if statErr != nil || d.chmod(now.perm()|0o700) != nil {
		return err
	}
	return errors.Join(op(), d.chmod(now.perm()))
}

// inUse reports whether a plain file is open or mapped anywhere, in which case the kernel grants no lease on it.
func (d *dir) inUse(name string) bool {
	fd, err := unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.Is(err, unix.EWOULDBLOCK)
	}
	defer unix.Close(fd)
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		return errors.Is(err, unix.EAGAIN)
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // To close is not enough if a fork has the descriptor.
	return false
}

func (d *dir) unlink(name string, flags int) error {
	return failed("remove", name, d.change(func() error { return unix.Unlinkat(d.fd, name, flags) }))
}

func (d *dir) mkdir(name string) error {
	return failed("make", name, d.change(func() error { return unix.Mkdirat(d.fd, name, 0o700) }))
}

func (d *dir) whiteout(name string) error {
	return failed("hide", name, d.change(func() error { return unix.Mknodat(d.fd, name, unix.S_IFCHR, 0) }))
}

func (d *dir) wasCopiedUp() bool {
	_, err := unix.Getxattr(d.path(), originAttribute, nil)
	return err == nil
}

func (d *dir) isOpaque() bool {
	var value [1]byte
	n, err := unix.Getxattr(d.path(), opaqueAttribute, value[:])
	return err == nil && n == 1 && value[0] == 'y'
}

func (d *dir) setOpaque(opaque bool) error {
	if d.isOpaque() == opaque {
		return nil
	}
	return failed("mark", opaqueAttribute, d.change(func() error {
		if opaque {
			return unix.Setxattr(d.path(), opaqueAttribute, []byte("y"), 0)
		}
		return unix.Removexattr(d.path(), opaqueAttribute)
	}))
}
