package script

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/tracker"
)

// While recording, the tracker still sees only a scripted process. Its script is written one action ahead, from
// what the real process does. Nothing that the tracker has seen is changed afterwards, so a replay of the
// finished script goes the same way, however the real streams were ordered, split or timed.

// The real process is polled often after it has started or been sent something, and then less often.
const minLookPause, maxLookPause = 10 * time.Millisecond, 100 * time.Millisecond

// A Source is a real process that is being recorded.
type Source interface {
	// Look returns what the process has done since the last look, and whether it now waits for input.
	// It first gives the process that long to exit or to block.
	Look(patience time.Duration) (actions []Action, reading bool)
	// Watch has later looks try a port, for a system that does not list a process's ports.
	Watch(port int)
	Write(data []byte)
	CloseInput()
	Signal(sig syscall.Signal)
	Resize(rows, cols int) error
}

// A StartFunc starts the real process of a command.
type StartFunc func(context.Context, tracker.Command) (Source, error)

// NewRecorder returns a player that takes any command, and writes its script. Its time takes real time.
func NewRecorder(folders Folders, start StartFunc) *Player {
	p := NewPlayer(folders)
	p.start = start
	return p
}

// Recording reports whether the player came from NewRecorder.
func (p *Player) Recording() bool { return p.start != nil }

// Recorded returns the commands that were started since it was last called. Their actions grow until End.
func (p *Player) Recorded() []*Command {
	p.mu.Lock()
	defer p.mu.Unlock()
	recorded := p.recorded
	p.recorded = nil
	return recorded
}

// record is Spawn for a recorder. The caller holds p.mu.
func (p *Player) record(ctx context.Context, cmd tracker.Command) (tracker.Process, error) {
	c := &Command{Line: cmd.String(), Dir: RelativeDir(cmd, p.folders.Workspace), Echoes: cmd.TTY}
	p.recorded = append(p.recorded, c)
	source, err := p.start(ctx, cmd)
	if err != nil {
		c.Fail = err.Error()
		return nil, err
	}
	started := newProcess(p, c, cmd.TTY)
	started.actions = nil
	started.tape = &tape{source: source, stirred: p.now}
	// A pipe that is closed from the start needs no action. A terminal does, as input may follow.
	started.readEOF = !cmd.TTY && (len(cmd.Input) > 0 || cmd.CloseStdin)
	p.processes = append(p.processes, started)
	return started, nil
}

// A tape is the state of a process whose script is being written. The player's mu guards it.
//
// While the real process does nothing, the script ends in a Hang. That becomes a Stdin, an EOF or a Signal
// when one is sent, or a Sleep when the real process moves by itself. Until then all five look the same.
type tape struct {
	source Source
	// stirred is when the process was started, or last sent something.
	stirred time.Time
	// look is the timer of the next look, while the process hangs.
	look *timer
}

// writeAhead makes sure that the script has a next action, and that it takes what has been sent.
func (p *process) writeAhead() {
	sent, pending := p.sent()
	switch hangs := len(p.actions) > 0 && p.actions[0].Verb == Hang; {
	case pending && (hangs || len(p.actions) == 0):
		if hangs {
			sent = sent.WithReading(p.actions[0].reads())
		}
		p.player.cancel(p.tape.look)
		p.actions = []Action{sent}
		p.tape.look = nil
		p.tape.stirred = p.player.now
	case len(p.actions) == 0:
		p.actions = orHang(p.tape.source.Look(minLookPause))
	case p.actions[0].Final() && p.input != "": // A script must read all its input, though a program need not.
		p.actions = slices.Insert(p.actions, 0, sent.WithReading(false))
	}
}

// sent returns the action that takes what the process has been sent, if there is any.
func (p *process) sent() (Action, bool) {
	switch {
	case p.input != "":
		return Action{Verb: Stdin, Data: p.input}, true
	case p.closed && !p.readEOF:
		return Action{Verb: EOF}, true
	case len(p.signals) > 0 && p.signals[0] != syscall.SIGKILL:
		return Action{Verb: Signal, Signal: p.signals[0]}, true
	}
	return Action{}, false
}

func orHang(actions []Action, reading bool) []Action {
	if n := len(actions); n > 0 && actions[n-1].Final() {
		return actions
	}
	return append(actions, Action{Verb: Hang}.WithReading(reading))
}

// keepLooking sets the timer of a process that hangs, at the point where a replay sets that of its Sleep.
func (p *process) keepLooking() {
	t := p.tape
	player := p.player
	if t.look != nil || p.actions[0].Verb != Hang {
		return
	}
	pause := func() time.Duration {
		return min(max(minLookPause, player.now.Sub(t.stirred)/4), maxLookPause).Round(minLookPause)
	}
	since := player.now
	wasReading := p.actions[0].reads()
	t.look = player.schedule(pause(), func() {})
	t.look.postpone = func() time.Duration {
		actions, reading := t.source.Look(0)
		if len(actions) == 0 && reading == wasReading {
			return pause()
		}
		p.actions[0] = Action{Verb: Sleep, Duration: player.now.Sub(since)}.WithReading(wasReading)
		p.pop()
		p.actions = orHang(actions, reading)
		t.look = nil
		return 0
	}
}
