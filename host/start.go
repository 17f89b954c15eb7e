package host

import (
	"cmp"
	"context"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
)

// start serves shell_start. It fills in subject, for the event of a refusal.
func (c *call) start(ctx context.Context, request []byte, subject *event.Subject) (*abi.ShellReply, *abi.Refusal) {
	req, refusal := abi.ParseStart(request)
	if refusal != nil {
		return nil, refusal
	}
	subject.Command, subject.Cwd = tracker.Command{Line: req.Command, Argv: req.Argv}.String(), req.Cwd
	c.publish(req)
	until, refusal := waitRules(&req.Options, defaultTimeout)
	if refusal != nil {
		return nil, refusal
	}
	cmd, refusal := c.plugin.policy.Start(req)
	if refusal != nil {
		return nil, refusal
	}
	cmd.TTY, cmd.Rows, cmd.Cols = req.TTY, req.Rows, req.Cols
	cmd.Group, cmd.Description = c.plugin.Name, phrase.Clip(req.Description, maxShown)
	cmd.KillAfter = milliseconds(req.KillAfter)
	cmd.ShowStdin, cmd.ShowStdout = valueOr(req.ShowStdIn, false), valueOr(req.ShowStdout, false)
	c.setHooks(&cmd, req.Format == abi.FormatScreen)
	cmd.Limits = c.plugin.EachShell
	track, err := c.plugin.sandbox.Apply(&cmd)
	if err != nil {
		return nil, refusalFor(abi.CodeDenied, "nothing was started, since it could not be confined", err)
	}

	shell, err := c.client.tracker.Start(ctx, cmd)
	if err != nil {
		return nil, cmp.Or(knownRefusal(err), refusalFor(abi.CodeSpawnFailed, "nothing was started", err))
	}
	track(shell)
	c.started = append(c.started, shell)
	if c.client.isClosed() { // Close may have ended the other shells before this one was listed.
		shell.Stop()
	}
	reply := &abi.ShellReply{ShellID: shell.ID(), Mode: abi.ModeAsync, Status: abi.StatusRunning}
	if until.Timeout > 0 {
		reader := shell.Reader(c.plugin.Name)
		if reply, refusal = c.wait(ctx, reader, until); refusal == nil {
			refusal = c.read(reader, &req.Options, reply)
		}
		if refusal != nil {
			return nil, refusal
		}
		if reply.Mode = abi.ModeAsync; reply.Completed {
			reply.Mode = abi.ModeSync
		}
		c.review(shell, reply, until.Port)
	}
	reply.CallExpiring = c.remaining() <= 0
	return reply, nil
}

// setHooks has a shell's start audited before anything runs, and its exit published.
func (c *call) setHooks(cmd *tracker.Command, wantsScreen bool) {
	subject, hasInput := event.Subject{Command: cmd.String(), Cwd: cmd.Dir}, len(cmd.Input) > 0
	cmd.OnStart = func(shell *tracker.Shell) error {
		if wantsScreen {
			if err := shell.CheckScreen(0, 0); err != nil {
				return err
			}
		}
		subject.ShellID = shell.ID()
		if err := c.client.host.audit.RecordStart(c.source, subject); err != nil {
			return abi.Refuse(abi.CodeDenied, "nothing was started: %s", withLimit(err))
		}
		if hasInput {
			c.publish(event.Input{ShellID: shell.ID()})
		}
		c.hold(shell)
		return nil
	}
	// The shell outlives the call, so this hook keeps none of the call's state.
	events, source := &c.client.events, c.source
	cmd.OnExit = func(s tracker.Snapshot) {
		events.Publish(event.Event{Source: source, What: event.Exit{Shell: s, Cwd: subject.Cwd}})
	}
}
