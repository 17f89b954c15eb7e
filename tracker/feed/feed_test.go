package feed

import (
	"context"
	"flag"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

type note struct{ Number, Size, Missed int }

func newFeed() *Feed[note] {
	return New(func(n note) int { return n.Size }, func(n int) note { return note{Missed: n} })
}

func all(events <-chan note) (got []note) {
	for e := range events {
		got = append(got, e)
	}
	return got
}

func TestASubscriptionRunsFromItsCallToClose(t *testing.T) {
	f := newFeed()
	f.Publish(note{Number: 1})
	early := f.Subscribe(t.Context())
	f.Publish(note{Number: 2, Size: 2 * maxBytes})
	late := f.Subscribe(t.Context())
	f.Publish(note{Number: 3})
	f.Close()
	f.Publish(note{Number: 4})
	check.Equal(t, "early", all(early), []note{{Number: 2, Size: 2 * maxBytes}, {Number: 3}})
	check.Equal(t, "late", all(late), []note{{Number: 3}})
	check.Equal(t, "after Close", all(f.Subscribe(t.Context())), nil)
}

func TestASubscriptionEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFeed()
		ctx, cancel := context.WithCancel(t.Context())
		events := f.Subscribe(ctx)
		f.Publish(note{Number: 1})
		synctest.Wait()
		cancel()
		synctest.Wait()
		check.Equal(t, "events", all(events), nil)
		check.Equal(t, "queues left", len(f.queues), 0)
	})
}

// Whatever a subscriber's pace, each event arrives or is counted at its place, and a plain one is lost only to others.
func TestEveryEventArrivesOrIsCountedInItsPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q queue[note]
		published, next := 0, 0
		take := func(n int) {
			for range n {
				e, missed, ok := q.pop()
				if ok && missed == 0 && e.Number != next {
					t.Fatalf("got event %d in the place of %d", e.Number, next)
				} else if ok {
					next += max(1, missed)
				}
			}
		}
		for range rapid.IntRange(1, 8).Draw(t, "bursts") {
			size := rapid.SampledFrom([]int{0, 1, 64 << 10}).Draw(t, "size")
			for range rapid.SampledFrom([]int{1, 200, maxEvents - 50}).Draw(t, "events") {
				q.push(note{Number: published, Size: size}, size)
				published++
				if len(q.entries) > maxEvents || q.bytes > maxBytes {
					t.Fatalf("the queue has %d events and %d bytes", len(q.entries), q.bytes)
				}
				if size == 0 && q.missed > 0 && q.bytes > 0 {
					t.Fatal("a plain event was dropped before a bulky one")
				}
			}
			take(rapid.SampledFrom([]int{0, 1, 300}).Draw(t, "taken"))
		}
		take(2*maxEvents + 1)
		if next != published || q.bytes != 0 {
			t.Fatalf("%d of %d events are accounted for, and %d bytes are left", next, published, q.bytes)
		}
	})
}
