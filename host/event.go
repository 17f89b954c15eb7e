package host

import (
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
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
	// Code is that of the refusal which was a call's result, if any. A plugin may have made it up.
	Code    abi.Code
	Refusal *abi.Refusal
	// Target is a host:port.
	Target   string
	Question Question
	Answer   Answer
	Missed   int
}

// maxEventText bounds the command in an event, so that a queue of events is bounded too.
const maxEventText = 16 << 10

// publicEvent reports whether subscribers hear of an event on the bus.
func publicEvent(from event.Event) (Event, bool) {
	e := Event{Client: from.Client, Plugin: from.Plugin, Tool: from.Tool}
	switch what := from.What.(type) {
	case event.Shell:
		e = Event{Kind: EventKind(what.Kind), Client: from.Client, Plugin: what.Shell.Group, Shell: what.Shell, Stream: what.Stream, Offset: what.Offset, Output: what.Output, Missed: what.Missed}
		e.Shell.Command = phrase.Clip(e.Shell.Command, maxEventText)
	case event.Call:
		e.Code = what.Code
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
