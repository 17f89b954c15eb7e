package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// furnitureFile, in the folder that a sandbox keeps, lists the mount points and links that hosts
// have made in its areas. Each is a folder and a name in it, and both end in NUL.
const furnitureFile = "furniture"

// A furnisher makes in a sandbox's areas what a plan needs there. Shells may have left
// anything in its way, so it follows no link, and moves aside what is of the wrong kind.
type furnisher struct {
	*view.Plan
	view.Folders
	made  strings.Builder // for furnitureFile
	given []string        // the copies of settings that it has written
}

// prepare makes the source of a mount and its mount point, where those are the sandbox's own.
func (f *furnisher) prepare(m tracker.Mount) error {
	isOwn := m.Kind == tracker.MountWritable && m.Source != m.Path
	if isOwn {
		if err := makeArea(m); err != nil {
			return err
		}
	}
	dir, parent, inArea := f.Backing(filepath.Dir(m.Path))
	if !inArea || m.Kind == tracker.MountPinned {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Join(parent, filepath.Base(m.Path))
	// What stands for a store is wanted by every later host too.
	passing := !slices.ContainsFunc([]string{f.CachedCopy, f.Caches}, func(dir string) bool { return paths.Within(dir, m.Source) })
	if err := f.makeFolders(root, parent, passing); err != nil {
		return err
	}
	switch {
	case m.Kind == tracker.MountLink:
		return f.makeLink(root, name, m.Source)
	case m.Kind == tracker.MountReadable && !paths.IsFolder(m.Source), m.Kind == tracker.MountWritable && !isOwn && !paths.IsFolder(m.Source):
		return f.makeEntry(root, name, 0, passing, func() error { return root.WriteFile(name, nil, 0o600) })
	}
	return f.makeFolders(root, name, passing)
}

// makeArea makes the folder that a mount shows, with what programs expect there.
func makeArea(m tracker.Mount) error {
	if err := os.MkdirAll(m.Source, 0o700); err != nil {
		return err
	}
	switch m.Path {
	case view.SystemTemp, "/var/tmp":
		return os.Chmod(m.Source, fs.ModeSticky|0o777)
	case "/run":
		root, err := os.OpenRoot(m.Source)
		if err != nil {
			return err
		}
		defer root.Close()
		for _, name := range []string{"lock", "postgresql", fmt.Sprint("user/", os.Getuid())} {
			_ = root.MkdirAll(name, 0o700) // A shell may have put something else there, and most need none.
		}
	}
	if info, err := os.Stat(m.Source); err == nil && info.Mode()&0o700 != 0o700 {
		return os.Chmod(m.Source, info.Mode()|0o700)
	}
	return nil
}

// adopt makes what shells have put in a folder of an area the changes to the user's folder at that path, which is new.
func (f *furnisher) adopt(path, changes string) {
	upper := filepath.Join(changes, "upper")
	dir, parent, inArea := f.Backing(filepath.Dir(path))
	if !inArea || paths.Follow(upper).Exists() {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	// An empty one may be another host's mount point.
	if entries, _ := fs.ReadDir(root.FS(), filepath.Join(parent, filepath.Base(path))); len(entries) == 0 || os.MkdirAll(changes, 0o700) != nil {
		return
	}
	from, err := root.Open(parent)
	if err != nil {
		return
	}
	defer from.Close()
	_ = unix.Renameat(int(from.Fd()), filepath.Base(path), unix.AT_FDCWD, upper) // Otherwise it stays, under the mount.
	if info, err := os.Lstat(upper); err == nil && !info.IsDir() {
		_ = os.Remove(upper) // A link to a folder of the shells' own, which is still there.
	}
}

func (f *furnisher) makeFolders(root *os.Root, name string, passing bool) error {
	if name == "." {
		return nil
	}
	if err := f.makeFolders(root, filepath.Dir(name), passing); err != nil {
		return err
	}
	return f.makeEntry(root, name, fs.ModeDir, passing, func() error { return root.Mkdir(name, 0o700) })
}

func (f *furnisher) makeLink(root *os.Root, name, text string) error {
	if old, err := root.Readlink(name); err == nil && old != text {
		_ = root.Remove(name) // The mount mends that.
	}
	return f.makeEntry(root, name, fs.ModeSymlink, true, func() error { return root.Symlink(text, name) })
}

// makeEntry calls create unless there is a file of that kind. One that is passing is removed when no host needs it.
func (f *furnisher) makeEntry(root *os.Root, name string, kind fs.FileMode, passing bool, create func() error) error {
	switch info, err := root.Lstat(name); {
	case err != nil:
	case info.Mode().Type() != kind:
		if err := root.Rename(name, name+".moved-"+strings.ToLower(rand.Text()[:6])); err != nil {
			return err
		}
	case info.IsDir() && info.Mode()&0o700 != 0o700:
		return root.Chmod(name, info.Mode()|0o700)
	default:
		return nil
	}
	if passing && !paths.Within(f.Scratch, root.Name()) {
		fmt.Fprintf(&f.made, "%s\x00%s\x00", root.Name(), name)
	}
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// finish records what was made.
func (f *furnisher) finish() error {
	if f.made.Len() == 0 {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(f.Kept, furnitureFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(f.made.String())
	return errors.Join(err, file.Close())
}

// removeFurniture removes the mount points and links of earlier hosts, which must all have gone. A later
// shell would take an empty folder for the user's, and what it wrote there would never reach them.
func removeFurniture(kept string) {
	list := filepath.Join(kept, furnitureFile)
	text, _ := os.ReadFile(list)
	fields := strings.Split(string(text), "\x00")
	for i := len(fields)/2 - 1; i >= 0; i-- {
		removeEmptyIn(fields[2*i], fields[2*i+1])
	}
	_ = os.Remove(list) // Otherwise the next host tries the same again.
}

// removeEmptyIn removes a link, or an empty file or folder.
func removeEmptyIn(dir, name string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	if info, err := root.Lstat(name); err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
		_ = root.Remove(name) // A folder that has something of a shell's in it stays.
	}
}
