package tracker

import "sync"

// An event is something that has happened to a shell, on its way to the code
// outside the tracker that observes it: the logger, and Command.OnExit.
type event struct {
	kind eventKind
	// input is the beginning of what an inputEvent sent.
	input []byte
	// from is where an echoStartEvent has the echo of each stream begin.
	from [2]int64
	// final is the shell's state in an exitEvent.
	final Snapshot
	// delivered, unless it is nil, is closed once the observers have had the event.
	delivered chan struct{}
}

type eventKind int

const (
	inputEvent     eventKind = iota // input was sent
	outputEvent                     // there is new output in the shell's logs
	echoStartEvent                  // the echo of output was turned on
	exitEvent                       // the shell exited, or could not be started
)

// An eventQueue delivers the events of one shell in the order in which they were
// posted, on a goroutine that holds no lock and lives only while there are any.
// So posting is safe under any lock, and an observer may call back into the tracker.
//
// Each shell has a queue of its own, so that an OnExit which waits for another
// shell does not hold up that shell's exit.
type eventQueue struct {
	deliver func(event)

	mu       sync.Mutex // guards what follows
	changed  sync.Cond  // broadcast when posted, finished or exiting changes
	waiting  []event
	posted   uint64
	finished uint64 // how many events have been delivered
	exiting  bool   // an exitEvent is being delivered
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
		q.exiting = e.kind == exitEvent
		q.changed.Broadcast()
		q.mu.Unlock()
		q.deliver(e)
		q.mu.Lock()
		q.exiting, q.finished = false, q.finished+1
		q.changed.Broadcast()
		if e.delivered != nil {
			close(e.delivered)
		}
	}
}

// flush waits until the events posted so far have been delivered. It gives up
// once OnExit runs, because that hook may be its caller. The caller holds no lock.
func (q *eventQueue) flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for posted := q.posted; q.finished < posted && !q.exiting; {
		q.changed.Wait()
	}
}

// deliver passes one of the shell's events to its observer.
func (s *Shell) deliver(e event) {
	switch e.kind {
	case inputEvent:
		s.logEcho("stdin", e.input)
	case echoStartEvent:
		s.echoed = e.from
		s.echoOutput()
	case outputEvent:
		s.echoOutput()
	case exitEvent:
		if s.onExit != nil {
			s.onExit(e.final)
		}
	}
}

// announceExit returns once the observers have had the shell's exit, and all that came before it.
func (s *Shell) announceExit(final Snapshot) {
	delivered := make(chan struct{})
	s.events.post(event{kind: exitEvent, final: final, delivered: delivered})
	<-delivered
}
