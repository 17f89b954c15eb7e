package call

import (
	"context"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// start serves shell_start.
func (c *call) start(ctx context.Context, request []byte, subject *event.Subject) (*abi.ShellReply, *abi.Refusal) {
	req, refusal := abi.ParseStart(request)
	if refusal != nil {
		return nil, refusal
	}
	req.Command = policy.Normalize(req.Command)
	subject.Command = tracker.Command{Line: req.Command, Argv: req.Argv}.String()
	subject.Cwd = req.Cwd
	c.Publish(req)
	until, refusal := waitRules(&req.Options, defaultTimeout)
	if refusal != nil {
		return nil, refusal
	}
	waits := until.Timeout > 0
	shell, reused, refusal := c.Start(ctx, launch.Request{StartRequest: req, Size: len(request), Waits: waits})
	if refusal != nil {
		return nil, refusal
	}

	reply := &abi.ShellReply{ShellID: shell.ID(), Status: abi.StatusRunning}
	if waits || reused {
		matched := reused && matchedBefore(ctx, shell, until)
		if matched {
			until.Timeout = 0
			until.Pattern = nil
		}
		reader := tracker.Unstable.Reader(shell, c.Source.Plugin)
		if reply, refusal = c.wait(ctx, reader, until); refusal == nil {
			refusal = c.read(reader, &req.Options, reply)
		}
		if refusal != nil {
			return nil, refusal
		}
		reply.Matched = reply.Matched || matched
		reply.Reused = reused
		c.review(shell, reply, until)
	}
	reply.Mode = abi.ModeAsync
	if reply.Completed {
		reply.Mode = abi.ModeSync
	}
	c.finish(shell, reply)
	return reply, nil
}

// matchedBefore reports whether a reused shell has already printed what its start waits for.
// An earlier reply may have returned that line, and a server says only once that it is ready.
func matchedBefore(ctx context.Context, shell *tracker.Shell, until tracker.Until) bool {
	if until.Pattern == nil {
		return false
	}
	outcome, _ := shell.NewReader().Wait(ctx, tracker.Until{Pattern: until.Pattern, Format: until.Format})
	return outcome.Matched
}
