package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// placeholderText is what stands in for the files that git reads if they exist. Through each
// a shell could name a program for the user's git to run, and only what exists can be protected.
// An empty commondir breaks git, and libgit2 takes only a path that begins with ./ for relative.
var placeholderText = map[string]string{"commondir": "./\n", "config": "", "config.worktree": ""}

// placeholders has the git folders that may hold placeholders, by path. Each sandbox that
// relies on them shares a lock on the folder, and the last to close removes them.
type placeholders map[string]*placeholderFolder

type placeholderFolder struct {
	root *os.Root // Shells can put links here, which must not lead the host's writes elsewhere.
	*claim
}

// make makes those of the names that are missing in dir, which lies in the folder writable.
func (p placeholders) make(writable, dir string, names []string) error {
	folder := p[dir]
	if folder == nil || !folder.inPlace() {
		folder.close()
		delete(p, dir)
		var err error
		if folder, err = openPlaceholderFolder(writable, dir); err != nil {
			return err
		}
		p[dir] = folder
	}
	// Another host has the folder to itself while it removes them. Some file systems have no locks.
	for deadline := time.Now().Add(time.Second); errors.Is(folder.lock(syscall.LOCK_SH), syscall.EWOULDBLOCK); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("another process has locked %s; try again once it has ended", dir)
		}
	}
	for _, name := range names {
		var err error
		if text, ok := placeholderText[name]; ok {
			err = folder.write(name, text)
		} else if name == "hooks" {
			err = folder.root.Mkdir(name, 0o777)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return nil
}

func openPlaceholderFolder(writable, dir string) (*placeholderFolder, error) {
	outer, err := os.OpenRoot(writable)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	name, _ := filepath.Rel(writable, dir) // One lies in the other.
	root, err := outer.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	file, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	info, _ := file.Stat() // Without it the folder is never in place, and so is opened again.
	return &placeholderFolder{root, &claim{file, info}}, nil
}

// write gives the file its name only once it has its text, since git may read it at any time.
func (f *placeholderFolder) write(name, text string) error {
	if _, err := f.root.Lstat(name); err == nil {
		return nil
	}
	draft := name + "." + rand.Text()
	file, err := f.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, f.root.Remove(draft))
	}
	return f.root.Rename(draft, name)
}

// remove removes the placeholders on which no other sandbox relies.
func (p placeholders) remove() {
	for dir, folder := range p {
		if folder.inPlace() && folder.lock(syscall.LOCK_EX) == nil {
			for name, text := range placeholderText {
				if info, err := folder.root.Lstat(name); err == nil && info.Size() == int64(len(text)) && readSettings(filepath.Join(dir, name)) == text {
					_ = folder.root.Remove(name) // It does no harm.
				}
			}
		}
		folder.close()
	}
	clear(p)
}

func (f *placeholderFolder) close() {
	if f != nil {
		f.release()
		f.root.Close()
	}
}
