// Package script plays processes from scripts, in a time of its own.
//
// Nothing here runs by itself. A process takes one action when the tracker
// sleeps, and the sleeper is woken only once the tracker has seen all of that
// action. When no process can act, the clock jumps. So a run is the same every
// time, and waiting costs nothing.
package script

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Verb is the kind of an Action. Each is spelled as in scenario files.
type Verb string

// The verbs, and the field of Action that each uses.
const (
	Stdout Verb = "stdout" // Data
	Stderr Verb = "stderr" // Data
	Sleep  Verb = "sleep"  // Duration
	Stdin  Verb = "stdin"  // Data
	EOF    Verb = "eof"
	Signal Verb = "signal" // Signal
	Listen Verb = "listen" // Number
	Hang   Verb = "hang"
	Exit   Verb = "exit" // Number
	Die    Verb = "die"  // Signal
)

// Action is one thing that a process does.
type Action struct {
	Verb Verb
	Data string
	// Repeat, if it is above 1, stands for Data written that many times, until Command.WrittenOut.
	Repeat   int
	Duration time.Duration
	Signal   syscall.Signal
	Number   int
	// Reading says whether the process is waiting for input while it blocks here. Nil means for Stdin and EOF.
	Reading *bool
	// Where is the file and line that failures are reported at.
	Where string
}

// Final reports whether no action can follow a.
func (a Action) Final() bool { return a.Verb == Exit || a.Verb == Die || a.Verb == Hang }

// Blocks reports whether a process may stay at a.
func (a Action) Blocks() bool {
	return slices.Contains([]Verb{Sleep, Stdin, EOF, Signal, Hang}, a.Verb)
}

func (a Action) reads() bool {
	if a.Reading != nil {
		return *a.Reading
	}
	return a.Verb == Stdin || a.Verb == EOF
}

// WithReading returns a with Reading set, unless its verb says the same.
func (a Action) WithReading(reading bool) Action {
	a.Reading = nil
	if a.reads() != reading {
		a.Reading = &reading
	}
	return a
}

// Command is a command that must be started, and what it then does.
type Command struct {
	// Line or Argv is what must be asked for.
	Line string
	Argv []string
	// Dir, unless it is empty, is where it must run, relative to the workspace.
	Dir string
	// Env has variables that it must have.
	Env map[string]string
	// Fail, unless it is empty, is why it cannot be started.
	Fail string
	// Echoes means that its output on a terminal has the echo of its input, which waitFor passes over.
	Echoes  bool
	Ignore  []syscall.Signal
	Actions []Action
	// Where is the file and line that failures are reported at.
	Where string
}

// WrittenOut returns a copy of c in which no action has a Repeat.
func (c *Command) WrittenOut() *Command {
	out := *c
	out.Actions = slices.Clone(c.Actions)
	for i, a := range out.Actions {
		out.Actions[i].Data = strings.Repeat(a.Data, max(a.Repeat, 1))
		out.Actions[i].Repeat = 0
	}
	return &out
}

// Failure is one way in which a plugin departed from what was expected.
type Failure struct {
	// Where is a file and line, or empty for the step that was running.
	Where, Message string
}

func failure(where, format string, args ...any) Failure {
	return Failure{where, fmt.Sprintf(format, args...)}
}
