package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

const (
	defaultRows, defaultCols = 40, 160
	standardPath             = "PATH=/usr/local/bin:/usr/bin:/bin"
)

// Start runs a command and tracks it. The context covers the start alone: the
// shell lives as long as the tracker. If the command cannot be started, the
// error is a *SpawnError.
func (t *Tracker) Start(ctx context.Context, cmd Command) (*Shell, error) {
	if (cmd.Line == "") == (len(cmd.Argv) == 0) {
		return nil, errors.New("a Command needs exactly one of Line and Argv")
	}
	if err := cmp.Or(cmd.Limits.check(), ctx.Err()); err != nil {
		return nil, err
	}
	return t.add(cmd, func(s *Shell, cmd Command) (driver, error) {
		if t.opts.Spawn == nil {
			return t.spawn(s, cmd)
		}
		cmd.Stdin = nil
		cmd.Stdout = nil
		cmd.Stderr = nil // The tracker serves them.
		p, err := t.opts.Spawn(ctx, cmd)
		if err != nil {
			return nil, err
		}
		return newExternalDriver(s, p), nil
	})
}

// Register tracks a process that the caller has started. Of cmd, the fields
// that say how to start it serve only to name it. After an error, the process
// is still the caller's to end.
func (t *Tracker) Register(cmd Command, p Process) (*Shell, error) {
	return t.add(cmd, func(s *Shell, _ Command) (driver, error) { return newExternalDriver(s, p), nil })
}

// add gives a new shell its place in the tracker, and its process from start.
func (t *Tracker) add(cmd Command, start func(*Shell, Command) (driver, error)) (*Shell, error) {
	if cmd.Stdin != nil && (len(cmd.Input) > 0 || cmd.CloseStdin) {
		return nil, errors.New("a Command with Stdin can have neither Input nor CloseStdin")
	}
	if cmd.TTY {
		cmd.Rows = cmp.Or(cmd.Rows, defaultRows)
		cmd.Cols = cmp.Or(cmd.Cols, defaultCols)
		if err := checkSize(cmd.Rows, cmd.Cols); err != nil {
			return nil, err
		}
	}
	s := newShell(t, cmd)
	if err := t.admit(s); err != nil {
		return nil, err
	}
	defer t.starting.Done()
	if cmd.OnStart != nil {
		if err := cmd.OnStart(s); err != nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.groups[s.group].live--
			return nil, err
		}
	}

	d, err := start(s, cmd)
	if err != nil {
		s.fail(err)
	} else {
		s.attach(d, cmd)
	}
	t.mu.Lock()
	t.shells[s.id] = s
	t.mu.Unlock()
	if err != nil {
		t.retire(s)
		s.announceStart(EventStartFailed)
		s.forgetCommand()
		close(s.done)
		return nil, &SpawnError{ID: s.id, Err: err}
	}
	s.beginInputWatch()
	s.announceStart(EventStart)
	go func() {
		s.follow()
		s.forgetCommand()
	}()
	return s, nil
}

// forgetCommand lets go of all but the beginning of a finished shell's command,
// which may have megabytes. The observers have had the whole, and OnExit may keep more alive.
func (s *Shell) forgetCommand() {
	s.onExit = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Command = shorten(s.state.Command)
	s.state.Description = shorten(s.state.Description)
}

// admit counts a shell against its group's limit before it has a process.
func (t *Tracker) admit(s *Shell) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return ErrClosed
	}
	g := t.groups[s.group]
	if g == nil {
		g = new(group)
		t.groups[s.group] = g
	}
	if g.live >= t.opts.RunningShells {
		return fmt.Errorf("%w: %d", ErrTooManyShells, g.live)
	}
	g.live++
	t.serial++
	s.started = t.serial
	s.startTime = t.opts.Clock.Now()
	s.state.StartTime = s.startTime
	t.starting.Add(1)
	return nil
}

var defaultShell = sync.OnceValue(func() string {
	for _, name := range []string{"bash", "/bin/bash", "sh"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return "/bin/sh"
})

func (t *Tracker) spawn(s *Shell, cmd Command) (driver, error) {
	spec := proc.Spec{
		Argv: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir,
		NullStdin: cmd.CloseStdin && len(cmd.Input) == 0,
		Stdout:    s.sink(Stdout), Stderr: s.sink(Stderr),
	}
	if cmd.Line == "" {
		spec.Program = cmd.Argv[0]
	} else {
		spec.Program = cmp.Or(cmd.Shell, defaultShell())
		spec.Argv = []string{filepath.Base(spec.Program), "-c", cmd.Line}
		if cmd.Line[0] == '-' || cmd.Line[0] == '+' { // or it would be taken for an option
			spec.Argv[2] = " " + cmd.Line
		}
	}
	if spec.Env == nil {
		spec.Env = []string{standardPath}
	}
	if cmd.TTY {
		spec.Rows = cmd.Rows
		spec.Cols = cmd.Cols
		spec.OwesAnswer = s.answerer.owes
	}
	pool := t.pool
	if cmd.Confine != nil {
		spec.Rules = cmd.Confine.rules
		if spec.Rules == nil {
			return nil, errors.New("cannot confine it: a Confinement must come from NewConfinement")
		}
		if in := cmd.Confine.isolation; in != nil && pool != nil {
			pool = &in.holder.Pool
		}
	}
	p, err := proc.Start(pool, spec)
	if err != nil {
		return nil, err
	}
	return p, nil
}
