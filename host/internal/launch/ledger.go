package launch

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/session"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A ledger is what one client keeps for one grantee, through reloads.
type ledger struct {
	sessions *session.Set
	// widened has the needs that its sandbox has been given. It is never nil, and is replaced under the launcher's widening.
	widened atomic.Pointer[abi.Needs]

	mu sync.Mutex // guards what follows, and parts of each job; no other lock is taken while it is held
	// starting has a channel for each name that a start has claimed, which is closed when that start is over.
	starting map[string]chan struct{}
	// untold has the jobs that a reply has shown running, and that have since exited.
	untold []*Job
	exits  uint64
	// declined has the destinations, as host:port, to which the user has said no.
	declined map[string]bool
}

func newLedger(workspace string) *ledger {
	book := &ledger{sessions: session.NewSet(workspace), starting: map[string]chan struct{}{}, declined: map[string]bool{}}
	book.widened.Store(new(abi.Needs))
	return book
}

// exit records the end of a job's shell, for the replies that follow.
func (j *Job) exit(final tracker.Snapshot) {
	const shownBytes = 80
	cwd, warning := j.leaveSession(final)
	if j.large {
		j.request.Store(nil)
	}
	book := j.binding.ledger
	book.mu.Lock()
	defer book.mu.Unlock()
	book.exits++
	j.exited = book.exits
	j.cwd = cwd
	j.warning = warning
	j.end = &abi.Ended{ShellID: final.ID, Command: phrase.Clip(final.Command, shownBytes), Status: abi.Status(final.Status), ExitCode: translate.Exit(final).ExitCode, Name: j.Name}
	book.queue(j)
}

// queue puts a job among the untold if it belongs there. The caller holds mu.
func (book *ledger) queue(j *Job) {
	if !j.shown || j.end == nil || j.told {
		return
	}
	if i, found := slices.BinarySearchFunc(book.untold, j, byExit); !found {
		book.untold = slices.Insert(book.untold, i, j)
	}
}

func byExit(a, b *Job) int { return cmp.Compare(a.exited, b.exited) }

// Tell completes a reply about a shell with the caller's hint and warning, the
// shell's session, and the exits of the grantee's other shells that no reply has told of.
func (c *Caller) Tell(shell *tracker.Shell, reply *abi.ShellReply) {
	c.Leave()
	translate.AddHint(reply, c.Hint)
	translate.Warn(reply, c.Warning)
	j := JobOf(shell)
	if reply.Completed {
		j.binding.ledger.mu.Lock()
		reply.Cwd = j.cwd
		translate.Warn(reply, j.warning)
		j.binding.ledger.mu.Unlock()
	}

	const most = 10
	book := c.Binding.ledger
	book.mu.Lock()
	defer book.mu.Unlock()
	tell := func(j *Job) {
		j.told = true
		c.told = append(c.told, j)
	}
	if own := j.binding.ledger == book; own && !reply.Completed {
		j.shown = true
		book.queue(j)
	} else if own && !j.told {
		tell(j)
	}
	book.untold = slices.DeleteFunc(book.untold, func(other *Job) bool {
		if !other.told && other != j && len(other.attendants) == 0 && len(reply.Ended) < most {
			tell(other)
			reply.Ended = append(reply.Ended, *other.end)
		}
		return other.told
	})
	// A plugin that runs command after command must not keep them all.
	c.told = c.told[max(0, len(c.told)-maxUntold):]
}

// maxUntold is how many exits a caller that fails can give back.
const maxUntold = 256

// untell gives back the exits that the caller's replies have taken.
func (c *Caller) untell() {
	for _, j := range c.told {
		book := j.binding.ledger
		book.mu.Lock()
		j.told = false
		book.queue(j)
		book.mu.Unlock()
	}
}
