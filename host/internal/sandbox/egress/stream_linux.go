package egress

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"sync/atomic"
	"time"
)

// A stream is a connection, and whatever has been buffered from it.
type stream struct {
	net.Conn
	reader *bufio.Reader    // nil until HTTP is read
	budget io.LimitedReader // lies between reader and Conn, and bounds a head
	moved  atomic.Bool      // set whenever copyTo has passed something on
}

// untilEOF is a length that no stream reaches.
const untilEOF = math.MaxInt64

// errWrite marks a copy that failed because its receiver is gone.
var errWrite = errors.New("the receiver has closed")

// copyTo passes on n bytes. If the stream ends first, it returns io.EOF.
func (s *stream) copyTo(dst net.Conn, n int64) error {
	if s.reader != nil && s.reader.Buffered() > 0 {
		ahead, _ := s.reader.Peek(int(min(n, int64(s.reader.Buffered()))))
		if _, err := dst.Write(ahead); err != nil {
			return errWrite
		}
		_, _ = s.reader.Discard(len(ahead))
		n -= int64(len(ahead))
	}
	move := moverFor(dst, s.Conn)
	for n > 0 {
		moved, err := move(int(min(n, pipeSize)))
		if err != nil {
			return err
		}
		n -= int64(moved)
		s.moved.Store(true)
	}
	return nil
}

// join carries bytes both ways until both directions have ended. An end of file
// is passed on as one, and a failure as a reset, so that a truncated stream never looks complete.
func (g *Gateway) join(a, b *stream) {
	ended := make(chan struct{}, 2)
	carry := func(dst, src *stream) {
		switch err := src.copyTo(dst.Conn, untilEOF); {
		case errors.Is(err, io.EOF):
			closeWrite(dst.Conn)
		case !errors.Is(err, errWrite): // Otherwise, what dst sent before it closed is still to be delivered.
			reset(dst.Conn)
			reset(src.Conn)
		}
		ended <- struct{}{}
	}
	go carry(a, b)
	go carry(b, a)
	<-ended
	defer g.resetOnSilence(a, b)()
	<-ended
}

// resetOnSilence ends a half-closed connection whose other half has gone quiet.
// A peer that has exited looks the same as one that has only finished sending.
func (g *Gateway) resetOnSilence(a, b *stream) (stop func()) {
	stopped := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(g.limits.halfClosed):
			}
			if movedA, movedB := a.moved.Swap(false), b.moved.Swap(false); !movedA && !movedB {
				reset(a.Conn)
				reset(b.Conn)
				return
			}
		}
	}()
	return func() { close(stopped); <-done }
}

func closeWrite(conn net.Conn) {
	if conn, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite()
	}
}

// reset closes a connection so that its peer gets an error, and not an end of file.
func reset(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
