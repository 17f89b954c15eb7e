package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxDumps bounds what a shell may append to its file. That is up to two dumps, in which a byte may take four.
const maxDumps = 12 * maxState

// A file takes the state to one shell and back. That shell and its like can put anything in its place.
type file struct {
	// path is for the host, and inside for the shell. They differ if it is isolated.
	path, inside string
	written      int64
}

// A Folder is where a shell's file is put. No shell that is confined in another way may be able to write it.
type Folder struct {
	// Outside is its path for the host, and Inside for the shell.
	Outside, Inside string
	// Confined means that the shell is.
	Confined bool
}

func newFile(folder Folder) file {
	name := ".session-" + rand.Text()[:12]
	return file{path: filepath.Join(folder.Outside, name), inside: filepath.Join(folder.Inside, name)}
}

func (f *file) write(script string) error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	f.written = int64(len(script))
	_, err = out.WriteString(script)
	return errors.Join(err, out.Close())
}

var errReplaced = errors.New("the file that carries its state was removed or replaced")

// read returns all of the file. The shell may have made it anew, so its dump can begin anywhere.
func (f *file) read() (string, error) {
	in, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
		return "", errReplaced
	} else if err != nil {
		return "", fmt.Errorf("cannot read its state: %w", errors.Unwrap(err))
	}
	defer in.Close()
	info, err := in.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
		return "", errReplaced
	case info.Size() > f.written+maxDumps:
		return "", errTooLarge
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(in, data); err != nil {
		return "", errReplaced
	}
	return string(data), nil
}

func (f *file) remove() {
	if f.path != "" {
		_ = os.Remove(f.path) // If this fails, it is removed with the folder.
	}
}
