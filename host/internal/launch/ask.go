package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// question returns the question about a request that is to run in dir.
func (l *Launcher) question(by event.Source, req *abi.StartRequest, dir string) approval.Question {
	return approval.Question{
		Client: l.opts.Client, Plugin: by.Plugin, Tool: by.Tool, Workspace: l.opts.Workspace,
		Command: tracker.Command{Line: req.Command, Argv: req.Argv}.String(), Argv: req.Argv,
		Cwd: dir, Env: req.Env, Stdin: req.StdinContent, TTY: req.TTY, Description: req.Description,
	}
}

// questionFor returns the question that the user has yet to answer about a start, if there is one.
func (c *Caller) questionFor(s *start) (q approval.Question, ask bool) {
	needs := c.unagreed(s)
	guarded := s.Unconfined || s.policy.Asks(s.StartRequest)
	if !guarded && needs.Len() == 0 {
		return q, false
	}
	q = c.launcher.question(c.Source, s.StartRequest, s.cmd.Dir)
	q.Unconfined = s.Unconfined
	q.Needs = needs
	ask = guarded && (s.approved == nil || !s.approved.Covers(q.ForCommand()))
	if !q.Widens() {
		return q, ask
	}
	q.AlsoRun = ask && !c.launcher.Desk.Allows(q.ForCommand())
	if !q.AlsoRun { // The answer covers any command, so this one is shown only as the reason.
		q.Env = nil
		q.Stdin = ""
		q.TTY = false
	}
	return q, true
}

// decide gets the user's answer, while the caller's clock stands still.
func (c *Caller) decide(ctx context.Context, q approval.Question) error {
	defer c.pause(ctx)()
	err := c.launcher.Desk.Decide(ctx, q, &c.asking)
	if errors.Is(err, approval.ErrAbandoned) {
		c.abandon(err)
	}
	if trouble := c.asking.Trouble; trouble != nil {
		c.launcher.warn(trouble)
		c.Warning = trouble.Error()
		c.asking.Trouble = nil
	}
	return err
}

func (l *Launcher) warn(err error) { l.opts.Tracker.Logger.Warn(err.Error(), "client", l.opts.Client) }

// askToRun refuses a command unless the user agrees to it.
func (c *Caller) askToRun(ctx context.Context, q approval.Question) *abi.Refusal {
	err := c.decide(ctx, q)
	if err == nil {
		return nil
	}
	what := fmt.Sprintf("%q", phrase.Clip(q.Command, 200))
	if q.Unconfined {
		what += " outside the sandbox"
	} else if q.Widens() {
		what += " with leave to " + phrase.Clip(approval.Describe(q.Needs), 400)
	}
	refusal := abi.Refuse(abi.CodeDenied, "%s may not run %s: %v", q.Plugin, what, err)
	switch pending, ok := errors.AsType[*approval.Pending](err); {
	case ok:
		refusal = abi.Refuse(abi.CodeApprovalNeeded, "%s needs the user's approval, and has not run. You cannot give that yourself. Tell the user: %s "+
			"Once they have approved, repeat this call with the same arguments.", what, c.launcher.opts.HowToApprove(pending.ID))
		c.Pending = refusal
		refusal.ApprovalID = pending.ID
	case ctx.Err() != nil:
		return translate.Refusal(ctx.Err())
	case errors.Is(err, approval.ErrNo):
		refusal.Message += ". Do not try it another way: go on without it, or ask them what they would like"
	case errors.Is(err, approval.ErrTooLong):
		refusal.Message += "; shorten its command, needs, env, stdinContent or description"
	case errors.Is(err, approval.ErrTooMany):
		refusal.Code = abi.CodeLimit
		refusal.Message += "; wait until they have answered some"
	}
	if c.Warning != "" {
		refusal.Message += " (Also, " + c.Warning + ".)"
		c.Warning = ""
	}
	return refusal
}
