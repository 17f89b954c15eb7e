package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

const (
	// longestUnused is how long caches are kept that no host has opened.
	longestUnused = 30 * 24 * time.Hour
	// trash is the folder in the root where caches wait to be removed.
	trash = "trash"
)

// expire gives up the caches whose workspace is gone, or that have long been unused. They may be
// large, so it only moves them, and they are removed while the host works, or else by a later one.
func expire(root string) {
	if root == "" {
		return
	}
	for _, path := range children(root, "") {
		if name := filepath.Base(path); name != runs && name != trash && hasExpired(path) {
			_ = abandon(path, filepath.Join(root, trash)) // It is in use, or shellhost clean says what is in the way.
		}
	}
	if len(children(filepath.Join(root, trash), "")) > 0 {
		go emptyTrash(root) //nolint:errcheck // As above.
	}
}

func hasExpired(caches string) bool {
	record := filepath.Join(caches, workspaceFile)
	info, err := os.Stat(record)
	if err != nil {
		info, err = os.Stat(caches)
	} else if workspace := view.ReadSettings(record); workspace != "" {
		if _, err := os.Stat(workspace); errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return err == nil && time.Since(info.ModTime()) > longestUnused
}

func emptyTrash(root string) error {
	var errs []error
	for _, path := range children(filepath.Join(root, trash), "") {
		errs = append(errs, removeAll(path))
	}
	return errors.Join(errs...)
}

// abandon moves a folder that nobody uses into another. So no host ever takes up one that is half removed.
func abandon(path, into string) error {
	c, err := claimFolder(path, syscall.LOCK_EX)
	defer c.release()
	if err == nil {
		err = os.MkdirAll(into, 0o700)
	}
	if err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(into, rand.Text()))
}
