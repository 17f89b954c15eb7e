package scenario

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/tracker"
)

// A source is a real shell as a script.Source. The player makes one call at a time.
type source struct {
	recorder *recorder
	shell    *tracker.Shell
	release  func()
	reader   *tracker.Reader
	// fed counts the bytes still to come that the shell was started with, and closed says that it was given their end too.
	fed    int
	closed bool

	pending            [2]string // output that may be the beginning of the workspace's path
	watched, listening []int
}

func (s *source) Look(patience time.Duration) (actions []script.Action, reading bool) {
	// The state is taken first, so that the output has the prompt of a reader and all of a shell that has exited.
	state, _ := s.reader.Wait(context.Background(), tracker.Until{Timeout: patience, Input: true}) // Only a context fails it.
	exited := !state.EndTime.IsZero()
	var output [2]string
	for more := true; more; {
		out, _ := s.reader.Read(tracker.View{Max: 8 << 20, Format: tracker.Exact}) // Only a screen fails it.
		size := len(out.Stdout) + len(out.Stderr)
		for _, lost := range out.Omitted {
			size += int(lost.Bytes)
		}
		if !s.recorder.fits(size) {
			s.shell.StopWithin(0)
			return []script.Action{{Verb: script.Die, Signal: syscall.SIGKILL}}, false
		}
		output[tracker.Stdout] += string(out.Stdout)
		output[tracker.Stderr] += string(out.Stderr)
		more = out.More && exited
	}
	for stream, verb := range []script.Verb{script.Stdout, script.Stderr} {
		data, keep := s.pending[stream]+output[stream], 0
		if output[stream] != "" && !exited && !state.WaitingForInput {
			keep = splitPath(data, s.recorder.workspace)
		}
		s.pending[stream] = data[len(data)-keep:]
		data = data[:len(data)-keep]
		if data != "" {
			actions = append(actions, script.Action{Verb: verb, Data: data})
		}
	}
	if exited {
		s.release()
		return append(actions, s.exit(state.Snapshot)), false
	}
	for _, port := range slices.Concat(tracker.Unstable.Ports(s.shell), s.watched) {
		if !slices.Contains(s.listening, port) && tracker.Unstable.Listening(s.shell, port) {
			s.listening = append(s.listening, port)
			actions = append(actions, script.Action{Verb: script.Listen, Number: port})
		}
	}
	return actions, state.WaitingForInput
}

// splitPath returns how many bytes at the end of data are the beginning of path. In two pieces, it would get no placeholder.
func splitPath(data, path string) int {
	for n := min(len(path)-1, len(data)); n > 0; n-- {
		if strings.HasSuffix(data, path[:n]) {
			return n
		}
	}
	return 0
}

func (s *source) exit(state tracker.Snapshot) script.Action {
	switch {
	case state.Exit == nil:
		s.recorder.trouble("the end of " + state.Command + " is not known: " + state.Err.Error())
		return script.Action{Verb: script.Die, Signal: syscall.SIGKILL}
	case state.Exit.Signal != 0:
		return script.Action{Verb: script.Die, Signal: state.Exit.Signal}
	}
	return script.Action{Verb: script.Exit, Number: state.Exit.Code}
}

func (s *source) Watch(port int) {
	if !slices.Contains(s.watched, port) {
		s.watched = append(s.watched, port)
	}
}

func (s *source) Write(data []byte) {
	had := min(s.fed, len(data))
	s.fed -= had
	_, _ = s.shell.Write(data[had:]) // A program need not read its input.
}

func (s *source) CloseInput() {
	if !s.closed {
		s.shell.CloseStdin()
	}
}

func (s *source) Signal(sig syscall.Signal) {
	if s.shell.Signal(sig) && sig == syscall.SIGKILL {
		// The script dies at once, and the next command may need this one's port or lock.
		_, _ = s.reader.Wait(context.Background(), tracker.Until{Timeout: time.Second})
	}
}

func (s *source) Resize(rows, cols int) error { return s.shell.Resize(rows, cols) }
