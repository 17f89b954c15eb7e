package mcpserver

import (
	"bytes"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxAhead is the most input that is kept while requests are held back.
const maxAhead = 16 << 20

// A readAhead is a reader whose user can look for its end without taking its
// data. It is for one goroutine, and until fetch is called it only passes reads on.
type readAhead struct {
	r     io.Reader
	ahead bytes.Buffer
	err   error // what comes after ahead

	scratch  []byte
	fetching chan fetched // nil unless a read into scratch is going on
}

type fetched struct {
	n   int
	err error
}

func (a *readAhead) Read(p []byte) (int, error) {
	if a.ahead.Len() == 0 && a.fetching != nil {
		a.keep(<-a.fetching)
	}
	switch {
	case a.ahead.Len() > 0:
		n, _ := a.ahead.Read(p)
		if a.ahead.Len() == 0 {
			a.ahead = bytes.Buffer{} // This frees it.
		}
		return n, nil
	case a.err != nil:
		return 0, a.err
	}
	return a.r.Read(p)
}

// fetch returns a channel with the outcome of one more read, which must be passed to keep.
// It is nil if the input has ended or there is no room.
func (a *readAhead) fetch() <-chan fetched {
	if a.fetching == nil && a.err == nil && !a.isFull() {
		if a.scratch == nil {
			a.scratch = make([]byte, 64<<10)
		}
		done := make(chan fetched, 1)
		a.fetching = done
		go func() {
			n, err := a.r.Read(a.scratch)
			done <- fetched{n, err}
		}()
	}
	return a.fetching
}

func (a *readAhead) keep(f fetched) {
	a.ahead.Write(a.scratch[:f.n])
	a.err, a.fetching = f.err, nil
}

func (a *readAhead) isFull() bool { return a.ahead.Len() >= maxAhead }

// hasEnded reports whether the peer is known to send no more. The kernel can
// tell that of a pipe or a local socket, even while data is left in it.
func (a *readAhead) hasEnded() bool {
	conn, ok := a.r.(syscall.Conn)
	if a.err != nil || !ok || !a.isFull() {
		return a.err != nil
	}
	fds := []unix.PollFd{{Events: pollEnd}}
	if raw, err := conn.SyscallConn(); err == nil {
		// After a failure no event is set, and the caller asks again.
		_ = raw.Control(func(fd uintptr) {
			fds[0].Fd = int32(fd)
			_, _ = unix.Poll(fds, 0)
		})
	}
	return fds[0].Revents&(pollEnd|unix.POLLHUP|unix.POLLERR) != 0
}
