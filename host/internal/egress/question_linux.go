package egress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A hold is a connection that waits for an answer.
type hold struct {
	ends
	to     destination
	cancel context.CancelCauseFunc
	done   chan struct{} // closed once Config.Ask has returned
}

// lookInterval is how often a held connection is looked at, to see whether its program has given up.
const lookInterval = 250 * time.Millisecond

var errGaveUp = errors.New("the program has stopped waiting")

// A declined is the denial of a destination that no answer has allowed.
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

// question holds a client until Config.Ask has answered. It returns nil if the answer allows the destination.
func (g *Gateway) question(c *client, to destination) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	h := &hold{ends: c.ends, to: to, cancel: cancel, done: make(chan struct{})}
	if err := g.addHold(h); err != nil {
		return err
	}
	c.settle()
	g.spawn(func() { g.watchHold(h) })
	verdict := g.ask(ctx, to.String(), c.from)

	g.mu.Lock()
	defer g.mu.Unlock()
	c.settle = g.unsettleLocked()
	delete(g.held, h)
	close(h.done)
	if verdict.Allowed {
		return nil
	}
	return declined{verdict, errors.Is(context.Cause(ctx), errGaveUp)}
}

// watchHold ends a question once its program has stopped waiting.
func (g *Gateway) watchHold(h *hold) {
	for {
		select {
		case <-h.done:
			return
		case <-time.After(lookInterval):
		}
		if g.inside.isAbandoned(h.ends) {
			h.cancel(errGaveUp)
			return
		}
	}
}

// endAbandoned does at once what watchHold would soon do, and waits a moment for those questions to end.
func (g *Gateway) endAbandoned(held []*hold) {
	held = slices.DeleteFunc(held, func(h *hold) bool { return !g.inside.isAbandoned(h.ends) })
	for _, h := range held {
		h.cancel(errGaveUp)
	}
	ctx, cancel := context.WithTimeout(g.ctx, time.Second)
	defer cancel()
	for _, h := range held {
		select {
		case <-h.done:
		case <-ctx.Done():
		}
	}
}

func (g *Gateway) addHold(h *hold) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.policy.Ask || !mayAskAbout(h.to) || list(g.policy.Allow).allows(h.to):
		return errNotListed
	case len(g.held) >= g.limits.held:
		return declined{Verdict: Verdict{Advice: fmt.Sprintf("Nobody was asked, since %d connections were already waiting for an answer: try again with fewer.", len(g.held))}}
	}
	g.held[h] = struct{}{}
	return nil
}
