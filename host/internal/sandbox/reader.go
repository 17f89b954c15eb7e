package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
)

// maxSettings is how much is read of a file of settings.
const maxSettings = 1 << 20

// A reader reads files and folders that need not exist. It keeps the first error that
// comes from a shortage, since what it then failed to read may name something to protect.
type reader struct{ shortage error }

func isShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno.Temporary() || errno == syscall.ENOMEM
}

func (files *reader) note(err error) {
	if isShortage(err) {
		files.shortage = cmp.Or(files.shortage, err)
	}
}

// text returns the text of a small file, or "" if there is none. A shell
// may have put anything there, so a pipe or a device counts as none.
func (files *reader) text(path string) string {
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

func (files *reader) entries(dir string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	files.note(err)
	return entries, err
}

// readSettings is reader.text where a file that goes unread loosens no protection.
func readSettings(path string) string { return new(reader).text(path) }
