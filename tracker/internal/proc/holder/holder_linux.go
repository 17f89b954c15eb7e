package holder

import (
	"runtime"
	"syscall"
	"unsafe"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// control is a holder's stdin: a socket of packets to the host.
const control = 0

const (
	capabilityVersion3 = 0x20080522
	setChildSubreaper  = 36
	none               = -1 // in place of a descriptor
)

func init() {
	if _, ok := syscall.Getenv(marker); !ok {
		return
	}
	if kind, err := syscall.GetsockoptInt(control, syscall.SOL_SOCKET, syscall.SO_TYPE); err != nil || kind != syscall.SOCK_SEQPACKET {
		return // The marker has strayed into some other program's environment.
	}
	runtime.LockOSThread()
	supervisor.IgnoreSignals() // Go has handlers, through which "kill 1" would end the sandbox.
	// Without a PID namespace, this is what makes the orphans of a dead supervisor its children.
	_ = prctl(setChildSubreaper, 1)
	// A holder that has been stopped must still see the host's socket close.
	_ = prctl(syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGCONT))
	name := []byte(Name + "\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	for serve() {
	}
	outliveSupervisors()
	syscall.Exit(0)
}

// disinherit clears the inheritable capabilities, and with them the ambient ones, so that what this thread forks loses the holder's at exec.
func disinherit() syscall.Errno {
	header := [2]uint32{capabilityVersion3}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	sets[0].inheritable = 0
	sets[1].inheritable = 0
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	}
	return errno
}

func prctl(option, value uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0)
	return errno
}

// serve answers one request, and reports whether there was one.
func serve() bool {
	var request Request
	files, err := Receive(control, Bytes(&request))
	switch errno, _ := err.(syscall.Errno); errno { //nolint:errorlint // Package syscall does not wrap.
	case 0, syscall.EMFILE:
	case syscall.EINTR:
		return true
	default:
		return false
	}
	var reply Reply
	result := none
	if err == nil {
		result, err = perform(request, files, &reply)
	}
	var rights []byte
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // Package syscall does not wrap.
		reply.Errno = int32(errno)
	} else if result != none {
		files = append(files, result)
		rights = syscall.UnixRights(result)
	}
	err = syscall.Sendmsg(control, Bytes(&reply), rights, nil, syscall.MSG_NOSIGNAL)
	for _, fd := range files {
		_ = syscall.Close(fd)
	}
	return err == nil
}

// Receive reads one packet and its descriptors. The error is EPIPE once the other
// end has closed, and EMFILE if the packet was read but its descriptors did not fit.
func Receive(socket int, packet []byte) (files []int, err error) {
	rights := make([]byte, syscall.CmsgSpace(4*MostFiles))
	n, rightsLength, flags, _, err := syscall.Recvmsg(socket, packet, rights, syscall.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	} else if n != len(packet) {
		return nil, syscall.EPIPE
	}
	if messages, _ := syscall.ParseSocketControlMessage(rights[:rightsLength]); len(messages) == 1 {
		files, _ = syscall.ParseUnixRights(&messages[0]) // Nothing else is ever sent.
	}
	if flags&syscall.MSG_CTRUNC != 0 {
		return files, syscall.EMFILE
	}
	return files, nil
}

// perform returns the descriptor to send back, or none.
func perform(r Request, files []int, reply *Reply) (int, error) {
	switch r.Op {
	case Ping:
		return none, nil
	case MapUser:
		return none, mapUser(int(r.Args[0]), int(r.Args[1]))
	case Enter:
		return enter()
	case Bind:
		return bind(files[0], files[1], uint64(r.Args[0]), r.Args[1] == TopOnly)
	case Memory:
		mode := option{"mode", "0755"}
		if r.Args[0] != 0 {
			mode.value = "1777"
		}
		return mountNew(files[0], "tmpfs", noSetUID|noDevices, mode)
	case Terminals:
		return mountNew(files[0], "devpts", noSetUID, option{"ptmxmode", "0666"}, option{"mode", "0620"})
	case Processes: // The holder and the supervisors cannot be traced, so this keeps them from pkill.
		return mountNew(files[0], "proc", noSetUID|noDevices|noPrograms, option{"hidepid", "invisible"})
	case Overlay: // Unless it is volatile, unmounting it writes out the whole disk's cache.
		return mountNew(files[0], "overlay", noSetUID|noDevices, option{key: "userxattr"}, option{key: "volatile"}, option{"index", "off"},
			option{"lowerdir", pathOf(files[1])}, option{"upperdir", pathOf(files[2])}, option{"workdir", pathOf(files[3])})
	case Pick:
		return pick(files[0])
	case Clone:
		return clone(files[0], 0)
	case Attach:
		return none, move(files[1], files[0])
	case Seal:
		return seal(files)
	case Unmount:
		return none, syscall.Unmount(pathOf(files[0]), syscall.MNT_DETACH)
	case Socket:
		return syscall.Socket(int(r.Args[0]), int(r.Args[1])|syscall.SOCK_CLOEXEC, int(r.Args[2]))
	case Fork:
		pid, err := fork(files)
		reply.Value = int32(pid)
		return none, err
	case Reap:
		status, err := reap(int(r.Args[0]), r.Args[1] != 0)
		reply.Value = int32(status)
		return none, err
	}
	return none, syscall.ENOSYS
}

// mapUser is done here because the host cannot: it is not dumpable, so until the
// child has called exec, the child's files in /proc belong to root.
func mapUser(uid, gid int) error {
	for _, file := range []option{{"setgroups", "deny"}, {"uid_map", identity(uid)}, {"gid_map", identity(gid)}} {
		fd, err := syscall.Open("/proc/self/"+file.key, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		_, err = syscall.Write(fd, []byte(file.value))
		_ = syscall.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}

func identity(id int) string { return decimal(uint32(id)) + " " + decimal(uint32(id)) + " 1" }

func decimal(n uint32) string {
	digit := string(rune('0' + n%10))
	if n < 10 {
		return digit
	}
	return decimal(n/10) + digit
}
