package host

import (
	"context"
	"sync"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/feed"
)

// EventKind says what an Event is about. Later releases may add kinds.
type EventKind string

// The kinds of event. The first five are the trackers' own, and have a Shell.
const (
	EventStart       = EventKind(tracker.EventStart)
	EventStartFailed = EventKind(tracker.EventStartFailed) // Shell.Err says why.
	EventOutput      = EventKind(tracker.EventOutput)      // It has Stream, Offset and Output.
	EventWaiting     = EventKind(tracker.EventWaiting)     // The shell has begun to wait for input.
	EventExit        = EventKind(tracker.EventExit)

	EventCall     EventKind = "call"     // A tool call has ended. It has Took, and perhaps Failed or Cancelled.
	EventRefusal  EventKind = "refusal"  // The host has refused a request. It has Refusal.
	EventBlocked  EventKind = "blocked"  // A sandbox has refused a connection. It has Target.
	EventQuestion EventKind = "question" // A Question has been opened.
	EventAnswer   EventKind = "answer"   // A Question has been closed with an Answer, which is no if nobody gave one.
	EventReload   EventKind = "reload"   // The client's tools may have changed.

	// EventMissed stands for Missed events that the subscriber was too slow for, and then has no Client.
	// With a Shell, it stands for output from Offset on that was no longer retained.
	EventMissed = EventKind(tracker.EventMissed)
)

// Event is something that has happened in a Host. Subscribers share what it points to, and must not change that.
type Event struct {
	Kind EventKind
	// Client, Plugin and Tool say on whose behalf it happened. A shell's own events have no Tool.
	Client, Plugin, Tool string

	// Shell is the shell's state at about that time. A refusal or a blocked connection has at most its ID and Command.
	Shell tracker.Snapshot
	// Output is bytes as they were written, which begin at Offset in Stream. They may end in mid-character.
	Stream tracker.Stream
	Offset int64
	Output []byte

	// Took is how long a call took. Failed means that its result was an error, and Cancelled that it had none.
	Took              time.Duration
	Failed, Cancelled bool
	Refusal           *abi.Refusal
	// Target is a host:port.
	Target   string
	Question Question
	Answer   Answer
	Missed   int
}

// Subscribe returns the events of all clients from now on, in order: those of a shell or a call as they happened,
// and none before its cause. The channel is closed when ctx ends, or once the host has been closed and all
// has been received. A subscriber that stops receiving before then must end ctx.
//
// A slow subscriber holds up nothing. Past 4,096 events or 8 MiB of output it loses
// some, output first, and gets an EventMissed in their place.
func (h *Host) Subscribe(ctx context.Context) <-chan Event {
	s := &subscription{stops: map[*Client]func(){}, feed: feed.New(
		func(e Event) int { return len(e.Output) },
		func(n int) Event { return Event{Kind: EventMissed, Missed: n} },
	)}
	events := s.feed.Subscribe(ctx)
	all := &h.subscribers
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		s.feed.Close()
		return events
	}
	for _, c := range h.Clients() {
		s.add(c)
	}
	all.list[s] = context.AfterFunc(ctx, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		for _, stop := range s.stops {
			stop()
		}
		delete(all.list, s)
	})
	return events
}

// subscribers are a host's subscriptions. With none, the trackers make no events.
type subscribers struct {
	mu     sync.Mutex                    // guards what follows, and each subscription's stops; it is taken before Host.mu
	list   map[*subscription]func() bool // to what stops watching its context
	closed bool
}

type subscription struct {
	feed  *feed.Feed[Event]
	stops map[*Client]func()
}

// add begins to pass on a client's events, unless that has been done.
func (s *subscription) add(c *Client) {
	if s.stops[c] != nil {
		return
	}
	stopCalls := c.events.Observe(func(e event.Event) {
		if public, ok := publicEvent(e); ok {
			s.feed.Publish(public)
		}
	})
	stopShells := c.tracker.Observe(func(e tracker.Event) {
		e.Shell.Command = phrase.Clip(e.Shell.Command, maxEventText)
		s.feed.Publish(Event{Kind: EventKind(e.Kind), Client: c.name, Plugin: e.Shell.Group, Shell: e.Shell, Stream: e.Stream, Offset: e.Offset, Output: e.Output, Missed: e.Missed})
	})
	s.stops[c] = func() {
		stopCalls()
		stopShells()
	}
}

// maxEventText bounds the command in an event, so that a queue of events is bounded too.
const maxEventText = 16 << 10

func (all *subscribers) add(c *Client) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.list {
		s.add(c)
	}
}

func (all *subscribers) remove(c *Client) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.list {
		if stop := s.stops[c]; stop != nil {
			stop()
			delete(s.stops, c)
		}
	}
}

func (all *subscribers) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for s, stopWatching := range all.list {
		stopWatching()
		s.feed.Close()
	}
}

// publicEvent reports whether subscribers hear of an event of a client's feed.
func publicEvent(from event.Event) (Event, bool) {
	e := Event{Client: from.Client, Plugin: from.Plugin, Tool: from.Tool}
	switch what := from.What.(type) {
	case event.Call:
		e.Kind = EventCall
		e.Took = what.Took
		e.Failed = what.Outcome == event.Failed
		e.Cancelled = what.Outcome == event.Cancelled
	case event.Refusal:
		e.Kind = EventRefusal
		e.Refusal = new(*what.Refusal)
		e.Shell = tracker.Snapshot{ID: what.ShellID, Command: phrase.Clip(what.Command, maxEventText)}
	case event.Blocked:
		e.Kind = EventBlocked
		e.Shell.ID = what.ShellID
		e.Target = what.Target
	case approval.Notice:
		e.Kind = EventAnswer
		e.Question = Question(what.Question.Clone())
		e.Answer = Answer(what.Answer)
		if e.Answer == "" {
			e.Kind = EventQuestion
		}
	case event.Reloaded:
		e.Kind = EventReload
	}
	return e, e.Kind != ""
}
