package host

import (
	"context"
	"sync"

	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/tracker"
)

// Subscribe returns the events of all clients from now on, in order: those of a shell or a call as they happened,
// and none before its cause. The channel is closed when ctx ends, or once the host has been closed and all
// has been received. A subscriber that stops receiving before then must end ctx.
//
// A slow subscriber delays nothing. Past 4,096 events or 8 MiB of output it loses
// some, output first, and gets an EventMissed in their place.
func (h *Host) Subscribe(ctx context.Context) <-chan Event {
	queue := tracker.Unstable.NewBacklog()
	stop := h.events.Observe(func(from event.Event) {
		if e, ok := publicEvent(from); ok {
			queue.Push(e, len(e.Output))
		}
	})
	h.output.demand(+1)
	stopClosing := context.AfterFunc(h.closed, queue.Close)
	events := make(chan Event)
	go func() {
		defer close(events)
		defer stopClosing()
		defer h.output.demand(-1)
		defer stop()
		for queued, missed := range queue.All(ctx) {
			e, ok := queued.(Event)
			if !ok {
				e = Event{Kind: EventMissed, Missed: missed}
			}
			select {
			case events <- e:
			case <-ctx.Done():
			}
		}
	}()
	return events
}

// Observe calls f with each of the client's events from now on, until stop is called, but for its shells'
// output and waits for input. Most programs want Host.Subscribe, which has those too and can delay nothing.
//
// Whatever caused an event waits for f, so a call returns only once f has had its end. f is called with no lock
// held, and perhaps for several events at once. It should be quick, and must not wait for a shell or a call.
func (c *Client) Observe(f func(Event)) (stop func()) {
	return c.events.Observe(func(from event.Event) {
		if e, ok := publicEvent(from); ok && e.Kind != EventOutput && e.Kind != EventWaiting && e.Kind != EventMissed {
			f(e)
		}
	})
}

// outputRelays has the clients publish their shells' output while the host has any subscriber.
type outputRelays struct {
	mu          sync.Mutex // guards what follows
	subscribers int
	stops       map[*launch.Launcher]func() // of every client; nil while it does not relay
}

// demand counts subscribers in or out.
func (r *outputRelays) demand(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers += change
	for l := range r.stops {
		r.update(l)
	}
}

func (r *outputRelays) add(l *launch.Launcher) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stops[l] = nil
	r.update(l)
}

func (r *outputRelays) remove(l *launch.Launcher) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.stops, l)
}

func (r *outputRelays) update(l *launch.Launcher) {
	switch stop := r.stops[l]; {
	case r.subscribers > 0 && stop == nil:
		r.stops[l] = l.RelayOutput()
	case r.subscribers == 0 && stop != nil:
		stop()
		r.stops[l] = nil
	}
}
