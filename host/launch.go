package host

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
)

// A launch is a start on its way from the request to the tracker.
type launch struct {
	req   *abi.StartRequest
	size  int  // of the request, in bytes
	waits bool // the call will wait on the shell
	cmd   tracker.Command
	// sessionDir is the session's folder, if the shell is to begin there.
	sessionDir string
	// approved is the question to which the user has agreed, or nil.
	approved *approval.Question
}

// prepare holds the request to the plugin's grant, and makes its command.
func (c *call) prepare(l *launch) (refusal *abi.Refusal) {
	req, p := l.req, c.plugin
	req.Unconfined = req.Unconfined && p.confine != nil
	if refusal := p.permits(req); refusal != nil {
		return refusal
	}
	if req.Session != "" && c.client.host.cfg.Spawn != nil {
		return abi.Refuse(abi.CodeDenied, "this host runs its commands elsewhere, where it cannot keep a session; give cwd and env instead")
	}
	if req.Session != "" && req.Cwd == "" {
		if l.approved == nil { // The folder that the user was shown stays, though the session may move on.
			l.sessionDir = p.jobs.sessions.Dir(req.Session)
		}
		inSession := *req
		inSession.Cwd, req = l.sessionDir, &inSession
	}
	l.cmd, refusal = p.policy.Start(req)
	return refusal
}

// permits checks the parts of a request that are not the policy's.
func (b *binding) permits(req *abi.StartRequest) *abi.Refusal {
	unconfined := req.Unconfined && b.confine != nil
	switch {
	case req.Session != "" && unconfined:
		return abi.Refuse(abi.CodeInvalid, "an unconfined command has no session; leave session out, and give cwd and env")
	case req.Session != "" && !b.isOpen():
		return abi.Refuse(abi.CodeDenied, "%s may not use session: that needs a grant which allows any command; give cwd instead", b.Name)
	case unconfined && !b.confine.Ask:
		return abi.Refuse(abi.CodeDenied, "%s may not ask to run a command unconfined: its grant lacks confine.ask, which the user can set; leave unconfined out", b.Name)
	}
	return nil
}

// launch starts a command that has passed every check.
func (c *call) launch(ctx context.Context, l *launch) (*tracker.Shell, *abi.Refusal) {
	req := l.req
	cmd := &l.cmd
	j := c.newJob(l)
	cmd.TTY = req.TTY
	cmd.Rows = req.Rows
	cmd.Cols = req.Cols
	cmd.Group = c.plugin.Name
	cmd.Description = phrase.Clip(req.Description, maxShown)
	cmd.Tag = j
	cmd.KillAfter = milliseconds(req.KillAfter)
	cmd.Limits = c.plugin.EachShell
	cmd.ShowStdin = valueOr(req.ShowStdIn, false)
	cmd.ShowStdout = valueOr(req.ShowStdout, false)
	cmd.CloseStdin = cmd.CloseStdin || j.unconfined
	track, err := j.sandbox.Apply(cmd)
	if err != nil {
		return nil, refusalFor(abi.CodeDenied, "nothing was started, since it could not be confined", err)
	}
	endSession, err := j.enterSession(cmd, req.Env, c.client.workspace)
	if err != nil {
		track(nil)
		return nil, cmp.Or(knownRefusal(err), refusalFor(abi.CodeSpawnFailed, "nothing was started, since its session could not be set up", err))
	}
	c.setHooks(l, j, endSession)

	shell, err := c.client.tracker.Start(ctx, *cmd)
	track(shell)
	if err != nil {
		return nil, c.refuseStart(l, j, err, endSession)
	}
	j.shell.Store(shell)
	c.started = append(c.started, shell)
	if c.client.isClosed() { // Close may have ended the other shells before this one was listed.
		shell.Stop()
	}
	return shell, nil
}

func (c *call) newJob(l *launch) *job {
	p, kept := c.plugin, *l.req
	j := &job{
		jobs: p.jobs, source: c.source, name: kept.Name, session: kept.Session, dir: l.cmd.Dir,
		policy: p.policy, limits: p.EachShell, asked: l.approved != nil, unconfined: kept.Unconfined,
	}
	if !j.unconfined {
		j.confine, j.sandbox = p.confine, p.sandbox
	}
	kept.StdinContent = strings.Clone(kept.StdinContent[:min(1, len(kept.StdinContent))])
	j.request.Store(&kept)
	return j
}

// refuseStart words the error of a start that the tracker could not make.
func (c *call) refuseStart(l *launch, j *job, err error, endSession sessionEnd) *abi.Refusal {
	refusal := cmp.Or(knownRefusal(err), refusalFor(abi.CodeSpawnFailed, "nothing was started", err))
	switch {
	case !errors.As(err, new(*tracker.SpawnError)): // OnExit has not been called.
		endSession(tracker.Snapshot{})
	case l.sessionDir != "" && strings.Contains(err.Error(), l.sessionDir):
		j.jobs.sessions.Lost(j.session)
		refusal.Message += "; the session is back in the workspace, so run the command again"
	default:
		if hint := j.policy.MissingHint(l.req); hint != "" {
			refusal.Message += ". " + hint
		}
	}
	return refusal
}

// setHooks has a shell's start audited before anything runs, and its exit recorded and published.
func (c *call) setHooks(l *launch, j *job, endSession sessionEnd) {
	cmd := &l.cmd
	subject := event.Subject{Command: cmd.String(), Cwd: cmd.Dir}
	hasInput := len(cmd.Input) > 0
	cmd.OnStart = func(shell *tracker.Shell) error {
		if l.req.Format == abi.FormatScreen {
			if err := shell.CheckScreen(0, 0); err != nil {
				return err
			}
		}
		subject.ShellID = shell.ID()
		if err := c.client.host.audit.RecordStart(c.source, subject); err != nil {
			return abi.Refuse(abi.CodeDenied, "nothing was started: %s", withLimit(err))
		}
		if hasInput {
			c.publish(event.Input{ShellID: shell.ID()})
		}
		c.hold(shell)
		if l.waits {
			c.attend(j)
		}
		return nil
	}
	// The shell outlives the call, so this hook keeps none of the call's state.
	const largeRequest = 16 << 10
	events, large := &c.client.events, l.size > largeRequest
	cmd.OnExit = func(s tracker.Snapshot) {
		cwd, warning := endSession(s)
		j.noteExit(s, cwd, warning)
		if large && !s.Live() {
			j.request.Store(nil)
		}
		events.Publish(event.Event{Source: j.source, What: event.Exit{Shell: s, Cwd: j.dir}})
	}
}
