package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/tracker"
)

// A connection is one that waits for a caller to ask the user about its destination.
type connection struct {
	question approval.Question
	// verdict is buffered. It is closed without a value if the call ends first.
	verdict chan error
}

// An attendant is a Caller that waits on a shell. Its fields are guarded by the mutex of the job's ledger.
type attendant struct {
	job   *Job
	shell *tracker.Shell
	// asks means that it can ask the user, and has not finished waiting.
	asks    bool
	waiting []*connection
	// interrupt ends its present wait. It may be nil.
	interrupt context.CancelFunc
}

// askToConnect decides about a destination that a sandbox's list lacks. It runs on the connection's goroutine.
func (l *Launcher) askToConnect(ctx context.Context, plugin, target string, shell *tracker.Shell) sandbox.Verdict {
	j := JobOf(shell)
	q := approval.Question{Client: l.opts.Client, Plugin: plugin, Workspace: l.opts.Workspace, Command: "(a command that could not be identified)"}
	if req := j.request.Load(); req != nil {
		q = l.question(j.source, req, j.dir)
		q.Env = nil
		q.Stdin = ""
		q.TTY = false
	}
	q.Destination = target

	err := l.decideConnection(ctx, j, q)
	switch pending, ok := errors.AsType[*approval.Pending](err); {
	case err == nil:
		return sandbox.Verdict{Allowed: true}
	case ok:
		return sandbox.Verdict{Advice: fmt.Sprintf("%s needs the user's approval, which you cannot give yourself. Tell the user: %s Then run the command again.",
			target, l.opts.HowToApprove(pending.ID))}
	case errors.Is(err, approval.ErrNo):
		return saidNo(target)
	case ctx.Err() != nil:
		return sandbox.Verdict{Advice: "The program gave up while the user was being asked about " + target + ": run it again."}
	}
	return sandbox.Verdict{Advice: fmt.Sprintf("%s was not approved: %v.", target, err)}
}

func (l *Launcher) decideConnection(ctx context.Context, j *Job, q approval.Question) error {
	for !l.Desk.Allows(q) {
		if err := l.earlierRefusal(j, q); err != nil {
			return err
		}
		conn := &connection{q, make(chan error, 1)}
		if !j.hand(conn) {
			call := new(approval.Call)
			err := l.Desk.Decide(ctx, q, call)
			if call.Trouble != nil {
				l.warn(call.Trouble)
			}
			return err
		}
		select {
		case err, decided := <-conn.verdict:
			if decided {
				return err
			}
		case <-ctx.Done():
			j.withdraw(conn)
			return ctx.Err()
		}
	}
	return nil
}

// forgetDeclined lets the user be asked again about the destinations that some entries of confine.network cover.
func (b *Binding) forgetDeclined(entries []string) {
	var rules []egress.Rule
	for _, entry := range entries {
		if rule, err := egress.ParseRule(entry); err == nil {
			rules = append(rules, rule)
		}
	}
	b.ledger.mu.Lock()
	defer b.ledger.mu.Unlock()
	maps.DeleteFunc(b.ledger.declined, func(target string, _ bool) bool { return egress.Covers(rules, target) })
}

// hand gives a connection to a call that waits on the shell and can ask, and reports whether there is one.
func (j *Job) hand(conn *connection) bool {
	j.binding.ledger.mu.Lock()
	defer j.binding.ledger.mu.Unlock()
	i := slices.IndexFunc(j.attendants, func(a *attendant) bool { return a.asks })
	if i < 0 {
		return false
	}
	a := j.attendants[i]
	a.waiting = append(a.waiting, conn)
	if a.interrupt != nil {
		a.interrupt()
	}
	return true
}

// withdraw drops a connection that its program has given up, unless another that waits has its destination.
// One is left, so that the user is still asked, and a command that is run again gets through.
func (j *Job) withdraw(conn *connection) {
	j.binding.ledger.mu.Lock()
	defer j.binding.ledger.mu.Unlock()
	for _, a := range j.attendants {
		same := func(other *connection) bool {
			return other != conn && other.question.Destination == conn.question.Destination
		}
		if len(a.waiting) > approval.MaxOpen || slices.ContainsFunc(a.waiting, same) {
			a.waiting = slices.DeleteFunc(a.waiting, func(other *connection) bool { return other == conn })
		}
	}
}

// Attend notes that the caller is about to wait on a shell. Until Leave, the shell's questions go to it.
func (c *Caller) Attend(shell *tracker.Shell) {
	j := JobOf(shell)
	if j == noJob {
		return
	}
	a := &attendant{job: j, shell: shell}
	if owner := c.launcher.Binding(j.source.Plugin); j.sandbox() != nil && owner != nil && owner.Confine != nil && owner.Confine.Ask {
		a.asks = len(c.asking.Ways) > 0
	}
	c.attending = append(c.attending, a)
	j.binding.ledger.mu.Lock()
	defer j.binding.ledger.mu.Unlock()
	j.attendants = append(j.attendants, a)
}

// stopAsking hands back the connections that the call has not got to.
func (c *Caller) stopAsking() {
	for _, a := range c.attending {
		if a.asks { // Only this goroutine changes it.
			a.job.binding.ledger.mu.Lock()
			for _, conn := range a.waiting {
				close(conn.verdict)
			}
			a.asks = false
			a.waiting = nil
			a.job.binding.ledger.mu.Unlock()
		}
	}
}

// Leave ends all that Attend began.
func (c *Caller) Leave() {
	c.stopAsking()
	for _, a := range c.attending {
		a.job.binding.ledger.mu.Lock()
		a.job.attendants = slices.DeleteFunc(a.job.attendants, func(other *attendant) bool { return other == a })
		a.job.binding.ledger.mu.Unlock()
	}
	c.attending = nil
}

// WaitAsking calls wait with what is left of until's time, and breaks off to ask about each connection that
// waits for the caller. The time that the user takes does not count.
func (c *Caller) WaitAsking(ctx context.Context, until tracker.Until, wait func(context.Context, tracker.Until) error) error {
	if !slices.ContainsFunc(c.attending, func(a *attendant) bool { return a.asks }) {
		return wait(ctx, until)
	}
	defer c.stopAsking()
	for end := c.Now().Add(until.Timeout); ctx.Err() == nil; {
		waiting, interrupt := context.WithCancel(ctx)
		a, conn := c.nextWaiting(interrupt)
		var err error
		if conn == nil {
			until.Timeout = max(0, end.Sub(c.Now()))
			err = wait(waiting, until)
		}
		interrupt()
		if conn != nil {
			conn.verdict <- c.askAbout(ctx, a, conn.question)
		} else if err == nil {
			_, conn = c.nextWaiting(nil)
			if conn == nil {
				return nil
			}
		}
	}
	return ctx.Err()
}

// nextWaiting takes a connection that waits for the caller. If there is none, the next will call interrupt.
// With a nil interrupt it only looks.
func (c *Caller) nextWaiting(interrupt context.CancelFunc) (*attendant, *connection) {
	for _, a := range c.attending {
		var conn *connection
		a.job.binding.ledger.mu.Lock()
		a.interrupt = interrupt
		if len(a.waiting) > 0 {
			conn = a.waiting[0]
			if interrupt != nil {
				a.waiting = a.waiting[1:]
			}
		}
		a.job.binding.ledger.mu.Unlock()
		if conn != nil {
			return a, conn
		}
	}
	return nil, nil
}

func (c *Caller) askAbout(ctx context.Context, a *attendant, q approval.Question) error {
	j := a.job
	if err := c.launcher.earlierRefusal(j, q); err != nil {
		return err
	}
	var err error
	if !c.launcher.Desk.Allows(q) { // Those that waited behind the first need not read the kept answers again.
		err = c.decide(ctx, q)
	}
	if errors.Is(err, approval.ErrLapsed) {
		j.noteLapsed(q.Destination)
	}
	if err == nil && a.shell.Snapshot().Status == tracker.StatusError {
		c.Hint = "The user has allowed " + q.Destination + ", but the command had given up by then: run it again."
	}
	return err
}
