package launch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/audit"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker"
)

// Options describe the client that a Launcher serves.
type Options struct {
	Client, Workspace string
	// Only names the grantees that it may use, and nil means all. Narrower gives it less of some.
	Only     []string
	Narrower map[string]grant.Grant
	// Tracker configures the tracker of its shells. Its Logger must be set.
	Tracker tracker.Options
	// Events hears of all that happens. Audit, which may be nil, gets the lines that must come first.
	Events *event.Bus
	Audit  *audit.File
	// Approvals keeps the answer always. HowToApprove says how the user answers a question that was left open.
	Approvals    approval.Store
	HowToApprove func(id string) string
	// Written is shared by the launchers of a host. Nil means one of its own.
	Written *Written
	// Settled is closed once the host's environment is final. Nil means that it is.
	Settled <-chan struct{}
}

// A Launcher starts the shells of one client. It is safe for concurrent use.
type Launcher struct {
	Tracker *tracker.Tracker
	Desk    *approval.Desk

	opts    Options
	scratch sandbox.Scratch
	stopped atomic.Bool
	bound   atomic.Pointer[[]*Binding]

	// widening is held while needs are given or taken back, and while the bindings are replaced.
	// It guards watching, and is taken before the locks of sandboxes and of the Desk.
	widening sync.Mutex
	watching bool

	// Only Bind and Close use these.
	ledgers map[string]*ledger // by grantee
	retired []retiredSandbox
}

// New returns a Launcher that allows nothing until Bind, and until then has nothing that must be closed.
func New(opts Options) *Launcher {
	opts.Written = cmp.Or(opts.Written, new(Written))
	l := &Launcher{opts: opts, Tracker: tracker.New(opts.Client, opts.Tracker), ledgers: map[string]*ledger{}}
	l.bound.Store(new([]*Binding))
	l.Desk = approval.NewDesk(opts.Approvals, tracker.Unstable.Clock(l.Tracker), func(n approval.Notice) {
		l.noteAnswer(n)
		l.publish(event.Source{Client: opts.Client, Plugin: n.Question.Plugin, Tool: n.Question.Tool}, n)
		l.withdrawDenied(n)
	})
	tracker.Unstable.Observe(l.Tracker, false, l.relay)
	return l
}

func (l *Launcher) publish(source event.Source, what any) {
	l.opts.Events.Publish(event.Event{Source: source, What: what})
}

// relay passes on an event of the tracker's, once the shell's job has recorded it.
func (l *Launcher) relay(shell *tracker.Shell, e tracker.Event) {
	j := JobOf(shell)
	if j == noJob {
		l.publish(event.Source{Client: l.opts.Client}, event.Shell{Event: e})
		return
	}
	if e.Kind == tracker.EventExit || e.Kind == tracker.EventStartFailed {
		j.exit(e.Shell)
	}
	l.publish(j.source, event.Shell{Event: e, Cwd: j.dir})
}

// RelayOutput publishes the shells' output and their waits for input too, until stop is called. Those cost work to find.
func (l *Launcher) RelayOutput() (stop func()) {
	return tracker.Unstable.Observe(l.Tracker, true, func(shell *tracker.Shell, e tracker.Event) {
		if e.Kind == tracker.EventOutput || e.Kind == tracker.EventWaiting || e.Kind == tracker.EventMissed {
			l.relay(shell, e)
		}
	})
}

// awaitSettled returns once the host's environment is final, or with the context's error.
func (l *Launcher) awaitSettled(ctx context.Context) error {
	if l.isSettled() {
		return nil
	}
	select {
	case <-l.opts.Settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Launcher) isSettled() bool {
	select {
	case <-l.opts.Settled:
		return true
	default:
		return l.opts.Settled == nil
	}
}

// TempDir returns the TMPDIR of a grantee's next shell. Like a start, it waits for the login shell.
func (l *Launcher) TempDir(ctx context.Context, name string) (string, error) {
	if err := l.awaitSettled(ctx); err != nil {
		return "", err
	}
	b := l.Binding(name)
	if b == nil {
		return "", errors.New("a reload has removed the plugin")
	}
	private, _, err := b.Sandbox.TempDir()
	return cmp.Or(private, b.TempDir()), err
}

// Stop withdraws the open questions and ends the shells, also any that a start under way adds.
func (l *Launcher) Stop() {
	l.stopped.Store(true)
	l.Desk.Close()
	_ = l.Tracker.Cleanup() // Its Close tries again, and reports what is left.
}

// Close frees the sandboxes. The callers must have gone, and the Tracker must be closed.
func (l *Launcher) Close() error {
	var errs []error
	for _, b := range l.Bindings() {
		errs = append(errs, b.Sandbox.Close())
	}
	for _, r := range l.retired {
		errs = append(errs, r.Close())
	}
	return errors.Join(append(errs, l.scratch.Close())...)
}
