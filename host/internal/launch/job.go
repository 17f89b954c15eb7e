package launch

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/session"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A Job is what is known of a shell that a Caller has started. It is the
// shell's tag, and so lasts as long as the tracker remembers the shell.
type Job struct {
	Name, Session string

	source  event.Source
	binding *Binding // that it was started under
	// terms are the binding's, with the variables that needs have let through.
	terms *grant.Terms
	dir   string
	// asked means that the user agreed to it, and unconfined that it left its confinement so.
	asked, unconfined bool
	// outsideHint says what an unconfined command did not find.
	outsideHint string
	// leaveSession is called when the shell has exited, or has not started. It returns what the reply says of its session.
	leaveSession func(tracker.Snapshot) (cwd, warning string)

	// request has only the beginning of its stdinContent. One that is large is dropped when the shell exits.
	request atomic.Pointer[abi.StartRequest]
	large   bool
	hinted  atomic.Bool // a reply has had the policy's hint

	// The ledger's mutex guards these.
	attendants []*attendant
	lapsed     []string   // the destinations whose questions got no answer in time
	end        *abi.Ended // nil until it has exited
	exited     uint64     // its place in the order of exits
	shown      bool       // a reply has shown it running
	told       bool       // a reply has shown its exit
	// cwd is its session's folder after it, and warning says why the session's state was not kept.
	cwd, warning string
}

// noJob stands in for a shell that was started on the tracker itself, and never changes.
var noJob = &Job{binding: &Binding{ledger: new(ledger)}}

// JobOf returns a shell's job, which is empty if no Caller started it.
func JobOf(shell *tracker.Shell) *Job {
	if shell != nil {
		if j, ok := tracker.Unstable.Tag(shell).(*Job); ok {
			return j
		}
	}
	return noJob
}

func (c *Caller) newJob(s *start) *Job {
	const largeRequest = 16 << 10
	j := &Job{
		Name: s.Name, Session: s.Session, source: c.Source, binding: c.Binding, terms: s.terms, dir: s.cmd.Dir,
		asked: s.approved != nil, unconfined: s.Unconfined, large: s.Size > largeRequest,
	}
	if j.unconfined {
		j.outsideHint = s.policy.OutsideHint(s.terms.Policy, s.StartRequest)
	}
	kept := *s.StartRequest
	kept.StdinContent = strings.Clone(kept.StdinContent[:min(1, len(kept.StdinContent))])
	j.request.Store(&kept)
	return j
}

// sandbox returns the one that the shell runs in, or nil.
func (j *Job) sandbox() *sandbox.Sandbox {
	if j.unconfined {
		return nil
	}
	return j.binding.Sandbox
}

// enterSession has a command begin in the state of its session, if it has one. env is the request's own.
func (c *Caller) enterSession(j *Job, cmd *tracker.Command, env map[string]string) error {
	l, sessions := c.launcher, j.binding.ledger.sessions
	switch {
	case j.Session == "":
		j.leaveSession = func(tracker.Snapshot) (cwd, warning string) { return "", "" }
		return nil
	case j.asked: // A function or a PATH from the session would make it another command than the user saw.
		j.leaveSession = func(tracker.Snapshot) (cwd, warning string) {
			return cmp.Or(sessions.Dir(j.Session), l.opts.Workspace), ""
		}
		return nil
	}
	var folder session.Folder
	var err error
	if box := j.sandbox(); box != nil {
		folder.Confined = true
		folder.Outside, folder.Inside, err = box.SessionFolder()
	} else {
		folder.Outside, err = l.scratch.Path(j.binding.rules.sandboxes, l.opts.Workspace)
		folder.Inside = folder.Outside
	}
	if err != nil {
		return err
	}
	run, err := sessions.Begin(j.Session, cmd, env, folder)
	if err == nil {
		j.leaveSession = run.End
	}
	return err
}

// Explain adds to a reply about a shell the hint and the warnings of its sandbox, its limits and its grant.
// If the caller has waited for a port, which is otherwise zero, the sandbox publishes it.
func Explain(shell *tracker.Shell, reply *abi.ShellReply, port int) {
	j := JobOf(shell)
	hint, warnings := j.sandbox().Review(shell, reply, port)
	for _, text := range warnings {
		translate.Warn(reply, text)
	}
	const mend = "Run fewer jobs at once, or ask the user to raise eachShell."
	switch limits := j.binding.limits; tracker.Resource(reply.Exceeded) {
	case tracker.ResourceMemory:
		hint = fmt.Sprintf("The shell was terminated for using more than %.0f MiB of memory. %smemory.", float64(limits.Memory)/(1<<20), mend)
	case tracker.ResourceProcesses:
		hint = fmt.Sprintf("The shell was terminated for having more than %d processes. %sprocesses.", limits.Processes, mend)
	}
	if reply.Completed && hint == "" {
		hint = j.policyHint(reply)
	}
	translate.AddHint(reply, hint)
}

// policyHint says, once, what the grant has kept from a shell that has exited.
func (j *Job) policyHint(reply *abi.ShellReply) string {
	if j == noJob {
		return ""
	}
	req := cmp.Or(j.request.Load(), new(abi.StartRequest))
	hint := cmp.Or(j.outsideHint, j.terms.Policy.Hint(req, reply.Status == abi.StatusError, reply.Stdout, reply.Stderr))
	if hint == "" || j.hinted.Swap(true) {
		return ""
	}
	return hint
}
