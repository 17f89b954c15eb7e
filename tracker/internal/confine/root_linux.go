package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
)

var (
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	links   = map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "/proc/self/fd/0", "/dev/stdout": "/proc/self/fd/1", "/dev/stderr": "/proc/self/fd/2",
		"/dev/ptmx": "pts/ptmx", "/var/run": "../run", "/var/lock": "../run/lock",
	}
	// kernelControls are the parts of /proc that root can write without a capability.
	kernelControls = []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi"}
)

// NewView gives a new holder a root that has only the system, and seals it.
func NewView(h Holder, pid int, own Namespaces) (*View, error) {
	if err := filterSupport(); err != nil {
		return nil, err
	}
	v := &View{Namespaces: own, holder: h, holderPID: pid, placed: map[place]placement{}, roots: map[string]int{}}
	for _, step := range []func() error{v.makeRoot, v.mountProc, v.mountDevices, v.mountSystem, v.seal} {
		if err := step(); err != nil {
			v.Close()
			return nil, err
		}
	}
	return v, nil
}

func (v *View) makeRoot() error {
	machine, err := v.holder(holder.Request{Op: holder.Enter})
	if err != nil {
		return fmt.Errorf("cannot change mounts: %w", err)
	}
	v.machine = newFolder(machine)
	skeleton, err := v.holder(holder.Request{Op: holder.Memory}, machine)
	if err != nil {
		return fmt.Errorf("cannot mount a new root: %w", err)
	}
	v.skeleton = newFolder(skeleton)
	root, err := v.holder(holder.Request{Op: holder.Bind, Args: [3]int32{unix.MOUNT_ATTR_RDONLY}}, skeleton, skeleton)
	if err != nil {
		return fmt.Errorf("cannot make a mount read-only: %w", err)
	}
	v.root = newFolder(root)
	v.rootMount = statOf(root).Mnt_id
	return nil
}

func (v *View) mountProc() error {
	if v.Processes {
		if err := v.mountNew("/proc", holder.Request{Op: holder.Processes}); errors.Is(err, unix.EPERM) {
			return ErrProcMasked
		} else if err != nil {
			return err
		}
	} else if err := v.Mount(Mount{Writable, "/proc", "/proc"}); err != nil {
		return err
	}
	for _, path := range kernelControls {
		if err := v.Mount(Mount{Kind: Protected, Path: path}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (v *View) mountDevices() error {
	for _, path := range devices { // A device on a read-only mount can be written, but keeps its mode.
		if err := v.Mount(Mount{Readable, path, path}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for path, text := range links {
		if err := v.Mount(Mount{Link, path, text}); err != nil {
			return err
		}
	}
	return cmp.Or(v.mountNew("/dev/pts", holder.Request{Op: holder.Terminals}), v.mountNew(sharedMemory, holder.Request{Op: holder.Memory, Args: [3]int32{1}}))
}

func (v *View) mountNew(path string, request holder.Request) error {
	var files opened
	defer files.close()
	at, err := files.add(v.mountPoint(path, true))
	if err == nil {
		_, err = files.add(v.holder(request, at))
	}
	if err != nil {
		return fmt.Errorf("cannot mount %s: %w", path, err)
	}
	return nil
}

func (v *View) mountSystem() error {
	var mounted *tree
	var all []string
	for _, path := range System {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		if target != path {
			text, err := os.Readlink(path)
			if err != nil || filepath.Join(filepath.Dir(path), text) != target {
				text = target
			}
			if err := v.Mount(Mount{Link, path, text}); err != nil {
				return err
			}
		}
		if part := mounted.below(target); part != nil && part.whole {
			continue
		}
		if err := v.Mount(Mount{Readable, target, target}); err != nil {
			return err
		}
		all = append(all, target)
		mounted = treeOf(all)
	}
	return nil
}

// sockets says which kinds the view's processes may make. Abstract Unix sockets
// belong to a network, so in the machine's only Landlock's scopes can keep them from the user's.
func (v *View) sockets() sockets {
	version, _ := landlockVersion()
	return sockets{inet: true, unix: v.Network || version >= scopesVersion, listing: v.Network}
}

// HasUnixSockets reports whether the view's processes may make any.
func (v *View) HasUnixSockets() bool { return v.sockets().unix }

func (v *View) seal() error {
	var files opened
	defer files.close()
	if _, err := files.add(v.root.find("/")); err != nil {
		return err
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	files = append(files, pipe[0])
	_, err := unix.Write(pipe[1], newFilter(v.sockets(), true))
	unix.Close(pipe[1])
	if err != nil {
		return err
	}
	if version, _ := landlockVersion(); version >= scopesVersion {
		if _, err := files.add(v.newDomain(version, files[0])); err != nil {
			return fmt.Errorf("cannot make Landlock's rules: %w", err)
		}
	}
	table, err := v.holder(holder.Request{Op: holder.Seal}, files...)
	if err != nil {
		return fmt.Errorf("cannot enter the new root: %w", err)
	}
	_ = unix.SetNonblock(table, true) // That puts it in Go's poller.
	v.table = os.NewFile(uintptr(table), "mountinfo")
	return nil
}

// newDomain returns the Landlock ruleset that all the view's processes share. The mounts see to
// their files, so it only keeps their signals and their connections to Unix sockets among themselves.
func (v *View) newDomain(version, root int) (int, error) {
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	if version < socketsVersion {
		return createRuleset(&attr)
	}
	// A domain that has any rule on files allows no rename between folders unless it says so.
	attr.Handled_access_fs = useSocket | unix.LANDLOCK_ACCESS_FS_REFER
	fd, err := createRuleset(&attr)
	if err != nil {
		return -1, err
	}
	if err := addRule(fd, root, unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}
