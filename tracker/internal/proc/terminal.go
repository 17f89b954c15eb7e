package proc

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// openTerminal returns plain, blocking descriptors of a terminal for the processes of pool, which may be nil.
func openTerminal(pool *Pool, rows, cols int) (master, slave int, err error) {
	open := openMachineTerminal
	if pool != nil && pool.holder != nil {
		open = pool.holder.openTerminal
	}
	if master, slave, err = open(); err != nil {
		return 0, 0, err
	}
	if err := errors.Join(unix.SetNonblock(slave, false), setSize(master, rows, cols)); err != nil {
		closeAll(master, slave)
		return 0, 0, err
	}
	return master, slave, nil
}

func openMachineTerminal() (master, slave int, err error) {
	m, s, err := pty.Open()
	if err != nil {
		return 0, 0, err
	}
	defer m.Close()
	defer s.Close()
	if master, err = unix.FcntlInt(m.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return 0, 0, err
	}
	if slave, err = unix.FcntlInt(s.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		closeAll(master)
		return 0, 0, err
	}
	return master, slave, nil
}

func setSize(fd, rows, cols int) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(rows), Col: uint16(cols)})
}

// A terminal types input so that none is lost. In canonical mode the kernel
// drops what goes past maxLine in a line. But end-of-file typed in mid-line
// hands over the line so far and adds nothing, so a long line goes in parts.
type terminal struct {
	process *Process
	// slave is kept open to see what is unread and which modes are set.
	slave    *os.File
	rawSlave syscall.RawConn
	closed   chan struct{}
	column   int // bytes typed since the line began or was handed over
}

func newTerminal(p *Process, slave int) *terminal {
	t := &terminal{process: p, slave: os.NewFile(uintptr(slave), ""), closed: make(chan struct{})}
	t.rawSlave, _ = t.slave.SyscallConn() // It fails only for a nil file.
	return t
}

func (t *terminal) close() {
	close(t.closed)
	_ = t.slave.Close()
}

func (t *terminal) modes() (modes unix.Termios) {
	_ = t.rawSlave.Control(func(fd uintptr) {
		if got, err := unix.IoctlGetTermios(int(fd), ioctlGetModes); err == nil {
			modes = *got
		}
	})
	return modes
}

func (t *terminal) canonical() bool { return t.modes().Lflag&unix.ICANON != 0 }

func (t *terminal) pending() bool {
	pending := true
	_ = t.rawSlave.Control(func(fd uintptr) { pending = terminalHasInput(int(fd)) })
	return pending
}

// lineEnds are the keys that end or discard a line: Enter, ^C, ^D and ^U.
const lineEnds = "\n\r\x03\x04\x15"

// fits returns how much of p can be typed before a line grows too long.
func (t *terminal) fits(p []byte) int {
	column := t.column
	for n := 0; ; column = 0 {
		length := bytes.IndexAny(p[n:], lineEnds)
		if length < 0 || column+length > maxLine {
			return min(len(p), n+max(0, maxLine-column))
		}
		n += length + 1
	}
}

func (t *terminal) typed(p []byte) {
	if i := bytes.LastIndexAny(p, lineEnds); i >= 0 {
		t.column, p = 0, p[i+1:]
	}
	t.column += len(p)
}

func (t *terminal) write(p []byte) error {
	for {
		n, err := t.process.in.Write(p[:t.fits(p)])
		t.typed(p[:n])
		if p = p[n:]; err != nil || len(p) == 0 {
			return err
		}
		t.awaitReader(t.canonical)
		if modes := t.modes(); modes.Lflag&unix.ICANON != 0 {
			// The byte before it makes sure that this is in mid-line, and so no real end-of-file.
			if _, err := t.process.in.Write([]byte{p[0], modes.Cc[unix.VEOF]}); err != nil {
				return err
			}
			p = p[1:]
		}
		t.column = 0
	}
}

func (t *terminal) endOfFile() {
	for again := true; again; t.column = 0 {
		t.awaitReader(func() bool { return true })
		again = t.column > 0 && t.canonical() // The first only hands over the unfinished line.
		_, _ = t.process.in.Write([]byte{t.modes().Cc[unix.VEOF]})
	}
}

// awaitReader waits until all input is taken and, while needed, the tree is
// blocked reading. End-of-file that is typed ahead turns into a NUL byte if the
// program then leaves canonical mode, as line editors do.
func (t *terminal) awaitReader(needed func() bool) {
	const patience = 2 * time.Second // for programs that are never seen to block
	since := time.Now()
	for delay := 100 * time.Microsecond; ; delay = min(2*delay, 50*time.Millisecond) {
		if t.pending() {
			since = time.Now()
		} else if !needed() || time.Since(since) > patience || t.process.Probe(false).Blocked {
			return
		}
		select {
		case <-t.closed:
			return
		case <-time.After(delay):
		}
	}
}

// Resize changes the size of the terminal.
func (s *streams) Resize(rows, cols int) (err error) {
	_ = s.rawIn.Control(func(fd uintptr) { err = setSize(int(fd), rows, cols) }) // Once closed, size is moot.
	return err
}

// TypedSignals returns the signals that typing p on the terminal would send.
func (s *streams) TypedSignals(p []byte) (signals []syscall.Signal) {
	if s.terminal == nil {
		return nil
	}
	modes := s.terminal.modes()
	for key, sig := range map[int]syscall.Signal{unix.VINTR: unix.SIGINT, unix.VQUIT: unix.SIGQUIT, unix.VSUSP: unix.SIGTSTP} {
		if modes.Lflag&unix.ISIG != 0 && modes.Cc[key] != disabledKey && bytes.IndexByte(p, modes.Cc[key]) >= 0 {
			signals = append(signals, sig)
		}
	}
	return signals
}

// foreground returns the terminal's foreground process group, or zero.
func (s *streams) foreground() (group int) {
	if s.terminal != nil {
		_ = s.rawIn.Control(func(fd uintptr) { group, _ = unix.IoctlGetInt(int(fd), unix.TIOCGPGRP) })
	}
	return group
}
