package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"sync/atomic"
	"syscall"
)

// A server is the far end of a client's connection.
type server struct {
	stream
	to    destination
	proxy *url.URL // set if this is an upstream proxy that expects requests in absolute form
	close func()
}

// connect decides on the destination of a client that knows of no proxy, and dials it.
func (g *Gateway) connect(c *client, to destination) (*server, error) {
	if err := g.decide(c, to); err != nil {
		return nil, err
	}
	return g.dial(c, to, byAddress)
}

// dial connects to a destination that decide has allowed.
func (g *Gateway) dial(c *client, to destination, how manner) (*server, error) {
	return g.newServer(c, to, func(ctx context.Context, s *server) error {
		proxy, err := g.upstream.choose(to, how)
		switch {
		case err != nil:
		case proxy != nil && isSOCKS(proxy):
			s.Conn, err = g.dialSOCKS(ctx, c, proxy, to)
		case proxy != nil:
			err = g.dialHTTPProxy(ctx, s, proxy, how)
		case to.addr.IsLoopback():
			s.Conn, err = g.dialLoopback(ctx, c, to)
		default:
			s.Conn, err = g.dialDirect(ctx, c, to)
		}
		return err
	})
}

// dialInside connects a client to a port of the private loopback, trying each address in turn.
func (g *Gateway) dialInside(c *client, to destination, addrs ...netip.Addr) (*server, error) {
	return g.newServer(c, to, func(ctx context.Context, s *server) (err error) {
		for _, addr := range addrs {
			if s.Conn, err = g.inside.dial(ctx, netip.AddrPortFrom(addr, to.port)); err == nil {
				break
			}
		}
		return err
	})
}

// newServer dials within the limits on time and on connections. It resets the new connection when the client's ends.
func (g *Gateway) newServer(c *client, to destination, dial func(context.Context, *server) error) (*server, error) {
	count := func(change int) int {
		g.mu.Lock()
		defer g.mu.Unlock()
		n := g.dialled[to] + change
		g.dialled[to] = n
		if n == 0 {
			delete(g.dialled, to)
		}
		return n
	}
	if count(+1) > g.limits.perDestination {
		count(-1)
		return nil, g.tooManyToIt()
	}
	ctx, cancel := context.WithTimeout(c.ctx, g.limits.dial)
	defer cancel()
	s := &server{to: to}
	if err := dial(ctx, s); err != nil {
		count(-1)
		return nil, err
	}
	stop := context.AfterFunc(c.ctx, func() { reset(s.Conn) })
	s.close = func() {
		stop()
		_ = s.Close()
		count(-1)
	}
	return s, nil
}

func (g *Gateway) tooManyToIt() error {
	return fmt.Errorf("the sandbox already has %d connections to it", g.limits.perDestination)
}

// checkRoom returns the error that dialling a destination would now meet for having too many connections.
func (g *Gateway) checkRoom(to destination) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.dialled[to] >= g.limits.perDestination {
		return g.tooManyToIt()
	}
	return nil
}

// dialLoopback reaches the machine's loopback. A server there may have only one
// of localhost's two addresses, and the program inside cannot tell which.
func (g *Gateway) dialLoopback(ctx context.Context, c *client, to destination) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.String())
	other := destination{addr: loopback4, port: to.port}
	if to == other {
		other.addr = loopback6
	}
	if err != nil && (to.addr == loopback4 || to.addr == loopback6) && g.vet(c, netip.AddrPortFrom(other.addr, other.port)) == nil {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", other.String()); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// dialDirect resolves a name as any program on the machine would, with its search list, and vets each address just before it is dialled.
func (g *Gateway) dialDirect(ctx context.Context, c *client, to destination) (net.Conn, error) {
	var tried atomic.Pointer[netip.AddrPort]
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		at, err := netip.ParseAddrPort(address)
		if err != nil {
			return denial("it resolves to no usable address")
		}
		if err := g.vet(c, at); err != nil {
			return err
		}
		tried.Store(&at)
		return nil
	}}
	var conn net.Conn
	err := g.limits.resolvConf.follow(ctx, func() (err error) {
		conn, err = dialer.DialContext(ctx, "tcp", to.String())
		return err
	})
	if at := tried.Load(); at != nil && isDenial(err) {
		// The dialer returns the first address's error, but a later one was allowed.
		return nil, fmt.Errorf("it could not be reached at %s", at.Addr())
	}
	return conn, err
}

// vet refuses a loopback, link-local or other special address that a name resolved to, unless it is listed itself.
func (l list) vet(at netip.AddrPort) error {
	to := destinationAt(at)
	if kind := specialKind(to.addr); kind != "" && !l.allows(to) {
		return denial(fmt.Sprintf("it resolves to %s, %s", to.addr, kind))
	}
	return nil
}

// isInside reports whether a program in the namespace means its own loopback by a destination.
func (g *Gateway) isInside(to destination) bool {
	if to.name != "" {
		return isLocalhost(to.name) || to.name == g.hostName
	}
	return to.addr.IsLoopback() || to.addr.IsUnspecified()
}
