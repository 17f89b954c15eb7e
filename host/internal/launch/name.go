package launch

import (
	"context"
	"maps"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Named returns the grantee's newest shell with a name, or nil.
func (c *Caller) Named(name string) *tracker.Shell {
	if name == "" {
		return nil
	}
	for _, shell := range slices.Backward(tracker.Unstable.Shells(c.launcher.Tracker)) {
		if j := JobOf(shell); j.Name == name && j.binding.ledger == c.Binding.ledger {
			return shell
		}
	}
	return nil
}

// claim waits until no other start of the grantee's has the name, and keeps others out until release is called.
func (c *Caller) claim(ctx context.Context, name string) (release func(), err error) {
	book := c.Binding.ledger
	for {
		book.mu.Lock()
		over, taken := book.starting[name]
		if !taken {
			over = make(chan struct{})
			book.starting[name] = over
		}
		book.mu.Unlock()
		if !taken {
			return func() {
				book.mu.Lock()
				defer book.mu.Unlock()
				delete(book.starting, name)
				close(over)
			}, nil
		}
		resume := c.pause(ctx) // The start that has claimed the name may be waiting for the user.
		select {
		case <-over:
		case <-ctx.Done():
		}
		resume()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// reuse returns the live shell that has the request's name, or nil if there is none.
func (c *Caller) reuse(req *abi.StartRequest) (*tracker.Shell, *abi.Refusal) {
	shell := c.Named(req.Name)
	was := JobOf(shell).request.Load()
	if was == nil || !shell.Snapshot().Live() {
		return nil, nil
	}
	if field := difference(was, req, c.launcher.opts.Workspace); field != "" {
		return nil, abi.Refuse(abi.CodeInvalid, "the live shell named %s has another %s: it runs %q; terminate it first, or choose another name",
			req.Name, field, phrase.Clip(shell.Snapshot().Command, 200))
	}
	if refusal := c.launcher.refuseStale(shell, "has the name "+req.Name+", but cannot be reused"); refusal != nil {
		return nil, refusal
	}
	if req.StdinContent != "" {
		c.Warning = "stdinContent was not sent, since the shell was running already"
	}
	c.Retain(shell)
	c.Attend(shell)
	return shell, nil
}

// difference names a field in which two requests ask for different shells, or returns "".
func difference(a, b *abi.StartRequest, workspace string) string {
	sameDir := a.Cwd == b.Cwd || a.Session == "" && paths.Abs(workspace, a.Cwd) == paths.Abs(workspace, b.Cwd)
	switch {
	case a.Command != b.Command || !slices.Equal(a.Argv, b.Argv):
		return "command"
	case a.Session != b.Session:
		return "session"
	case !sameDir:
		return "cwd"
	case !maps.Equal(a.Env, b.Env):
		return "env"
	case a.TTY != b.TTY:
		return "tty"
	case a.Unconfined != b.Unconfined:
		return "unconfined"
	}
	return ""
}
