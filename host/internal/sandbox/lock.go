package sandbox

import (
	"errors"
	"os"
	"syscall"
)

// errInUse means that another sandbox has locked a folder, or has just removed it.
var errInUse = errors.New("the folder is in use")

// A claim is a lock on a folder, which keeps other hosts from removing it. The
// kernel lifts it when its host dies, so a folder that can be claimed is abandoned.
type claim struct {
	dir  *os.File
	info os.FileInfo
}

// claimFolder locks a folder with LOCK_EX or LOCK_SH, and does not wait.
func claimFolder(path string, how int) (*claim, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errInUse
	} else if err != nil {
		return nil, err
	}
	c := &claim{dir: dir}
	if c.info, err = dir.Stat(); err == nil {
		err = c.lock(how)
	}
	if errors.Is(err, syscall.EWOULDBLOCK) || !c.inPlace() {
		dir.Close()
		return nil, errInUse
	}
	// On a file system without locks the folder is used all the same, and nobody takes it for abandoned.
	return c, err
}

// makeClaim is claimFolder for a folder that is about to be used, and is made if it is missing.
func makeClaim(path string, how int) (*claim, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	c, err := claimFolder(path, how)
	if c != nil {
		return c, nil
	}
	return nil, err
}

func (c *claim) lock(how int) error { return syscall.Flock(int(c.dir.Fd()), how|syscall.LOCK_NB) }

// path is empty for nil.
func (c *claim) path() string {
	if c == nil {
		return ""
	}
	return c.dir.Name()
}

// inPlace reports whether the folder's path still leads to it. It is false for nil.
func (c *claim) inPlace() bool {
	if c == nil {
		return false
	}
	now, err := os.Lstat(c.path())
	return err == nil && os.SameFile(c.info, now)
}

// release unlocks first, since a child that is being started shares the descriptor for a moment. It does nothing for nil.
func (c *claim) release() {
	if c != nil {
		_ = c.lock(syscall.LOCK_UN)
		c.dir.Close()
	}
}
