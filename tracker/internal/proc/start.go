// Package proc is the only code that spawns. It starts a process under a
// supervisor, connects its pipes or terminal, finds and signals its
// descendants, and tells whether they wait for input or listen on a port.
package proc

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc/supervisor"
)

// Spec describes a process to start.
type Spec struct {
	// Program is a path, or a name to look up in the PATH of Env.
	Program   string
	Argv, Env []string
	Dir       string
	// NullStdin makes stdin /dev/null, unless there is a terminal.
	NullStdin bool
	// Rows and Cols, if not zero, ask for a terminal of that size.
	Rows, Cols int
	// OwesAnswer, which a terminal needs, reports whether a query in the output so far has yet to be answered.
	OwesAnswer func() bool
	// Rules, if set, confine it.
	Rules *confine.Rules
	// Stdout and Stderr receive its output, which they must not keep.
	Stdout, Stderr func([]byte)
}

// Start starts a process under a supervisor from pool, or directly if pool is nil.
func Start(pool *Pool, spec Spec) (*Process, error) {
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	path, err := pool.lookPath(spec.Program, dir, spec.Env)
	if err != nil {
		return nil, err
	}
	request := &supervisor.Request{Path: path, Dir: dir, Argv: spec.Argv, Env: spec.Env, Terminal: spec.Rows > 0}
	ends, err := openEnds(pool, spec)
	if err != nil {
		return nil, fmt.Errorf("cannot make the standard streams: %w", err)
	}
	files := slices.Clip(ends.theirs[:])
	if spec.Rules != nil {
		ruleset, filter, release, err := spec.Rules.Prepare()
		if err != nil {
			ends.close()
			return nil, fmt.Errorf("cannot confine it: %w", err)
		}
		defer release()
		request.Filter = filter
		if ruleset != nil {
			request.Landlock = true
			files = append(files, int(ruleset.Fd()))
		}
	}

	p := &Process{pool: pool}
	switch {
	case pool == nil && spec.Rules != nil:
		err = errors.New("cannot confine it without a supervisor")
	case pool == nil:
		err = p.startDirectly(request, files)
	case pool.holder != nil:
		err = p.startIsolated(request, files)
	default:
		err = p.startSupervised(request, files)
	}
	if err != nil {
		ends.close()
		return nil, err
	}
	p.connect(ends, spec)
	return p, nil
}

func (p *Process) startDirectly(request *supervisor.Request, files []int) (err error) {
	if p.pid, err = supervisor.ForkExec(request.Path, request.Argv, request.Attributes(files)); err != nil {
		return p.pool.explain(request, err)
	}
	p.inner = p.pid
	return nil
}

// startIsolated is startSupervised where the supervisor's ids are not the machine's.
func (p *Process) startIsolated(request *supervisor.Request, files []int) error {
	plate, err := newNameplate()
	if err != nil {
		return fmt.Errorf("cannot isolate it: %w", err)
	}
	defer closeAll(plate)
	request.Announce = true
	err = p.startSupervised(request, append(files, plate))
	p.pid = readNameplate(plate)
	return err
}

// errUnread means that a supervisor died before it read a request.
var errUnread = errors.New("cannot reach a new supervisor")

func (p *Process) startSupervised(request *supervisor.Request, files []int) error {
	encoded := request.Encode()
	for c := p.pool.takeIdle(); c != nil; c = p.pool.takeIdle() {
		// One that died while idle is no reason to fail.
		if err := p.startUnder(c, request, encoded, files); !errors.Is(err, errUnread) {
			return err
		}
	}
	defer admitSupervisor()()
	c, err := p.pool.startSupervisor()
	if err != nil {
		return fmt.Errorf("cannot start a supervisor: %w", err)
	}
	if err = p.startUnder(c, request, encoded, files); err == nil {
		reserveThreads()
	}
	return err
}

// startUnder has c start the process. If that fails, c is put back or closed.
func (p *Process) startUnder(c *supervisorConn, request *supervisor.Request, encoded []byte, files []int) error {
	var event supervisor.Event
	err := c.send(encoded, files)
	if err == nil {
		event, err = c.answer()
	}
	// A supervisor that took the request and was killed may have started it: Wait then kills what it left.
	if event.Kind == supervisor.Started || errors.Is(err, io.EOF) && !c.crashed() {
		p.conn = c
		p.pid = event.Value
		p.inner = event.Value
		p.earlierTicks = event.Ticks
		return nil
	}
	errno := syscall.Errno(event.Value)
	if (event.Kind == supervisor.SpawnFailed || event.Kind == supervisor.ConfineFailed) && !isShortage(errno) {
		p.pool.put(c)
	} else if status := c.close(); isCrash(status) { // In a shortage, closing one frees threads and descriptors.
		return fmt.Errorf("its supervisor died before it could start it, as one does that can get no thread or no memory: %w", syscall.EAGAIN)
	}
	switch event.Kind {
	case supervisor.SpawnFailed:
		return p.pool.explain(request, errno)
	case supervisor.ConfineFailed:
		return fmt.Errorf("cannot confine it: %w", errno)
	case supervisor.NoSubreaper:
		return fmt.Errorf("this kernel has no subreapers, without which descendants could outlive their shell (PR_SET_CHILD_SUBREAPER: %w); "+
			"an old gVisor lacks them and a seccomp profile may deny them, so use a newer runtime or allow that call", errno)
	case supervisor.SetupFailed:
		return fmt.Errorf("a new supervisor cannot list its descriptors: %w", errno)
	}
	return fmt.Errorf("%w: %w", errUnread, err)
}

// isCrash reports whether Go's runtime gave up, with or without the C library.
func isCrash(status syscall.WaitStatus) bool {
	return status.ExitStatus() == 2 || status.Signal() == syscall.SIGABRT
}

// isShortage reports whether err is for lack of processes, descriptors or memory, and so may be temporary.
func isShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == unix.EAGAIN || errno == unix.EMFILE || errno == unix.ENFILE || errno == unix.ENOMEM
}
