package launch

import (
	"cmp"
	"context"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox/explain"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// Run starts a shell, waits for its exit, and ends what is left of it. It returns
// the shell's state and a reply without output, which are zero if nothing started.
func (c *Caller) Run(ctx context.Context, req Request) (tracker.Snapshot, abi.ShellReply, error) {
	req.Command = policy.Normalize(req.Command)
	req.Waits = true
	c.Publish(req.StartRequest)
	shell, _, refusal := c.Start(ctx, req)
	if refusal != nil {
		if ctx.Err() != nil {
			return tracker.Snapshot{}, abi.ShellReply{}, context.Cause(ctx)
		}
		subject := event.Subject{ShellID: refusal.ShellID, Command: tracker.Command{Line: req.Command, Argv: req.Argv}.String(), Cwd: req.Cwd}
		c.Publish(event.Refusal{Subject: subject, Refusal: refusal})
		return tracker.Snapshot{}, abi.ShellReply{}, refusal
	}
	err := c.WaitAsking(ctx, tracker.Until{}, func(ctx context.Context, _ tracker.Until) error {
		_, err := shell.Wait(ctx)
		return err
	})
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	c.stop(shell)
	left := shell.Terminate(context.WithoutCancel(ctx))

	state := shell.Snapshot()
	reply := translate.Reply(state)
	if state.Status == tracker.StatusError { // Hints are based on the end of its output.
		reply.Stderr = explain.LastWords(shell)
	}
	Explain(shell, reply, 0)
	reply.Stderr = ""
	translate.AddHint(reply, c.Hint)
	translate.Warn(reply, c.Warning)
	c.Publish(reply)
	return state, *reply, cmp.Or(err, left, state.Err)
}
