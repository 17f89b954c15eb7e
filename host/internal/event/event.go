// Package event is the one path by which the log, the audit file, the metrics and
// subscribers hear of what a client does and of what becomes of its shells.
package event

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// Source is on whose behalf something happened. Plugin and Tool are empty for the operator.
type Source struct{ Client, Plugin, Tool string }

// Event is one thing that happened.
type Event struct {
	Source
	// What is a pointer to one of package abi's requests or replies, as it passes
	// a host function, or else an approval.Notice or one of the types below. Observers must not change it.
	What any
}

// Subject is the shell that an event is about, as far as that is known.
type Subject struct{ ShellID, Command, Cwd string }

type (
	// Input means that a start came with input for its shell.
	Input struct{ ShellID string }
	// Signal means that a signal is about to be sent to a shell.
	Signal struct {
		ShellID string
		Signal  syscall.Signal
	}
	// Shell is an event of the tracker's. Cwd is where the shell began. Like the Source's
	// Plugin, it is empty for a shell that was started on the tracker itself.
	Shell struct {
		tracker.Event
		Cwd string
	}
	// Refusal means that the host refused a request, or a whole tool call.
	Refusal struct {
		Subject
		Refusal *abi.Refusal
	}
	// Blocked means that a sandbox refused a connection to Target, a host:port. ShellID is empty if it is not known.
	Blocked struct{ ShellID, Target string }
	// Reloaded means that the client's plugins have been replaced.
	Reloaded struct{}
	// Call means that a tool call has ended.
	Call struct {
		Outcome Outcome
		// Code is that of the refusal which is the call's result, if it has one.
		// A plugin may have made it up.
		Code abi.Code
		Took time.Duration
		// Alone means that the plugin answered without calling any host function.
		Alone bool
	}
)

// Outcome is how a tool call ended.
type Outcome string

// The outcomes.
const (
	OK        Outcome = "ok"
	Failed    Outcome = "error"
	Cancelled Outcome = "cancelled"
)

// A Bus passes events to its observers. The zero value has none.
//
// An event is delivered on the goroutine that publishes it, which holds no lock.
// So the events of one call arrive in order, as do those of one shell, and an event
// never arrives before the one that caused it. Unrelated events may arrive at the same time.
type Bus struct {
	// Parent, unless it is nil, gets each event first. A host's bus is the parent of its clients'.
	Parent *Bus

	mu        sync.Mutex // guards observers, which is replaced and never changed in place
	observers []*func(Event)
}

// Observe calls f for each later event, until stop is called. The publisher waits for f.
func (b *Bus) Observe(f func(Event)) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.observers = append(slices.Clip(b.observers), &f)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.observers = slices.DeleteFunc(slices.Clone(b.observers), func(other *func(Event)) bool { return other == &f })
	}
}

// Publish returns once every observer has had the event.
func (b *Bus) Publish(e Event) {
	if b.Parent != nil {
		b.Parent.Publish(e)
	}
	b.mu.Lock()
	observers := b.observers
	b.mu.Unlock()
	for _, observe := range observers {
		(*observe)(e)
	}
}
