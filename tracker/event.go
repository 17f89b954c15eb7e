package tracker

import (
	"context"
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/backlog"
)

// Event is something that has happened to a shell.
type Event struct {
	Kind EventKind
	// Shell is the shell's state at about that time. From Subscribe, its Command
	// and Description are cut to 16 KiB and "...".
	Shell Snapshot
	// Output is the bytes of an EventOutput as they were written, which begin at Offset in
	// Stream. They may end in mid-character. All who hear of the event share them, so do not change them.
	Stream Stream
	Offset int64
	Output []byte
	// Missed is how many events an EventMissed stands for.
	Missed int
}

// EventKind says what an Event reports.
type EventKind string

// The kinds of Event. More may be added.
const (
	// EventStart is the first event of a shell that got a process.
	EventStart EventKind = "start"
	// EventStartFailed is the only event of a shell that got none. Shell.Err says why.
	EventStartFailed EventKind = "startFailed"
	// EventOutput carries up to 64 KiB of one stream. Each stream is in order, but the two are not ordered against each other.
	EventOutput EventKind = "output"
	// EventWaiting means that the shell has begun to wait for input. The tracker has to look for that:
	// within milliseconds of input or output, and ever less often during a silence, down to every few seconds.
	EventWaiting EventKind = "waitingForInput"
	// EventExit follows all that the shell wrote before it exited. Output of its background children may come later.
	EventExit EventKind = "exit"
	// EventMissed stands in the place of events that a subscriber was too slow for, and then has no Shell.
	// With a Shell, it stands for the output of Stream from Offset to the next EventOutput,
	// which was no longer retained when its turn came, and counts that as one event.
	EventMissed EventKind = "missed"
)

// isVerbose reports whether events of a kind cost work to make, so that they are made only on demand.
func (k EventKind) isVerbose() bool { return k == EventOutput || k == EventWaiting || k == EventMissed }

type observer struct {
	f       func(*Shell, Event)
	verbose bool // it wants the verbose kinds too
}

// Observe calls f with each event from now on, until stop is called. A call of f that is under way
// may outlast stop. Most programs want Subscribe, which cannot delay a shell.
//
// f is called with no lock held: in order for each shell, and concurrently for different ones. Start returns
// only once f has had the start, and no waiting call hears of an exit before f has. So f should be quick.
// It may use the tracker, and write to or Stop a shell, but must not wait for one, as Terminate, Cleanup and Close do.
func (t *Tracker) Observe(f func(Event)) (stop func()) {
	return Unstable.Observe(t, true, func(_ *Shell, e Event) { f(e) })
}

// Observe is Tracker.Observe with each event's shell. Unless verbose, f hears only of starts and exits.
func (unstable) Observe(t *Tracker, verbose bool, f func(*Shell, Event)) (stop func()) {
	o := &observer{f, verbose}
	t.changeObservers(func(all []*observer) []*observer { return append(all, o) })
	for _, s := range t.all() {
		s.watchInputAnew()
	}
	return func() {
		t.changeObservers(func(all []*observer) []*observer {
			return slices.DeleteFunc(all, func(other *observer) bool { return other == o })
		})
	}
}

// changeObservers gives change a copy of the list, so that reading it takes no lock.
func (t *Tracker) changeObservers(change func([]*observer) []*observer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all []*observer
	if old := t.observers.Load(); old != nil {
		all = slices.Clone(*old)
	}
	all = change(all)
	t.observers.Store(&all)
	t.verbose.Store(slices.ContainsFunc(all, func(o *observer) bool { return o.verbose }))
}

// observed reports whether anybody wants the verbose kinds of event.
func (t *Tracker) observed() bool { return t.verbose.Load() }

// Subscribe returns the events of all the tracker's shells from now on, in order for each shell.
// A shell that is already waiting for input is reported too, unless it has been to another subscriber.
//
// A slow subscriber delays nothing. Once it is 8 MiB or 4,096 events behind, it loses some,
// output first, and gets an EventMissed in their place.
//
// The channel is closed when ctx ends, or after Close once the last event has been
// received. A subscriber that stops receiving before then must end ctx.
func (t *Tracker) Subscribe(ctx context.Context) <-chan Event {
	queue := backlog.New()
	stop := t.Observe(func(e Event) {
		e.Shell.Command = shorten(e.Shell.Command)
		e.Shell.Description = shorten(e.Shell.Description)
		queue.Push(e, len(e.Output))
	})
	stopClosing := context.AfterFunc(t.ended, queue.Close)
	events := make(chan Event)
	go func() {
		defer close(events)
		defer stopClosing()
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
