package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// The addresses of names, and those outside 127/8, are routed to lo but are not its own. So the
// kernel answers no SYN that is sent there, not even for a server that listens on all addresses,
// and the program waits in connect. The gateway reads the SYN from a raw socket and decides. Then it
// either sends a reset, or listens on that address and port and repeats the SYN. So a connection
// to any port can wait for a decision, and no lasting listener takes that port from the sandbox's servers.

// A listener serves the connections to one address and port for a short while. Gateway.listenersMu guards it.
type listener struct {
	until time.Time
	// answered has the source addresses of the connections that Config.Ask has allowed, until they are accepted.
	answered map[netip.AddrPort]bool
}

// watchAttempts opens the raw socket through which the gateway reads each SYN and answers it.
func (g *Gateway) watchAttempts() error {
	fd, err := g.inside.socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_TCP, filtered(attemptFilter),
		option(unix.IPPROTO_IP, unix.IP_HDRINCL, 1), option(unix.SOL_SOCKET, unix.SO_MARK, ownMark),
		option(unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20)) // A SYN that finds no room is sent again only after a second.
	if err != nil {
		return fmt.Errorf("opening a raw socket: %w", err)
	}
	g.raw = fd
	return g.poller.add(fd, netip.AddrPort{}, func(fd int) error {
		var packet [longestHeaders]byte
		for range g.limits.attempts {
			n, err := unix.Read(fd, packet[:])
			if err != nil {
				return err
			}
			if s, ok := parseSYN(packet[:n]); ok {
				g.handle(s.ends, func(c *client) { g.answerAttempt(c, s) })
			}
		}
		return nil
	})
}

// handle runs deal in a new goroutine for a connection that is not open. It does nothing if one is
// already running for that connection, or too many are: the kernel retransmits the SYN. It does not block.
func (g *Gateway) handle(e ends, deal func(*client)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.attempts[e] || len(g.attempts) >= g.limits.attempts || g.ctx.Err() != nil {
		return
	}
	g.attempts[e] = true
	c := &client{ends: e, ctx: g.ctx, settle: g.unsettleLocked()}
	g.goroutines.Go(func() {
		deal(c)
		c.settle()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.attempts, e)
	})
}

func (g *Gateway) answerAttempt(c *client, s syn) {
	to := g.names.named(destinationAt(s.at))
	if nameRange.Contains(to.addr) { // No name has this address, so it is plain loopback.
		g.send(s.refusal())
		return
	}
	finish := func(err error, answered bool) {
		if err == nil {
			err = g.checkRoom(to) // Once the connection is open, its refusal would wait for the first byte.
		}
		if err == nil {
			err = g.letIn(s, to, answered)
		}
		if err != nil {
			g.refuse(to, g.sockets.origin(s.ends), err)
			g.send(s.refusal())
		}
	}
	// The kernel gives up on a connect after two minutes. One that is still without an
	// answer is accepted before that, and then waits for the same answer as an open connection.
	late := time.AfterFunc(g.limits.connecting, func() { g.spawn(func() { finish(nil, false) }) })
	err := g.decide(c, to)
	if late.Stop() {
		finish(err, c.reliance.answered)
	}
}

// letIn listens on the address that a SYN was sent to, and repeats the SYN so that the handshake completes.
func (g *Gateway) letIn(s syn, to destination, answered bool) error {
	g.listenersMu.Lock()
	defer g.listenersMu.Unlock()
	l := g.listeners[s.at]
	if l == nil {
		if len(g.listeners) >= g.limits.listeners {
			return nil // The SYN comes again, when some have closed.
		}
		l = &listener{answered: map[netip.AddrPort]bool{}}
		err := g.listen(s.at, to, func(c *client) {
			g.listenersMu.Lock()
			c.answered = l.answered[c.from]
			delete(l.answered, c.from)
			g.listenersMu.Unlock()
			g.carry(c, to)
		}, option(unix.IPPROTO_IP, unix.IP_TRANSPARENT, 1), filtered(repeatedFilter))
		if errors.Is(err, unix.EADDRINUSE) {
			return fmt.Errorf("a server in the sandbox has port %d on all addresses; bind it to 127.0.0.1", to.port)
		} else if err != nil {
			return fmt.Errorf("the sandbox cannot listen for it (%s)", err.Error())
		}
		g.listeners[s.at] = l
		g.spawn(func() { g.closeWhenIdle(s.at, l) })
	}
	l.until = time.Now().Add(g.limits.listening)
	if answered {
		l.answered[s.from] = true
	}
	g.send(s.repeated())
	return nil
}

// closeWhenIdle frees a listener's port. It cuts off no handshake, since each begins in letIn.
func (g *Gateway) closeWhenIdle(at netip.AddrPort, l *listener) {
	for left := g.limits.listening; left > 0; {
		select {
		case <-g.ctx.Done():
			return
		case <-time.After(left):
		}
		g.listenersMu.Lock()
		left = time.Until(l.until)
		if left <= 0 {
			g.poller.remove(at)
			delete(g.listeners, at)
		}
		g.listenersMu.Unlock()
	}
}

// send puts a packet on lo. If that fails, the program sends its SYN again.
func (g *Gateway) send(packet []byte) {
	g.poller.whileOpen(func() { _ = unix.Sendto(g.raw, packet, 0, &unix.SockaddrInet4{Addr: loopback4.As4()}) })
}
