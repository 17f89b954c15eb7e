// Package backlog queues events for one subscriber, so that whoever publishes them never waits.
package backlog

import (
	"context"
	"iter"
	"slices"
	"sync"
)

const (
	maxEvents = 4096
	maxBytes  = 8 << 20
)

// A Backlog is what a subscriber has yet to take: up to 4,096 events and 8 MiB of output. It is safe for concurrent use.
//
// An event with output that does not fit is dropped. Any other takes the place of the
// newest one with output, and is dropped only if there is none. Dropped events are counted in their place.
type Backlog struct {
	changed chan struct{}

	mu      sync.Mutex // guards what follows
	entries []entry
	bytes   int // the sum of their sizes
	missed  int // events dropped after the last entry
	closed  bool
}

type entry struct {
	event  any
	size   int
	missed int // events dropped just before this one
}

// New returns an empty Backlog.
func New() *Backlog { return &Backlog{changed: make(chan struct{}, 1)} }

// Push adds an event that carries size bytes of output. After Close it does nothing.
func (b *Backlog) Push(event any, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	defer b.wake()
	if size == 0 && len(b.entries) == maxEvents && b.bytes > 0 {
		b.dropNewestOutput()
	}
	// An event that is larger than the whole bound still reaches a subscriber who keeps up.
	if len(b.entries) == maxEvents || size > 0 && b.bytes > 0 && size > maxBytes-b.bytes {
		b.missed++
		return
	}
	b.entries = append(b.entries, entry{event, size, b.missed})
	b.bytes += size
	b.missed = 0
}

func (b *Backlog) dropNewestOutput() {
	next := &b.missed
	for i := len(b.entries) - 1; i >= 0; i-- {
		e := &b.entries[i]
		if e.size > 0 {
			*next += e.missed + 1
			b.bytes -= e.size
			b.entries = slices.Delete(b.entries, i, i+1)
			return
		}
		next = &e.missed
	}
}

// All yields each event, or in place of dropped ones nil and their count. It waits for
// more until ctx ends, or until the Backlog is closed and empty. It is for one goroutine.
func (b *Backlog) All(ctx context.Context) iter.Seq2[any, int] {
	return func(yield func(any, int) bool) {
		for ctx.Err() == nil {
			b.mu.Lock()
			event, missed, ok := b.pop()
			closed := b.closed
			b.mu.Unlock()
			if ok && !yield(event, missed) || !ok && closed {
				return
			}
			if !ok {
				select {
				case <-b.changed:
				case <-ctx.Done():
				}
			}
		}
	}
}

// pop takes what comes next, if anything: a count of dropped events, or else an event.
func (b *Backlog) pop() (event any, missed int, ok bool) {
	if len(b.entries) == 0 {
		missed = b.missed
		b.missed = 0
		return nil, missed, missed > 0
	}
	first := &b.entries[0]
	if first.missed > 0 {
		missed = first.missed
		first.missed = 0
		return nil, missed, true
	}
	event = first.event
	b.bytes -= first.size
	*first = entry{}
	b.entries = b.entries[1:]
	return event, 0, true
}

// Close takes no more events. It does not wait for the subscriber, and may be called again.
func (b *Backlog) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.wake()
}

func (b *Backlog) wake() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}
