package scenario

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// A recorder is a Spawn hook that runs each command in a tracker of its own,
// so that it is supervised and confined as ever, and notes all that passes.
type recorder struct {
	tracker *tracker.Tracker
	closed  bool // the plugin's grant is a closed one

	mu         sync.Mutex // guards what follows, and the recordings' events
	step       int
	recordings []*recording
}

func newRecorder(grant host.Grant) *recorder {
	return &recorder{tracker: tracker.New("recorder", tracker.Options{}), closed: !policy.IsOpen(grant.Allow)}
}

func (r *recorder) beginStep(i int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step = i
}

func (r *recorder) spawn(ctx context.Context, cmd tracker.Command) (tracker.Process, error) {
	c := &recording{recorder: r, cmd: cmd, began: time.Now(), done: make(chan struct{})}
	// The host's tracker sees to these.
	cmd.KillAfter, cmd.OnStart, cmd.OnExit = 0, nil, nil
	if r.closed {
		cmd = policy.Unhooked(cmd)
	}
	c.shell, c.failed = r.tracker.Start(ctx, cmd)
	r.mu.Lock()
	c.step, r.recordings = r.step, append(r.recordings, c)
	r.mu.Unlock()
	if c.failed != nil {
		return nil, c.failed
	}
	if len(cmd.Input) > 0 {
		c.note(script.Action{Verb: script.Stdin, Data: string(cmd.Input)})
	}
	var stdout, stderr *io.PipeWriter
	c.stdout, stdout = io.Pipe()
	c.stderr, stderr = io.Pipe()
	go c.relay(stdout, stderr)
	return c, nil
}

// A recording is one recorded command, and the tracker.Process that stands for it.
type recording struct {
	recorder       *recorder
	cmd            tracker.Command
	step           int
	began          time.Time
	shell          *tracker.Shell
	failed         error // to start
	stdout, stderr io.Reader
	done           chan struct{}

	events []event
}

type event struct {
	script.Action
	step int
	at   time.Duration
}

func (c *recording) note(a script.Action) {
	c.recorder.mu.Lock()
	defer c.recorder.mu.Unlock()
	if n := len(c.events); n == 0 || !c.events[n-1].Final() {
		c.events = append(c.events, event{a, c.recorder.step, time.Since(c.began)})
	}
}

// relay passes on the output, and then the exit.
func (c *recording) relay(stdout, stderr *io.PipeWriter) {
	defer close(c.done)
	defer stdout.Close()
	defer stderr.Close()
	pass := func(verb script.Verb, data []byte, to io.Writer) {
		if len(data) > 0 {
			c.note(script.Action{Verb: verb, Data: string(data)})
			_, _ = to.Write(data) // fails only if the host's tracker has stopped reading
		}
	}
	for reader := c.shell.NewReader(); ; {
		_, errWait := reader.Wait(context.Background(), tracker.Until{Timeout: time.Hour, Output: true})
		state := c.shell.Snapshot()
		out, errRead := reader.Read(tracker.View{Max: 1 << 20, Format: tracker.Exact})
		pass(script.Stdout, out.Stdout, stdout)
		pass(script.Stderr, out.Stderr, stderr)
		if errWait != nil || errRead != nil || state.Status != tracker.StatusRunning && !out.More {
			break
		}
	}
	if exit := c.shell.Snapshot().Exit; exit != nil && exit.Signal != 0 {
		c.note(script.Action{Verb: script.Die, Signal: exit.Signal})
	} else if exit != nil {
		c.note(script.Action{Verb: script.Exit, Number: exit.Code})
	}
}

func (c *recording) Streams() (stdin io.WriteCloser, stdout, stderr io.Reader) {
	return c, c.stdout, c.stderr
}

// fedAtStart reports whether the real shell was given its whole input with its command.
func (c *recording) fedAtStart() bool { return len(c.cmd.Input) > 0 || c.cmd.CloseStdin }

// NeverBlocks has the tracker write at once, so that input is noted in the step that sent it.
func (c *recording) NeverBlocks() {}

func (c *recording) Write(data []byte) (int, error) {
	if c.fedAtStart() {
		return len(data), nil
	}
	c.note(script.Action{Verb: script.Stdin, Data: string(data)})
	return c.shell.Write(data)
}

func (c *recording) Close() error {
	if !c.fedAtStart() {
		c.note(script.Action{Verb: script.EOF})
		c.shell.CloseStdin()
	}
	return nil
}

func (c *recording) Signal(sig syscall.Signal) error {
	c.note(script.Action{Verb: script.Signal, Signal: sig})
	if !c.shell.Signal(sig) {
		return os.ErrProcessDone
	}
	return nil
}

func (c *recording) Wait() (tracker.Exit, error) {
	<-c.done
	state := c.shell.Snapshot()
	if state.Exit == nil {
		return tracker.Exit{}, state.Err
	}
	return *state.Exit, nil
}

func (c *recording) WaitingForInput() bool { return c.shell.WaitingForInput() }

func (c *recording) Resize(rows, cols int) error { return c.shell.Resize(rows, cols) }

func (c *recording) Listening(port int) bool {
	listening := c.shell.Listening(port)
	if listening {
		c.note(script.Action{Verb: script.Listen, Number: port})
	}
	return listening
}

// actions turns the events into a script.
func (c *recording) actions() []script.Action {
	const tick = 100 * time.Millisecond
	ended := len(c.events) > 0 && c.events[len(c.events)-1].Final()
	// The pace of a command that ran its course within one call is only noise.
	paced := !ended || slices.ContainsFunc(c.events, func(e event) bool { return e.step != c.step || e.Verb == script.Signal })

	var actions []script.Action
	var clock time.Duration
	for _, e := range c.events {
		if e.Verb == script.Signal && e.Signal == syscall.SIGKILL {
			ended = false
			break
		}
		switch pause := (e.at - clock).Round(tick); {
		case e.Verb == script.Stdin || e.Verb == script.EOF || e.Verb == script.Signal:
			clock = e.at // the script blocks until then
		case paced && pause > 0:
			actions, clock = append(actions, script.Action{Verb: script.Sleep, Duration: pause}), clock+pause
		}
		if n := len(actions) - 1; n >= 0 && e.Data != "" && actions[n].Verb == e.Verb {
			actions[n].Data += e.Data
		} else {
			actions = append(actions, e.Action)
		}
	}
	if !ended {
		actions = append(actions, script.Action{Verb: script.Hang})
	}
	return actions
}
