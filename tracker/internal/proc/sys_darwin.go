package proc

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// On macOS a tree is one process group, and its processes cannot be inspected.

const (
	subreapers    = false
	maxLine       = 900        // the kernel buffers 1,024 bytes of a terminal's line
	disabledKey   = 0xff       // _POSIX_VDISABLE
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

// unreadInPipe returns how many bytes are in a pipe, given its writing end. FIONREAD
// would count that end's own buffer, which is always empty; fstat counts the reader's.
func unreadInPipe(fd int) int {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // It cannot fail on an open descriptor.
	return int(stat.Size)
}

// terminalHasInput does not poll, which macOS does not support for devices.
func terminalHasInput(slave int) bool {
	n, err := unix.IoctlGetInt(slave, ioctlUnread)
	return err == nil && n > 0
}

// The limit on processes does not count threads here, so the host needs no room kept for it.
func admitSupervisor() (done func())  { return func() {} }
func reserveThreads()                 {}
func (*supervisorConn) crashed() bool { return false }

func ticksSinceBoot() uint64 { return 0 }

func resizePipe(int, int) {}

func members(s scope, _ bool) (tree []member, _ sight) {
	const zombie = 5
	if s.session <= 1 {
		return nil, seesAll
	}
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", s.session)
	if err != nil {
		return nil, unreadable
	}
	for _, p := range processes {
		if p.Proc.P_stat != zombie {
			tree = append(tree, member{int(p.Proc.P_pid), status{group: s.session}})
		}
	}
	return tree, seesAll
}

func (m member) signal(sig syscall.Signal) bool {
	group, err := unix.Getpgid(m.pid)
	return err == nil && group == m.group && unix.Kill(m.pid, sig) == nil
}

func (p *Process) probe() Verdict { return guess }

// Listening is always false: a process's sockets cannot be seen.
func (p *Process) Listening(int) bool { return false }

// Ports is always empty.
func (p *Process) Ports() []int { return nil }

// InputReader is always empty: what a process reads cannot be seen.
func (p *Process) InputReader() string { return "" }

// ReaderTurn is always unknown.
func (p *Process) ReaderTurn() Turn { return Turn{} }

// Cost is always unknown.
func (p *Process) Cost() (cpu time.Duration, memory int64, ok bool) { return 0, 0, false }

// Connected is always false too.
func (p *Process) Connected(int) bool { return false }

// MeasuresUsage says whether Usage and Memory work on this system.
const MeasuresUsage = false

// Usage returns zeros.
func (p *Process) Usage() (processes int, resident int64) { return 0, 0 }

// Memory returns zero.
func (p *Process) Memory() int64 { return 0 }

func yieldCPU() {}

func pause() { time.Sleep(50 * time.Microsecond) }
