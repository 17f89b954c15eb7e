package proc

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	subreapers    = true
	maxLine       = 4000 // the kernel buffers 4,095 bytes of a terminal's line
	disabledKey   = 0    // _POSIX_VDISABLE
	ioctlGetModes = unix.TCGETS
)

func newPipe() (fds [2]int, err error) {
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds, err
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// unreadInPipe returns how many bytes are in a pipe, given its writing end.
func unreadInPipe(fd int) int {
	n, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	return int(n)
}

// terminalHasInput polls, since only that waits for input still on its way through the kernel.
func terminalHasInput(slave int) bool {
	fds := []unix.PollFd{{Fd: int32(slave), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err != nil || fds[0].Revents&unix.POLLIN != 0
}

// ticksSinceBoot returns the time in the unit of status.start.
func ticksSinceBoot() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return uint64(now.Nano() / 1e7)
}

// crashed reports whether a supervisor that has closed its socket did so in a crash. Unless that
// is isolated it does not reap it, so its pid cannot be reused yet.
func (c *supervisorConn) crashed() bool {
	if c.holder != nil {
		return isCrash(c.reapInside(true))
	}
	const exited = 1 // CLD_EXITED
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, c.pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	// Package unix does not name the fields that follow Code.
	status := syscall.WaitStatus((*struct {
		_           [3]int32
		_           [0]uintptr
		_, _, value int32
	})(unsafe.Pointer(&info)).value)
	if info.Code == exited {
		status <<= 8
	}
	return isCrash(status)
}

// resizePipe fails past a quota, or if more than size bytes are in the pipe. That costs only speed.
func resizePipe(fd, size int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) }

// yieldCPU lets any other thread that is ready have the processor first.
func yieldCPU() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// pause leaves the processor to others for some tens of microseconds.
func pause() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) }
