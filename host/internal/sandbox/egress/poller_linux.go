package egress

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A poller watches the listeners inside, and the raw socket, with an epoll of its
// own. Go's poller cannot say what the kernel has queued, which Settle must know.
type poller struct {
	epoll *os.File // in Go's poller, so that no thread waits on it
	fd    int      // epoll's descriptor

	// mu guards the fields below, and is held while a handler runs.
	mu        sync.Mutex
	handlers  map[int]handler // by descriptor; nil once closed
	listening map[netip.AddrPort]int
	events    []unix.EpollEvent
}

// A handler takes what is queued on a descriptor, without blocking.
type handler func(fd int) error

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return &poller{
		epoll: os.NewFile(uintptr(fd), "epoll"), fd: fd,
		handlers: map[int]handler{}, listening: map[netip.AddrPort]int{},
	}, nil
}

// add takes over fd, even if it fails. For a listener, at is its address.
func (p *poller) add(fd int, at netip.AddrPort, handle handler) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := net.ErrClosed
	if p.handlers != nil {
		err = unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
	}
	if err != nil {
		_ = unix.Close(fd)
		return err
	}
	p.handlers[fd] = handle
	if at.IsValid() {
		p.listening[at] = fd
	}
	return nil
}

func (p *poller) listensOn(at netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, found := p.listening[at]
	return found
}

// whileOpen calls f, which may use a descriptor that is never removed, unless the poller is closed.
func (p *poller) whileOpen(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.handlers != nil {
		f()
	}
}

// remove closes a listener, after taking the connections that it has queued.
func (p *poller) remove(at netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fd, found := p.listening[at]; found {
		_ = p.handlers[fd](fd)
		_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil)
		closeListener(fd)
		delete(p.handlers, fd)
		delete(p.listening, at)
	}
}

// closeListener frees the port at once, even if a child between fork and exec has a copy of fd.
func closeListener(fd int) {
	_ = unix.Shutdown(fd, unix.SHUT_RDWR)
	_ = unix.Close(fd)
}

// isIdle reports whether no handler is running, and none has anything to take. It does not block.
func (p *poller) isIdle() bool {
	if !p.mu.TryLock() {
		return false
	}
	defer p.mu.Unlock()
	if p.handlers == nil {
		return true
	}
	var event [1]unix.EpollEvent
	n, err := unix.EpollWait(p.fd, event[:], 0)
	return n == 0 && err == nil
}

// poll runs the handler of each descriptor that is ready.
func (p *poller) poll() (idle, failed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.handlers) == 0 {
		return true, false
	}
	if len(p.events) < len(p.handlers) {
		p.events = make([]unix.EpollEvent, 2*len(p.handlers))
	}
	// With no timeout, the call is never interrupted.
	n, err := unix.EpollWait(p.fd, p.events, 0)
	if err != nil {
		return false, true
	}
	for _, event := range p.events[:n] {
		if err := p.handlers[int(event.Fd)](int(event.Fd)); err != nil && !errors.Is(err, unix.EAGAIN) {
			failed = true
		}
	}
	return n == 0, failed
}

// run polls whenever something is ready, until the poller is closed.
func (p *poller) run() {
	raw, err := p.epoll.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(uintptr) bool {
		for {
			idle, failed := p.poll()
			if idle {
				return false
			}
			if failed {
				time.Sleep(retryPause)
			}
		}
	})
}

// retryPause keeps a loop from spinning while the host is out of descriptors.
const retryPause = 50 * time.Millisecond

func (p *poller) close() {
	p.mu.Lock()
	for fd := range p.handlers {
		closeListener(fd)
	}
	p.handlers = nil
	p.listening = nil
	p.mu.Unlock()
	_ = p.epoll.Close()
}
