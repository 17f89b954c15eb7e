package proc

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
)

// newNameplate returns a file for supervisor.Announce.
func newNameplate() (int, error) { return unix.Eventfd(0, unix.EFD_CLOEXEC) }

// readNameplate returns the machine's id of the process that was announced, or zero if all of its group has gone.
func readNameplate(fd int) int {
	var owner struct{ kind, pid int32 } // struct f_owner_ex
	_, _, _ = unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_GETOWN_EX, uintptr(unsafe.Pointer(&owner)))
	return int(owner.pid)
}

// forkSupervisor returns the supervisor's id on the machine, and among the holder's processes.
func (h *Holder) forkSupervisor(files []int) (pid, inner int, err error) {
	plate, err := newNameplate()
	if err != nil {
		return 0, 0, err
	}
	defer closeAll(plate)
	h.count(1)
	r := h.exchange(holder.Request{Op: holder.Fork}, append(files, plate))
	pid = readNameplate(plate)
	if r.err == nil && pid == 0 { // Only the holder's death can have reaped it.
		r.err = errHolderGone
	}
	if r.err != nil {
		h.count(-1)
	}
	return pid, int(r.Value), r.err
}

// reapSupervisor ends a supervisor, and with orphans all that it has left. It returns how the supervisor ended.
func (h *Holder) reapSupervisor(inner int, orphans bool) syscall.WaitStatus {
	defer h.count(-1)
	request := holder.Request{Op: holder.Reap, Args: [3]int32{int32(inner)}}
	if orphans {
		request.Args[1] = 1
	}
	r := h.exchange(request, nil)
	if r.err != nil {
		return syscall.WaitStatus(unix.SIGKILL)
	}
	return syscall.WaitStatus(r.Value)
}

// openTerminal makes a terminal among the holder's own. One of the machine's would have no name inside.
func (h *Holder) openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = h.View.Open("/dev/pts/ptmx", flags); err != nil {
		return 0, 0, err
	}
	if err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err == nil {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
		err = errno
		if errno == 0 {
			return master, int(peer), nil
		}
	}
	closeAll(master)
	return 0, 0, err
}

// inspect is the function inspect for a path as the holder's processes find it.
func (h *Holder) inspect(path string) (fileKind, error) {
	fd, err := h.View.Open(path, unix.O_PATH)
	if err != nil {
		return missing, err
	}
	defer closeAll(fd)
	return inspect(fmt.Sprint("/proc/self/fd/", fd))
}
