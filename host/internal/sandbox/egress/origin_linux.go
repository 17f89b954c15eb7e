package egress

import (
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"golang.org/x/sys/unix"
)

// A socketTable looks up the namespace's TCP sockets with sock_diag, at a cost that does not grow with their number.
type socketTable struct {
	mu   sync.Mutex // guards what follows, and pairs each request with its reply
	fd   int
	open bool
}

// openSocketTable leaves the table closed on a kernel without sock_diag. The proxy must be listening.
func (g *Gateway) openSocketTable() error {
	fd, err := g.inside.socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_SOCK_DIAG)
	if errors.Is(err, unix.EPROTONOSUPPORT) {
		return nil
	} else if err != nil {
		return err
	}
	g.sockets.fd = fd
	g.sockets.open = true
	// A kernel that lacks the part for TCP says of every socket that there is none.
	if _, err := g.sockets.find(ends{from: proxyAddr, at: proxyAddr}); err != nil {
		g.sockets.close()
	}
	return nil
}

func (t *socketTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open {
		_ = unix.Close(t.fd)
		t.open = false
	}
}

// origin identifies the program's end of a connection.
func (t *socketTable) origin(e ends) Origin {
	const inodeOffset = 68 // in inet_diag_msg
	if !e.from.IsValid() {
		return Origin{}
	}
	switch reply, err := t.find(e); {
	case errors.Is(err, unix.ENOENT):
		return Origin{}
	case err == nil && len(reply) >= inodeOffset+4:
		return Origin{Inode: uint64(binary.NativeEndian.Uint32(reply[inodeOffset:]))}
	}
	return Origin{Port: int(e.from.Port())}
}

// isAbandoned reports whether it is certain that no process has the program's end of a connection any more.
// The connection itself does not show that, since a program that has only finished sending looks the same.
func (t *socketTable) isAbandoned(e ends) bool { return t.origin(e) == Origin{} }

// find returns the inet_diag_msg of the TCP socket at e.from.
func (t *socketTable) find(e ends) ([]byte, error) {
	request := struct { // inet_diag_req_v2
		family, protocol, _, _ uint8
		states                 uint32
		fromPort, atPort       [2]byte
		from, at               [16]byte
		device                 uint32
		cookie                 uint64
	}{protocol: unix.IPPROTO_TCP, states: math.MaxUint32, cookie: math.MaxUint64}
	family, _ := sockaddr(e.from)
	request.family = uint8(family)
	binary.BigEndian.PutUint16(request.fromPort[:], e.from.Port())
	binary.BigEndian.PutUint16(request.atPort[:], e.at.Port())
	copy(request.from[:], e.from.Addr().AsSlice())
	copy(request.at[:], e.at.Addr().AsSlice())
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.open {
		return nil, errors.ErrUnsupported
	}
	return netlinkRequest(t.fd, unix.SOCK_DIAG_BY_FAMILY, 0, request)
}
