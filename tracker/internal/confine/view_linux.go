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

// View is the files as a holder's shells see them: the machine's, read-only,
// with terminals and shared memory of their own. It is safe for concurrent use.
//
// Shells may be running, and changing what they can, while it is changed. So every
// path is opened once, through no link, and the holder mounts what was opened.
type View struct {
	holder     Holder
	holderPID  int
	ownNetwork bool
	root       folder
	// machine is the machine's mounts as they were, which is where every Source is
	// found. It is mounted in the view too, but under the terminals, where no path leads.
	machine folder

	// overlays counts those that were mounted. A new one needs new rules, though its files may have the numbers of the last one's.
	overlays atomic.Int64

	mu     sync.Mutex // guards placed, and is held while mounting
	placed map[place]placement
}

// A place is a path in the view, or else among the machine's mounts.
type place struct {
	path      string
	onMachine bool
}

// A placement is the last Mount at a place, and what it made: its mount, and of which file if it has a Source.
type placement struct {
	Mount
	mount  uint64
	source [2]uint64
}

const terminals = "/dev/pts"

// NewView sets up the mounts of a new holder.
func NewView(h Holder, pid int, ownNetwork bool) (_ *View, err error) {
	v := &View{holder: h, holderPID: pid, ownNetwork: ownNetwork, placed: map[place]placement{}}
	defer func() {
		if err != nil {
			v.Close()
		}
	}()
	fd, err := h(holder.Request{Op: holder.Enter})
	if err != nil {
		return nil, fmt.Errorf("cannot change mounts: %w", err)
	}
	v.root = newFolder(fd)
	if fd, err = v.mountAt(terminals, holder.Seal); err != nil {
		return nil, fmt.Errorf("cannot make the mounts read-only: %w", err)
	}
	v.machine = newFolder(fd)
	for path, op := range map[string]holder.Op{terminals: holder.Terminals, sharedMemory: holder.Memory} {
		if fd, err = v.mountAt(path, op); err == nil {
			unix.Close(fd)
		} else if path == terminals || !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot mount %s: %w", path, err)
		}
	}
	return v, nil
}

func (v *View) mountAt(path string, op holder.Op) (int, error) {
	at, err := v.Open(path, unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer unix.Close(at)
	return v.holder(holder.Request{Op: op}, at)
}

// Open opens a file as a shell would find it.
func (v *View) Open(path string, flags int) (int, error) { return v.root.open(path, flags, 0) }

// Close frees the view. Its mounts last until its last process has gone.
func (v *View) Close() {
	v.root.close()
	v.machine.close()
}

// Mount makes m, unless it is still in place from an earlier call.
func (v *View) Mount(m Mount) error {
	if !filepath.IsAbs(m.Path) || m.Source != "" && !filepath.IsAbs(m.Source) {
		return fmt.Errorf("a mount needs absolute paths, not %q and %q", m.Path, m.Source)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	files := opened{}
	defer files.close()
	if err := v.mount(m, &files); err != nil {
		return &fs.PathError{Op: "mount", Path: m.Path, Err: err}
	}
	return nil
}

func (v *View) mount(m Mount, files *opened) error {
	where := place{m.Path, m.Kind == Pinned}
	now := placement{Mount: m}
	var at, source int
	var err error
	switch m.Kind {
	case Writable, Readable, Copy:
		if source, err = files.add(v.findSource(m)); err != nil {
			return err
		}
		stat := statOf(source)
		now.source = [2]uint64{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}
		at, err = files.add(v.root.findOrMake(m.Path, isFolder(stat)))
	case Pinned:
		// A name cannot be renamed or removed while it is a mount point anywhere in the
		// namespace. To mount on it where shells look would also stop renames into and out of it.
		at, err = files.add(v.machine.find(m.Path))
	case Anchored:
		at, err = files.add(v.root.findOrMake(m.Path, true))
	case Protected, Hidden:
		at, err = files.add(v.root.find(m.Path))
	default:
		return fmt.Errorf("no kind of mount has the number %d", m.Kind)
	}
	if err != nil {
		return err
	}
	stat := statOf(at)
	isMount := stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	now.mount = stat.Mnt_id
	if isMount && v.placed[where] == now {
		return nil
	}
	// Nothing can be mounted over a file or folder that has been removed, and nothing in it needs protecting.
	if isMount && stat.Nlink == 0 && m.Source != "" {
		if _, err := v.holder(holder.Request{Op: holder.Unmount}, at); err != nil {
			return err
		}
		return v.mount(m, files)
	}
	made, err := files.add(v.attach(m, at, source, files))
	if err == nil {
		now.mount = statOf(made).Mnt_id
		v.placed[where] = now
	}
	return err
}

func (v *View) findSource(m Mount) (int, error) {
	if m.Kind == Copy {
		return v.machine.findOrMake(m.Source, true)
	}
	return v.machine.find(m.Source)
}

// attach has the holder make m at a file, and returns the new mount.
func (v *View) attach(m Mount, at, source int, files *opened) (_ int, err error) {
	var attributes int32
	switch m.Kind {
	case Readable:
		attributes = unix.MOUNT_ATTR_RDONLY
	case Protected:
		source = at
		attributes = unix.MOUNT_ATTR_RDONLY
	case Pinned, Anchored:
		source = at
	case Hidden:
		attributes = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
		if source, err = files.add(v.machine.find(v.mask(isFolder(statOf(at))))); err != nil {
			return -1, fmt.Errorf("cannot open a mask: %v", err) //nolint:errorlint // It must not pass for a missing Path.
		}
	case Copy:
		return v.overlay(m, at, files)
	}
	return v.holder(holder.Request{Op: holder.Bind, Args: [3]int32{attributes}}, at, source)
}

// mask returns a file or a folder that no shell can read. One of mode 0 would look empty to
// root. But nobody opens a device on a nodev mount, nor the fdinfo of a process that they may not trace.
func (v *View) mask(isFolder bool) string {
	if isFolder {
		return fmt.Sprintf("/proc/%d/fdinfo", v.holderPID)
	}
	return os.DevNull
}

func (v *View) overlay(m Mount, at int, files *opened) (int, error) {
	lower, lowerErr := files.add(v.machine.find(m.Path))
	upper, upperErr := files.add(v.machine.findOrMake(filepath.Join(m.Source, "upper"), true))
	work, workErr := files.add(v.machine.findOrMake(filepath.Join(m.Source, "work"), true))
	if err := errors.Join(lowerErr, upperErr, workErr); err != nil {
		return -1, err
	}
	defer v.overlays.Add(1)
	return v.holder(holder.Request{Op: holder.Overlay}, at, lower, upper, work)
}

func statOf(fd int) (stat unix.Statx_t) {
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_NLINK|unix.STATX_MNT_ID, &stat) // On failure it matches no placement.
	return stat
}

func isFolder(stat unix.Statx_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }

// opened is descriptors that are closed together.
type opened []int

func (o *opened) add(fd int, err error) (int, error) {
	if err == nil {
		*o = append(*o, fd)
	}
	return fd, err
}

func (o *opened) close() {
	for _, fd := range *o {
		unix.Close(fd)
	}
}
