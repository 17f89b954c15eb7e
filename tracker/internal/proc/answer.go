package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// askerPatience is how long a program has to get ready for an answer, or to make room for one.
	askerPatience = 2 * time.Second
	// askerSettling is how long one that has got ready has to begin reading, before it is answered anyway.
	askerSettling = 100 * time.Millisecond
	// maxUnreadAnswers leaves room for the caller's ^C in the 4 KiB of input that the kernel looks at.
	maxUnreadAnswers = 2 << 10
)

// Readiness says whether a terminal could take the answer to a query.
type Readiness int

// The kinds of Readiness.
const (
	NeverReady Readiness = iota
	ReadyAtOnce
	ReadyLater
)

// AwaitAsker waits until the terminal is in a mode in which an answer can be read. In canonical mode it could
// not, as it has no newline: it would be echoed, and become part of the next line that is typed. But
// scripts often ask first and change the mode afterwards.
func (p *Process) AwaitAsker() Readiness {
	t := p.terminal
	if modes := t.modes(); modes.Lflag&(unix.ICANON|unix.ECHO) == 0 {
		return ReadyAtOnce
	}
	began := time.Now()
	lastCanonical := began
	if t.poll(func() bool {
		if t.canonical() {
			lastCanonical = time.Now()
			return time.Since(began) > askerPatience
		}
		return time.Since(lastCanonical) > askerSettling || p.look().Blocked
	}) && !t.canonical() {
		return ReadyLater
	}
	return NeverReady
}

// Answer types the terminal's own answer to a query, and reports whether the asker is still there for
// more. It is for one goroutine at a time, which need not be the one that writes input.
func (p *Process) Answer(answer []byte) bool {
	t := p.terminal
	for len(answer) > 0 {
		began := time.Now()
		t.poll(func() bool {
			if !t.pending() {
				t.unreadAnswers = 0
			}
			return t.unreadAnswers < maxUnreadAnswers || time.Since(began) > askerPatience
		})
		if t.unreadAnswers >= maxUnreadAnswers || t.canonical() {
			return false
		}
		n, err := p.in.Write(answer[:min(len(answer), maxUnreadAnswers/2)])
		t.answers.Add(1)
		answer = answer[n:]
		t.unreadAnswers += n
		if err != nil {
			return false
		}
	}
	return true
}

// lookBeyondAnswers is look, except that a program that waits for the answer to a terminal query does not count as blocked.
func (p *Process) lookBeyondAnswers() Verdict {
	t := p.terminal
	if t == nil {
		return p.look()
	}
	answers := t.answers.Load()
	verdict := p.look()
	if !verdict.Blocked {
		return verdict
	}
	p.Drain() // The query may not have been read yet.
	if t.owesAnswer() && !t.canonical() || t.answers.Load() != answers {
		return Verdict{}
	}
	return verdict
}
