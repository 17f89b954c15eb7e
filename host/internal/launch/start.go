package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A Request asks for a shell.
type Request struct {
	*abi.StartRequest
	// Size is that of the request as it was sent, in bytes.
	Size int
	// Waits means that the caller will wait on the shell.
	Waits bool
	// Stdin, Stdout and Stderr are the caller's own streams, as in tracker.Command.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A start is a Request on its way to the tracker.
type start struct {
	Request
	// terms have the variables of its needs. policy made cmd, and is theirs unless it is unconfined.
	terms  *grant.Terms
	policy *policy.Policy
	cmd    tracker.Command
	// sessionDir is the session's folder, if the shell is to begin there.
	sessionDir string
	// lacking has those of its needs that are not granted.
	lacking abi.Needs
	// approved is the question about its command to which the user has agreed, or nil.
	approved *approval.Question
}

// Start starts a shell, once the grant and perhaps the user allow it, or else finds the live one of the request's name.
func (c *Caller) Start(ctx context.Context, req Request) (shell *tracker.Shell, reused bool, refusal *abi.Refusal) {
	if !c.launcher.isSettled() {
		resume := c.pause(ctx)
		err := c.launcher.awaitSettled(ctx)
		resume()
		if err != nil {
			return nil, false, translate.Refusal(err)
		}
	}
	s := &start{Request: req}
	var release func() // of the name
	defer func() {
		if release != nil {
			release()
		}
	}()
	// What was checked before a wait is checked again after it, since the grant may have been reloaded meanwhile.
	for {
		if s.Name != "" && release == nil {
			var err error
			if release, err = c.claim(ctx, s.Name); err != nil {
				return nil, false, translate.Refusal(err)
			}
		}
		if refusal := c.prepare(s); refusal != nil {
			return nil, false, refusal
		}
		q, ask := c.questionFor(s)
		if !q.Widens() { // Needs come first, since they are for a shell that is reused too.
			if current, refusal := c.widen(s); refusal != nil {
				return nil, false, refusal
			} else if !current {
				continue
			}
			if shell, refusal := c.reuse(s.StartRequest); shell != nil || refusal != nil {
				return shell, shell != nil, refusal
			}
		}
		if !ask {
			shell, refusal = c.spawn(ctx, s)
			return shell, false, refusal
		}
		if release != nil && approval.IsParking(ctx) { // Its client may never repeat the call, and must still be able to use the name.
			release()
			release = nil
		}
		if refusal := c.askToRun(ctx, q); refusal != nil {
			return nil, false, refusal
		}
		if q.IsAboutCommand() {
			s.approved = new(q.ForCommand())
		}
	}
}

// prepare checks the request against the present grant, and makes its command.
func (c *Caller) prepare(s *start) (refusal *abi.Refusal) {
	if refusal := c.Rebind(); refusal != nil {
		return refusal
	}
	b, req := c.Binding, s.StartRequest
	req.Unconfined = req.Unconfined && b.Confine != nil
	if refusal := b.Permits(req); refusal != nil {
		return refusal
	}
	c.launcher.withdrawForgotten()
	if s.terms, refusal = c.findLacking(s); refusal != nil {
		return refusal
	}
	s.policy = s.terms.Policy
	if req.Unconfined {
		if s.policy, refusal = s.terms.Outside(c.launcher.untrusted(b.rules)); refusal != nil {
			return refusal
		}
	}
	if s.Stdin != nil {
		if req.Unconfined {
			return errUnseenInput()
		} else if refusal := s.policy.Input(); refusal != nil {
			return refusal
		}
	}
	if req.Session != "" && req.Cwd == "" {
		if s.approved == nil { // The folder that the user was shown stays, though the session may move on.
			s.sessionDir = b.ledger.sessions.Dir(req.Session)
		}
		req = new(*req)
		req.Cwd = s.sessionDir
	}
	s.cmd, refusal = s.policy.Start(req)
	return refusal
}

// spawn starts a command that has passed every check.
func (c *Caller) spawn(ctx context.Context, s *start) (*tracker.Shell, *abi.Refusal) {
	j := c.newJob(s)
	cmd := s.command(j)
	track, err := c.Binding.confine(&cmd, j.unconfined, s.Env)
	if err != nil {
		return nil, translate.RefusalFor(abi.CodeDenied, "nothing was started, since its sandbox could not be set up", err)
	}
	if err := c.enterSession(j, &cmd, s.Env); err != nil {
		track(nil)
		return nil, translate.RefusalOr(abi.CodeSpawnFailed, "nothing was started, since its session could not be set up", err)
	}
	cmd.OnStart = func(shell *tracker.Shell) error { return c.admit(s, shell, &cmd) }

	shell, err := c.launcher.Tracker.Start(ctx, cmd)
	track(shell)
	if err != nil {
		return nil, s.refuse(j, err)
	}
	c.started = append(c.started, shell)
	if c.launcher.stopped.Load() { // Stop may have ended the other shells before this one was listed.
		shell.Stop()
	}
	return shell, nil
}

// command adds to what the policy has made the parts of the request that no grant restricts.
func (s *start) command(j *Job) tracker.Command {
	cmd := s.cmd
	tracker.Unstable.SetTag(&cmd, j)
	cmd.Group = j.source.Plugin
	cmd.Description = phrase.Clip(s.Description, translate.MaxShown)
	cmd.TTY = s.TTY
	cmd.Rows = s.Rows
	cmd.Cols = s.Cols
	cmd.Stdin = s.Stdin
	cmd.Stdout = s.Stdout
	cmd.Stderr = s.Stderr
	cmd.CloseStdin = cmd.CloseStdin || j.unconfined
	cmd.ShowStdin = s.ShowStdIn != nil && *s.ShowStdIn
	cmd.ShowStdout = s.ShowStdout != nil && *s.ShowStdout
	cmd.KillAfter = translate.Milliseconds(s.KillAfter)
	cmd.Limits = j.binding.limits
	return cmd
}

// confine puts cmd in the sandbox, if there is one. An unconfined command gets only its TMPDIR,
// unless the request's own env has one. Call track with the shell, or with nil if none started.
func (b *Binding) confine(cmd *tracker.Command, unconfined bool, own map[string]string) (track func(*tracker.Shell), err error) {
	if !unconfined {
		return b.Sandbox.Apply(cmd)
	}
	if _, given := own["TMPDIR"]; !given {
		var temp string
		if _, temp, err = b.Sandbox.TempDir(); temp != "" {
			cmd.Env = environ.Set(cmd.Env, "TMPDIR", temp)
		}
	}
	return func(*tracker.Shell) {}, err
}

// admit is the last word on a start, once its shell has an id and before it has a process.
func (c *Caller) admit(s *start, shell *tracker.Shell, cmd *tracker.Command) error {
	if s.Format == abi.FormatScreen {
		if err := tracker.Unstable.CheckScreen(shell, 0, 0); err != nil {
			return err
		}
	}
	subject := event.Subject{ShellID: shell.ID(), Command: cmd.String(), Cwd: cmd.Dir}
	if err := c.launcher.opts.Audit.RecordStart(c.Source, subject); err != nil {
		return abi.Refuse(abi.CodeDenied, "nothing was started: %s", translate.WithLimit(err))
	}
	if len(cmd.Input) > 0 || cmd.Stdin != nil {
		c.Publish(event.Input{ShellID: shell.ID()})
	}
	c.Retain(shell)
	if s.Waits {
		c.Attend(shell)
	}
	return nil
}

// refuse words the error of a start that the tracker could not make.
func (s *start) refuse(j *Job, err error) *abi.Refusal {
	refusal := translate.RefusalOr(abi.CodeSpawnFailed, "nothing was started", err)
	switch {
	case !errors.As(err, new(*tracker.SpawnError)): // It was never admitted, so no event has ended its session's run.
		j.leaveSession(tracker.Snapshot{})
	case s.sessionDir != "" && strings.Contains(err.Error(), s.sessionDir):
		j.binding.ledger.sessions.Lost(j.Session)
		refusal.Message += "; the session is back in the workspace, so run the command again"
	default:
		if hint := cmp.Or(j.outsideHint, j.sandbox().OutOfView(&s.cmd), s.policy.MissingHint(s.StartRequest)); hint != "" {
			refusal.Message += ". " + hint
		}
	}
	return refusal
}

// StartApproved starts a command that a host with a Spawn hook has approved and audited, as
// that host would have without the hook: in the grantee's sandbox, unless it carries no confinement.
func (l *Launcher) StartApproved(ctx context.Context, name string, cmd tracker.Command) (*tracker.Shell, error) {
	b := l.Binding(name)
	if !grant.IsOpen(b.Grant) {
		cmd = policy.Unhooked(cmd)
	}
	unconfined := cmd.Confine == nil && b.Confine != nil
	if unconfined {
		cmd.Env = environ.WithoutCode(cmd.Env, l.untrusted(b.rules))
	}
	// The other host's tracker sees to the rest.
	cmd.Shell = b.Policy.Shell()
	cmd.Confine = nil
	tracker.Unstable.SetTag(&cmd, nil)
	cmd.OnStart = nil
	cmd.KillAfter = 0
	track, err := b.confine(&cmd, unconfined, nil)
	if err != nil {
		return nil, err
	}
	shell, err := l.Tracker.Start(ctx, cmd)
	track(shell)
	return shell, err
}
