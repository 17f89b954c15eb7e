package tracker

import "sync"

// An event is something that has happened to a shell, on its way to the echo or to observers.
type event struct {
	kind eventKind
	// input is the beginning of what an inputEvent sent.
	input []byte
	// from and to bound the output of each stream that an event stands for. What follows is
	// a later event's. For the echo, an outputEvent goes on from the one before, and has no from.
	from, to [2]int64
	// notice is what a noticeEvent tells observers.
	notice *Event
}

type eventKind int

const (
	inputEvent       eventKind = iota // input was sent
	outputEvent                       // there is new output in the shell's logs
	outputRangeEvent                  // some output is to be echoed, and what precedes it is not
	noticeEvent                       // something other than output is to be observed
)

// An eventQueue delivers the events of one shell in the order in which they were
// posted, on a goroutine that holds no lock and lives only while there are any.
// So posting is safe under any lock, and an observer may call back into the tracker.
type eventQueue struct {
	shell   *Shell
	deliver func(*Shell, event)

	mu       sync.Mutex // guards what follows
	changed  sync.Cond  // broadcast when finished changes
	waiting  []event
	posted   uint64
	finished uint64 // how many events have been delivered
}

func (q *eventQueue) init(s *Shell, deliver func(*Shell, event)) {
	q.shell = s
	q.deliver = deliver
	q.changed.L = &q.mu
}

// post adds an event to the queue, and does not wait.
func (q *eventQueue) post(e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// One outputEvent stands for all output so far, so a flood cannot grow the queue.
	if n := len(q.waiting); n > 0 && e.kind == outputEvent && q.waiting[n-1].kind == outputEvent {
		q.waiting[n-1].to = e.to
		return
	}
	if q.posted == q.finished {
		go q.run()
	}
	q.waiting = append(q.waiting, e)
	q.posted = q.posted + 1
}

func (q *eventQueue) run() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		e := q.waiting[0]
		q.waiting[0] = event{}
		q.waiting = q.waiting[1:]
		q.mu.Unlock()
		q.deliver(q.shell, e)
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

// claim takes the next turn if the queue is idle, so that the caller can deliver an
// event on its own goroutine. What is posted meanwhile waits for yield.
func (q *eventQueue) claim() (idle bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	idle = q.posted == q.finished
	if idle {
		q.posted++
	}
	return idle
}

func (q *eventQueue) yield() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.finished++
	q.changed.Broadcast()
	if len(q.waiting) > 0 {
		go q.run()
	}
}

// deliver passes one of the shell's events to the echo.
func (s *Shell) deliver(e event) {
	if e.kind == inputEvent {
		s.logEcho("stdin", e.input)
	} else {
		s.echoOutput(e.from, e.to)
	}
}
