package proc

import "golang.org/x/sys/unix"

const (
	subreapers    = true
	maxLine       = 4000 // the kernel holds 4,095 bytes of a terminal's line
	ioctlUnread   = unix.TIOCINQ
	ioctlGetModes = unix.TCGETS
)

func newPipe() (fds [2]int, err error) {
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds, err
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// resizePipe may fail, past a quota or if the pipe holds more, at no cost but speed.
func resizePipe(fd, size int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) }

// yieldCPU lets any other thread that is ready have the processor first.
func yieldCPU() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// pause leaves the processor to others for some tens of microseconds.
func pause() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) }
