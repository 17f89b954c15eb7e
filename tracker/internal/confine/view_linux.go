package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
)

// View is the files as a holder's shells see them: a read-only root that has the system,
// and whatever is mounted there. It is safe for concurrent use.
//
// Shells may be running, and changing what they can, while it is changed. So every
// path is opened once, through no link, and the holder mounts what was opened.
type View struct {
	Namespaces
	holder    Holder
	holderPID int
	// Three mounts lie on top of each other, and shells reach only the last. machine is the machine's root,
	// in which every Source is found. skeleton is a tmpfs for mount points, and root is that again, read-only.
	machine, skeleton, root folder
	rootMount               uint64
	table                   *os.File // the holder's list of mounts

	mounts atomic.Int64 // how many have been made

	mu     sync.Mutex // guards what follows, and is held while mounting
	placed map[place]placement
	// roots has that of each Writable mount of a folder at its own path.
	roots map[string]int
}

// A place is a path in the view, or else among the machine's mounts.
type place struct {
	path      string
	onMachine bool
}

// A placement is the last Mount at a place, and what it made: its mount, and of which files.
type placement struct {
	Mount
	mount         uint64
	source, upper identity
}

// Open opens a file as a shell would find it.
func (v *View) Open(path string, flags int) (int, error) { return v.root.open(path, flags, 0) }

// Stat describes the file that a shell would find at a path that has no links.
func (v *View) Stat(path string) (stat unix.Stat_t, err error) {
	fd, err := v.root.find(path)
	if err != nil {
		return stat, err
	}
	defer unix.Close(fd)
	err = unix.Fstat(fd, &stat)
	return stat, err
}

// Close frees the view. Its mounts last until its last process has gone.
func (v *View) Close() {
	v.root.close()
	v.skeleton.close()
	v.machine.close()
	_ = v.table.Close()
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, root := range v.roots {
		unix.Close(root)
	}
	clear(v.roots)
	overlays.Lock()
	defer overlays.Unlock()
	dropOverlays(func(o overlay) bool { return o.view == v })
}

// OnChange calls changed, on a goroutine of its own, after any mount has come or gone, until the view is closed.
func (v *View) OnChange(changed func()) {
	raw, _ := v.table.SyscallConn() // It fails only for a nil file.
	events := make(chan struct{}, 1)
	go func() {
		defer close(events)
		// The file is always readable, but the poller hears of each change as an edge.
		_ = raw.Read(func(uintptr) bool {
			select {
			case events <- struct{}{}:
			default:
			}
			return false
		})
	}()
	go func() {
		for range events {
			changed()
		}
	}()
}

// Mount makes m, unless it is still in place from an earlier call.
func (v *View) Mount(m Mount) error {
	if !filepath.IsAbs(m.Path) || m.Source != "" && m.Kind != Link && !filepath.IsAbs(m.Source) {
		return fmt.Errorf("a mount needs absolute paths, not %q and %q", m.Path, m.Source)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	var files opened
	defer files.close()
	var err error
	if m.Kind == Link {
		err = v.writable(m.Path).link(m.Path, m.Source)
	} else {
		err = v.mount(m, &files)
	}
	if err != nil {
		return &fs.PathError{Op: "mount", Path: m.Path, Err: err}
	}
	return nil
}

// Unmount takes back the last Mount at a path of the view, if that is still in place.
func (v *View) Unmount(path string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	at, err := v.root.find(path)
	if err == nil {
		defer unix.Close(at)
		if stat := statOf(at); isMount(stat) && stat.Mnt_id == v.placed[place{path: path}].mount {
			err = v.unmount(path, at)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "unmount", Path: path, Err: err}
	}
	delete(v.placed, place{path: path})
	return nil
}

// unmount also removes the mount point, if that is the skeleton's.
func (v *View) unmount(path string, at int) error {
	if _, err := v.holder(holder.Request{Op: holder.Unmount}, at); err != nil {
		return err
	}
	overlays.Lock()
	dropOverlays(func(o overlay) bool { return o.view == v && o.Path == path })
	overlays.Unlock()
	if parent, err := v.skeleton.find(filepath.Dir(path)); err == nil {
		removeAt(parent, filepath.Base(path))
		unix.Close(parent)
	}
	return nil
}

// writable returns the tree through which a missing path of the view can be made.
func (v *View) writable(path string) folder {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if fd, err := v.root.find(dir); err == nil {
			defer unix.Close(fd)
			if statOf(fd).Mnt_id != v.rootMount {
				return v.root
			}
			break
		}
	}
	return v.skeleton
}

// mountPoint opens a path of the view, which it makes if it is missing.
func (v *View) mountPoint(path string, isFolder bool) (int, error) {
	if fd, err := v.root.find(path); !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	made, err := v.writable(path).findOrMake(path, isFolder)
	if err != nil {
		return -1, err
	}
	unix.Close(made)
	return v.root.find(path)
}

func (v *View) mount(m Mount, files *opened) error {
	where := place{m.Path, m.Kind == Pinned}
	now := placement{Mount: m}
	var at, source, upper int
	var err error
	switch m.Kind {
	case Writable, Readable:
		if source, err = files.add(v.machine.find(m.Source)); err != nil {
			return err
		}
		now.source = identityOf(source)
		at, err = files.add(v.mountPoint(m.Path, isFolder(statOf(source))))
	case Copy:
		if source, upper, err = v.layersOf(m, files); err != nil {
			return err
		}
		now.source = identityOf(source)
		now.upper = identityOf(upper)
		at, err = files.add(v.mountPoint(m.Path, true))
	case Pinned:
		// A name cannot be renamed or removed while it is a mount point anywhere in the
		// namespace. To mount on it where shells look would also stop renames into and out of it.
		at, err = files.add(v.machine.find(m.Path))
	case Protected, Hidden, Frame:
		at, err = files.add(v.root.find(m.Path))
	default:
		return fmt.Errorf("no kind of mount has the number %d", m.Kind)
	}
	if err != nil {
		return err
	}
	stat := statOf(at)
	now.mount = stat.Mnt_id
	was := v.placed[where]
	if isMount(stat) && was == now {
		return nil
	}
	// Nothing can be mounted over a file or folder that has been removed, and nothing in it needs protecting.
	if isMount(stat) && stat.Nlink == 0 && m.Source != "" {
		if err := v.unmount(m.Path, at); err != nil {
			return err
		}
		return v.mount(m, files)
	}
	if was.Mount == m && was.source == now.source && v.raise(m.Path, at) {
		return nil
	}
	var made int
	if m.Kind == Copy {
		made, err = files.add(v.mountOverlay(m, at, source, upper))
	} else {
		made, err = files.add(v.bind(m, at, source, files))
	}
	if err == nil {
		v.mounts.Add(1)
		now.mount = statOf(made).Mnt_id
		v.placed[where] = now
		if m.Kind == Writable && m.Source == m.Path && isFolder(stat) {
			v.keepRoot(m.Path, made)
		}
	}
	return err
}

func (v *View) keepRoot(path string, mount int) {
	if old, ok := v.roots[path]; ok {
		unix.Close(old)
		delete(v.roots, path)
	}
	if root, err := unix.FcntlInt(uintptr(mount), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		v.roots[path] = root
	}
}

// raise moves a mount that another has covered to a place on top of that, with the shells that are
// in it. Left where it was, it would get none of the masks and protections that are made from now on.
func (v *View) raise(path string, at int) bool {
	root, ok := v.roots[path]
	if !ok {
		return false
	}
	_, err := v.holder(holder.Request{Op: holder.Attach}, at, root) // It fails if the mount has been removed.
	return err == nil
}

// bind has the holder make m at a file, and returns the new mount.
func (v *View) bind(m Mount, at, source int, files *opened) (_ int, err error) {
	args := [3]int32{unix.MOUNT_ATTR_RDONLY}
	switch m.Kind {
	case Writable:
		args[0] = 0
	case Protected:
		source = at
	case Frame:
		source = at
		args[1] = holder.TopOnly
	case Pinned:
		source = at
		args[0] = 0
	case Hidden:
		args[0] |= unix.MOUNT_ATTR_NODEV
		if source, err = files.add(v.machine.find(v.mask(isFolder(statOf(at))))); err != nil {
			return -1, fmt.Errorf("cannot open a mask: %v", err) //nolint:errorlint // It must not pass for a missing Path.
		}
	}
	return v.holder(holder.Request{Op: holder.Bind, Args: args}, at, source)
}

// mask returns a file or a folder that no shell can read. One of mode 0 would look empty to
// root. But nobody opens a device on a nodev mount, nor the fdinfo of a process that they may not trace.
func (v *View) mask(isFolder bool) string {
	if isFolder {
		return fmt.Sprintf("/proc/%d/fdinfo", v.holderPID)
	}
	return os.DevNull
}
