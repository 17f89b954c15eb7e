package proc

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// ErrSupervisorDied is Wait's error if something killed the supervisor.
var ErrSupervisorDied = errors.New("its supervisor was killed, so its exit status is lost; all of its processes that could be found were ended")

// Process is a started process with all its descendants. One goroutine calls
// Wait, WaitAlone and Close, in that order; the rest is safe for concurrent use.
type Process struct {
	streams
	pool *Pool
	// pid is the machine's id of the process and of its group. If it is isolated, inner is the
	// one that it sees, and pid is zero if the whole group had gone before the host could ask.
	pid, inner int
	// earlierTicks is the processor time of the shells that its supervisor served before.
	earlierTicks int
	// reader is the thread that Probe last found reading stdin, or zero if it could only guess.
	reader atomic.Int32

	// mu guards what follows, and is held while signalling. The supervisor goes back to
	// the pool under it, so that no signal can reach the next shell that it serves.
	// It is taken before Pool.mu, a pump's mu and the lock of the process table.
	mu     sync.Mutex
	conn   *supervisorConn // nil without a supervisor, and once gone
	exited bool
	gone   bool // it and all its descendants have exited
}

// Exit is how a process ended.
type Exit struct {
	Code   int
	Signal syscall.Signal // zero unless it died of one
	Alone  bool           // no descendant outlives it
}

// A member is a live process in a tree.
type member struct {
	pid int
	status
}

// status is what the kernel says of a process.
type status struct {
	state                  byte // as ps shows it
	parent, group, session int
	threads                int
	resident               int    // pages
	ticks, childTicks      int    // of processor time: its own, and that of the children that it has reaped
	start                  uint64 // with its id, this tells it from any later process
}

// A scope says which processes make up a tree: these, and their descendants.
type scope struct {
	parent  int    // the children of this supervisor
	session int    // the members of this session
	streams []file // later processes that have one of these as a standard stream
	since   uint64 // when the supervisor started, in case it is hidden
}

// A sight says how much of a scope could be read from the kernel.
type sight int

const (
	seesAll    sight = iota
	seesSome         // the system hides some kinds of process
	unreadable       // it could not be read just now, so what was found may be out of date
)

// PID returns the id of the process that was started.
func (p *Process) PID() int { return p.pid }

// InnerPID returns that id as the process itself sees it.
func (p *Process) InnerPID() int { return p.inner }

// Wait returns once the process has exited and all that it wrote has been delivered.
func (p *Process) Wait() (Exit, error) {
	defer p.Drain()
	var status syscall.WaitStatus
	var alone bool
	if p.conn == nil {
		var err error
		if status, err = reap(p.pid); err != nil {
			p.noteExit(true)
			return Exit{Alone: true}, err
		}
		alone = p.sessionEmpty(true)
	} else {
		event, err := p.conn.next()
		if err != nil {
			p.killOrphans()
			return Exit{Alone: true}, ErrSupervisorDied
		}
		status = syscall.WaitStatus(event.Value)
		alone = event.Kind == supervisor.ExitedAlone
	}
	p.noteExit(alone)
	if status.Signaled() {
		return Exit{Signal: status.Signal(), Alone: alone}, nil
	}
	return Exit{Code: status.ExitStatus(), Alone: alone}, nil
}

// WaitAlone returns once the descendants that outlived the process have gone
// too, and all that they wrote has been delivered.
func (p *Process) WaitAlone() error {
	defer p.Drain()
	if p.conn == nil {
		for !p.sessionEmpty(false) {
			time.Sleep(50 * time.Millisecond) // Only a parent can wait for a process.
		}
	} else if _, err := p.conn.next(); err != nil {
		p.killOrphans()
		return ErrSupervisorDied
	}
	p.noteExit(true)
	return nil
}

func (p *Process) sessionEmpty(exact bool) bool {
	left, seen := members(scope{session: p.pid}, exact)
	return len(left) == 0 && seen != unreadable
}

// noteExit records that the process has exited, and whether its descendants have too.
func (p *Process) noteExit(gone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exited = true
	p.gone = gone
	if gone && p.conn != nil {
		p.pool.put(p.conn)
		p.conn = nil
	}
}

// killOrphans kills what a dead supervisor left.
func (p *Process) killOrphans() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn.holder != nil {
		p.conn.reapInside(true)
	} else {
		p.killStrays()
	}
	p.conn.close()
	p.conn = nil
	p.exited = true
	p.gone = true
}

// killStrays kills orphans that no holder has adopted, as far as they can still be told from unrelated processes.
func (p *Process) killStrays() {
	orphans := scope{parent: p.conn.pid, since: p.conn.born, streams: p.identities()}
	if !p.exited {
		orphans.session = p.pid
		p.signalGroup(nil, p.pid, unix.SIGKILL) // This needs no /proc.
	}
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		left, seen := members(orphans, true)
		if len(left) == 0 && seen != unreadable {
			break
		}
		for _, m := range left {
			m.signal(unix.SIGKILL)
		}
	}
}

// members returns the live processes of the tree. The caller holds p.mu.
func (p *Process) members(exact bool) ([]member, sight) {
	switch {
	case p.gone:
		return nil, seesAll
	case p.conn == nil || !subreapers:
		return members(scope{session: p.pid}, exact)
	}
	return members(scope{parent: p.conn.pid}, exact)
}

// Members returns the ids of the live processes of the tree. A lone zero
// stands for processes that live on but cannot be seen.
func (p *Process) Members() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	tree, seen := p.members(false)
	if len(tree) == 0 && seen != seesAll {
		return []int{0}
	}
	var pids []int
	for _, m := range tree {
		pids = append(pids, m.pid)
	}
	return pids
}

// Verdict is whether a tree waits for input.
type Verdict struct {
	// Blocked means that it has read all input, nothing in it is running, and a thread waits to read more.
	Blocked bool
	// Quiet is how long it must stay so, if a timer or another source could yet wake it.
	Quiet time.Duration
	// Guess means that Blocked can be trusted only if the tree shows a prompt. Either the tree is asleep but could
	// not be inspected, or it has had no input yet and one of its threads is in a timed sleep, so may still be working.
	Guess bool

	reader int // the thread that reads
}

// A Turn identifies a thread and how often it has been scheduled, so it changes whenever that thread runs. The zero Turn is unknown.
type Turn struct {
	thread int
	runs   string
}

var guess = Verdict{Blocked: true, Quiet: time.Second, Guess: true}

// Probe looks at whether the tree waits for input. If that is expected soon,
// it gives the tree a moment: the runtime's own timers take a millisecond at least.
func (p *Process) Probe(soon bool) Verdict {
	if p.in == nil {
		return Verdict{}
	}
	for tries := 1; ; tries++ {
		verdict := p.lookBeyondAnswers()
		if verdict.Blocked {
			p.reader.Store(int32(verdict.reader))
		}
		if verdict.Blocked || !soon || tries == 3 {
			return verdict
		}
		pause()
	}
}

func (p *Process) look() Verdict {
	if p.inputPending() {
		return Verdict{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.probe()
}
