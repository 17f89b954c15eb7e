package host

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/policy"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/session"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A job is what the host knows of a shell that a plugin has started. It is the
// shell's tag, and so lasts as long as the tracker remembers the shell.
type job struct {
	jobs          *jobs
	source        event.Source
	name, session string
	dir           string
	// What it was started under. The last two are nil if it is not confined.
	policy  *policy.Policy
	confine *sandbox.Grant
	sandbox *sandbox.Sandbox
	limits  tracker.Limits
	// asked means that the user agreed to it, and unconfined that it left its plugin's confinement so.
	asked, unconfined bool

	// request has only the beginning of its stdinContent. A large one is dropped when the shell has ended.
	request atomic.Pointer[abi.StartRequest]
	shell   atomic.Pointer[tracker.Shell]
	hinted  atomic.Bool // a reply has had the policy's hint

	// These are guarded by jobs.mu.
	attendants []*attendant
	declined   []string   // the destinations to which the user has said no
	end        *abi.Ended // nil until it has exited
	exited     uint64     // its place in the order of exits
	shown      bool       // a reply has shown it running
	told       bool       // a reply has shown its exit
	// cwd is its session's folder after it, and warning says why the session's state was not kept.
	cwd, warning string
}

// noJob stands in for a shell that no plugin started, and never changes.
var noJob = &job{jobs: new(jobs)}

func jobOf(shell *tracker.Shell) *job {
	if shell != nil {
		if j, ok := shell.Tag().(*job); ok {
			return j
		}
	}
	return noJob
}

// jobs is what one client keeps for one plugin, through reloads.
type jobs struct {
	sessions *session.Set

	mu sync.Mutex // guards what follows, and parts of each job; no other lock is taken while it is held
	// starting has a channel for each name that a start has claimed, which is closed when that is over.
	starting map[string]chan struct{}
	// untold has the jobs that a reply has shown running, and that have since exited.
	untold []*job
	exits  uint64
}

func newJobs(sessions *session.Set) *jobs {
	return &jobs{sessions: sessions, starting: map[string]chan struct{}{}}
}

// A sessionEnd is called when a shell has exited, or has not started. It returns what the reply says of its session.
type sessionEnd func(tracker.Snapshot) (cwd, warning string)

// enterSession has a command begin in the state of its session, if it has one.
func (j *job) enterSession(cmd *tracker.Command, env map[string]string, workspace string) (sessionEnd, error) {
	sessions := j.jobs.sessions
	switch {
	case j.session == "":
		return func(tracker.Snapshot) (cwd, warning string) { return "", "" }, nil
	case j.asked: // A function or a PATH from the session would make it another command than the user saw.
		return func(tracker.Snapshot) (cwd, warning string) { return cmp.Or(sessions.Dir(j.session), workspace), "" }, nil
	}
	run, err := sessions.Begin(j.session, cmd, env, j.sandbox)
	if err != nil {
		return nil, err
	}
	return run.End, nil
}

// noteExit records a shell's exit, for the replies that follow.
func (j *job) noteExit(final tracker.Snapshot, cwd, warning string) {
	const shownBytes = 80
	end := &abi.Ended{ShellID: final.ID, Command: phrase.Clip(final.Command, shownBytes), Status: abi.Status(final.Status), ExitCode: translate.Exit(final).ExitCode, Name: j.name}
	j.jobs.mu.Lock()
	defer j.jobs.mu.Unlock()
	j.jobs.exits++
	j.end = end
	j.exited = j.jobs.exits
	j.cwd = cwd
	j.warning = warning
	j.queue()
}

// queue puts the job among the untold if it belongs there. The caller holds jobs.mu.
func (j *job) queue() {
	if list := j.jobs; j.shown && j.end != nil && !j.told {
		if i, found := slices.BinarySearchFunc(list.untold, j, byExit); !found {
			list.untold = slices.Insert(list.untold, i, j)
		}
	}
}

func byExit(a, b *job) int { return cmp.Compare(a.exited, b.exited) }

// tell completes a reply about j with what its job knows, and with the exits of the plugin's other shells.
func (c *call) tell(j *job, reply *abi.ShellReply) {
	c.leave()
	j.jobs.mu.Lock()
	if reply.Completed {
		reply.Cwd = j.cwd
		if j.warning != "" {
			warn(reply, j.warning)
		}
	}
	j.jobs.mu.Unlock()

	const most = 10
	list := c.plugin.jobs
	list.mu.Lock()
	defer list.mu.Unlock()
	if j.jobs == list && !reply.Completed {
		j.shown = true
		j.queue()
	} else if j.jobs == list && !j.told {
		j.told, c.told = true, append(c.told, j)
	}
	list.untold = slices.DeleteFunc(list.untold, func(other *job) bool {
		if !other.told && other != j && len(other.attendants) == 0 && len(reply.Ended) < most {
			other.told, c.told = true, append(c.told, other)
			reply.Ended = append(reply.Ended, *other.end)
		}
		return other.told
	})
	// As with holds, a plugin that runs command after command must not keep them all.
	c.told = c.told[max(0, len(c.told)-maxUntold):]
}

// maxUntold is how many exits a call that fails can give back.
const maxUntold = 256

// untell gives back the exits that a call has taken whose result nobody will get.
func (c *call) untell() {
	for _, j := range c.told {
		j.jobs.mu.Lock()
		j.told = false
		j.queue()
		j.jobs.mu.Unlock()
	}
}
