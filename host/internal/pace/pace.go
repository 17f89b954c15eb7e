// Package pace lets only a few of a client's calls work at a time. Requests arrive far
// faster than they are served, and thousands of answers would otherwise be in memory at once.
package pace

import (
	"context"
	"sync"
	"time"
)

// A Gate is a semaphore that admits calls in the order in which they come.
type Gate struct {
	places   int
	patience time.Duration

	first   chan struct{} // a mutex that a context can interrupt; the next call in line holds it, and it guards working
	working chan struct{} // the semaphore: one element for each running call
}

// NewGate returns a Gate that lets places calls run at once. If none of them leaves
// within patience, the Gate stops counting them, so that slow calls cannot block the rest.
func NewGate(places int, patience time.Duration) *Gate {
	return &Gate{places: places, patience: patience, first: make(chan struct{}, 1), working: make(chan struct{}, places)}
}

type leaveKey struct{}

// Enter waits for a place, and returns the context for the call, which must be passed to Leave.
func (g *Gate) Enter(ctx context.Context) (context.Context, error) {
	select {
	case g.first <- struct{}{}:
		defer func() { <-g.first }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case g.working <- struct{}{}: // This spares the usual call a timer.
	default:
		select {
		case g.working <- struct{}{}:
		case <-time.After(g.patience):
			g.working = make(chan struct{}, g.places)
			g.working <- struct{}{}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	working := g.working
	return context.WithValue(ctx, leaveKey{}, sync.OnceFunc(func() { <-working })), nil
}

// Leave gives up the place of a call that has ended or is about to wait, if it still has one.
func Leave(ctx context.Context) {
	if leave, ok := ctx.Value(leaveKey{}).(func()); ok {
		leave()
	}
}
