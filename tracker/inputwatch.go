package tracker

import (
	"sync/atomic"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

const (
	// busyWatchPause is the least time between two checks that are triggered by input or output.
	busyWatchPause = 20 * time.Millisecond
	// A silent shell is looked at every idleWatchPause, and watchShare later for each one that is watched.
	idleWatchPause = 500 * time.Millisecond
	watchShare     = 20 * time.Millisecond
)

// watchedShells counts the inputWatches of this process whose timers are set.
var watchedShells atomic.Int64

// An inputWatch looks for the moments at which a shell begins to wait for input, while the tracker is
// observed. It rests once it has found one, until input or output passes. Its shell's mu guards it.
// It keeps real time, as a scripted Clock would skip ahead to its timer for ever.
type inputWatch struct {
	open  bool // the shell has a process, and has not exited
	timer *time.Timer
	set   bool // the timer is set, or its look is under way
	soon  bool // it was set because of activity, and the look has not begun
	// lastLook and lastActive are when the last look began, and the last that followed activity.
	lastLook, lastActive time.Time
	// told is the wait of which observers were last told.
	told inputWait
}

// An inputWait tells one wait for input from the next.
type inputWait struct {
	activity, inputs uint64
	reader           proc.Turn
}

// continues reports whether w is still the earlier wait. Output alone
// does not make it another if its reader has slept throughout.
func (w inputWait) continues(earlier inputWait) bool {
	return w.activity == earlier.activity || w.inputs == earlier.inputs && w.reader == earlier.reader && w.reader != proc.Turn{}
}

// beginInputWatch is called once the shell is listed, so that either it or a new observer sets the timer.
func (s *Shell) beginInputWatch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inputWatch.open = true
	s.watchInputSoon()
}

// endInputWatch ends the watch for good. The caller holds s.mu.
func (s *Shell) endInputWatch() {
	s.inputWatch.open = false
	s.inputWatch.rest()
}

func (s *Shell) watchInputAnew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchInputSoon()
}

// watchInputSoon sets the timer for a look. The caller holds s.mu.
func (s *Shell) watchInputSoon() {
	if w := &s.inputWatch; w.open && !w.soon && s.tracker.observed() {
		w.soon = true
		s.setInputWatch(max(firstLookDelay, busyWatchPause-time.Since(w.lastLook)))
	}
}

// setInputWatch sets the timer. The caller holds s.mu.
func (s *Shell) setInputWatch(pause time.Duration) {
	w := &s.inputWatch
	if !w.set {
		w.set = true
		watchedShells.Add(1)
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(pause, s.watchInput)
	} else {
		w.timer.Reset(pause)
	}
}

func (w *inputWatch) rest() {
	if w.set {
		w.timer.Stop()
		w.set = false
		w.soon = false
		watchedShells.Add(-1)
	}
}

// watchInput takes one look, and sets the timer for the next.
func (s *Shell) watchInput() {
	w := &s.inputWatch
	s.mu.Lock()
	w.lastLook = time.Now()
	if w.soon {
		w.lastActive = w.lastLook
		w.soon = false
	}
	s.mu.Unlock()
	settled := s.announceWaiting() || s.input.isClosed()

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case w.soon: // There was activity during the look, which has set the timer.
	case settled || !w.open:
		w.rest()
	default:
		longest := idleWatchPause + time.Duration(watchedShells.Load())*watchShare
		s.setInputWatch(min(max(firstLookDelay, time.Since(w.lastActive)/2), longest))
	}
}

// announceWaiting tells observers if the shell has begun to wait for input. It reports whether there is
// nothing more to look for until input or output passes. A caller that is about to end a wait
// calls it too, as the wait may be younger than the last look. The caller holds no lock.
func (s *Shell) announceWaiting() (settled bool) {
	if !s.tracker.observed() {
		return true
	}
	w := &s.inputWatch
	s.mu.Lock()
	wait := inputWait{inputs: s.inputs}
	settled = !w.open || w.told.activity == s.activity
	s.mu.Unlock()
	if settled {
		return true
	}
	var blocked bool
	wait.activity, blocked = s.blocked(false)
	if !blocked {
		return false
	}
	if p, ok := s.driver.(*proc.Process); ok {
		wait.reader = p.ReaderTurn()
	}
	now := s.Snapshot()

	s.mu.Lock()
	defer s.mu.Unlock()
	if !w.open || wait.inputs != s.inputs || wait.activity < w.told.activity {
		return false
	}
	if !wait.continues(w.told) {
		s.notices.post(event{kind: noticeEvent, notice: &Event{Kind: EventWaiting, Shell: now}})
	}
	w.told = wait
	return true
}
