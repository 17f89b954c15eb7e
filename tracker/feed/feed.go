// Package feed hands events to subscribers in order, without ever waiting for one.
package feed

import (
	"context"
	"sync"
)

// Feed is a source of events. It is safe for concurrent use.
//
// Each subscriber has a queue of up to 4,096 events and 8 MiB of bulk. A bulky event
// that does not fit is dropped. Any other takes the place of the newest bulky one, and
// is dropped only if there is none. In place of what was dropped comes an event that counts it.
type Feed[E any] struct {
	size   func(E) int
	missed func(n int) E

	mu     sync.Mutex // guards what follows, and the queues
	queues map[*queue[E]]struct{}
	closed bool
}

// New returns a Feed with no subscribers. size returns the bytes of bulk that an event
// carries, such as output, and zero for one that is not bulky. missed returns the event
// that stands for n dropped ones.
func New[E any](size func(E) int, missed func(n int) E) *Feed[E] {
	return &Feed[E]{size: size, missed: missed, queues: map[*queue[E]]struct{}{}}
}

// Publish gives e to every subscriber, and never blocks. They share whatever e points to.
// After Close it does nothing.
func (f *Feed[E]) Publish(e E) {
	size := max(0, f.size(e))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	for q := range f.queues {
		q.push(e, size)
		q.wake()
	}
}

// Subscribe returns the events that are published from now on. The channel is closed when ctx
// ends, or after Close once all that is queued has been taken. A subscriber that stops
// receiving before then must end ctx.
func (f *Feed[E]) Subscribe(ctx context.Context) <-chan E {
	q := &queue[E]{changed: make(chan struct{}, 1)}
	events := make(chan E)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queues[q] = struct{}{}
	go func() {
		defer close(events)
		f.forward(ctx, q, events)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.queues, q)
	}()
	return events
}

func (f *Feed[E]) forward(ctx context.Context, q *queue[E], events chan<- E) {
	for ctx.Err() == nil {
		f.mu.Lock()
		e, missed, ok := q.pop()
		closed := f.closed
		f.mu.Unlock()
		if missed > 0 {
			e = f.missed(missed)
		}
		switch {
		case ok:
			select {
			case events <- e:
			case <-ctx.Done():
			}
		case closed:
			return
		default:
			select {
			case <-q.changed:
			case <-ctx.Done():
			}
		}
	}
}

// Close ends the feed. It does not wait for subscribers, and may be called again.
func (f *Feed[E]) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for q := range f.queues {
		q.wake()
	}
}
