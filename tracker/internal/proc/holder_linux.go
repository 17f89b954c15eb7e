package proc

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// holderCapabilities is what a holder needs: to mount, to make the sockets that
// serve its network, and to let an overlay copy files that are read-only.
var holderCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_DAC_OVERRIDE}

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

	mu  sync.Mutex // guards pid, and is held to signal it
	pid int        // zero from just before it is reaped
}

type holderReply struct {
	holder.Reply
	files []int
	err   error
}

// StartHolder starts a holder of new mount and IPC namespaces, and perhaps of a network namespace.
func StartHolder(ownNetwork bool) (*Holder, error) {
	attributes := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWIPC}
	if ownNetwork {
		attributes.Cloneflags |= unix.CLONE_NEWNET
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
		h.View, err = confine.NewView(h.call, pid, ownNetwork)
	}
	if err == nil && ownNetwork {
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

// Close ends the holder and the idle supervisors. The namespaces last while any process is in them.
func (h *Holder) Close() {
	if h.View != nil {
		h.View.Close()
	}
	h.Pool.Close()
	_ = h.socket.Close()
	<-h.done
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

func (h *Holder) forkSupervisor(files []int) (pid int, err error) {
	r := h.exchange(holder.Request{Op: holder.Fork}, files)
	return int(r.PID), r.err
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

// openTerminal makes a terminal among the holder's own. One of the machine's would have no name inside.
func (h *Holder) openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = h.View.Open("/dev/pts/ptmx", flags); err != nil {
		return 0, 0, err
	}
	if err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err == nil {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
		err = errno
		if errno == 0 {
			return master, int(peer), nil
		}
	}
	closeAll(master)
	return 0, 0, err
}

// inspect is the function inspect for a path as the holder's processes find it.
func (h *Holder) inspect(path string) (fileKind, error) {
	fd, err := h.View.Open(path, unix.O_PATH)
	if err != nil {
		return missing, err
	}
	defer closeAll(fd)
	return inspect(fmt.Sprint("/proc/self/fd/", fd))
}
