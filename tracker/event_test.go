package tracker_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestOnExitMayUseTheTracker(t *testing.T) {
	b := newBench(t, tracker.Options{})
	for _, line := range []string{"exit 3", "sleep 300 & exit 3"} {
		var shell *tracker.Shell
		var heard []tracker.Status
		other := b.line("sleep 300")
		b.start(tracker.Command{
			Line: line, ShowStdin: true,
			OnStart: func(s *tracker.Shell) error { shell = s; return nil },
			OnExit: func(final tracker.Snapshot) {
				heard = append(heard, final.Status, shell.Snapshot().Status)
				shell.Stop()
				_, _ = io.WriteString(shell, "late") // Its stdin may be closed by now.
				check.Equal(t, "ending another shell", other.Terminate(t.Context()), nil)
			},
		})
		final := b.wait(shell, tracker.Until{Background: true})
		check.Equal(t, "the status given to OnExit, and what others saw meanwhile", heard, []tracker.Status{tracker.StatusError, tracker.StatusRunning})
		check.Equal(t, "the exit", *final.Exit, tracker.Exit{Code: 3})
		check.Equal(t, "the status", final.Status, tracker.StatusError)
		check.Equal(t, "signaled", final.Signaled, false)
	}
}

func TestOnExitFollowsEveryAcceptedStart(t *testing.T) {
	b := newBench(t, tracker.Options{})
	for veto, want := range map[error][]tracker.Status{nil: {tracker.StatusError}, errors.New("no"): nil} {
		var heard []tracker.Status
		_, err := b.Start(t.Context(), tracker.Command{
			Argv:    []string{"/no/such/program"},
			OnStart: func(*tracker.Shell) error { return veto },
			OnExit:  func(final tracker.Snapshot) { heard = append(heard, final.Status) },
		})
		check.Equal(t, "the start failed", err != nil, true)
		check.Equal(t, "the exits", heard, want)
	}
}

// A handlerFunc is a slog.Handler that is given the message and the text of each echo.
type handlerFunc struct {
	slog.Handler
	handle func(stream, text string)
}

func (handlerFunc) Enabled(context.Context, slog.Level) bool { return true }

func (h handlerFunc) Handle(_ context.Context, r slog.Record) error {
	r.Attrs(func(a slog.Attr) bool {
		if a.Key == "text" {
			h.handle(r.Message, a.Value.String())
		}
		return true
	})
	return nil
}

func TestEchoesComeInOrderAndOutsideLocks(t *testing.T) {
	var shell *tracker.Shell
	var heard []string
	b := newBench(t, tracker.Options{Logger: slog.New(handlerFunc{handle: func(stream, text string) {
		// Between them these take every lock of the shell and its tracker.
		shell.Signal(0)
		tracker.Unstable.WaitingForInput(shell)
		tracker.Unstable.Retain(shell)()
		heard = append(heard, stream+" "+text)
	}})})
	b.start(tracker.Command{
		Line: "read a; echo $a$a; read b; echo $b$b >&2", ShowStdin: true, ShowStdout: true,
		OnStart: func(s *tracker.Shell) error { shell = s; return nil },
		OnExit:  func(tracker.Snapshot) { heard = append(heard, "exit") },
	})
	b.write(shell, "x\n")
	b.await(shell, "xx")
	b.write(shell, "y\n")
	b.exit(shell)
	check.Equal(t, "the events", heard, []string{"stdin x", "stdout xx", "stdin y", "stderr yy", "exit"})
}

func TestASlowLogDelaysNoOutputAndLosesNone(t *testing.T) {
	const size = 500_000
	var echoed int
	proceed := make(chan struct{})
	b := newBench(t, tracker.Options{Logger: slog.New(handlerFunc{handle: func(_, text string) {
		<-proceed
		echoed += strings.Count(text, "x")
	}})})
	shell := b.start(tracker.Command{Line: `head -c 500000 /dev/zero | tr '\0' x`, ShowStdout: true})
	check.Eventually(t, "all output is stored", func() bool { return len(shell.Stdout()) == size })
	close(proceed)
	b.exit(shell)
	check.Equal(t, "the bytes echoed", echoed, size)
}

func TestALateEchoKeepsItsOrderAndEveryCharacter(t *testing.T) {
	var heard []string
	began, proceed := make(chan struct{}, 1), make(chan struct{})
	b := newBench(t, tracker.Options{Logger: slog.New(handlerFunc{handle: func(stream, text string) {
		heard = append(heard, stream+" "+text)
		if len(heard) == 1 {
			began <- struct{}{}
			<-proceed
		}
	}})})
	shell := b.start(tracker.Command{Line: `echo a; read b; printf '\377' >&2`, ShowStdin: true, ShowStdout: true})
	<-began
	var writing sync.WaitGroup
	writing.Go(func() { _, _ = io.WriteString(shell, "b\n") }) // It returns once its input is echoed.
	check.Eventually(t, "the answer is stored", func() bool { return len(shell.Stderr()) == 1 })
	close(proceed)
	writing.Wait()
	b.exit(shell)
	check.Equal(t, "the events", heard, []string{"stdout a", "stdin b", "stderr \uFFFD"})
}
