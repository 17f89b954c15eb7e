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

// A client is a connection from a program. Its stream is zero while the program still waits in connect.
type client struct {
	stream
	ends
	answered bool            // Config.Ask allowed its destination before it was accepted
	ctx      context.Context // ends when the client is done, is evicted, or the gateway closes
	cancel   context.CancelFunc
	settle   func() // lets Settle stop waiting for the decision on this client

	// idleSince is set while the gateway waits for a request, during which the client may be evicted. Gateway.mu guards it.
	idleSince time.Time
	// reliance is what the client was last allowed, and by what. Gateway.mu guards it.
	reliance reliance
}

// carry proxies transparently for a client that connected straight to a destination's address.
func (g *Gateway) carry(c *client, to destination) {
	if to.port == 80 && g.upstream.readsRequests(to) {
		g.serveHTTP(c, to)
		return
	}
	server, err := g.connect(c, to)
	if err != nil {
		g.turnAway(c, to, err)
		return
	}
	defer server.close()
	g.join(&c.stream, &server.stream)
}

// turnAway refuses a client whose connect has already succeeded. The reset waits for the client's
// first byte, as Node's fetch misses one that comes sooner, and its program then exits as if all were well.
func (g *Gateway) turnAway(c *client, to destination, cause error) {
	g.refuse(to, g.sockets.origin(c.ends), cause)
	c.settle()
	g.awaitRequest(c)
	_ = c.SetDeadline(time.Now().Add(g.limits.firstByte))
	_, _ = c.Read(make([]byte, 1))
	reset(c.Conn)
}

// listen serves an address inside, unless it already does. The destination is
// zero where each client says what it wants.
func (g *Gateway) listen(at netip.AddrPort, to destination, serve func(*client), steps ...func(fd int) error) error {
	if g.poller.listensOn(at) {
		return nil
	}
	fd, err := g.inside.listen(at, steps...)
	if err != nil {
		return err
	}
	return g.poller.add(fd, at, func(fd int) error {
		for range backlog + 1 {
			accepted, peer, err := unix.Accept4(fd, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			if errors.Is(err, unix.ECONNABORTED) {
				continue
			} else if err != nil {
				return err
			}
			file := os.NewFile(uintptr(accepted), "tcp")
			conn, err := net.FileConn(file)
			_ = file.Close()
			if err != nil {
				return err
			}
			g.admit(conn, ends{addrPort(peer), at}, to, serve)
		}
		return nil
	})
}

func addrPort(sa unix.Sockaddr) netip.AddrPort {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(sa.Addr), uint16(sa.Port))
	}
	return netip.AddrPort{}
}

// admit serves a connection in a goroutine of its own, if there is room. It does
// not block. For a connection to a published port, e and to are zero.
func (g *Gateway) admit(conn net.Conn, e ends, to destination, serve func(*client)) {
	c := &client{stream: stream{Conn: conn}, ends: e, settle: func() {}}
	c.ctx, c.cancel = context.WithCancel(g.ctx)
	if to != (destination{}) {
		c.settle = g.unsettle()
	} else if e.from.IsValid() {
		c.idleSince = time.Now()
	}
	stop := context.AfterFunc(c.ctx, func() { reset(conn) })
	finish := func() {
		stop()
		c.cancel()
		_ = conn.Close()
		c.settle()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.clients, c)
	}
	if g.makeRoom(c) && g.spawn(func() { defer finish(); serve(c) }) {
		return
	}
	if e.at == proxyAddr { // Its request has not been read, so that is all that is known of its destination.
		to = destinationAt(proxyAddr)
	}
	if to != (destination{}) {
		g.refuseLater(to, e, g.sockets.origin(e), fmt.Errorf("the sandbox already has %d connections open", g.limits.connections))
	}
	reset(conn)
	finish()
}

// makeRoom adds a client, and reports whether it could. If the gateway is full, it evicts
// the client that has been idle longest, so that silent connections cannot block others.
func (g *Gateway) makeRoom(c *client) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.clients) >= g.limits.connections {
		var oldest *client
		for other := range g.clients {
			if !other.idleSince.IsZero() && (oldest == nil || other.idleSince.Before(oldest.idleSince)) {
				oldest = other
			}
		}
		if oldest == nil {
			return false
		}
		oldest.cancel()
		delete(g.clients, oldest)
	}
	g.clients[c] = struct{}{}
	return true
}

// awaitRequest limits the time that a client has to send a request, and lets it
// be evicted, until the function that it returns is called.
func (g *Gateway) awaitRequest(c *client) (received func()) {
	set := func(idleSince, deadline time.Time) {
		_ = c.SetDeadline(deadline)
		g.mu.Lock()
		defer g.mu.Unlock()
		c.idleSince = idleSince
	}
	now := time.Now()
	set(now, now.Add(g.limits.request))
	return func() { set(time.Time{}, time.Time{}) }
}
