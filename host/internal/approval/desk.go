package approval

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/tracker"
)

const (
	// Patience is how long a question stays open, and how long the operator's answer waits to be used.
	Patience = 10 * time.Minute
	// MaxOpen is how many questions may be open for a client.
	MaxOpen = 32
)

// The ways in which a request does not get through, besides a *Pending.
var (
	ErrNo      = errors.New("the user said no")
	ErrLapsed  = errors.New("the user gave no answer in 10 minutes, which counts as no")
	ErrTooLong = fmt.Errorf("it is too long to show to the user, who reads at most %d KiB", MaxShown>>10)
	ErrTooMany = fmt.Errorf("%d questions are open for the user already, which is the limit", MaxOpen)
	ErrClosed  = errors.New("the client is closed")
	// ErrAbandoned means that a parked call's question has lapsed, so that nobody waits for its result.
	ErrAbandoned = errors.New("the client never came back with an answer")
)

// Pending is the error for a question that has been left for the operator.
type Pending struct{ ID string }

func (p *Pending) Error() string { return "it needs the user's approval" }

// Notice tells of a question that has been opened, if Answer is empty, or else closed.
type Notice struct {
	Question Question
	Answer   Answer
	// By is who closed it: one of the constants below, or the Name of a Way.
	By string
}

// Who closes a question, besides the ways. The last two do so with No.
const (
	ByOperator   = "operator"
	ByLapse      = "lapse"
	ByWithdrawal = "withdrawal" // every call that wanted an answer has ended
)

// Desk keeps one client's open questions, and the answers that last no longer than the client.
// It is safe for concurrent use.
type Desk struct {
	store  Store
	kept   keptKeys
	clock  tracker.Clock
	notify func(Notice)
	closed chan struct{}

	mu     sync.Mutex // guards what follows, and the entries; no other lock is taken while it is held
	open   []*entry   // oldest first
	passes []pass
	// reachable has the keys of the destinations that were allowed once.
	reachable map[string]bool
	// given has the needs that were allowed once, by plugin.
	given map[string]grant.Needs
}

// NewDesk returns an empty Desk. It calls notify with no lock held.
func NewDesk(store Store, clock tracker.Clock, notify func(Notice)) *Desk {
	return &Desk{store: store, clock: clock, notify: notify, closed: make(chan struct{}), reachable: map[string]bool{}, given: map[string]grant.Needs{}}
}

// Open returns the open questions, oldest first.
func (d *Desk) Open() []Question {
	d.mu.Lock()
	defer d.mu.Unlock()
	var questions []Question
	for _, e := range d.open {
		questions = append(questions, e.question.Clone())
	}
	return questions
}

// Answer gives the operator's answer to an open question. After an error, it is still open.
func (d *Desk) Answer(id string, answer Answer) error {
	d.mu.Lock()
	var e *entry
	if i := slices.IndexFunc(d.open, func(e *entry) bool { return e.question.ID == id }); i >= 0 {
		e = d.open[i]
	}
	d.mu.Unlock()
	if e == nil {
		return ErrNotFound
	}
	if err := e.question.check(answer); err != nil {
		return err
	}
	if answer == Always {
		if err := d.store.keep(e.question); err != nil {
			return err
		}
	}
	if !d.settle(e, answer, ByOperator) && answer != Always {
		return ErrNotFound
	}
	return nil
}

// Close withdraws every open question. Calls that wait for an answer, and later ones, get ErrClosed.
func (d *Desk) Close() {
	d.mu.Lock()
	if !d.isClosed() {
		close(d.closed)
	}
	open := slices.Clone(d.open)
	d.mu.Unlock()
	for _, e := range open {
		d.settle(e, No, ByWithdrawal)
		<-e.done
	}
}

func (d *Desk) isClosed() bool {
	select {
	case <-d.closed:
		return true
	default:
		return false
	}
}
