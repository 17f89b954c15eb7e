package host

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/tracker"
)

// Command is a command for Client.Run. Exactly one of Line and Argv is set.
type Command struct {
	// Line is run by the host's shell. Argv is a program and its arguments, run with no shell.
	Line string
	Argv []string
	// Dir is the working directory, absolute or relative to the workspace. Empty means the workspace.
	Dir string
	// Env has variables to set on top of those that the grant passes on.
	Env map[string]string
	// Unconfined asks the user to let it run outside its confinement. It can then have no Stdin.
	Unconfined bool
	// Needs asks the user for what its confinement lacks. The grant's later commands have that too.
	Needs abi.Needs
	// Description says why it runs, in questions and lists.
	Description string

	// Stdin is its input. Nil means none.
	Stdin io.Reader
	// Stdout and Stderr get all of its output, one Write at a time, and it waits for them. Nil gets none.
	// If the command is killed during a Write, Run does not wait for that to return.
	Stdout, Stderr io.Writer
}

// Outcome is how a command of Client.Run ended.
type Outcome struct {
	// Snapshot is its shell's state at its exit. The client's tracker has more by its ID.
	tracker.Snapshot
	// Hint says what the grant or the sandbox kept from it, and Warning what else the user should know. Both may be empty.
	Hint, Warning string
}

// Run runs a command as a plugin's is run, with the same checks, questions, sandbox and audit, and needs no Wasm.
// The grant is one of Config.Grants or a plugin's, by name. Run returns when the command has exited, and ends
// any process that it has left. If ctx ends first, so does the command.
//
// A command that fails is no error: see the Outcome. One that is refused, or cannot be started, gives an *abi.Refusal.
func (c *Client) Run(ctx context.Context, grant string, cmd Command) (Outcome, error) {
	if (cmd.Line == "") == (len(cmd.Argv) == 0) {
		return Outcome{}, errors.New("a Command needs exactly one of Line and Argv")
	}
	if !c.enter() {
		return Outcome{}, ErrClosed
	}
	defer c.calls.Done()
	if _, err := c.binding(grant); err != nil {
		return Outcome{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.aborted, func() { cancel(ErrClosed) })()
	caller := c.launcher.NewCaller(event.Source{Client: c.name, Plugin: grant}, c.ways(ctx), cancel)
	defer caller.Close()

	state, reply, err := caller.Run(ctx, launch.Request{
		StartRequest: &abi.StartRequest{
			Command: cmd.Line, Argv: slices.Clone(cmd.Argv), Cwd: cmd.Dir, Env: maps.Clone(cmd.Env), Unconfined: cmd.Unconfined,
			Needs:   &abi.Needs{Show: slices.Clone(cmd.Needs.Show), Write: slices.Clone(cmd.Needs.Write), Network: slices.Clone(cmd.Needs.Network), Env: slices.Clone(cmd.Needs.Env)},
			Options: abi.Options{Description: cmd.Description, CloseStdin: cmd.Stdin == nil},
		},
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
	})
	return Outcome{state, reply.Hint, reply.Warning}, err
}
