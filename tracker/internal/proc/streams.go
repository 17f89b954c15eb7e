package proc

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// ends are the descriptors of the standard streams, before the process exists.
type ends struct {
	theirs [3]int
	ours   [3]int // -1 where there is none
	all    []int  // each once, but for the shared /dev/null
}

var devNull = sharedFile{path: os.DevNull, mode: unix.O_RDWR}

// A sharedFile is opened at its first use and stays open. A failure to open it is not remembered.
type sharedFile struct {
	path string
	mode int

	mu   sync.Mutex // guards what follows
	fd   int
	open bool
}

func (f *sharedFile) get() (fd int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.open {
		f.fd, err = unix.Open(f.path, f.mode|unix.O_CLOEXEC, 0)
		f.open = err == nil
	}
	return f.fd, err
}

func openEnds(pool *Pool, spec Spec) (e ends, err error) {
	if spec.Rows > 0 {
		master, slave, err := openTerminal(pool, spec.Rows, spec.Cols)
		return ends{[3]int{slave, slave, slave}, [3]int{master, master, -1}, []int{master, slave}}, err
	}
	e.all = make([]int, 0, 6)
	for i := range e.theirs {
		if i == 0 && spec.NullStdin {
			e.ours[0] = -1
			if pool == nil || pool.holder == nil {
				e.theirs[0], err = devNull.get()
			} else if e.theirs[0], err = pool.holder.View.Open(os.DevNull, unix.O_RDWR); err == nil {
				e.all = append(e.all, e.theirs[0]) // The shared one is on a mount that allows chmod.
			}
		} else {
			var pipe [2]int
			if pipe, err = newPipe(); err == nil {
				e.all = append(e.all, pipe[:]...)
				e.ours[i] = pipe[0]
				e.theirs[i] = pipe[1]
				if i == 0 {
					e.ours[i] = pipe[1]
					e.theirs[i] = pipe[0]
				}
			}
		}
		if err != nil {
			e.close()
			return ends{}, err
		}
	}
	return e, nil
}

func (e ends) close() { closeAll(e.all...) }

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}

// pollable hands a descriptor to the runtime's poller, so that waiting on it costs no thread.
func pollable(fd int) (*os.File, syscall.RawConn) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK)
	f := os.NewFile(uintptr(fd), "")
	raw, _ := f.SyscallConn() // It fails only for a nil file.
	return f, raw
}

// A file identifies a pipe or terminal, whoever has it open.
type file struct{ device, inode uint64 }

func identify(stat *unix.Stat_t) file {
	return file{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Its type differs by system.
}

func identifyFD(fd int) file {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // It cannot fail on an open descriptor.
	return identify(&stat)
}

// streams is the host's side of a process's standard streams.
type streams struct {
	in       *os.File // nil if stdin is /dev/null
	rawIn    syscall.RawConn
	stdin    file
	terminal *terminal // nil for pipes
	pumps    []*pump
	hadInput atomic.Bool
}

func (p *Process) connect(e ends, spec Spec) {
	if e.ours[0] >= 0 {
		p.stdin = identifyFD(e.theirs[0])
		p.in, p.rawIn = pollable(e.ours[0])
	}
	if spec.Rows > 0 {
		p.terminal = newTerminal(p, e.theirs[0], spec.OwesAnswer)
		p.pumps = []*pump{pumpTerminal(e.ours[0], p.in, p.rawIn, spec.Stdout)}
		return
	}
	if slices.Contains(e.all, e.theirs[0]) {
		closeAll(e.theirs[0])
	}
	for i, sink := range []func([]byte){spec.Stdout, spec.Stderr} {
		closeAll(e.theirs[i+1])
		p.pumps = append(p.pumps, pumpPipe(e.ours[i+1], sink))
	}
}

func (s *streams) identities() []file {
	files := []file{s.stdin}
	if s.terminal == nil {
		for _, p := range s.pumps {
			files = append(files, p.identity())
		}
	}
	return files
}

// Drain returns once all that has been written so far is delivered.
func (s *streams) Drain() {
	for _, p := range s.pumps {
		p.drain()
	}
}

// Close frees the streams. No output is delivered once it returns.
func (s *streams) Close() {
	for _, p := range s.pumps {
		p.close()
	}
	if s.in != nil {
		_ = s.in.Close()
	}
	if s.terminal != nil {
		s.terminal.close()
	}
}

// TryWrite writes as much input as needs no waiting. Like Write and CloseInput,
// it is for one goroutine at a time.
func (s *streams) TryWrite(p []byte) (n int, err error) {
	s.hadInput.Store(true)
	if t := s.terminal; t != nil {
		keys := t.keys()
		p = keys.firstLine(p)
		p = p[:t.fits(p, keys)]
		defer func() { t.typed(p[:n], keys) }()
	}
	if closed := s.rawIn.Write(func(fd uintptr) bool {
		n, err = unix.Write(int(fd), p)
		return true
	}); closed != nil {
		return 0, closed
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		err = nil
	}
	return max(n, 0), err
}

// Write returns once the kernel has taken all of p.
func (s *streams) Write(p []byte) error {
	s.hadInput.Store(true)
	if s.terminal != nil {
		return s.terminal.write(p)
	}
	_, err := s.in.Write(p)
	return err
}

// CloseInput closes stdin or, on a terminal, types end-of-file.
func (s *streams) CloseInput() {
	if s.terminal != nil {
		s.terminal.endOfFile()
	} else if s.in != nil {
		_ = s.in.Close()
	}
}

// inputPending reports whether input has been written that the tree could read.
func (s *streams) inputPending() bool {
	if s.terminal != nil {
		return s.terminal.pending()
	}
	unread := 1
	_ = s.rawIn.Control(func(fd uintptr) { unread = unreadInPipe(int(fd)) })
	return unread > 0
}

// TryCloseInput is CloseInput if that needs no waiting, and reports whether it did.
func (s *streams) TryCloseInput() bool {
	if s.terminal == nil {
		s.CloseInput()
	}
	return s.terminal == nil
}
