// Package tracker runs shell commands for one owner, records what they print
// and how they end, and leaves none of their processes behind.
//
// A shell is one command with all its descendants. Each runs under a
// supervisor: this program's own binary, started again and taken over before
// main. See Options.NoSupervisor.
package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/tracker/internal/output"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Options configure a Tracker. The zero value is ready for use.
type Options struct {
	// RunningShells bounds the live shells of each Command.Group. Zero means 256.
	RunningShells int
	// FinishedShells is how many finished shells are remembered for each group.
	// The oldest are forgotten first, those with unread output last. Zero means 200.
	FinishedShells int
	// OutputPerStream is how many bytes of a stream are retained: the first
	// eighth and the newest rest. Zero means 64 MiB.
	OutputPerStream int64
	// OutputTotal bounds the bytes retained of all streams. Finished shells lose
	// theirs first, and then the longest streams are halved. Zero means 1 GiB.
	OutputTotal int64
	// TempDir is where long output is kept, in an unlinked file. Empty means os.TempDir.
	TempDir string

	// Logger receives what Command.ShowStdin and ShowStdout echo. Nil discards it.
	Logger *slog.Logger
	// Spawn replaces real spawning. Nil starts real processes.
	Spawn SpawnFunc
	// Clock replaces real time. Nil is real time.
	Clock Clock
	// NoSupervisor is for programs that cannot be started a second time, such as
	// C libraries. Shells are then direct children: a descendant that begins its
	// own session may escape, all outlive a crash, and none can be confined.
	// They ignore SIGINT and SIGHUP if the program was started with those ignored.
	NoSupervisor bool
}

// Tracker is one owner's registry of shells. It is safe for concurrent use.
type Tracker struct {
	owner string
	opts  Options
	pool  *proc.Pool // nil without supervisors
	spool *output.Spool

	// mu guards these fields and the groups. Shell has the order of all locks.
	mu       sync.Mutex
	shells   map[string]*Shell
	groups   map[string]*group
	serial   uint64 // counts shells as they start and as they finish
	closed   bool
	starting sync.WaitGroup // the starts that Close must wait for; added to under mu

	observers atomic.Pointer[[]*observer] // replaced under mu
	verbose   atomic.Bool                 // some observer wants output and waits too; set under mu
	// ended is done once Close has delivered the last event.
	ended context.Context
	end   context.CancelFunc

	retained  atomic.Int64 // bytes of output
	reclaimMu sync.Mutex   // held while output is freed, so that one excess is freed once
}

// A group is what the limits on numbers of shells apply to.
type group struct {
	live     int
	finished []*Shell // in the order in which they finished
}

// New returns an empty Tracker. The owner is a name for logs.
func New(owner string, opts Options) *Tracker {
	opts.RunningShells = positiveOr(opts.RunningShells, 256)
	opts.FinishedShells = positiveOr(opts.FinishedShells, 200)
	opts.OutputTotal = positiveOr(opts.OutputTotal, 1<<30)
	opts.OutputPerStream = min(positiveOr(opts.OutputPerStream, 64<<20), opts.OutputTotal)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Clock == nil {
		opts.Clock = realClock{}
	}
	t := &Tracker{owner: owner, opts: opts, spool: output.NewSpool(opts.TempDir), shells: map[string]*Shell{}, groups: map[string]*group{}}
	t.ended, t.end = context.WithCancel(context.Background())
	if !opts.NoSupervisor {
		t.pool = new(proc.Pool)
	}
	return t
}

func positiveOr[N int | int64](n, fallback N) N { return cmp.Or(max(n, 0), fallback) }

func (t *Tracker) isClosed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closed
}

// Get returns the shell with that id.
func (t *Tracker) Get(id string) (*Shell, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, ok := t.shells[id]
	return s, ok
}

// List returns the shells that have one of the statuses, or all if none is
// given, oldest first. StatusRunning also selects those with background children.
func (t *Tracker) List(statuses ...Status) []Snapshot {
	var list []Snapshot
	for _, s := range t.all() {
		now := s.Snapshot()
		if len(statuses) == 0 || slices.Contains(statuses, now.Status) || now.Live() && slices.Contains(statuses, StatusRunning) {
			list = append(list, now)
		}
	}
	return list
}

// all returns the shells that the tracker remembers, oldest first.
func (t *Tracker) all() []*Shell {
	t.mu.Lock()
	shells := slices.Collect(maps.Values(t.shells))
	t.mu.Unlock()
	slices.SortFunc(shells, func(a, b *Shell) int { return cmp.Compare(a.started, b.started) })
	return shells
}

// Terminate ends the shell with that id, as Shell.Terminate does.
func (t *Tracker) Terminate(ctx context.Context, id string) error {
	s, ok := t.Get(id)
	if !ok {
		return fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return s.Terminate(ctx)
}

// Cleanup terminates all live shells in parallel, and returns when they have
// gone. They stay listed, and the tracker stays usable.
func (t *Tracker) Cleanup() error {
	shells := t.all()
	// Signalled together, they share one reading of the process table.
	var stopping sync.WaitGroup
	for _, s := range shells {
		stopping.Go(s.Stop)
	}
	stopping.Wait()
	var errs []error
	for _, s := range shells {
		errs = append(errs, s.awaitEnd(context.Background()))
	}
	return errors.Join(errs...)
}

// Close is Cleanup for good: nothing more can start, and all output is freed.
func (t *Tracker) Close() error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.starting.Wait()
	err := t.Cleanup()
	for _, s := range t.all() {
		s.discard()
	}
	if t.pool != nil {
		t.pool.Close()
	}
	t.end()
	return err
}
