// Package replace changes a user's file in one step, so that a reader or a crash finds either the old contents or the new.
package replace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// ErrChanged means that a file no longer contains what Read found.
var ErrChanged = errors.New("another program changed it meanwhile")

// A File is a file as Read found it.
type File struct {
	Path string
	// Old is what it contained. It is empty if there is no such file yet.
	Old []byte
	// Backup is where Save keeps Old. Empty means nowhere.
	Backup string
	// Mode is that of a file that Save creates, before the umask. Zero means 0600.
	Mode fs.FileMode

	what  string
	limit int64
	info  fs.FileInfo // Nil if there is no such file yet.
}

// Read reads a file that need not exist. What and limit are those of bounded.ReadFile.
func Read(path, what string, limit int64) (File, error) {
	f := File{Path: path, what: what, limit: limit}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return f, err
	case !info.Mode().IsRegular():
		return f, errors.New("it is not a regular file")
	}
	f.info = info
	f.Old, err = bounded.ReadFile(path, what, limit)
	return f, err
}

// Exists reports whether Read found the file.
func (f File) Exists() bool { return f.info != nil }

// CheckWritable refuses a file that is marked read-only, which a rename would replace all the same.
func (f File) CheckWritable() error {
	if f.Exists() && f.info.Mode()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	return nil
}

// Save replaces the file, unless it has changed since Read. Links to it, its mode and its owner stay.
func (f File) Save(contents []byte) error {
	if err := f.CheckWritable(); err != nil {
		return err
	}
	target, err := makeFolder(f.Path)
	if err != nil {
		return err
	}
	edited, err := f.stage(target, contents)
	if err != nil {
		return err
	}
	defer edited.Cleanup() //nolint:errcheck // It only removes a temporary file.
	if f.Exists() && f.Backup != "" {
		backup, err := f.stage(f.Backup, f.Old)
		if err != nil {
			return err
		}
		defer backup.Cleanup() //nolint:errcheck // It only removes a temporary file.
		if err := backup.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	// Editors and other programs write these files too, and share no lock with us.
	if now, err := Read(f.Path, f.what, f.limit); err != nil {
		return err
	} else if !bytes.Equal(now.Old, f.Old) {
		return ErrChanged
	}
	return edited.CloseAtomicallyReplace()
}

// Lock waits until no other process has locked the file at path, by whatever link. It
// locks the file's folder, which it makes if need be, since the file itself gets replaced.
func Lock(path string) (io.Closer, error) {
	target, err := makeFolder(path)
	if err != nil {
		return nil, err
	}
	folder, err := os.Open(filepath.Dir(target))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(os.NewSyscallError("flock", err), folder.Close())
	}
	return folder, nil
}

// makeFolder returns the Target of path, once its folder exists.
func makeFolder(path string) (string, error) {
	target, err := Target(path)
	if err != nil {
		return "", err
	}
	return target, os.MkdirAll(filepath.Dir(target), 0o700)
}

// Target returns the absolute path that path leads to. It also follows a link whose target is still to be made.
func Target(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	const mostLinks = 40
	for range mostLinks {
		path = paths.Resolve(path)
		target, _ := os.Readlink(path)
		if target == "" {
			return path, nil
		}
		path = paths.Abs(filepath.Dir(path), target)
	}
	return "", syscall.ELOOP
}

// stage writes contents to a temporary file beside path, with f's mode and owner.
func (f File) stage(path string, contents []byte) (*renameio.PendingFile, error) {
	mode := renameio.WithStaticPermissions(0o600)
	if !f.Exists() {
		mode = renameio.WithPermissions(cmp.Or(f.Mode, 0o600))
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), mode)
	if err != nil {
		return nil, err
	}
	if _, err = pending.Write(contents); err == nil && f.Exists() {
		owner := f.info.Sys().(*syscall.Stat_t)
		err = errors.Join(pending.Chown(int(owner.Uid), int(owner.Gid)), pending.Chmod(f.info.Mode().Perm()))
	}
	if err = errors.Join(err, pending.Sync()); err != nil {
		return nil, errors.Join(err, pending.Cleanup())
	}
	return pending, nil
}
