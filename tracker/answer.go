package tracker

import (
	"bytes"
	"sync"

	"github.com/shellhost/shellhost/tracker/internal/output/screen"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// maxQueries bounds the queries that wait for an answer. Only a program that reads none asks more.
const maxQueries = 1024

// An answerer plays the terminal's part when a program asks it something. While there are queries, a
// goroutine answers them in order. The answers go past the shell's input: they are not queued
// behind it, echoed to the logger, or counted as input.
type answerer struct {
	shell *Shell

	mu      sync.Mutex // guards what follows; no other lock is taken while it is held
	finder  screen.QueryFinder
	queries []screen.Query
	open    bool // the shell has its process
	busy    bool // the goroutine runs
}

// hear takes the terminal's next output, once that is in the log.
func (a *answerer) hear(p []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queries = a.finder.Find(a.queries, p, maxQueries)
	a.start()
}

// begin lets answers be sent, now that the shell has its process.
func (a *answerer) begin() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open = true
	a.start()
}

// start has the queries answered. The caller holds a.mu.
func (a *answerer) start() {
	if a.open && !a.busy && len(a.queries) > 0 {
		a.busy = true
		go func() {
			for queries := a.take(); len(queries) > 0; queries = a.take() {
				a.answer(queries)
			}
		}()
	}
}

func (a *answerer) take() (queries []screen.Query) {
	a.mu.Lock()
	defer a.mu.Unlock()
	queries = a.queries
	a.queries = nil
	a.busy = len(queries) > 0
	return queries
}

// owes reports whether a query has been neither answered nor given up.
func (a *answerer) owes() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.busy || len(a.queries) > 0
}

// answer answers the queries whose asker seems to be listening. An answer that
// nobody waits for would be typed into whatever reads next.
func (a *answerer) answer(queries []screen.Query) {
	s := a.shell
	inputs := s.inputCount()
	readiness := s.driver.AwaitAsker()
	if readiness == proc.NeverReady || readiness == proc.ReadyLater && s.inputCount() != inputs {
		return
	}
	s.driver.Drain()
	abandoned := a.lastLineBeforePrompt(readiness)
	for _, q := range queries {
		if q.End > abandoned && !s.driver.Answer([]byte(q.Answer(s.screen))) {
			return
		}
	}
}

// lastLineBeforePrompt returns the offset of the last newline, if a line editor has begun after it, and
// else -1. Queries before it were only passing through, as when a file is printed. If the terminal was not
// ready for answers at first, any prompt shows that. Otherwise it may be an asker that draws while it
// waits, and only the sequence with which line editors turn on bracketed paste does.
func (a *answerer) lastLineBeforePrompt(readiness proc.Readiness) int64 {
	var buf [1024]byte
	log := a.shell.logs[Stdout]
	from := max(0, log.Len()-int64(len(buf)))
	n, _ := log.Copy(buf[:], from)
	newline := bytes.LastIndexByte(buf[:n], '\n')
	if newline >= 0 && (bytes.Contains(buf[newline:n], []byte("\x1b[?2004h")) || readiness == proc.ReadyLater && a.shell.endsInPrompt()) {
		return from + int64(newline)
	}
	return -1
}

func (s *Shell) inputCount() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inputs
}
