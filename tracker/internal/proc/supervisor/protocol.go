package supervisor

import (
	"errors"
	"unsafe"
)

// Request asks an idle supervisor to start a process. Its stdin, stdout and
// stderr travel with it as descriptors, and then those that Landlock and Announce promise.
type Request struct {
	Path, Dir string
	Argv, Env []string
	Terminal  bool   // make stdin its controlling terminal
	Filter    []byte // a seccomp program; if set, the process is confined
	Landlock  bool   // there is a ruleset too
	Announce  bool   // there is a file in which to name the process
}

const wordSize = 4

// Encode returns the request as it is sent: its length, then its fields.
func (r *Request) Encode() []byte {
	size := 10*wordSize + len(r.Path) + len(r.Dir) + len(r.Filter)
	for _, list := range [][]string{r.Argv, r.Env} {
		for _, s := range list {
			size += wordSize + len(s)
		}
	}
	b := make([]byte, wordSize, size)
	for _, flag := range []bool{r.Terminal, r.Landlock, r.Announce} {
		value := 0
		if flag {
			value = 1
		}
		b = appendWord(b, value)
	}
	b = appendString(appendString(appendString(b, string(r.Filter)), r.Path), r.Dir)
	for _, list := range [][]string{r.Argv, r.Env} {
		b = appendWord(b, len(list))
		for _, s := range list {
			b = appendString(b, s)
		}
	}
	appendWord(b[:0], len(b))
	return b
}

// decode reads what Encode wrote. The request refers to b.
func decode(b []byte) *Request {
	b = b[wordSize:]
	number := func() int {
		n := word(b)
		b = b[wordSize:]
		return n
	}
	bytes := func() []byte {
		n := number()
		field := b[:n]
		b = b[n:]
		return field
	}
	text := func() string {
		field := bytes()
		return unsafe.String(unsafe.SliceData(field), len(field))
	}
	list := func() []string {
		list := make([]string, number())
		for i := range list {
			list[i] = text()
		}
		return list
	}
	return &Request{Terminal: number() == 1, Landlock: number() == 1, Announce: number() == 1, Filter: bytes(), Path: text(), Dir: text(), Argv: list(), Env: list()}
}

// Kind is what an Event reports.
type Kind byte

// A request is answered by one of the first five. After Started comes either
// ExitedAlone, or Exited and later Empty. The supervisor is then idle again.
const (
	Started       Kind = iota + 1 // Value is the pid
	SpawnFailed                   // Value is an errno
	ConfineFailed                 // Value is an errno
	NoSubreaper                   // Value is an errno; it will start nothing
	SetupFailed                   // Value is an errno; it will start nothing
	ExitedAlone                   // Value is a wait status; no descendant is left
	Exited                        // Value is a wait status; descendants live on
	Empty                         // the last of them has gone
)

// Event is a supervisor's report.
type Event struct {
	Kind  Kind
	Value int
	// Ticks, for Started, is the processor time of all the children that were reaped before.
	Ticks int
}

// Tick is the unit in which /proc gives processor time, in nanoseconds.
const Tick = 10_000_000

// EventSize is the length of an encoded Event.
const EventSize = 1 + 2*wordSize

// DecodeEvent reads an event that a supervisor sent.
func DecodeEvent(b [EventSize]byte) (Event, error) {
	if kind := Kind(b[0]); kind < Started || kind > Empty {
		return Event{}, errors.New("the supervisor sent nonsense")
	}
	return Event{Kind(b[0]), word(b[1:]), word(b[1+wordSize:])}, nil
}

func appendWord(b []byte, n int) []byte {
	return append(b, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

func appendString(b []byte, s string) []byte { return append(appendWord(b, len(s)), s...) }

func word(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24 }
