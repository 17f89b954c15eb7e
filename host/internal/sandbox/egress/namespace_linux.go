package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A namespace is the sandbox's network namespace, in the form of a function that makes a socket in it.
type namespace func(domain, typ, proto int) (int, error)

const backlog = 1024

func sockaddr(at netip.AddrPort) (family int, sa unix.Sockaddr) {
	if at.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
}

// socket returns a non-blocking socket that has been through the given steps.
func (ns namespace) socket(domain, typ, proto int, steps ...func(fd int) error) (int, error) {
	fd, err := ns(domain, typ, proto)
	if err != nil {
		return -1, err
	}
	err = unix.SetNonblock(fd, true)
	for _, step := range steps {
		if err == nil {
			err = step(fd)
		}
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// unpaced gives a socket the congestion control that every kernel has and every
// user may choose. BBR, where it is the default, paces even loopback with timers.
// It never fails, since that would cost only speed.
func unpaced(fd int) error {
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	return nil
}

func option(level, name, value int) func(fd int) error {
	return func(fd int) error { return unix.SetsockoptInt(fd, level, name, value) }
}

// listen returns a listener that has been through the given steps before it was bound.
func (ns namespace) listen(at netip.AddrPort, steps ...func(fd int) error) (int, error) {
	family, sa := sockaddr(at)
	fd, err := ns.socket(family, unix.SOCK_STREAM, 0, append(steps, unpaced, option(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		func(fd int) error { return unix.Bind(fd, sa) },
		func(fd int) error { return unix.Listen(fd, backlog) })...)
	if err != nil {
		return -1, fmt.Errorf("listening on %s: %w", at, err)
	}
	return fd, nil
}

func (ns namespace) listenUDP(at netip.AddrPort, steps ...func(fd int) error) (*net.UDPConn, error) {
	family, sa := sockaddr(at)
	fd, err := ns.socket(family, unix.SOCK_DGRAM, 0, append(steps, func(fd int) error { return unix.Bind(fd, sa) })...)
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", at, err)
	}
	file := os.NewFile(uintptr(fd), "udp")
	defer file.Close()
	conn, err := net.FilePacketConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// dial connects to an address inside.
func (ns namespace) dial(ctx context.Context, at netip.AddrPort) (net.Conn, error) {
	family, sa := sockaddr(at)
	fd, err := ns.socket(family, unix.SOCK_STREAM, 0, unpaced)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "tcp")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetDeadline(time.Now()) })()
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	// Connecting again gives the outcome of the first try.
	if waitErr := raw.Write(func(fd uintptr) bool {
		err = unix.Connect(int(fd), sa)
		return !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY)
	}); waitErr != nil {
		return nil, waitErr
	}
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	if err == nil && conn.LocalAddr().String() == at.String() {
		// Nothing listens, and the kernel chose that very port for this end.
		reset(conn)
		return nil, unix.ECONNREFUSED
	}
	return conn, err
}
