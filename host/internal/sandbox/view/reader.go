package view

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
)

// maxSettings is how much is read of a file of settings.
const maxSettings = 1 << 20

// A Reader reads files and folders that need not exist. It keeps the first error that
// comes from a shortage, since what it then failed to read may name something to protect.
type Reader struct{ Shortage error }

// IsShortage reports whether an error comes from a lack of descriptors or memory, which may pass.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno.Temporary() || errno == syscall.ENOMEM
}

func (files *Reader) note(err error) {
	if IsShortage(err) {
		files.Shortage = cmp.Or(files.Shortage, err)
	}
}

// Text returns the text of a small file, or "" if there is none. A shell
// may have put anything there, so a pipe or a device counts as none.
func (files *Reader) Text(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	files.note(err)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSettings))
	files.note(err)
	return string(text)
}

// Entries lists a folder.
func (files *Reader) Entries(dir string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	files.note(err)
	return entries, err
}

// ReadSettings is Reader.Text where a file that goes unread loosens no protection.
func ReadSettings(path string) string { return new(Reader).Text(path) }
