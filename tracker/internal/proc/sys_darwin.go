package proc

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// On macOS a tree is one process group, and its processes cannot be inspected.

const (
	subreapers    = false
	maxLine       = 900        // the kernel holds 1,024 bytes of a terminal's line
	ioctlUnread   = 0x4004667f // FIONREAD
	ioctlGetModes = unix.TIOCGETA
)

func newPipe() ([2]int, error) {
	return closeOnExec(func() (fds [2]int, err error) {
		err = unix.Pipe(fds[:])
		return fds, err
	})
}

func socketPair() ([2]int, error) {
	return closeOnExec(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
}

func closeOnExec(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

func resizePipe(int, int) {}

func members(s scope, _ bool) (tree []member) {
	const zombie = 5
	if s.session <= 1 {
		return nil
	}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", s.session)
	for _, p := range processes {
		if p.Proc.P_stat != zombie {
			tree = append(tree, member{int(p.Proc.P_pid), status{group: s.session}})
		}
	}
	return tree
}

func (m member) signal(sig syscall.Signal) bool {
	group, err := unix.Getpgid(m.pid)
	return err == nil && group == m.group && unix.Kill(m.pid, sig) == nil
}

func (p *Process) probe() Verdict { return guess }

// Listening is always false: a process's sockets cannot be seen.
func (p *Process) Listening(int) bool { return false }

func yieldCPU() {}

func pause() { time.Sleep(50 * time.Microsecond) }
