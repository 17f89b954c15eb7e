package host

import (
	"cmp"
	"context"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/tracker"
)

// start serves shell_start. It fills in subject, for the event of a refusal.
func (c *call) start(ctx context.Context, request []byte, subject *event.Subject) (*abi.ShellReply, *abi.Refusal) {
	req, refusal := abi.ParseStart(request)
	if refusal != nil {
		return nil, refusal
	}
	req.Command = policy.Normalize(req.Command)
	subject.Command = tracker.Command{Line: req.Command, Argv: req.Argv}.String()
	subject.Cwd = req.Cwd
	c.publish(req)
	until, refusal := waitRules(&req.Options, defaultTimeout)
	if refusal != nil {
		return nil, refusal
	}
	l := &launch{req: req, size: len(request), waits: until.Timeout > 0}
	shell, reused, refusal := c.obtain(ctx, l)
	if refusal != nil {
		return nil, refusal
	}

	reply := &abi.ShellReply{ShellID: shell.ID(), Status: abi.StatusRunning}
	if l.waits || reused {
		matched := reused && c.matchedBefore(ctx, shell, until)
		if matched {
			until.Timeout, until.Pattern = 0, nil
		}
		reader := shell.Reader(c.plugin.Name)
		if reply, refusal = c.wait(ctx, reader, until); refusal == nil {
			refusal = c.read(reader, &req.Options, reply)
		}
		if refusal != nil {
			return nil, refusal
		}
		reply.Matched, reply.Reused = reply.Matched || matched, reused
		c.review(shell, reply, until)
	}
	reply.Mode = abi.ModeAsync
	if reply.Completed {
		reply.Mode = abi.ModeSync
	}
	c.finish(shell, reply)
	return reply, nil
}

// obtain starts a shell, once the grant and perhaps the user allow it, or else finds the live one of that name.
func (c *call) obtain(ctx context.Context, l *launch) (shell *tracker.Shell, reused bool, refusal *abi.Refusal) {
	if err := c.awaitLogin(ctx); err != nil {
		return nil, false, refusalOf(err)
	}
	var release func()
	defer func() {
		if release != nil {
			release()
		}
	}()
	// What was checked before a wait is checked again after it, since the grant may have been reloaded meanwhile.
	for {
		if l.req.Name != "" && release == nil {
			var err error
			if release, err = c.claim(ctx, l.req.Name); err != nil {
				return nil, false, refusalOf(err)
			}
		}
		if refusal := cmp.Or(c.rebind(), c.prepare(l)); refusal != nil {
			return nil, false, refusal
		}
		if l.req.Name != "" {
			if shell, refusal = c.reusable(l.req); refusal != nil {
				return nil, false, refusal
			} else if shell != nil {
				c.hold(shell)
				c.attend(jobOf(shell))
				return shell, true, nil
			}
		}
		q, ask := c.questionFor(l)
		if !ask {
			shell, refusal = c.launch(ctx, l)
			return shell, false, refusal
		}
		if release != nil && approval.IsParking(ctx) { // Its client may never come back, and start the name again instead.
			release()
			release = nil
		}
		if refusal := c.askToRun(ctx, q); refusal != nil {
			return nil, false, refusal
		}
		l.approved = &q
	}
}

// awaitLogin waits for the environment of the login shell, if that has not come yet.
func (c *call) awaitLogin(ctx context.Context) error {
	select {
	case <-c.client.host.loggedIn:
		return nil
	default:
	}
	defer c.pause(ctx)()
	select {
	case <-c.client.host.loggedIn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// questionFor returns the question that the user has yet to answer about a start, if there is one.
func (c *call) questionFor(l *launch) (q approval.Question, ask bool) {
	if !l.req.Unconfined && !c.plugin.policy.Asks(l.req) {
		return q, false
	}
	q = c.client.question(c.source, l.req, l.cmd.Dir)
	q.Unconfined = l.req.Unconfined
	return q, l.approved == nil || !l.approved.Covers(q)
}
