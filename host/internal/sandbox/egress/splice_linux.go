package egress

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// io.Copy would splice too, but it keeps a pipe of 1 MiB for each direction even
// while idle. Some thirty tunnels would then use up the user's quota of pipe
// memory, past which the kernel shrinks every new pipe of every shell. Here a
// pipe or a buffer is taken only while there are bytes in it.
const (
	pipeSize   = 1 << 20
	maxPipes   = 8 // in the whole process
	bufferSize = 64 << 10
)

type pipe struct{ r, w int }

type pipePool struct {
	// mu guards both fields.
	mu   sync.Mutex
	idle []*pipe
	open int
}

var (
	pipes   pipePool
	buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}
)

// get returns an empty pipe, or nil if none is to be had.
func (pool *pipePool) get() *pipe {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if last := len(pool.idle) - 1; last >= 0 {
		p := pool.idle[last]
		pool.idle = pool.idle[:last]
		return p
	}
	var fds [2]int
	if pool.open >= maxPipes || unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return nil
	}
	_, _ = unix.FcntlInt(uintptr(fds[0]), unix.F_SETPIPE_SZ, pipeSize) // A small pipe is only slower.
	pool.open++
	return &pipe{fds[0], fds[1]}
}

// put takes a pipe back, and closes it unless it is empty.
func (pool *pipePool) put(p *pipe, empty bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if empty {
		pool.idle = append(pool.idle, p)
		return
	}
	_ = unix.Close(p.r)
	_ = unix.Close(p.w)
	pool.open--
}

func (pool *pipePool) closeIdle() {
	pool.mu.Lock()
	idle := pool.idle
	pool.idle = nil
	pool.mu.Unlock()
	for _, p := range idle {
		pool.put(p, false)
	}
}

// A mover waits for bytes, and passes on from 1 to limit of them. Its error is io.EOF, errWrite, or that of the read.
type mover func(limit int) (int, error)

func moverFor(dst, src net.Conn) mover {
	if in, out := rawTCP(src), rawTCP(dst); in != nil && out != nil {
		return func(limit int) (int, error) { return splice(dst, out, in, limit) }
	}
	buffer := make([]byte, 16<<10) // the size of the largest TLS record
	return func(limit int) (int, error) {
		n, err := io.ReadAtLeast(src, buffer[:min(limit, len(buffer))], 1)
		if err != nil {
			return 0, err
		}
		if _, err := dst.Write(buffer[:n]); err != nil {
			return 0, errWrite
		}
		return n, nil
	}
}

func rawTCP(conn net.Conn) syscall.RawConn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		raw, _ := tcp.SyscallConn()
		return raw
	}
	return nil
}

// splice is a mover between two sockets. It falls back on a buffer when every pipe is in use.
func splice(dst net.Conn, out, in syscall.RawConn, limit int) (n int, err error) {
	var (
		p      *pipe
		buffer *[bufferSize]byte
	)
	release := func(empty bool) {
		if p != nil {
			pipes.put(p, empty)
		} else if buffer != nil {
			buffers.Put(buffer)
		}
		p = nil
		buffer = nil
	}
	waitErr := in.Read(func(fd uintptr) bool {
		p = pipes.get()
		if p != nil {
			n, err = spliceOnce(p.w, int(fd), limit)
		}
		// At an urgent byte, splice gives nothing, and only a read moves past it.
		if p == nil || n == 0 && err == nil || errors.Is(err, unix.EAGAIN) {
			release(true)
			buffer = buffers.Get().(*[bufferSize]byte)
			n, err = unix.Read(int(fd), buffer[:min(limit, bufferSize)])
		}
		if n <= 0 {
			release(true)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case waitErr != nil:
		return 0, waitErr
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}

	left := n
	if p == nil {
		written, _ := dst.Write(buffer[:n])
		left -= written
	} else {
		_ = out.Write(func(fd uintptr) bool {
			for left > 0 {
				written, err := spliceOnce(int(fd), p.r, left)
				if written <= 0 {
					return !errors.Is(err, unix.EAGAIN)
				}
				left -= written
			}
			return true
		})
	}
	release(left == 0)
	if left > 0 {
		return 0, errWrite
	}
	return n, nil
}

func spliceOnce(dst, src, limit int) (int, error) {
	for {
		n, err := unix.Splice(src, nil, dst, nil, limit, unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EINTR) {
			return int(n), err
		}
	}
}
