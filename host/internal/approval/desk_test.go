package approval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// These tests run in a synctest bubble, where time passes only while all goroutines wait, and a call that hangs fails the test.
type bubbleClock struct{}

func (bubbleClock) Now() time.Time { return time.Now() }
func (bubbleClock) Sleep(context.Context, time.Duration, <-chan struct{}) {
	panic("a desk never sleeps")
}
func (bubbleClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

type rig struct {
	*Desk
	t *testing.T

	mu      sync.Mutex // guards notices
	notices []Notice
}

func withDesk(t *testing.T, test func(*testing.T, *rig)) {
	store := newStore(t)
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Desk = NewDesk(store, bubbleClock{}, func(n Notice) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notices = append(r.notices, n)
		})
		defer r.Close()
		test(t, r)
	})
}

// leaveOpen has a request refused, and returns the id that the operator is to answer.
func (r *rig) leaveOpen(q Question, call *Call) string {
	r.t.Helper()
	err := r.Decide(r.t.Context(), q, call)
	pending, ok := errors.AsType[*Pending](err)
	if !ok {
		r.t.Fatalf("%q got %v, and was not left to the operator", q.Command, err)
	}
	return pending.ID
}

func saying(answer Answer, err error) *Call {
	return &Call{Ways: []Way{{Name: "hook", Ask: func(context.Context, Question) (Answer, error) { return answer, err }}}}
}

func silent(ctx context.Context, _ Question) (Answer, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func TestTheOperatorsOnceIsSpentOnceAndExpires(t *testing.T) {
	withDesk(t, func(t *testing.T, r *rig) {
		q := command("git push")
		id := r.leaveOpen(q, new(Call))
		check.Equal(t, "the id of an equal request", r.leaveOpen(q, new(Call)), id)
		check.Must(t, r.Answer(id, Once))
		check.Equal(t, "a second answer", r.Answer(id, Once), ErrNotFound)
		r.leaveOpen(command("git push -f"), new(Call))

		call := new(Call)
		check.Must(t, r.Decide(t.Context(), q, call))
		r.Refund(call)
		r.Refund(call)
		check.Must(t, r.Decide(t.Context(), q, new(Call)))

		check.Must(t, r.Answer(r.leaveOpen(q, new(Call)), Once))
		time.Sleep(Patience)
		id = r.leaveOpen(q, new(Call))
		time.Sleep(Patience + time.Second)
		check.Equal(t, "an answer that is late", r.Answer(id, Once), ErrNotFound)

		check.Must(t, r.Answer(r.leaveOpen(q, new(Call)), No))
		check.Equal(t, "after no", r.Decide(t.Context(), q, new(Call)), ErrNo)
		r.leaveOpen(q, new(Call))
	})
}

func TestOnlyAValidYesAllows(t *testing.T) {
	withDesk(t, func(t *testing.T, r *rig) {
		q, outside := command("git push"), command("docker ps")
		outside.Unconfined = true
		for _, c := range []struct {
			q    Question
			call *Call
			want string
		}{
			{q, saying("", nil), "is no answer"},
			{q, saying("yes", nil), "is no answer"},
			{q, saying(Once, errors.New("the window closed")), "the window closed"},
			{q, saying(No, nil), "said no"},
			{outside, saying(Always, nil), "only once"},
			{command(strings.Repeat("x", MaxShown)), saying(Once, nil), "too long"},
			{q, &Call{Ways: []Way{{Ask: silent}}}, "no answer in 10 minutes"},
			{q, &Call{Ways: []Way{{Ask: silent, Parks: true}}}, "never came back"},
		} {
			if err := r.Decide(t.Context(), c.q, c.call); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			check.Equal(t, "open questions", r.Open(), nil)
		}
		r.leaveOpen(q, saying(Once, ErrCannotAsk))
	})
}

func TestAlwaysCountsAsOnceIfItCannotBeKept(t *testing.T) {
	withDesk(t, func(t *testing.T, r *rig) {
		check.Must(t, r.store.keep(command("ls")))
		check.Must(t, os.WriteFile(string(r.store), []byte("{"), 0o600))
		call := saying(Always, nil)
		check.Must(t, r.Decide(t.Context(), command("git push"), call))
		check.Equal(t, "the trouble names the file", strings.Contains(fmt.Sprint(call.Trouble), string(r.store)), true)
		id := r.leaveOpen(command("git push"), new(Call))
		check.Equal(t, "the operator's always fails", r.Answer(id, Always) != nil, true)
		check.Must(t, r.Answer(id, Once))
	})
}

func TestOpenQuestionsAreBounded(t *testing.T) {
	withDesk(t, func(t *testing.T, r *rig) {
		for i := range MaxOpen {
			r.leaveOpen(command(fmt.Sprint(i)), new(Call))
		}
		check.Equal(t, "one more", r.Decide(t.Context(), command("more"), new(Call)), ErrTooMany)
		check.Must(t, r.Answer(r.leaveOpen(command("0"), new(Call)), No))
		r.leaveOpen(command("more"), new(Call))
	})
}

// A tally counts, for one command, what the user allowed and what got through.
type tally struct {
	once, ran int
	always    bool
}

func TestNothingGetsThroughUnapproved(t *testing.T) {
	ran := 0
	for seed := range uint64(300) {
		withDesk(t, func(_ *testing.T, r *rig) { ran += r.interleave(rand.New(rand.NewPCG(seed, 0))) })
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
	check.Equal(t, "many requests got through", ran > 500, true)
}

// interleave mixes requests, answers, cancellations and lapses, and then closes the desk. It returns how many requests got through.
func (r *rig) interleave(random *rand.Rand) (ran int) {
	var mu sync.Mutex // guards tallies and ran
	tallies := map[string]*tally{"a": {}, "b": {}, "c": {}}
	note := func(q Question, answer Answer, more int) {
		mu.Lock()
		defer mu.Unlock()
		count := tallies[q.Command]
		switch answer {
		case Once:
			count.once += more
		case Always:
			count.always = true
		}
	}
	someAnswer := func() Answer {
		if random.IntN(40) == 0 {
			return Always
		}
		return []Answer{Once, Once, No}[random.IntN(3)]
	}
	// Few distinct delays make things happen at the same instant.
	someDelay := func() time.Duration { return []time.Duration{0, time.Second, time.Second, Patience}[random.IntN(4)] }
	someWay := func() Way {
		answer, delay, cannot := someAnswer(), someDelay(), random.IntN(4) == 0
		return Way{Name: "hook", Parks: random.IntN(3) == 0, Ask: func(ctx context.Context, q Question) (Answer, error) {
			select {
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(delay):
			}
			if cannot {
				return "", ErrCannotAsk
			}
			note(q, answer, 1)
			return answer, nil
		}}
	}

	var calls sync.WaitGroup
	for range 60 {
		switch random.IntN(6) {
		case 0:
			time.Sleep(someDelay())
		case 1, 2:
			if open := r.Open(); len(open) > 0 {
				q, answer := open[random.IntN(len(open))], someAnswer()
				note(q, answer, 1)
				if r.Answer(q.ID, answer) != nil {
					note(q, answer, -1)
				}
			}
		default:
			q, call := command(string(rune('a'+random.IntN(3)))), new(Call)
			for range random.IntN(3) {
				call.Ways = append(call.Ways, someWay())
			}
			patience := 100 * Patience
			if random.IntN(4) == 0 {
				patience = someDelay()
			}
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(r.t.Context(), patience)
				defer cancel()
				if r.Decide(ctx, q, call) != nil {
					return
				}
				mu.Lock()
				defer mu.Unlock()
				count := tallies[q.Command]
				ran++
				count.ran++
				if !count.always && count.ran > count.once {
					r.t.Errorf("%s got through %d times on %d answers", q.Command, count.ran, count.once)
				}
			})
		}
	}
	closed := time.Now()
	r.Close()
	calls.Wait()
	check.Equal(r.t, "a call waited for its way after Close", time.Since(closed) >= time.Second, false) // One may wait for the file's lock.
	synctest.Wait()

	answered := map[string]bool{}
	for _, n := range r.notices {
		if _, opened := answered[n.Question.ID]; opened == (n.Answer == "") {
			r.t.Errorf("%+v is out of order", n)
		}
		answered[n.Question.ID] = n.Answer != ""
	}
	for id, is := range answered {
		check.Equal(r.t, id+" was closed", is, true)
	}
	return ran
}
