package tracker

import "sync"

// An event is something that has happened to a shell, on its way to the code
// outside the tracker that observes it. The exit follows these: see announceExit.
type event struct {
	kind eventKind
	// input is the beginning of what an inputEvent sent.
	input []byte
	// from and to bound the output of each stream that an event stands for. What
	// follows is a later event's. An outputEvent goes on from the one before, and has no from.
	from, to [2]int64
}

type eventKind int

const (
	inputEvent       eventKind = iota // input was sent
	outputEvent                       // there is new output in the shell's logs
	outputRangeEvent                  // some output is to be echoed, and what precedes it is not
)

// An eventQueue delivers the events of one shell in the order in which they were
// posted, on a goroutine that holds no lock and lives only while there are any.
// So posting is safe under any lock, and an observer may call back into the tracker.
type eventQueue struct {
	deliver func(event)

	mu       sync.Mutex // guards what follows
	changed  sync.Cond  // broadcast when finished changes
	waiting  []event
	posted   uint64
	finished uint64 // how many events have been delivered
}

func newEventQueue(deliver func(event)) *eventQueue {
	q := &eventQueue{deliver: deliver}
	q.changed.L = &q.mu
	return q
}

// post adds an event to the queue, and does not wait.
func (q *eventQueue) post(e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// One outputEvent stands for all output so far, so a flood cannot grow the queue.
	if n := len(q.waiting); n > 0 && e.kind == outputEvent && q.waiting[n-1].kind == outputEvent {
		q.waiting[n-1] = e
		return
	}
	if q.posted == q.finished {
		go q.run()
	}
	q.waiting, q.posted = append(q.waiting, e), q.posted+1
}

func (q *eventQueue) run() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		e := q.waiting[0]
		q.waiting[0], q.waiting = event{}, q.waiting[1:]
		q.mu.Unlock()
		q.deliver(e)
		q.mu.Lock()
		q.finished++
		q.changed.Broadcast()
	}
}

// flush waits until the events posted so far have been delivered. The caller holds no lock.
func (q *eventQueue) flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for posted := q.posted; q.finished < posted; {
		q.changed.Wait()
	}
}

// deliver passes one of the shell's events to its observer.
func (s *Shell) deliver(e event) {
	switch e.kind {
	case inputEvent:
		s.logEcho("stdin", e.input)
	case outputEvent, outputRangeEvent:
		s.echoOutput(e.from, e.to)
	}
}

// announceExit delivers the shell's exit, after every event that came before it. It uses the
// caller's goroutine, which holds no lock, so that OnExit can itself wait for the queue.
func (s *Shell) announceExit(final Snapshot) {
	if s.events.flush(); s.onExit != nil {
		s.onExit(final)
	}
}
