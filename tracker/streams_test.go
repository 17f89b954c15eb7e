package tracker_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func finish(t *testing.T, cmd tracker.Command, meanwhile func(*tracker.Shell)) tracker.Snapshot {
	t.Helper()
	shells := tracker.New("test", tracker.Options{OutputPerStream: 64 << 10})
	defer func() { check.Must(t, shells.Close()) }()
	sh, err := shells.Start(t.Context(), cmd)
	check.Must(t, err)
	if meanwhile != nil {
		meanwhile(sh)
	}
	state, err := sh.Wait(t.Context())
	check.Must(t, err)
	return state
}

func TestTheCallersStreamsLoseNothing(t *testing.T) {
	t.Parallel()
	input := bytes.Repeat([]byte("\x00\xff\r\n0123456789"), 1<<20) // past what is queued, and what is retained
	var stdout, stderr bytes.Buffer
	state := finish(t, tracker.Command{Line: "cat; echo done >&2", Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr}, nil)
	check.Equal(t, "status, stdout and stderr", []any{state.Status, bytes.Equal(stdout.Bytes(), input), stderr.String()}, []any{tracker.StatusCompleted, true, "done\n"})
}

func TestAStreamThatFailsEndsTheShell(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	var stdout bytes.Buffer
	state := finish(t, tracker.Command{Line: "wc -c", Stdin: io.MultiReader(strings.NewReader("part"), iotest.ErrReader(broken)), Stdout: &stdout}, nil)
	check.Equal(t, "after a failed read", []any{state.Status, errors.Is(state.Err, broken), stdout.String()}, []any{tracker.StatusError, true, ""})

	r, w := io.Pipe()
	r.CloseWithError(broken)
	for _, line := range []string{"yes", "echo once"} {
		state = finish(t, tracker.Command{Line: line, Stdout: w}, nil)
		check.Equal(t, "after a failed write", []any{state.Status, errors.Is(state.Err, broken)}, []any{tracker.StatusError, true})
	}
}

func TestAWriterThatBlocksCannotKeepAShellAlive(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer r.Close()
	state := finish(t, tracker.Command{Line: "echo first; yes", Stdout: w}, func(sh *tracker.Shell) {
		_, err := r.Read(make([]byte, 1))
		check.Must(t, err)
		check.Must(t, sh.Terminate(t.Context()))
	})
	check.Equal(t, "it lives", state.Live(), false)
}
