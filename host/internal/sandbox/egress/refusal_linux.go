package egress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi/phrase"
)

// A denial is an error that means the gateway chose not to connect. Its text is the Refusal's Reason.
type denial string

func (d denial) Error() string { return string(d) }

const errNotListed denial = ""

func isDenial(err error) bool { return errors.As(err, new(denial)) }

// refuse tells Config.Refused why a destination was not reached.
func (g *Gateway) refuse(to destination, from Origin, cause error) Refusal {
	r := Refusal{Target: to.String(), Reason: printable(describe(cause)), Failed: !isDenial(cause), From: from}
	if d, ok := errors.AsType[declined](cause); ok {
		r.Advice = d.Advice
		r.Owner = d.Owner
		r.GaveUp = d.gaveUp
	}
	if g.refused != nil && g.ctx.Err() == nil {
		defer g.unsettle()()
		g.refused(r)
	}
	return r
}

// refuseLater is refuse for a caller that must not block, and is about to reset the connection.
func (g *Gateway) refuseLater(to destination, e ends, from Origin, cause error) {
	g.handle(ends{from: e.from}, func(*client) { g.refuse(to, from, cause) }) // Its SYN may still be listed under both ends.
}

// describe words an error as a clause, without the addresses of the machine's resolver.
func describe(err error) string {
	var (
		denied denial
		lookUp *net.DNSError
		errno  syscall.Errno
		timed  net.Error
	)
	switch {
	case errors.As(err, &denied):
		return string(denied)
	case errors.As(err, &lookUp) && lookUp.IsNotFound:
		return "there is no such name"
	case lookUp != nil:
		return "the machine could not look the name up"
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &timed) && timed.Timeout():
		return "the connection timed out"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case errors.As(err, &errno):
		return fmt.Sprintf("the connection failed (%v)", errno)
	}
	return err.Error()
}

// printable makes text safe for a terminal or a log, since an error may quote a server.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, phrase.Clip(text, 300))
}

// unsettle makes Settle wait until the function that it returns has been called.
func (g *Gateway) unsettle() (settle func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.unsettleLocked()
}

func (g *Gateway) unsettleLocked() (settle func()) {
	done := make(chan struct{})
	g.unsettled[done] = struct{}{}
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.unsettled, done)
		close(done)
	})
}

// Settle returns once every refusal that has already happened has been passed to Config.Refused, or else when
// patience runs out. That includes a connection to a destination that is not listed, unless its
// program still waits for the answer. When there is none it costs one system call.
func (g *Gateway) Settle(patience time.Duration) {
	if g.poller.isIdle() && g.isSettled() {
		return
	}
	ctx, cancel := context.WithTimeout(g.ctx, patience)
	defer cancel()
	g.spawn(func() { // A flood can keep the poller itself busy for longer than that.
		defer cancel()
		g.poller.poll()
		if pending := g.awaitUnsettled(ctx); len(pending) > 0 {
			g.endAbandoned(ctx, pending)
			g.awaitUnsettled(ctx)
		}
	})
	<-ctx.Done()
}

func (g *Gateway) isSettled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.unsettled) == 0 && len(g.pending) == 0
}

// awaitUnsettled waits for what is unsettled now, and returns the connections that then wait for an answer.
func (g *Gateway) awaitUnsettled(ctx context.Context) []*pendingConn {
	g.mu.Lock()
	unsettled := slices.Collect(maps.Keys(g.unsettled))
	g.mu.Unlock()
	for _, done := range unsettled {
		select {
		case <-done:
		case <-ctx.Done():
			return nil
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.pending))
}
