package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker"
)

// A heldConnection waits for a call to ask the user about its destination.
type heldConnection struct {
	question approval.Question
	// verdict has room for one. It is closed without one if the call ends first.
	verdict chan error
}

// An attendant is a call that waits on a shell. Its fields are guarded by the mutex of that shell's jobs.
type attendant struct {
	job *job
	// asks means that it can ask the user, and has not finished waiting.
	asks bool
	held []*heldConnection
	// interrupt ends its present wait. It may be nil.
	interrupt context.CancelFunc
}

// askToConnect decides about a destination that a sandbox's list lacks. It runs on the connection's goroutine.
func (c *Client) askToConnect(ctx context.Context, plugin, target string, shell *tracker.Shell) sandbox.Verdict {
	j := jobOf(shell)
	q := approval.Question{Client: c.name, Plugin: plugin, Workspace: c.workspace, Command: "(a command that could not be identified)"}
	if req := j.request.Load(); req != nil {
		q = c.question(j.source, req, j.dir)
		q.Env = nil
		q.Stdin = ""
		q.TTY = false
	}
	q.Destination = target

	err := c.decideConnection(ctx, j, q)
	switch pending, ok := errors.AsType[*approval.Pending](err); {
	case err == nil:
		return sandbox.Verdict{Allowed: true}
	case ok:
		return sandbox.Verdict{Advice: fmt.Sprintf("%s needs the user's approval, which you cannot give yourself. Tell the user: %s Then run the command again.",
			target, c.host.cfg.HowToApprove(pending.ID))}
	case errors.Is(err, approval.ErrNo):
		j.noteDeclined(target)
		return sandbox.Verdict{Advice: "The user said no to " + target + ": go on without it, or ask them what they would like."}
	case ctx.Err() != nil:
		return sandbox.Verdict{Advice: "The program gave up while the user was being asked about " + target + ": run it again."}
	}
	return sandbox.Verdict{Advice: fmt.Sprintf("%s was not approved: %v.", target, err)}
}

func (c *Client) decideConnection(ctx context.Context, j *job, q approval.Question) error {
	for !c.desk.Allows(q) {
		if j.hasDeclined(q.Destination) {
			return approval.ErrNo
		}
		held := &heldConnection{q, make(chan error, 1)}
		if !j.hand(held) {
			call := new(approval.Call)
			err := c.desk.Decide(ctx, q, call)
			if call.Trouble != nil {
				c.host.cfg.Logger.Warn(call.Trouble.Error(), "client", c.name)
			}
			return err
		}
		select {
		case err, decided := <-held.verdict:
			if decided {
				return err
			}
		case <-ctx.Done():
			j.withdraw(held)
			return ctx.Err()
		}
	}
	return nil
}

// hand gives a connection to a call that waits on the shell and can ask, and reports whether there is one.
func (j *job) hand(held *heldConnection) bool {
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	i := slices.IndexFunc(j.attendants, func(a *attendant) bool { return a.asks })
	if i < 0 {
		return false
	}
	a := j.attendants[i]
	a.held = append(a.held, held)
	if a.interrupt != nil {
		a.interrupt()
	}
	return true
}

// withdraw drops a connection that its program has given up, unless another that is held stands for its destination.
// One is left, so that the user is still asked, and a command that is run again gets through.
func (j *job) withdraw(held *heldConnection) {
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	for _, a := range j.attendants {
		same := func(other *heldConnection) bool {
			return other != held && other.question.Destination == held.question.Destination
		}
		if len(a.held) > approval.MaxOpen || slices.ContainsFunc(a.held, same) {
			a.held = slices.DeleteFunc(a.held, func(other *heldConnection) bool { return other == held })
		}
	}
}

// noteDeclined spares the user the same question for each retry that a program makes.
func (j *job) noteDeclined(target string) {
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	if j != noJob && !slices.Contains(j.declined, target) {
		j.declined = append(j.declined, target)
	}
}

func (j *job) hasDeclined(target string) bool {
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	return slices.Contains(j.declined, target)
}

// attend notes that the call is about to wait on a shell. From now on, its connections are held for the call.
func (c *call) attend(j *job) {
	if j == noJob {
		return
	}
	a := &attendant{job: j}
	if owner := c.client.current().named(j.source.Plugin); j.sandbox != nil && owner != nil && owner.confine != nil && owner.confine.Ask {
		a.asks = len(c.asker().Ways) > 0
	}
	c.attending = append(c.attending, a)
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	j.attendants = append(j.attendants, a)
}

// stopAsking hands back the connections that the call has not got to.
func (c *call) stopAsking() {
	for _, a := range c.attending {
		if a.asks { // Only this goroutine changes it.
			a.job.jobs.mu.Lock()
			for _, held := range a.held {
				close(held.verdict)
			}
			a.asks, a.held = false, nil
			a.job.jobs.mu.Unlock()
		}
	}
}

// leave ends all that attend began.
func (c *call) leave() {
	c.stopAsking()
	for _, a := range c.attending {
		a.job.jobs.mu.Lock()
		a.job.attendants = slices.DeleteFunc(a.job.attendants, func(other *attendant) bool { return other == a })
		a.job.jobs.mu.Unlock()
	}
	c.attending = nil
}

// waitAsking calls wait with what is left of until's time, and breaks off to ask about each connection that
// is held for the call. The time that the user takes does not count.
func (c *call) waitAsking(ctx context.Context, until tracker.Until, wait func(context.Context, tracker.Until) error) error {
	if !slices.ContainsFunc(c.attending, func(a *attendant) bool { return a.asks }) {
		return wait(ctx, until)
	}
	defer c.stopAsking()
	for end := c.remaining() - until.Timeout; ctx.Err() == nil; {
		waiting, interrupt := context.WithCancel(ctx)
		a, held := c.nextHeld(interrupt)
		var err error
		if held == nil {
			until.Timeout = max(0, c.remaining()-end)
			err = wait(waiting, until)
		}
		interrupt()
		if held != nil {
			held.verdict <- c.askAbout(ctx, a.job, held.question)
		} else if err == nil {
			_, held = c.nextHeld(nil)
			if held == nil {
				return nil
			}
		}
	}
	return ctx.Err()
}

// nextHeld takes a connection that is held for the call. If there is none, the next will call interrupt.
// With a nil interrupt it only looks.
func (c *call) nextHeld(interrupt context.CancelFunc) (*attendant, *heldConnection) {
	for _, a := range c.attending {
		var held *heldConnection
		a.job.jobs.mu.Lock()
		a.interrupt = interrupt
		if len(a.held) > 0 {
			held = a.held[0]
			if interrupt != nil {
				a.held = a.held[1:]
			}
		}
		a.job.jobs.mu.Unlock()
		if held != nil {
			return a, held
		}
	}
	return nil, nil
}

func (c *call) askAbout(ctx context.Context, j *job, q approval.Question) error {
	if j.hasDeclined(q.Destination) {
		return approval.ErrNo
	}
	err := c.decide(ctx, q)
	if errors.Is(err, approval.ErrNo) || errors.Is(err, approval.ErrLapsed) {
		j.noteDeclined(q.Destination)
	}
	if shell := j.shell.Load(); err == nil && shell != nil && shell.Snapshot().Status == tracker.Status(abi.StatusError) {
		c.hint = "The user has allowed " + q.Destination + ", but the command had given up by then: run it again."
	}
	return err
}
