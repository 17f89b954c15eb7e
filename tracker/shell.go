package tracker

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/output/screen"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Shell is a handle on one command and its descendants. It is safe for
// concurrent use. Once the tracker forgets a shell, its output is gone.
type Shell struct {
	tracker   *Tracker
	id, group string
	tag       any
	startTime time.Time
	driver    driver // nil if it could not be started
	logs      [2]*output.Log
	screen    *screen.Screen // nil without a terminal
	answerer  *answerer      // likewise
	tee       *tee           // nil without Command.Stdout and Stderr
	attached  chan struct{}  // closed when the shell has its process
	done      chan struct{}  // closed when the exit is recorded

	// The echo and the observers have a queue each, so that an observer can send input, which waits for the echo.
	events, notices eventQueue
	onExit          func(Snapshot)
	echoed          [2]int64 // how far each stream has been echoed; only the queue's goroutine uses it

	// These are guarded by Tracker.mu.
	started, finished uint64 // in the tracker's serial order; finished is zero while it is live
	retains           int

	// Locks are taken in this order: input.mu, signalMu, Tracker.reclaimMu, Tracker.mu,
	// Shell.mu, eventQueue.mu. Reader.changing is taken with none of them held. The locks of
	// logs and screens come last. Command's hooks and the logger are called under none.
	input input

	// signalMu is held from sending a signal until it is noted in sent, and while
	// the final status is worked out, so that the status knows what caused the exit.
	signalMu sync.Mutex
	// exitedAlone, which signalMu guards, means that nothing is left to signal, though gone may not be set yet.
	exitedAlone bool

	mu    sync.Mutex // guards what follows
	state Snapshot
	// gone means that no process is left.
	gone bool
	// streamErr is the first failure of one of the caller's streams.
	streamErr error
	// sent has the signals that reached the shell before it exited.
	sent map[syscall.Signal]bool
	// termination is the latest attempt to end the shell, or nil.
	termination *termination
	// stopTimers has a function to stop each timer that was set for the shell.
	stopTimers []func() bool
	readers    map[string]*Reader
	waiters    map[*waiter]struct{}
	// stdinShown and stdoutShown count the overrides of the echo that are in force.
	stdinShown, stdoutShown overrides
	// activity counts the inputs and outputs that have passed. blockedSince is
	// when the shell was first seen blocked on stdin after the last of them,
	// and longestQuiet is the longest Verdict.Quiet since then.
	activity     uint64
	blockedSince time.Time
	longestQuiet time.Duration
	// inputs counts the inputs alone, and the ends of input. hadInput means that one had bytes.
	inputs   uint64
	hadInput bool
	// announced is how much of each stream has been posted to observers, or has passed without any.
	announced  [2]int64
	inputWatch inputWatch
}

func newShell(t *Tracker, cmd Command) *Shell {
	s := &Shell{
		tracker: t, id: uuid.NewString(), group: cmd.Group, done: make(chan struct{}), onExit: cmd.OnExit,
		tag: cmd.tag, tee: newTee(cmd), attached: make(chan struct{}), activity: 1,
	}
	s.input.drained.L = &s.input.mu
	s.events.init(s, (*Shell).deliver)
	s.notices.init(s, (*Shell).deliverNotice)
	s.notices.claim() // so that no output event can overtake the start's
	s.state = Snapshot{
		ID: s.id, Status: StatusRunning, Command: cmd.String(), Description: cmd.Description, Group: cmd.Group,
		ShowStdin: cmd.ShowStdin, ShowStdout: cmd.ShowStdout,
	}
	for i := range s.logs {
		s.logs[i] = output.NewLog(t.opts.OutputPerStream, t.spool)
	}
	if cmd.TTY {
		s.screen = screen.New(s.logs[Stdout], cmd.Rows, cmd.Cols)
		s.answerer = &answerer{shell: s}
	}
	return s
}

// ID returns the shell's version 4 UUID.
func (s *Shell) ID() string { return s.id }

// Done is closed when the shell has exited and all that it wrote before that
// can be read. Background children may live on.
func (s *Shell) Done() <-chan struct{} { return s.done }

// Stdout returns all that is retained of stdout, and consumes nothing. Past
// Options.OutputPerStream that is the head and the tail, with no mark between.
func (s *Shell) Stdout() []byte { return s.logs[Stdout].Bytes() }

// Stderr is Stdout for stderr.
func (s *Shell) Stderr() []byte { return s.logs[Stderr].Bytes() }

// Snapshot returns the shell's state now.
func (s *Shell) Snapshot() Snapshot {
	s.mu.Lock()
	now, gone := s.state, s.gone
	s.mu.Unlock()
	return s.complete(now, gone)
}

// complete makes a copy of the shell's state fit to hand out.
func (s *Shell) complete(now Snapshot, gone bool) Snapshot {
	if now.Exit != nil {
		now.Exit = new(*now.Exit)
	}
	if now.Status != StatusRunning && !gone {
		now.Background = len(s.driver.Members())
	}
	now.OutputErr = cmp.Or(s.logs[Stdout].Err(), s.logs[Stderr].Err())
	return now
}

// Resize changes the size of the shell's terminal. Zero keeps a dimension as it is.
func (s *Shell) Resize(rows, cols int) error {
	if s.screen == nil {
		return ErrNoTerminal
	}
	oldRows, oldCols := s.screen.Size()
	rows = cmp.Or(rows, oldRows)
	cols = cmp.Or(cols, oldCols)
	if err := checkSize(rows, cols); err != nil || s.isGone() {
		return err
	}
	s.driver.Drain()
	s.screen.Resize(rows, cols)
	return s.driver.Resize(rows, cols)
}

func checkSize(rows, cols int) error {
	if min(rows, cols) < 1 || max(rows, cols) > math.MaxUint16 {
		return fmt.Errorf("a terminal cannot have %d rows and %d columns", rows, cols)
	}
	return nil
}

func (s *Shell) isGone() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gone
}

// sink returns the function that takes in one of the shell's outputs.
func (s *Shell) sink(stream Stream) func([]byte) {
	return func(p []byte) {
		s.tracker.account(s.logs[stream].Append(p))
		if s.tee != nil {
			if err := s.tee.write(stream, p); err != nil {
				s.failStream(err)
			}
		}
		if s.answerer != nil && stream == Stdout {
			s.answerer.hear(p)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.postOutput()
		s.announceOutput(stream, len(p))
		s.noteActivity()
		for w := range s.waiters {
			if w.onOutput {
				w.wake()
			}
		}
	}
}

// noteActivity notes that input or output has passed. The caller holds s.mu.
func (s *Shell) noteActivity() {
	s.activity++
	s.blockedSince = time.Time{}
	s.watchInputSoon()
}

// attach gives a new shell its process.
func (s *Shell) attach(d driver, cmd Command) {
	pid, inner := d.PID(), d.InnerPID()
	s.mu.Lock()
	s.driver = d
	s.state.PID = pid
	s.state.InnerPID = inner
	s.mu.Unlock()
	close(s.attached)
	if cmd.Stdin != nil {
		go s.feed(cmd.Stdin, cmd.ShowStdin)
	}
	if len(cmd.Input) > 0 {
		_ = s.write(cmd.Input, len(cmd.Input), cmd.ShowStdin) // A command need not read its input.
	}
	if len(cmd.Input) > 0 || cmd.CloseStdin {
		s.CloseStdin()
	}
	if s.answerer != nil {
		s.answerer.begin()
	}
	if cmd.KillAfter > 0 {
		s.after(cmd.KillAfter, func() { s.stop(usualGrace, func(state *Snapshot) { state.TimedOut = true }) })
	}
	if p, ok := d.(*proc.Process); ok && cmd.Limits != (Limits{}) {
		go (&limitWatch{shell: s, process: p, limits: cmd.Limits}).watch()
	}
}

// update changes the shell's state and wakes all who wait on it.
func (s *Shell) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	for w := range s.waiters {
		w.wake()
	}
}

// after calls f later, unless the shell's last process has gone by then.
func (s *Shell) after(d time.Duration, f func()) {
	stop := s.tracker.opts.Clock.AfterFunc(d, f)
	s.mu.Lock()
	gone := s.gone
	s.stopTimers = append(s.stopTimers, stop)
	s.mu.Unlock()
	if gone {
		stop()
	}
}
