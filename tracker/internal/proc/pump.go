package proc

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 256 << 10
	usualPipe  = 64 << 10
	largePipe  = 1 << 20
	// A pipe is flooded while it gives floodBytes in each floodWindow.
	floodBytes  = 1 << 20
	floodWindow = 20 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// floods is a semaphore for flooded pipes. Each occupies a thread and is enlarged, and past a
// quota the kernel shrinks every new pipe of this user's to two pages.
var floods = make(chan struct{}, 8)

// A pump delivers one output as it arrives. While idle it uses no thread or buffer.
type pump struct {
	sink func([]byte)

	// mu guards what follows. It is held from each read until sink has had the bytes, which
	// keeps them in order, so sink must not call back into this package.
	mu    sync.Mutex
	fd    int
	file  *os.File // owns fd, but is nil during a flood
	ended bool
}

// pumpTerminal reads a terminal, whose descriptor also takes the input.
func pumpTerminal(fd int, f *os.File, raw syscall.RawConn, sink func([]byte)) *pump {
	p := &pump{fd: fd, file: f, sink: sink}
	go p.follow(raw, func(int) bool { return false })
	return p
}

func pumpPipe(fd int, sink func([]byte)) *pump {
	f, raw := pollable(fd)
	p := &pump{fd: fd, file: f, sink: sink}
	go func() {
		var pace rateMeter
		for raw != nil && p.follow(raw, func(n int) bool { return pace.fast(n) && admitFlood() }) {
			raw = p.flood(raw)
			<-floods
		}
	}()
	return p
}

func admitFlood() bool {
	select {
	case floods <- struct{}{}:
		return true
	default:
		return false
	}
}

// follow reads whenever the poller finds output, until the output ends or stop
// returns true for the size of a read. It reports whether stop ended it.
func (p *pump) follow(raw syscall.RawConn, stop func(n int) bool) (stopped bool) {
	_ = raw.Read(func(uintptr) bool {
		for !stopped {
			n, ended := p.read()
			if n == 0 {
				return ended
			}
			stopped = stop(n)
		}
		return true
	})
	return stopped
}

// flood polls the pipe itself until the output slows down. A pipe in the poller costs its
// writer a wake-up for every write, which is a sixth of the time that a flood takes.
// It returns the pipe, registered with the poller again, or nil if the output has ended.
func (p *pump) flood(raw syscall.RawConn) syscall.RawConn {
	if !p.leavePoller() {
		return raw
	}
	for pace := (rateMeter{since: time.Now()}); ; {
		n, ended := p.read()
		switch {
		case ended:
			return nil
		case n > 0:
			if pace.fast(n) {
				yieldCPU() // Otherwise other shells would wait for this thread's time slice to end.
			}
		case time.Since(pace.since) < floodWindow:
			pause()
		default:
			return p.rejoinPoller()
		}
	}
}

// leavePoller goes on with a copy of the descriptor: only closing a file takes it out of the poller.
func (p *pump) leavePoller() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return false
	}
	fd, err := unix.FcntlInt(uintptr(p.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return false
	}
	_ = p.file.Close()
	p.fd = fd
	p.file = nil
	resizePipe(fd, largePipe)
	return true
}

func (p *pump) rejoinPoller() (raw syscall.RawConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		resizePipe(p.fd, usualPipe)
		p.file, raw = pollable(p.fd)
	}
	return raw
}

func (p *pump) read() (n int, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return 0, true
	}
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	n, err := unix.Read(p.fd, buf[:])
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Read(p.fd, buf[:])
	}
	if n <= 0 {
		p.ended = !errors.Is(err, unix.EAGAIN)
		return 0, p.ended
	}
	p.sink(buf[:n])
	return n, false
}

// drain stops after a pipe's worth, so that a busy background child cannot keep it going.
func (p *pump) drain() {
	for n, total := 1, 0; n > 0 && total < largePipe; total += n {
		n, _ = p.read()
	}
}

// identity must not be called after close.
func (p *pump) identity() file {
	p.mu.Lock()
	defer p.mu.Unlock()
	return identifyFD(p.fd)
}

func (p *pump) close() {
	p.mu.Lock()
	fd, f := p.fd, p.file
	p.fd = -1
	p.file = nil
	p.ended = true
	p.mu.Unlock()
	if f != nil {
		_ = f.Close() // It waits for follow, which may want the mutex.
	} else if fd >= 0 {
		closeAll(fd)
	}
}

// A rateMeter times output in steps of floodBytes.
type rateMeter struct {
	since time.Time // when this step began
	bytes int
}

// fast counts n bytes, and reports whether they complete a step within floodWindow.
func (m *rateMeter) fast(n int) bool {
	m.bytes += n
	if m.bytes < floodBytes {
		return false
	}
	began := m.since
	m.since = time.Now()
	m.bytes = 0
	return m.since.Sub(began) < floodWindow
}
