package egress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A pendingConn is a connection that waits for the answer of Config.Ask.
type pendingConn struct {
	ends
	to     destination
	cancel context.CancelCauseFunc
	done   chan struct{} // closed once Config.Ask has returned
}

// checkInterval is how often a pending connection is checked, to see whether its program has given up.
const checkInterval = 250 * time.Millisecond

var errGaveUp = errors.New("the program has stopped waiting")

// declined is the error for a destination that no answer has allowed.
type declined struct {
	Verdict
	gaveUp bool
}

func (declined) Error() string { return errNotListed.Error() }
func (declined) Unwrap() error { return errNotListed }

// mayAskAbout reports whether an answer can allow a destination. Only the list opens the
// machine's loopback, or a link-local address, where a cloud serves its credentials.
func mayAskAbout(to destination) bool {
	if to.name != "" {
		return !isLocalhost(to.name)
	}
	return specialKind(to.addr) == ""
}

// consult returns nil if an answer, old or new, allows a destination that is not listed.
func (g *Gateway) consult(c *client, to destination) error {
	g.mu.Lock()
	asks := g.asksAbout(to)
	g.mu.Unlock()
	if asks && g.answered != nil {
		if verdict, ok := g.answered(to.String()); verdict.Allowed {
			return nil
		} else if ok {
			return declined{Verdict: verdict}
		}
	}
	return g.question(c, to)
}

// asksAbout reports whether the policy leaves a destination to an answer. The caller holds mu.
func (g *Gateway) asksAbout(to destination) bool {
	return g.policy.Ask && mayAskAbout(to) && !list(g.policy.Allow).allows(to)
}

// question makes a client wait until Config.Ask has answered. It returns nil if the answer allows the destination.
func (g *Gateway) question(c *client, to destination) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	p := &pendingConn{ends: c.ends, to: to, cancel: cancel, done: make(chan struct{})}
	if err := g.addPending(p); err != nil {
		return err
	}
	c.settle()
	g.spawn(func() { g.watchPending(p) })
	verdict := g.ask(ctx, to.String(), g.sockets.origin(c.ends))

	g.mu.Lock()
	defer g.mu.Unlock()
	c.settle = g.unsettleLocked()
	delete(g.pending, p)
	close(p.done)
	if verdict.Allowed {
		return nil
	}
	return declined{verdict, errors.Is(context.Cause(ctx), errGaveUp)}
}

// watchPending ends a question once its program has stopped waiting.
func (g *Gateway) watchPending(p *pendingConn) {
	for {
		select {
		case <-p.done:
			return
		case <-time.After(checkInterval):
		}
		if g.sockets.isAbandoned(p.ends) {
			p.cancel(errGaveUp)
			return
		}
	}
}

// endAbandoned cancels the questions whose programs have stopped waiting, without
// waiting for watchPending to notice.
func (g *Gateway) endAbandoned(ctx context.Context, pending []*pendingConn) {
	pending = slices.DeleteFunc(pending, func(p *pendingConn) bool { return !g.sockets.isAbandoned(p.ends) })
	for _, p := range pending {
		p.cancel(errGaveUp)
	}
	for _, p := range pending {
		select {
		case <-p.done:
		case <-ctx.Done():
		}
	}
}

func (g *Gateway) addPending(p *pendingConn) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.asksAbout(p.to):
		return errNotListed
	case len(g.pending) >= g.limits.pending:
		return declined{Verdict: Verdict{Advice: fmt.Sprintf("Nobody was asked, since %d connections were already waiting for an answer: try again with fewer.", len(g.pending))}}
	}
	g.pending[p] = struct{}{}
	return nil
}
