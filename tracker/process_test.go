package tracker_test

import (
	"context"
	"errors"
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

// fake is a Process that copies its input to its output, and dies of one signal or none.
type fake struct {
	stdin    *io.PipeWriter
	stdout   *io.PipeReader
	fatal    syscall.Signal
	exit     chan tracker.Exit
	keptOpen bool // a child of it keeps stdout open
}

func newFake(fatal syscall.Signal) *fake {
	r, w := io.Pipe()
	return &fake{stdin: w, stdout: r, fatal: fatal, exit: make(chan tracker.Exit, 1)}
}

func (f *fake) Streams() (io.WriteCloser, io.Reader, io.Reader) { return f.stdin, f.stdout, nil }
func (f *fake) Pid() int                                        { return 4242 }

func (f *fake) Signal(sig syscall.Signal) error {
	if sig == f.fatal {
		f.exit <- tracker.Exit{Signal: sig}
	}
	return nil
}

func (f *fake) Wait() (tracker.Exit, error) {
	exit := <-f.exit
	if !f.keptOpen {
		_ = f.stdin.Close()
	}
	return exit, nil
}

// hasty is a Clock whose timers run a hundred times as fast.
type hasty struct{}

func (hasty) Now() time.Time { return time.Now() }
func (hasty) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d/100, f).Stop
}

func (hasty) Sleep(_ context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-wake:
	case <-time.After(d / 100):
	}
}

func TestRegister(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh, err := b.Register(tracker.Command{Label: "elsewhere"}, newFake(syscall.SIGTERM))
	check.Must(t, err)
	b.write(sh, "hello\n")
	b.await(sh, "hello")
	check.Equal(t, "terminate", sh.Terminate(t.Context()), nil)
	if got := sh.Snapshot(); got.Status != tracker.StatusTerminated || got.PID != 4242 || got.Command != "elsewhere" {
		t.Errorf("got %+v", got)
	}
}

func TestAForeignChildThatKeepsTheOutputOpenDelaysNoExit(t *testing.T) {
	b := newBench(t, tracker.Options{Clock: hasty{}})
	p := newFake(0)
	p.keptOpen = true
	p.exit <- tracker.Exit{Code: 5}
	sh, _ := b.Register(tracker.Command{}, p)
	if got := b.exit(sh); got.Exit.Code != 5 || !got.Live() {
		t.Errorf("got %+v", got)
	}
	_, _ = io.WriteString(p.stdin, "later")
	b.await(sh, "later")
}

func TestSpawnHook(t *testing.T) {
	var asked []string
	b := newBench(t, tracker.Options{Spawn: func(_ context.Context, cmd tracker.Command) (tracker.Process, error) {
		asked = append(asked, cmd.String())
		if cmd.Line == "" {
			return nil, errors.New("no such machine")
		}
		return newFake(syscall.SIGKILL), nil
	}})
	b.await(b.start(tracker.Command{Line: "remote", Input: []byte("sent")}), "sent")
	_, err := b.Start(t.Context(), tracker.Command{Argv: []string{"a", "it's", ""}})
	if _, ok := errors.AsType[*tracker.SpawnError](err); !ok {
		t.Errorf("got %v", err)
	}
	check.Equal(t, "commands", strings.Join(asked, "|"), `remote|a 'it'\''s' ''`)
}

func TestWhatOutlivesSIGKILLIsReported(t *testing.T) {
	b := newBench(t, tracker.Options{Clock: hasty{}})
	p := newFake(0)
	sh, _ := b.Register(tracker.Command{}, p)
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			if failure, ok := errors.AsType[*tracker.TerminateError](sh.Terminate(t.Context())); !ok || !slices.Equal(failure.PIDs, []int{4242}) {
				t.Errorf("got %v", failure)
			}
		})
	}
	callers.Wait()
	if got := sh.Snapshot(); got.Status != tracker.StatusError || !got.Live() {
		t.Errorf("got %+v", got)
	}
	p.exit <- tracker.Exit{}
	<-sh.Done()
	check.Equal(t, "status in the end", sh.Snapshot().Status, tracker.StatusError)
}
