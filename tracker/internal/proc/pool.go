package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

const (
	maxIdle = 4
	// A supervisor is retired once it has left about this many bytes of
	// garbage, which is cheaper in time and memory than collecting them.
	maxGarbage      = 384 << 10
	garbagePerSpawn = 1 << 10
)

// Pool starts processes under supervisors, and keeps a few idle ones so that
// starting a supervisor is off the usual path. The zero value is ready.
type Pool struct {
	holder *Holder // forks the supervisors, if they are isolated

	mu       sync.Mutex // guards idle and closed; it is taken after Process.mu
	idle     []*supervisorConn
	closed   bool
	retiring sync.WaitGroup
}

// Close ends the idle supervisors. Busy ones end when their processes have.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, c := range p.idle {
		p.retiring.Go(c.retire)
	}
	p.idle = nil
	p.mu.Unlock()
	p.retiring.Wait()
}

// takeIdle returns an idle supervisor, or nil.
func (p *Pool) takeIdle() (c *supervisorConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		c = p.idle[n-1]
		p.idle = p.idle[:n-1]
	}
	return c
}

// put takes back a supervisor that has no children.
func (p *Pool) put(c *supervisorConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		go c.retire()
	case c.garbage < maxGarbage && len(p.idle) < maxIdle:
		p.idle = append(p.idle, c)
	default:
		p.retiring.Go(c.retire)
	}
}

// A supervisorConn is the host's end of a supervisor.
type supervisorConn struct {
	pid     int
	born    uint64 // no later than its status.start, which /proc may hide
	socket  *os.File
	raw     syscall.RawConn
	garbage int // an estimate of the bytes that the supervisor has allocated

	holder *Holder // its parent, if it is isolated
	inner  int     // its id among the holder's processes
	// ended is how it ended, once its holder has reaped it.
	ended *syscall.WaitStatus
}

func (p *Pool) startSupervisor() (*supervisorConn, error) {
	null, err := devNull.get()
	if err != nil {
		return nil, err
	}
	ends, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer closeAll(ends[1])
	c := &supervisorConn{born: ticksSinceBoot(), holder: p.holder}
	if files := []int{ends[1], null, null}; p.holder != nil {
		c.pid, c.inner, err = p.holder.forkSupervisor(files)
	} else {
		c.pid, err = supervisor.Fork(files, supervisor.Isolation())
	}
	if err != nil {
		closeAll(ends[0])
		return nil, err
	}
	c.socket, c.raw = pollable(ends[0])
	return c, nil
}

func (c *supervisorConn) send(request []byte, files []int) error {
	c.garbage += len(request) + garbagePerSpawn
	var n int
	var sendErr error
	if err := c.raw.Write(func(fd uintptr) bool {
		n, sendErr = unix.SendmsgN(int(fd), request, unix.UnixRights(files...), nil, 0)
		return !errors.Is(sendErr, unix.EAGAIN) && !errors.Is(sendErr, unix.EINTR)
	}); err != nil || sendErr != nil || n == len(request) {
		return errors.Join(err, sendErr)
	}
	c.resume()
	_, err := c.socket.Write(request[n:])
	return err
}

func (c *supervisorConn) next() (supervisor.Event, error) {
	var b [supervisor.EventSize]byte
	if _, err := io.ReadFull(c.socket, b[:]); err != nil {
		return supervisor.Event{}, err
	}
	return supervisor.DecodeEvent(b)
}

// answer is next for the answer to a request, which a quick "kill -STOP $PPID" can delay.
func (c *supervisorConn) answer() (supervisor.Event, error) {
	const patience = 100 * time.Millisecond
	defer c.socket.SetReadDeadline(time.Time{}) //nolint:errcheck // It fails only once closed.
	for {
		_ = c.socket.SetReadDeadline(time.Now().Add(patience))
		if event, err := c.next(); !errors.Is(err, os.ErrDeadlineExceeded) {
			return event, err
		}
		c.resume()
	}
}

// resume undoes a SIGSTOP, the one signal besides SIGKILL that a supervisor cannot ignore.
func (c *supervisorConn) resume() {
	if c.pid != 0 {
		_ = unix.Kill(c.pid, unix.SIGCONT)
	}
}

// hangUp makes the supervisor kill all its descendants and then exit. Its reports still arrive.
func (c *supervisorConn) hangUp() {
	_ = c.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// reaping is a semaphore for the threads that wait for supervisors to exit, which hundreds may do at once.
var reaping = make(chan struct{}, 4)

// close ends a supervisor that has no children, or has died, and returns how it ended.
func (c *supervisorConn) close() syscall.WaitStatus {
	_ = c.socket.Close()
	if c.holder != nil {
		return c.reapInside(false)
	}
	c.resume()
	reaping <- struct{}{}
	defer func() { <-reaping }()
	status, _ := reap(c.pid)
	return status
}

// reapInside has the holder end an isolated supervisor, and with orphans all that it has left.
// Its pid may then be another process's.
func (c *supervisorConn) reapInside(orphans bool) syscall.WaitStatus {
	if c.ended == nil {
		c.ended = new(c.holder.reapSupervisor(c.inner, orphans))
		c.pid = 0
	}
	return *c.ended
}

func (c *supervisorConn) retire() { c.close() }

func reap(pid int) (status syscall.WaitStatus, err error) {
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	return status, err
}
