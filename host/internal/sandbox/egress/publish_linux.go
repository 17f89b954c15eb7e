package egress

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// A publication is a port of the private loopback that is served on the machine's.
type publication struct {
	port      uint16
	listeners []net.Listener
	wanted    atomic.Pointer[func() bool] // is replaced only under Gateway.mu
	stopped   chan struct{}
}

// Publish serves a port of the private loopback on the machine's 127.0.0.1, and
// on its ::1 if it has one. It asks wanted, with no lock held, at each connection
// and twice a second, and stops listening for good once that is false; open
// connections go on. Publishing a port again replaces its wanted.
//
// If the port is taken on the machine, the error matches syscall.EADDRINUSE. Close
// waits for wanted, which therefore must not call it.
func (g *Gateway) Publish(port int, wanted func() bool) error {
	if err := g.publish(port, wanted); err != nil {
		return fmt.Errorf("cannot publish port %d: %w", port, err)
	}
	return nil
}

func (g *Gateway) publish(port int, wanted func() bool) error {
	if port < 1 || port > 65535 {
		return errBadPort
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.policy.Allow {
		if slices.Contains(r.LoopbackPorts(), port) {
			return fmt.Errorf("the network list has %s, which leads the other way", r)
		}
	}
	if g.ctx.Err() != nil {
		return net.ErrClosed
	}
	if p := g.published[uint16(port)]; p != nil {
		p.wanted.Store(&wanted)
		return nil
	}
	p := &publication{port: uint16(port), stopped: make(chan struct{})}
	p.wanted.Store(&wanted)
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = unpaced(int(fd)) })
	}}
	config.SetMultipathTCP(false)
	for _, addr := range []netip.Addr{loopback4, loopback6} {
		l, err := config.Listen(g.ctx, "tcp", netip.AddrPortFrom(addr, p.port).String())
		if err == nil {
			p.listeners = append(p.listeners, l)
		} else if addr.Is4() || !lacksIPv6(err) {
			g.unpublish(p)
			return err
		}
	}
	g.published[p.port] = p
	for _, l := range p.listeners {
		g.goroutines.Go(func() { g.acceptPublished(p, l) })
	}
	g.goroutines.Go(func() {
		for {
			select {
			case <-p.stopped:
				return
			case <-time.After(500 * time.Millisecond):
				g.stillWanted(p)
			}
		}
	})
	return nil
}

// unpublish frees the port. The caller holds mu.
func (g *Gateway) unpublish(p *publication) {
	for _, l := range p.listeners {
		_ = l.Close()
	}
	close(p.stopped)
	delete(g.published, p.port)
}

// stillWanted asks whether a publication should go on, and stops it if not.
func (g *Gateway) stillWanted(p *publication) bool {
	for {
		asked := p.wanted.Load()
		wanted := (*asked)()
		g.mu.Lock()
		live := g.published[p.port] == p
		replaced := p.wanted.Load() != asked
		if live && !replaced && !wanted {
			g.unpublish(p)
		}
		g.mu.Unlock()
		if !live || !replaced {
			return live && wanted
		}
	}
}

// ReviewPublished asks at once whether each published port is still wanted, and frees those that are not.
func (g *Gateway) ReviewPublished() {
	g.mu.Lock()
	all := slices.Collect(maps.Values(g.published))
	g.mu.Unlock()
	for _, p := range all {
		g.stillWanted(p)
	}
}

func (g *Gateway) acceptPublished(p *publication, l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryPause)
			continue
		}
		g.admit(conn, ends{}, destination{}, func(c *client) {
			if !g.stillWanted(p) {
				reset(conn)
				return
			}
			server, err := g.dialInside(c, destination{name: "localhost", port: p.port}, loopback4, loopback6)
			if err != nil {
				reset(conn)
				return
			}
			defer server.close()
			g.join(&c.stream, &server.stream)
		})
	}
}
