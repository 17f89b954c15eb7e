package supervisor

import (
	"syscall"
	"unsafe"
)

const (
	prSetNoNewPrivs     = 38
	seccompModeFilter   = 2
	sysLandlockRestrict = 446
	capabilityVersion3  = 0x20080522

	// keptCapabilities is what root needs for everyday work on files and users:
	// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
	// Most others can bypass Landlock: with CAP_PERFMON or CAP_SYS_ADMIN a shell
	// reads the host's environment, and with CAP_SYS_MODULE it runs code in the kernel.
	keptCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<10
)

// ConfineThread confines the calling thread, and all that it forks, for good. A negative ruleset is none.
// It must not be the main thread, which stands for the process: whatever that
// forked could signal its parent.
func ConfineThread(ruleset int, filter []byte) syscall.Errno {
	// This also keeps exec from giving root its capabilities back.
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	if errno := dropCapabilities(); errno != 0 {
		return errno
	}
	if ruleset >= 0 {
		if _, _, errno := syscall.RawSyscall(sysLandlockRestrict, uintptr(ruleset), 0, 0); errno != 0 {
			return errno
		}
	}
	program := syscall.SockFprog{Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0]))}
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompModeFilter, uintptr(unsafe.Pointer(&program)))
	return errno
}

func dropCapabilities() syscall.Errno {
	header := [2]uint32{capabilityVersion3}
	var current, kept [2][3]uint32 // the low and high words of the effective, permitted and inheritable sets
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&current)), 0); errno != 0 {
		return errno
	}
	for i, set := range current[0] {
		kept[0][i] = set & keptCapabilities
	}
	if kept == current {
		return 0
	}
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&kept)), 0)
	return errno
}
