package host

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// minPrefix is the fewest characters of an id that name a shell.
const minPrefix = 8

// findShell returns the shell that a message names: by its id, by its name, or by the beginning of its id.
func (c *call) findShell(text string) (*tracker.Shell, *abi.Refusal) {
	name := strings.TrimSpace(text)
	id := strings.ToLower(name)
	if shell, ok := c.client.tracker.Get(id); ok && c.sees(shell.Snapshot()) {
		return shell, nil
	}
	if shell := c.newestNamed(name); shell != nil {
		return shell, nil
	}
	matches := slices.DeleteFunc(c.client.tracker.Shells(), func(s *tracker.Shell) bool {
		return len(id) < minPrefix || !strings.HasPrefix(s.ID(), id) || !c.sees(s.Snapshot())
	})
	switch len(matches) {
	case 0:
		return nil, abi.Refuse(abi.CodeNotFound, "no shell has the id or name %q; it may have been forgotten, or be another's: list the shells", phrase.Clip(text, 60))
	case 1:
		return matches[0], nil
	}
	return nil, abi.Refuse(abi.CodeInvalid, "the ids of %d shells begin with %q; give more of the id", len(matches), id)
}

// newestNamed returns the plugin's newest shell with a name, or nil.
func (c *call) newestNamed(name string) *tracker.Shell {
	for _, shell := range slices.Backward(c.client.tracker.Shells()) {
		if j := jobOf(shell); name != "" && j.name == name && j.jobs == c.plugin.jobs {
			return shell
		}
	}
	return nil
}

// claim waits until no other start of the plugin's has the name, and keeps others out until release is called.
func (c *call) claim(ctx context.Context, name string) (release func(), err error) {
	list := c.plugin.jobs
	for {
		list.mu.Lock()
		over, taken := list.starting[name]
		if !taken {
			over = make(chan struct{})
			list.starting[name] = over
		}
		list.mu.Unlock()
		if !taken {
			return func() {
				list.mu.Lock()
				defer list.mu.Unlock()
				delete(list.starting, name)
				close(over)
			}, nil
		}
		resume := c.pause(ctx) // The other may be waiting for the user.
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

// reusable returns the live shell that has the request's name, or nil if there is none.
func (c *call) reusable(req *abi.StartRequest) (*tracker.Shell, *abi.Refusal) {
	shell := c.newestNamed(req.Name)
	was := jobOf(shell).request.Load()
	if was == nil || !shell.Snapshot().Live() {
		return nil, nil
	}
	if field := difference(was, req, c.client.workspace); field != "" {
		return nil, abi.Refuse(abi.CodeInvalid, "the live shell named %s has another %s: it runs %q; terminate it first, or choose another name",
			req.Name, field, phrase.Clip(shell.Snapshot().Command, 200))
	}
	if refusal := c.client.refuseStale(shell, "has the name "+req.Name+", but cannot be reused"); refusal != nil {
		return nil, refusal
	}
	if req.StdinContent != "" {
		c.warning = "stdinContent was not sent, since the shell was running already"
	}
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

// matchedBefore reports whether a reused shell has already printed what its start waits for.
// An earlier reply may have returned that line, and a server says only once that it is ready.
func (c *call) matchedBefore(ctx context.Context, shell *tracker.Shell, until tracker.Until) bool {
	if until.Pattern == nil {
		return false
	}
	outcome, _ := shell.NewReader().Wait(ctx, tracker.Until{Pattern: until.Pattern, Format: until.Format})
	return outcome.Matched
}
