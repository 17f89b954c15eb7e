package approval

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/shellhost/shellhost/host/internal/grant"
)

// An entry is an open question, for all the requests that are equal to it.
type entry struct {
	question  Question
	key       string
	announced chan struct{} // closed once notify has heard that it is open
	done      chan struct{} // closed once notify has heard of its answer

	waiters int   // the calls that are in Decide for it
	turn    *turn // nil unless a call is asking it for all
	// stopLapse is set once its id has gone out in a refusal. It then stays open though no call waits.
	stopLapse func() bool
	answer    Answer // empty while it is open
	by        string
}

// A pass is an answer of the operator's that waits for its request to come again.
type pass struct {
	key     string
	answer  Answer
	expires time.Time
}

// join adds a call to the waiters of the open question that is equal to q, which it opens if there is none.
// If q is decided already or cannot be asked, it returns no entry, and the verdict.
func (d *Desk) join(q Question, call *Call) (*entry, error) {
	key := q.key()
	d.mu.Lock()
	if decided, verdict := d.decided(key, call); decided {
		d.mu.Unlock()
		return nil, verdict
	}
	if q.Widens() && grant.Beyond(q.Needs, d.given[q.Plugin]).Len() < q.Needs.Len() {
		d.mu.Unlock()
		return nil, errAgain
	}
	if q.size() > MaxShown {
		d.mu.Unlock()
		return nil, ErrTooLong
	}
	if i := slices.IndexFunc(d.open, func(e *entry) bool { return e.key == key }); i >= 0 {
		e := d.open[i]
		e.waiters++
		d.mu.Unlock()
		<-e.announced
		return e, nil
	}
	if len(d.open) == MaxOpen {
		d.mu.Unlock()
		return nil, ErrTooMany
	}
	e := &entry{question: q.Clone(), key: key, announced: make(chan struct{}), done: make(chan struct{}), waiters: 1}
	e.question.ID = strings.ToLower(rand.Text()[:8])
	d.open = append(d.open, e)
	d.mu.Unlock()
	d.notify(Notice{Question: e.question})
	close(e.announced)
	return e, nil
}

// decided applies an answer that has been given already, if there is one. The caller holds d.mu.
func (d *Desk) decided(key string, call *Call) (bool, error) {
	if d.isClosed() {
		return true, ErrClosed
	}
	if d.reachable[key] {
		return true, nil
	}
	now := d.clock.Now()
	d.passes = slices.DeleteFunc(d.passes, func(p pass) bool { return !now.Before(p.expires) })
	i := slices.IndexFunc(d.passes, func(p pass) bool { return p.key == key })
	if i < 0 {
		return false, nil
	}
	p := d.passes[i]
	d.passes = slices.Delete(d.passes, i, i+1)
	if p.answer == No {
		return true, ErrNo
	}
	call.taken = append(call.taken, p)
	return true, nil
}

// leave removes a call from the waiters of a question, which closes if nobody else can want its answer.
func (d *Desk) leave(e *entry, by string) {
	d.mu.Lock()
	e.waiters--
	closing := e.waiters == 0 && e.stopLapse == nil && d.remove(e, No, by)
	d.mu.Unlock()
	if closing {
		d.announce(e)
	}
}

// forOperator keeps a question open after its call has been refused, and reports whether it still was.
func (d *Desk) forOperator(e *entry) bool {
	// Each refusal gives the user the whole time again.
	stop := d.clock.AfterFunc(Patience, func() { go d.settle(e, No, ByLapse) })
	d.mu.Lock()
	open := e.answer == ""
	if open {
		stop, e.stopLapse = e.stopLapse, stop
	}
	d.mu.Unlock()
	if stop != nil {
		stop()
	}
	return open
}

// settle closes a question with an answer, and reports whether it was still open.
func (d *Desk) settle(e *entry, answer Answer, by string) bool {
	now := d.clock.Now()
	d.mu.Lock()
	open := d.remove(e, answer, by)
	if open {
		d.remember(e, now.Add(Patience))
	}
	d.mu.Unlock()
	if open {
		d.announce(e)
	}
	return open
}

// remember keeps as much of a question's answer as outlasts the question. The caller holds d.mu.
func (d *Desk) remember(e *entry, expires time.Time) {
	q := e.question
	if e.answer == Once && q.Widens() {
		d.given[q.Plugin] = grant.Join(d.given[q.Plugin], q.Needs)
	}
	switch {
	case e.answer == Once && q.Destination != "":
		d.reachable[e.key] = true
	case e.by != ByOperator:
	case e.answer == Once && q.IsAboutCommand():
		d.passes = append(d.passes, pass{q.ForCommand().key(), Once, expires})
	case e.answer == No:
		d.takeBack(q)
		if e.stopLapse != nil {
			d.passes = append(d.passes, pass{e.key, No, expires})
		}
	}
}

// remove takes a question off the open ones, unless it has gone already. The caller holds d.mu, and then calls announce.
func (d *Desk) remove(e *entry, answer Answer, by string) bool {
	if e.answer != "" {
		return false
	}
	e.answer = answer
	e.by = by
	d.open = slices.DeleteFunc(d.open, func(other *entry) bool { return other == e })
	return true
}

// announce tells of an answer: first the observers, so that it is audited before any call acts on it.
func (d *Desk) announce(e *entry) {
	if e.stopLapse != nil {
		e.stopLapse()
	}
	<-e.announced
	d.notify(Notice{e.question, e.answer, e.by})
	close(e.done)
}

// verdict is what a closed question means for a call that did not get the answer itself.
func (e *entry) verdict() error {
	if e.answer != No {
		return errAgain
	}
	return cmp.Or(map[string]error{ByLapse: ErrLapsed, ByWithdrawal: ErrClosed}[e.by], ErrNo)
}
