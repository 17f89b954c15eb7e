package confine

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// auditArch lists the architectures whose system calls the filter was written
// for. Both are little-endian, and neither has socketcall.
var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// Offsets in struct seccomp_data.
const (
	syscallNumber = 0
	architecture  = 4
	arg0          = 16 // its low half, which is all of an int
	arg1          = arg0 + 8
	arg2          = arg1 + 8
	highHalf      = 4
)

const (
	x32Bit         = 0x40000000
	everyProcess   = 0xffffffff // the pid -1
	socketTypeMask = 0xf        // leaves out SOCK_CLOEXEC and SOCK_NONBLOCK

	// unshareable is the flags of unshare that are known to leave the mounts alone.
	unshareable = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD | unix.CLONE_SYSVSEM |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWTIME
)

// A block is a piece of a BPF program.
type block []unix.SockFilter

var (
	allow  = verdict(unix.SECCOMP_RET_ALLOW)
	deny   = verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES))
	absent = verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)) // programs then fall back quietly
	kill   = verdict(unix.SECCOMP_RET_KILL_PROCESS)
)

// sockets says which kinds of socket may be made.
type sockets struct {
	inet    bool
	unix    bool // Landlock or a View then limits what they reach
	listing bool // the netlink socket that lists the sockets of a network, as ss does
}

// newFilter returns the seccomp program, as an array of struct sock_filter.
// Sockets are filtered here because Landlock knows only some protocols.
func newFilter(may sockets, isolated bool) []byte {
	only := func(allowed bool, b block) block {
		if allowed {
			return b
		}
		return nil
	}
	socket := slices.Concat(
		load(arg0), only(may.inet, slices.Concat(when(unix.AF_INET, allow), when(unix.AF_INET6, allow))),
		only(may.unix, when(unix.AF_UNIX, allow)), unless(unix.AF_NETLINK, deny),
		// The first is how a program lists the machine's interfaces.
		load(arg2), when(unix.NETLINK_ROUTE, allow), only(may.listing, when(unix.NETLINK_SOCK_DIAG, allow)), deny)
	// A connected pair serves as a pipe. A datagram pair could also send to any named socket.
	socketpair := slices.Concat(
		load(arg0), unless(unix.AF_UNIX, deny), only(may.unix, allow),
		load(arg1), mask(socketTypeMask), when(unix.SOCK_STREAM, allow), when(unix.SOCK_SEQPACKET, allow), deny)
	// These type into a terminal, perhaps one where an unconfined shell reads.
	ioctl := slices.Concat(load(arg1), when(unix.TIOCSTI, deny), when(unix.TIOCLINUX, deny), allow)
	// Lowering another process's CPU limit is a way to kill it.
	prlimit := slices.Concat(
		load(arg0), when(0, allow),
		load(arg2), unless(0, deny), load(arg2+highHalf), unless(0, deny), allow)
	// The mounts that keep a file from being removed count only in their own namespace, and newer
	// kernels make namespaces that lack them. And in one of their own, shells could mount.
	without := func(flags uint32) block { return slices.Concat(load(arg0), mask(flags), when(0, allow), deny) }
	keepMounts := slices.Concat(
		when(unix.SYS_CLONE, without(unix.CLONE_NEWNS)), when(unix.SYS_UNSHARE, without(^uint32(unshareable))),
		when(unix.SYS_SETNS, deny), when(unix.SYS_OPEN_TREE, absent), when(unix.SYS_OPEN_TREE_ATTR, absent),
		when(unix.SYS_CLONE3, absent)) // A filter cannot read its flags.
	// This would reach the supervisors of all the shells that share the view.
	killAll := slices.Concat(load(arg0), when(everyProcess, deny), allow)

	program := slices.Concat(
		// Other ABIs number their calls differently.
		load(architecture), unless(auditArch[runtime.GOARCH], kill),
		load(syscallNumber), jump(unix.BPF_JGE, x32Bit, 0, len(deny)), deny,

		when(unix.SYS_IOCTL, ioctl),
		when(unix.SYS_SOCKET, socket),
		when(unix.SYS_SOCKETPAIR, socketpair),
		when(unix.SYS_PRLIMIT64, prlimit),
		only(isolated, slices.Concat(keepMounts, when(unix.SYS_KILL, killAll))),
		// A ring makes sockets without a system call.
		when(unix.SYS_IO_URING_SETUP, absent), when(unix.SYS_IO_URING_ENTER, absent), when(unix.SYS_IO_URING_REGISTER, absent),
		// The kernel's keyrings are a home of credentials that has no path to hide.
		when(unix.SYS_KEYCTL, absent), when(unix.SYS_ADD_KEY, absent), when(unix.SYS_REQUEST_KEY, absent),
		allow)
	filter, _ := binary.Append(nil, binary.NativeEndian, []unix.SockFilter(program)) // cannot fail: the size is fixed
	return filter
}

func verdict(action uint32) block { return block{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func load(offset uint32) block {
	return block{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func mask(bits uint32) block { return block{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}} }

func jump(test uint16, value uint32, ifTrue, ifFalse int) block {
	return block{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}}
}

// when runs then, which must end in a verdict, if the loaded word equals value.
func when(value uint32, then block) block {
	return append(jump(unix.BPF_JEQ, value, 0, len(then)), then...)
}

// unless is the opposite of when.
func unless(value uint32, then block) block {
	return append(jump(unix.BPF_JEQ, value, len(then), 0), then...)
}
