package launch

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/pace"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A Caller asks a Launcher for shells, and waits on them: a tool call, or a command that an embedder runs.
// It is for one goroutine, and must be closed.
type Caller struct {
	Source event.Source
	// Binding has the grant as it was at the last Rebind.
	Binding *Binding
	// Hint and Warning are for the next reply. Pending is the latest refusal that left a question for the operator.
	Hint, Warning string
	Pending       *abi.Refusal

	launcher *Launcher
	asking   approval.Call
	abandon  func(error)
	// paused is the time that it has spent waiting for the user, or for the login shell.
	paused time.Duration

	started   []*tracker.Shell
	releases  []func() // of the shells that it retains
	told      []*Job   // those of whose exits its replies have told
	attending []*attendant
}

// NewCaller returns a Caller that asks the user in these ways. It calls abandon if one of them gives the whole call up.
func (l *Launcher) NewCaller(source event.Source, ways []approval.Way, abandon func(error)) *Caller {
	return &Caller{Source: source, launcher: l, asking: approval.Call{Ways: ways}, abandon: abandon}
}

// Rebind takes up the present grant, which a reload may have changed.
func (c *Caller) Rebind() *abi.Refusal {
	now := c.launcher.Binding(c.Source.Plugin)
	if now == nil {
		return abi.Refuse(abi.CodeDenied, "%s may do no more: a reload has removed it", c.Source.Plugin)
	}
	c.Binding = now
	return nil
}

// Publish reports something that happened on the caller's behalf.
func (c *Caller) Publish(what any) { c.launcher.publish(c.Source, what) }

// Now returns the time on the caller's own clock, which stands still while it waits for the user.
func (c *Caller) Now() time.Time {
	return tracker.Unstable.Clock(c.launcher.Tracker).Now().Add(-c.paused)
}

// pause stops the caller's clock until resume is called, and lets other calls go ahead.
func (c *Caller) pause(ctx context.Context) (resume func()) {
	pace.Leave(ctx)
	began := c.Now()
	return func() { c.paused += c.Now().Sub(began) }
}

// Retain keeps a shell readable until Close. Only the last few are retained,
// or a plugin that runs command after command would defeat finishedShells.
func (c *Caller) Retain(shell *tracker.Shell) {
	const most = 16
	c.releases = append(c.releases, tracker.Unstable.Retain(shell))
	if len(c.releases) > most {
		c.releases[0]()
		c.releases = c.releases[1:]
	}
}

// PermitInput checks that the caller may write to one of its grantee's shells.
func (c *Caller) PermitInput(shell *tracker.Shell) *abi.Refusal {
	j := JobOf(shell)
	if j.unconfined {
		return errUnseenInput()
	}
	if refusal := cmp.Or(c.Binding.Policy.Input(), c.launcher.refuseStale(shell, "takes no more input")); refusal != nil {
		return refusal
	}
	if err := j.sandbox().Refresh(); err != nil {
		return translate.RefusalFor(abi.CodeDenied, "nothing was sent, since the shell could not be kept confined", err)
	}
	return nil
}

func errUnseenInput() *abi.Refusal {
	return abi.Refuse(abi.CodeDenied, "an unconfined shell takes no input that the user has not seen; start it again with stdinContent")
}

// RecordInput writes the audit line that must precede input.
func (c *Caller) RecordInput(shell *tracker.Shell) error {
	if err := c.launcher.opts.Audit.RecordInput(c.Source, shell.ID()); err != nil {
		return abi.Refuse(abi.CodeDenied, "no input was sent: %s", translate.WithLimit(err))
	}
	return nil
}

// Refund gives back the operator's answers that the caller has used, since it is to be repeated from its start.
func (c *Caller) Refund() { c.launcher.Desk.Refund(&c.asking) }

// Undo takes back what a caller did whose result nobody will get. It begins to end the shells that it started, and returns them.
func (c *Caller) Undo() []*tracker.Shell {
	for _, shell := range c.started {
		c.stop(shell)
	}
	c.untell()
	return c.started
}

// stop begins to end a shell, and audits that if any of it lives.
func (c *Caller) stop(shell *tracker.Shell) {
	if shell.Snapshot().Live() {
		c.Publish(event.Signal{ShellID: shell.ID(), Signal: syscall.SIGTERM})
	}
	shell.Stop()
}

// Close lets go of the shells that the caller retains and attends.
func (c *Caller) Close() {
	c.Leave()
	for _, release := range c.releases {
		release()
	}
}
