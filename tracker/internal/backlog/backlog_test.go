package backlog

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

func all(ctx context.Context, b *Backlog) (got []any) {
	for event := range b.All(ctx) {
		got = append(got, event)
	}
	return got
}

func TestWhatWasQueuedOutlastsClose(t *testing.T) {
	b := New()
	b.Push(1, 2*maxBytes)
	b.Push(2, 0)
	b.Close()
	b.Push(3, 0)
	check.Equal(t, "the events", all(t.Context(), b), []any{1, 2})
}

func TestWaitingEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			b.Push(1, 0)
			synctest.Wait()
			cancel()
		}()
		check.Equal(t, "the events", all(ctx, b), []any{1})
	})
}

// Whatever a subscriber's pace, each event arrives or is counted at its place, and a plain one is lost only to others.
func TestEveryEventArrivesOrIsCountedInItsPlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := New()
		published, next := 0, 0
		take := func(n int) {
			for range n {
				e, missed, ok := q.pop()
				if ok && missed == 0 && e != next {
					t.Fatalf("got event %d in the place of %d", e, next)
				} else if ok {
					next += max(1, missed)
				}
			}
		}
		for range rapid.IntRange(1, 8).Draw(t, "bursts") {
			size := rapid.SampledFrom([]int{0, 1, 64 << 10}).Draw(t, "size")
			for range rapid.SampledFrom([]int{1, 200, maxEvents - 50}).Draw(t, "events") {
				q.Push(published, size)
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
