package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/pace"
	"github.com/shellhost/shellhost/tracker"
)

// question returns the question about a request that is to run in dir.
func (c *Client) question(by event.Source, req *abi.StartRequest, dir string) approval.Question {
	return approval.Question{
		Client: c.name, Plugin: by.Plugin, Tool: by.Tool, Workspace: c.workspace,
		Command: tracker.Command{Line: req.Command, Argv: req.Argv}.String(), Argv: req.Argv,
		Cwd: dir, Env: req.Env, Stdin: req.StdinContent, TTY: req.TTY, Description: req.Description,
	}
}

// asker returns the call's dealings with the desk, which most calls never need.
func (c *call) asker() *approval.Call {
	if c.asking == nil {
		c.asking = &approval.Call{Ways: c.client.ways(c.running)}
	}
	return c.asking
}

// decide gets the user's answer, while the call's clocks stand still.
func (c *call) decide(ctx context.Context, q approval.Question) error {
	defer c.pause(ctx)()
	err := c.client.desk.Decide(ctx, q, c.asker())
	if errors.Is(err, approval.ErrAbandoned) {
		c.cancel(err)
	}
	if trouble := c.asking.Trouble; trouble != nil {
		c.client.host.cfg.Logger.Warn(trouble.Error(), "client", c.client.name)
		c.warning = trouble.Error()
		c.asking.Trouble = nil
	}
	return err
}

// pause stops maxWait until resume is called, and lets other calls go ahead.
func (c *call) pause(ctx context.Context) (resume func()) {
	pace.Leave(ctx)
	clock := c.client.tracker.Clock()
	began := clock.Now()
	return func() { c.servingSince = c.servingSince.Add(clock.Now().Sub(began)) }
}

// askToRun refuses a command unless the user agrees to it.
func (c *call) askToRun(ctx context.Context, q approval.Question) *abi.Refusal {
	err := c.decide(ctx, q)
	if err == nil {
		return nil
	}
	what := fmt.Sprintf("%q", phrase.Clip(q.Command, 200))
	if q.Unconfined {
		what += " outside the sandbox"
	}
	refusal := abi.Refuse(abi.CodeDenied, "%s may not run %s: %v", q.Plugin, what, err)
	switch pending, ok := errors.AsType[*approval.Pending](err); {
	case ok:
		refusal = abi.Refuse(abi.CodeApprovalNeeded, "%s needs the user's approval, and has not run. You cannot give that yourself. Tell the user: %s "+
			"Once they have approved, repeat this call with the same arguments.", what, c.client.host.cfg.HowToApprove(pending.ID))
		refusal.ApprovalID, c.pending = pending.ID, refusal
	case ctx.Err() != nil:
		return refusalOf(ctx.Err())
	case errors.Is(err, approval.ErrNo):
		refusal.Message += ". Do not try it another way: go on without it, or ask them what they would like"
	case errors.Is(err, approval.ErrTooLong):
		refusal.Message += "; shorten its command, env, stdinContent or description"
	case errors.Is(err, approval.ErrTooMany):
		refusal.Code, refusal.Message = abi.CodeLimit, refusal.Message+"; wait until they have answered some"
	}
	if c.warning != "" {
		refusal.Message, c.warning = refusal.Message+" (Also, "+c.warning+".)", ""
	}
	return refusal
}

// howToApprove is the default of Config.HowToApprove.
func howToApprove(id string) string {
	return "Run `shellhost approve " + id + "` in a terminal of your own, within 10 minutes."
}
