package tracker_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A diary records a tracker's events: output as its text, and the rest as their kinds in brackets.
type diary struct {
	mu   sync.Mutex
	text map[string]string
}

func (b *bench) observe() *diary {
	d := &diary{text: map[string]string{}}
	b.t.Cleanup(b.Observe(func(e tracker.Event) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.text[e.Shell.ID] += string(e.Output)
		if e.Kind != tracker.EventOutput {
			d.text[e.Shell.ID] += "[" + string(e.Kind) + "]"
		}
	}))
	return d
}

func (d *diary) of(id string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text[id]
}

func TestObserversHearInOrderAndBeforeWaitingCalls(t *testing.T) {
	b := newBench(t, tracker.Options{FinishedShells: 1})
	d := b.observe()
	var shells sync.WaitGroup
	for range 20 {
		shells.Go(func() {
			sh := b.start(tracker.Command{Line: "echo a; echo b", CloseStdin: true})
			<-sh.Done()
			check.Equal(t, "events", d.of(sh.ID()), "[start]a\nb\n[exit]")
		})
	}
	shells.Wait()

	sh := b.line(`(until [ -e go ]; do sleep 0.01; done; echo late) & echo early`)
	<-sh.Done()
	b.exit(b.line("touch go"))
	b.wait(sh, tracker.Until{Background: true})
	check.Equal(t, "events with a background child", d.of(sh.ID()), "[start]early\n[exit]late\n")

	_, err := b.Start(t.Context(), tracker.Command{Argv: []string{"/no/such/program"}})
	check.Equal(t, "events of a failed start", d.of(err.(*tracker.SpawnError).ID), "[startFailed]") //nolint:errorlint // It is not wrapped.
}

func TestAnObserverMayAnswerAShell(t *testing.T) {
	b := newBench(t, tracker.Options{})
	d := b.observe()
	b.Observe(func(e tracker.Event) {
		if sh, ok := b.Get(e.Shell.ID); ok && e.Kind == tracker.EventWaiting {
			_, _ = io.WriteString(sh, "x\n")
		}
	})
	sh := b.start(tracker.Command{Line: "printf 'a? '; read a; read b; echo $a$b", ShowStdin: true, ShowStdout: true})
	b.exit(sh)
	check.Equal(t, "events", d.of(sh.ID()), "[start]a? [waitingForInput][waitingForInput]xx\n[exit]")
}

func TestAStalledSubscriberDelaysNothing(t *testing.T) {
	b := newBench(t, tracker.Options{})
	events := b.Subscribe(t.Context())
	b.exit(b.line("head -c 40000000 /dev/zero"))
	check.Must(t, b.Close())
	var kinds []tracker.EventKind
	var bytes int
	for e := range events {
		kinds = append(kinds, e.Kind)
		bytes += len(e.Output)
	}
	check.Equal(t, "the first and the last", []tracker.EventKind{kinds[0], kinds[len(kinds)-1]}, []tracker.EventKind{tracker.EventStart, tracker.EventExit})
	check.Equal(t, "it was told of the loss", slices.Contains(kinds, tracker.EventMissed), true)
	if bytes == 0 || bytes > 8<<20 {
		t.Errorf("%d bytes were queued", bytes)
	}
}

func TestASlowObserverIsToldOfOutputThatWasNotRetained(t *testing.T) {
	b := newBench(t, tracker.Options{OutputPerStream: 8000})
	var heard [][2]int64
	b.Observe(func(e tracker.Event) {
		sh, _ := b.Get(e.Shell.ID)
		if e.Kind == tracker.EventStart {
			check.Eventually(t, "all output", func() bool { return strings.HasSuffix(string(sh.Stdout()), "end") })
		} else if e.Kind != tracker.EventExit {
			heard = append(heard, [2]int64{e.Offset, int64(len(e.Output) - e.Missed)})
		}
	})
	b.exit(b.line("head -c 99997 /dev/zero; printf end"))
	check.Equal(t, "offsets and lengths", heard, [][2]int64{{0, 1000}, {1000, -1}, {93000, 7000}})
}

func TestASubscriptionEndsWithItsContext(t *testing.T) {
	b := newBench(t, tracker.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	events := b.Subscribe(ctx)
	cancel()
	_, open := <-events
	check.Equal(t, "open", open, false)
}

func TestStopWithin(t *testing.T) {
	const stubborn = `trap 'echo term' TERM; echo ready; while :; do sleep 0.01; done`
	b := newBench(t, tracker.Options{})
	sh := b.line(stubborn)
	b.await(sh, "ready")
	sh.StopWithin(0)
	sh.StopWithin(time.Hour)
	check.Equal(t, "status", b.exit(sh).Status, tracker.StatusTerminated)
	check.Equal(t, "output with no grace", string(sh.Stdout()), "ready\n")

	// For this clock, the wait is twice as long as the time after which a termination is given up.
	b = newBench(t, tracker.Options{Clock: hasty{}})
	p := newFake(syscall.SIGKILL)
	sh, _ = b.Register(tracker.Command{}, p)
	sh.StopWithin(100 * time.Hour)
	outcome, _ := sh.NewReader().Wait(t.Context(), tracker.Until{Timeout: 110 * time.Millisecond})
	check.Equal(t, "status during a long grace", outcome.Status, tracker.StatusRunning)
	check.Must(t, b.Cleanup())
	check.Equal(t, "status after Cleanup", sh.Snapshot().Status, tracker.StatusTerminated)
}

func TestTagTerminalAndQuiet(t *testing.T) {
	b := newBench(t, tracker.Options{})
	tagged := tracker.Command{Line: "sleep 300"}
	tracker.Unstable.SetTag(&tagged, 7)
	fed := b.start(tagged)
	loud := b.start(tracker.Command{Line: "echo a", TTY: true})
	closed := b.start(tracker.Command{Line: "sleep 300", CloseStdin: true})
	check.Equal(t, "oldest first", slices.Equal(tracker.Unstable.Shells(b.Tracker), []*tracker.Shell{fed, loud, closed}), true)
	check.Equal(t, "tags", []any{tracker.Unstable.Tag(fed), tracker.Unstable.Tag(loud)}, []any{7, nil})
	check.Equal(t, "terminals", []bool{tracker.Unstable.HasTerminal(fed), tracker.Unstable.HasTerminal(loud)}, []bool{false, true})
	b.write(fed, "x")
	b.exit(loud)
	check.Equal(t, "quiet", []bool{tracker.Unstable.Quiet(fed), tracker.Unstable.Quiet(loud), tracker.Unstable.Quiet(closed)}, []bool{false, false, true})
}
