package tracker_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"testing"
	"testing/iotest"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestShellWait(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("sleep 300 & read; kill -STOP $PPID; exit 3")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	state, err := sh.Wait(ended)
	check.Equal(t, "the error of a cancelled wait", err, context.Canceled)
	check.Equal(t, "its status", state.Status, tracker.StatusRunning)

	b.write(sh, "\n")
	for _, ctx := range []context.Context{t.Context(), ended} {
		state, err = sh.Wait(ctx)
		check.Must(t, err)
		check.Equal(t, "the exit", *state.Exit, tracker.Exit{Code: 3})
		check.Equal(t, "background children", state.Background, 1)
	}
}

func TestFollowEndsAfterTheLastProcess(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line(`printf 'a\377\033[1m'; echo other >&2; (sleep .05; printf late) &`)
	check.Must(t, iotest.TestReader(sh.Follow(t.Context(), tracker.Stdout), []byte("a\xff\x1b[1mlate")))
	check.Must(t, iotest.TestReader(sh.Follow(t.Context(), tracker.Stderr), []byte("other\n")))

	_, err := b.Start(t.Context(), tracker.Command{Argv: []string{"/no/such/program"}})
	failure, _ := errors.AsType[*tracker.SpawnError](err)
	sh, _ = b.Get(failure.ID)
	check.Must(t, iotest.TestReader(sh.Follow(t.Context(), tracker.Stdout), nil))
}

func TestFollowReportsAGapAndGoesOn(t *testing.T) {
	b := newBench(t, tracker.Options{OutputPerStream: 16})
	sh := b.line("printf abcdefghijklmnopqrstuvwxyz")
	b.exit(sh)
	r := sh.Follow(t.Context(), tracker.Stdout)
	head, err := io.ReadAll(r)
	gap, ok := errors.AsType[*tracker.GapError](err)
	if !ok {
		t.Fatalf("got %q and %v", head, err)
	}
	tail, err := io.ReadAll(r)
	check.Must(t, err)
	check.Equal(t, "the gap", gap.Range, tracker.Range{Stream: tracker.Stdout, Offset: 2, Bytes: 10})
	check.Equal(t, "the rest", []string{string(head), string(tail)}, []string{"ab", "mnopqrstuvwxyz"})
}

func TestFollowRetainsItsShellUntilItEnds(t *testing.T) {
	for name, end := range map[string]func(io.ReadCloser, context.CancelFunc){
		"end of file": func(r io.ReadCloser, _ context.CancelFunc) { _, _ = io.ReadAll(r) },
		"Close":       func(r io.ReadCloser, _ context.CancelFunc) { _ = r.Close() },
		"context":     func(_ io.ReadCloser, cancel context.CancelFunc) { cancel() },
	} {
		b := newBench(t, tracker.Options{FinishedShells: 1})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		sh := b.line("true")
		r := sh.Follow(ctx, tracker.Stdout)
		b.exit(sh)
		b.exit(b.line("true"))
		forgotten := func() bool { _, ok := b.Get(sh.ID()); return !ok }
		check.Equal(t, "forgotten while followed", forgotten(), false)
		end(r, cancel)
		check.Eventually(t, "it to be forgotten after "+name, forgotten)
	}
}

func TestAWaitingFollowerCanBeEnded(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line("sleep 300")
	ctx, cancel := context.WithCancel(t.Context())
	closed, cancelled := sh.Follow(t.Context(), tracker.Stdout), sh.Follow(ctx, tracker.Stdout)
	go closed.Close()
	_, err := io.ReadAll(closed)
	check.Equal(t, "after Close", err, fs.ErrClosed)
	go cancel()
	_, err = io.ReadAll(cancelled)
	check.Equal(t, "after its context", err, context.Canceled)
	check.Equal(t, "status", sh.Snapshot().Status, tracker.StatusRunning)
}
