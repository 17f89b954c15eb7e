package proc

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// holderCapabilities is what a holder needs: to mount and to change its root, to make the sockets
// that serve its network, to let an overlay copy files that are read-only, and to find and end orphans.
var holderCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_PTRACE, unix.CAP_KILL,
}

var errHolderGone = errors.New("the process that keeps the namespaces open has ended")

// Holder is the host's end of a holder. It is safe for concurrent use.
type Holder struct {
	// View is its files, and Pool starts processes inside it.
	View *confine.View
	Pool Pool

	socket  *os.File
	raw     syscall.RawConn
	calling sync.Mutex // held from sending a request until it has its reply
	replies chan holderReply
	done    chan struct{}

	mu  sync.Mutex // guards what follows, and is held to signal pid
	pid int        // zero from just before it is reaped
	// supervisors counts those that it has forked and not reaped. Once it is closed, it ends with the last.
	supervisors int
	closed      bool
}

type holderReply struct {
	holder.Reply
	files []int
	err   error
}

// sharesProcesses is set once a holder has been refused a PID namespace or a /proc for it.
var sharesProcesses atomic.Bool

// StartHolder starts a holder of new mount, IPC and PID namespaces, and perhaps of a network namespace.
// A container that masks parts of /proc allows no new one, so there the holder stays among the container's processes.
func StartHolder(ownNetwork bool) (*Holder, error) {
	if !sharesProcesses.Load() {
		h, err := startHolder(confine.Namespaces{Network: ownNetwork, Processes: true})
		if !errors.Is(err, confine.ErrProcMasked) && !errors.Is(err, unix.EPERM) {
			return h, err
		}
	}
	h, err := startHolder(confine.Namespaces{Network: ownNetwork})
	if err == nil {
		sharesProcesses.Store(true)
	}
	return h, err
}

func startHolder(own confine.Namespaces) (*Holder, error) {
	attributes := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWIPC}
	if own.Network {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if own.Processes {
		attributes.Cloneflags |= unix.CLONE_NEWPID
	}
	// In a user namespace root would lose its power over other users' files.
	ownUsers := !isCapableRoot()
	if ownUsers {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.AmbientCaps = holderCapabilities
	}
	h, pid, err := forkHolder(attributes)
	if err != nil {
		return nil, fmt.Errorf("cannot make namespaces: %w", err)
	}
	if ownUsers {
		if _, err = h.call(holder.Request{Op: holder.MapUser, Args: [3]int32{int32(os.Geteuid()), int32(os.Getegid())}}); err != nil {
			err = fmt.Errorf("cannot map the user into a user namespace: %w", err)
		}
	}
	if err == nil {
		h.View, err = confine.NewView(h.call, pid, own)
	}
	if err == nil && own.Network {
		err = h.raiseLoopback()
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	h.Pool.holder = h
	return h, nil
}

func isCapableRoot() bool {
	var sets [2]unix.CapUserData
	if os.Geteuid() != 0 || unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	for _, capability := range holderCapabilities {
		if sets[0].Effective&(1<<capability) == 0 {
			return false
		}
	}
	return true
}

func forkHolder(attributes *syscall.SysProcAttr) (*Holder, int, error) {
	path, err := supervisor.Executable()
	if err != nil {
		return nil, 0, err
	}
	null, err := devNull.get()
	if err != nil {
		return nil, 0, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	defer closeAll(ends[1])
	defer keepHeadroom()()
	pid, err := supervisor.ForkExec(path, []string{holder.Name}, &syscall.ProcAttr{
		Dir: "/", Env: holder.Environ(), Files: []uintptr{uintptr(ends[1]), uintptr(null), uintptr(null)}, Sys: attributes,
	})
	if err != nil {
		closeAll(ends[0])
		return nil, 0, err
	}
	h := &Holder{pid: pid, replies: make(chan holderReply, 1), done: make(chan struct{})}
	h.socket, h.raw = pollable(ends[0])
	go h.follow()
	return h, pid, nil
}

// follow passes on the holder's replies until it has gone, and then reaps it.
func (h *Holder) follow() {
	for {
		var r holderReply
		closed := h.raw.Read(func(fd uintptr) bool {
			r.files, r.err = holder.Receive(int(fd), holder.Bytes(&r.Reply))
			return !errors.Is(r.err, unix.EAGAIN)
		})
		if closed != nil || r.err != nil && !errors.Is(r.err, unix.EMFILE) {
			break
		}
		h.replies <- r
	}
	h.signal(unix.SIGKILL)
	h.mu.Lock()
	pid := h.pid
	h.pid = 0
	h.mu.Unlock()
	_, _ = reap(pid)
	close(h.done)
}

func (h *Holder) signal(sig syscall.Signal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pid != 0 {
		_ = unix.Kill(h.pid, sig)
	}
}

// Done is closed once the holder has gone.
func (h *Holder) Done() <-chan struct{} { return h.done }

// Close ends the idle supervisors, and the holder as soon as the busy ones have ended.
func (h *Holder) Close() {
	if h.View != nil {
		h.View.Close()
	}
	h.Pool.Close()
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.count(0)
}

// count notes a change in the number of supervisors.
func (h *Holder) count(change int) {
	h.mu.Lock()
	h.supervisors += change
	over := h.closed && h.supervisors == 0
	h.mu.Unlock()
	if over {
		_ = h.socket.Close()
		<-h.done
	}
}

// PID returns the holder's id on the machine, or zero once it has gone.
func (h *Holder) PID() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pid
}

func (h *Holder) exchange(request holder.Request, files []int) holderReply {
	const nudge, patience = 100 * time.Millisecond, 30 * time.Second
	h.calling.Lock()
	defer h.calling.Unlock()
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	var err error
	closed := h.raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), holder.Bytes(&request), rights, nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	if isShortage(err) {
		return holderReply{err: err}
	} else if closed != nil || err != nil {
		return holderReply{err: errHolderGone}
	}
	for waited := time.Duration(0); waited < patience; waited += nudge {
		select {
		case r := <-h.replies:
			if r.Errno != 0 {
				r.err = syscall.Errno(r.Errno)
			}
			return r
		case <-h.done:
			return holderReply{err: errHolderGone}
		case <-time.After(nudge):
			h.signal(unix.SIGCONT) // Someone may have stopped it.
		}
	}
	_ = h.socket.Close() // Its late reply must not pass for that of the next request.
	return holderReply{err: fmt.Errorf("the process that keeps the namespaces open gave no answer in %v", patience)}
}

// call is a confine.Holder.
func (h *Holder) call(request holder.Request, files ...int) (int, error) {
	r := h.exchange(request, files)
	if r.err != nil || len(r.files) == 0 {
		return -1, r.err
	}
	return r.files[0], nil
}

// Alive reports whether the holder still answers.
func (h *Holder) Alive() bool {
	_, err := h.call(holder.Request{Op: holder.Ping})
	return err == nil || isShortage(err)
}

// Socket makes a socket in the holder's network.
func (h *Holder) Socket(domain, typ, proto int) (int, error) {
	return h.call(holder.Request{Op: holder.Socket, Args: [3]int32{int32(domain), int32(typ), int32(proto)}})
}

func (h *Holder) raiseLoopback() error {
	fd, err := h.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err == nil {
		defer closeAll(fd)
		request, _ := unix.NewIfreq("lo") // It fails only for a long name.
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		return fmt.Errorf("cannot bring up a loopback: %w", err)
	}
	return nil
}
