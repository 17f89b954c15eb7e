package approval

import (
	"context"
	"errors"
	"fmt"
)

// ErrCannotAsk is what a Way returns to pass a question on to the next.
var ErrCannotAsk = errors.New("the user cannot be asked this way")

// errAgain means that a question has closed with a yes. That may have been a once for another call, so this one checks again.
var errAgain = errors.New("look again")

// A Way puts questions to the user.
type Way struct {
	// Name says in the audit file who gave an answer.
	Name string
	Ask  func(context.Context, Question) (Answer, error)
	// Parks means that Ask sets the call aside until its client comes back with the answer. A client that
	// has forgotten one call may make an equal one, which must not wait on the first: so each call asks for itself.
	Parks bool
}

type parkingKey struct{}

// Parking returns a context for a call whose way of asking Parks.
func Parking(ctx context.Context) context.Context { return context.WithValue(ctx, parkingKey{}, true) }

// IsParking reports whether ctx came from Parking.
func IsParking(ctx context.Context) bool { return ctx.Value(parkingKey{}) != nil }

// Call is what a Desk keeps for one tool call. It is for one goroutine.
type Call struct {
	// Ways are tried in order. After the last, the question is left for the operator.
	Ways []Way
	// Trouble is set to what is wrong with the Store, which stops no question from being asked.
	Trouble error

	taken []pass
}

// A turn is one call's asking of a question, on behalf of all that wait for it.
type turn struct {
	over     chan struct{}
	passedOn bool // set before over is closed, if the way could not ask
}

// Decide returns nil if the user agrees to q, or has agreed. Otherwise the error is one of this package's,
// a *Pending, that of ctx, or that of a Way which has failed.
func (d *Desk) Decide(ctx context.Context, q Question, call *Call) error {
	for {
		q, left := d.unanswered(q)
		if !left {
			return nil
		}
		if kept, err := d.store.has(q); kept {
			return nil
		} else if err != nil {
			call.Trouble = err
		}
		e, err := d.join(q, call)
		if errors.Is(err, errAgain) {
			continue
		} else if e == nil {
			return err
		}
		err = d.await(ctx, e, call)
		if errors.Is(err, ErrAbandoned) {
			d.leave(e, ByLapse)
		} else {
			d.leave(e, ByWithdrawal)
		}
		if !errors.Is(err, errAgain) {
			return err
		}
	}
}

// Allows reports whether an answer that lasts covers a destination or a command. It opens no question.
func (d *Desk) Allows(q Question) bool {
	key := q.key()
	d.mu.Lock()
	reachable := d.reachable[key]
	d.mu.Unlock()
	return reachable || d.kept.has(d.store, key)
}

// Refund gives back the operator's answers that a call has used. It is for a call that is to
// be made again from its start, which would otherwise never get past its second question.
func (d *Desk) Refund(call *Call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.passes = append(call.taken, d.passes...)
	call.taken = nil
}

// await tries the call's ways, and then the operator.
func (d *Desk) await(ctx context.Context, e *entry, call *Call) error {
	for _, way := range call.Ways {
		var err error
		if way.Parks {
			err = d.askAlone(ctx, e, way, call)
		} else {
			err = d.askTogether(ctx, e, way, call)
		}
		if !errors.Is(err, ErrCannotAsk) {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.forOperator(e) {
		return &Pending{e.question.ID}
	}
	<-e.done
	return e.verdict()
}

// askTogether asks, unless another call is doing so, and returns when the question closes or the way passes it on.
func (d *Desk) askTogether(ctx context.Context, e *entry, way Way, call *Call) error {
	for {
		d.mu.Lock()
		t := e.turn
		mine := t == nil && e.answer == ""
		if mine {
			t = &turn{over: make(chan struct{})}
			e.turn = t
		}
		d.mu.Unlock()
		if mine {
			err := d.ask(ctx, e, way, call)
			d.mu.Lock()
			e.turn = nil
			t.passedOn = errors.Is(err, ErrCannotAsk)
			d.mu.Unlock()
			close(t.over)
			return err
		}
		var over chan struct{}
		if t != nil {
			over = t.over
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-e.done:
			return e.verdict()
		case <-over:
			if t.passedOn {
				return ErrCannotAsk
			}
		}
	}
}

// ask runs the way on a goroutine of its own, so that one which ignores its context cannot hang the call.
func (d *Desk) ask(ctx context.Context, e *entry, way Way, call *Call) error {
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	defer d.clock.AfterFunc(Patience, func() { go d.settle(e, No, ByLapse) })()
	var answer Answer
	answered := make(chan error, 1)
	go func() {
		var err error
		answer, err = way.Ask(asking, e.question.Clone())
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-e.done:
		return e.verdict()
	case err := <-answered:
		return d.take(ctx, e, way, call, answer, err)
	}
}

// askAlone waits for the way even if the question closes meanwhile, so that nothing runs while the client is away.
func (d *Desk) askAlone(ctx context.Context, e *entry, way Way, call *Call) error {
	asking, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer d.clock.AfterFunc(Patience, func() { end(ErrAbandoned) })()
	go func() {
		select {
		case <-d.closed:
			end(ErrClosed)
		case <-asking.Done():
		}
	}()
	answer, err := way.Ask(asking, e.question.Clone())
	if asking.Err() != nil && ctx.Err() == nil {
		return context.Cause(asking)
	}
	return d.take(ctx, e, way, call, answer, err)
}

// take applies what a way has returned to the call that asked.
func (d *Desk) take(ctx context.Context, e *entry, way Way, call *Call, answer Answer, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = e.question.check(answer)
	}
	if errors.Is(err, ErrCannotAsk) {
		return ErrCannotAsk
	} else if err != nil {
		return fmt.Errorf("the user could not be asked: %s", err.Error()) // Its kind must not pass for one of ours.
	}
	if answer == Always {
		if err := d.store.keep(e.question); err != nil {
			answer = Once
			call.Trouble = fmt.Errorf("the answer always counted as once: %w", err)
		}
	}
	if !d.settle(e, answer, way.Name) { // Another answer came first. A no from either wins.
		<-e.done
		if e.answer == No {
			return e.verdict()
		}
		d.takeLate(e, answer)
		d.notify(Notice{e.question, answer, way.Name})
	}
	if answer == No {
		return ErrNo
	}
	return nil
}

// takeLate keeps a request that was answered both by the operator and by a way from running once for each.
func (d *Desk) takeLate(e *entry, answer Answer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if answer == No {
		delete(d.reachable, e.key)
		d.takeBack(e.question)
	}
	if e.by == ByOperator && e.answer == Once && e.question.IsAboutCommand() {
		_, _ = d.decided(e.question.ForCommand().key(), new(Call))
	}
}
