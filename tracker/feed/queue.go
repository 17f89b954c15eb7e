package feed

import "slices"

const (
	maxEvents = 4096
	maxBytes  = 8 << 20
)

// A queue is what one subscriber has yet to take.
type queue[E any] struct {
	entries []entry[E]
	bytes   int // the sum of their sizes
	missed  int // events dropped after the last entry
	changed chan struct{}
}

type entry[E any] struct {
	event  E
	size   int
	missed int // events dropped just before this one
}

func (q *queue[E]) push(e E, size int) {
	if size == 0 && len(q.entries) == maxEvents && q.bytes > 0 {
		q.dropNewestBulky()
	}
	// An event that is larger than the whole bound still reaches a subscriber who keeps up.
	if len(q.entries) == maxEvents || size > 0 && q.bytes > 0 && size > maxBytes-q.bytes {
		q.missed++
		return
	}
	q.entries = append(q.entries, entry[E]{e, size, q.missed})
	q.bytes, q.missed = q.bytes+size, 0
}

func (q *queue[E]) dropNewestBulky() {
	next := &q.missed
	for i := len(q.entries) - 1; i >= 0; i-- {
		e := &q.entries[i]
		if e.size > 0 {
			*next += e.missed + 1
			q.bytes -= e.size
			q.entries = slices.Delete(q.entries, i, i+1)
			return
		}
		next = &e.missed
	}
}

// pop takes what comes next, if anything: a count of dropped events, or else an event.
func (q *queue[E]) pop() (e E, missed int, ok bool) {
	if len(q.entries) == 0 {
		missed, q.missed = q.missed, 0
		return e, missed, missed > 0
	}
	first := &q.entries[0]
	if first.missed > 0 {
		missed, first.missed = first.missed, 0
		return e, missed, true
	}
	e, q.bytes = first.event, q.bytes-first.size
	*first = entry[E]{}
	q.entries = q.entries[1:]
	return e, 0, true
}

func (q *queue[E]) wake() {
	select {
	case q.changed <- struct{}{}:
	default:
	}
}
