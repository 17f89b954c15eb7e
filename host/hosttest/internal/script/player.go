package script

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shellhost/shellhost/tracker"
)

// epoch is when every run begins.
var epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// firstPID is above any real process's, on any system.
const firstPID = 1 << 23

// Player is a tracker's Spawn hook and its Clock.
type Player struct {
	folders Folders
	// tracker tells when an exit has been recorded.
	tracker *tracker.Tracker
	// start is nil unless the player records.
	start StartFunc
	// playMu is held while an action is played and the tracker takes it in. It is taken before mu.
	playMu sync.Mutex

	mu        sync.Mutex // guards what follows, and the state of each process
	now       time.Time
	timers    []*timer // soonest first, and then oldest
	timersSet int
	recorded  []*Command
	expected  []*Command
	processes []*process
	failures  []Failure
}

type timer struct {
	at     time.Time
	serial int
	f      func()
	// postpone, unless it is nil, is called with the player locked when the timer is due. If it returns a delay, nothing has happened yet.
	postpone func() time.Duration
}

// NewPlayer returns a player that expects no command yet.
func NewPlayer(folders Folders) *Player { return &Player{folders: folders, now: epoch} }

// Attach names the tracker that uses the player, before anything is started.
func (p *Player) Attach(t *tracker.Tracker) { p.tracker = t }

// Expect adds a command to those that must be started, in order. The caller
// may go on changing it until then.
func (p *Player) Expect(c *Command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected = append(p.expected, c)
}

// Spawn is a tracker.SpawnFunc.
func (p *Player) Spawn(ctx context.Context, cmd tracker.Command) (tracker.Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Recording() {
		return p.record(ctx, cmd)
	}
	errUnexpected := errors.New("the test does not expect this command")
	if len(p.expected) == 0 {
		p.failures = append(p.failures, failure("", "unexpected command\nwant: no more commands\n got: %s", show(cmd.String(), p.folders)))
		return nil, errUnexpected
	}
	c := p.expected[0]
	p.expected = p.expected[1:]
	if f, differs := c.mismatch(cmd, p.folders); differs {
		p.failures = append(p.failures, f)
		return nil, errUnexpected
	}
	if c.Fail != "" {
		return nil, errors.New(p.folders.Expand(c.Fail))
	}
	started := newProcess(p, c, cmd.TTY)
	p.processes = append(p.processes, started)
	return started, nil
}

// Now implements tracker.Clock.
func (p *Player) Now() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}

// AfterFunc implements tracker.Clock.
func (p *Player) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.schedule(d, f)
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.cancel(t)
	}
}

func (p *Player) schedule(d time.Duration, f func()) *timer {
	p.timersSet++
	t := &timer{at: p.now.Add(max(d, 0)), serial: p.timersSet, f: f}
	p.insert(t)
	return t
}

func (p *Player) insert(t *timer) {
	i, _ := slices.BinarySearchFunc(p.timers, t, func(a, b *timer) int { return cmp.Or(a.at.Compare(b.at), a.serial-b.serial) })
	p.timers = slices.Insert(p.timers, i, t)
}

func (p *Player) cancel(t *timer) bool {
	i := slices.Index(p.timers, t)
	if i >= 0 {
		p.timers = slices.Delete(p.timers, i, i+1)
	}
	return i >= 0
}

// Sleep implements tracker.Clock. It plays one event, and leaves it to the
// sleeper to find out whether that was the one that it waited for.
func (p *Player) Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	p.playMu.Lock()
	defer p.playMu.Unlock()
	select {
	case <-wake:
	case <-ctx.Done():
	default:
		p.playOne(p.Now().Add(d))
	}
}

// Advance plays all that happens within d. With zero, that is what the
// processes can do without waiting.
func (p *Player) Advance(d time.Duration) {
	p.playMu.Lock()
	defer p.playMu.Unlock()
	deadline := p.Now().Add(d)
	for played := true; played; {
		played = p.playOne(deadline)
	}
}

// playOne plays the next event. If there is none by the deadline, it moves the
// clock there and returns false.
func (p *Player) playOne(deadline time.Time) bool {
	event := p.nextEvent(deadline)
	if event != nil {
		event()
	}
	return event != nil
}

func (p *Player) nextEvent(deadline time.Time) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, proc := range p.processes {
		if event := proc.act(); event != nil {
			return event
		}
	}
	for len(p.timers) > 0 && !p.timers[0].at.After(deadline) {
		t := p.timers[0]
		p.timers = p.timers[1:]
		p.moveTo(t.at)
		if t.postpone != nil {
			t.at = t.at.Add(t.postpone())
		}
		if !t.at.After(p.now) {
			return t.f
		}
		p.insert(t)
	}
	p.moveTo(deadline)
	return nil
}

// moveTo moves the clock, if that is forward. The caller holds p.mu.
func (p *Player) moveTo(at time.Time) {
	if !at.After(p.now) {
		return
	}
	if p.Recording() {
		time.Sleep(at.Sub(p.now))
	}
	p.now = at
}

// awaitExit returns once the tracker has recorded the exit of a process.
func (p *Player) awaitExit(pid int) {
	for _, snapshot := range p.tracker.List(tracker.StatusRunning) {
		if shell, ok := p.tracker.Get(snapshot.ID); ok && snapshot.PID == pid {
			<-shell.Done()
		}
	}
}

// Failures returns what has gone wrong since it was last called.
func (p *Player) Failures() []Failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	failures := p.failures
	p.failures = nil
	return failures
}

// Unstarted reports the commands that are still expected, and ceases to expect them.
func (p *Player) Unstarted() []Failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	var failures []Failure
	for _, c := range p.expected {
		failures = append(failures, failure(c.Where, "the plugin never started %s", c))
	}
	p.expected = nil
	return failures
}

// End kills the processes that still run, and reports what they were waiting for.
func (p *Player) End() []Failure {
	p.mu.Lock()
	for _, proc := range p.processes {
		proc.mustEnd = true
	}
	p.mu.Unlock()
	p.Advance(0)
	return p.Failures()
}
