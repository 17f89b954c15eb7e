package script

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// A process is a tracker.Process that follows a script.
type process struct {
	player         *Player
	command        *Command
	pid            int
	tty            bool
	stdout, stderr *output
	exit           chan tracker.Exit
	tape           *tape // nil unless it is being recorded

	actions []Action // those still to come
	input   string   // written to it, but not yet read
	closed  bool     // its input has ended
	readEOF bool     // an action has taken that end
	signals []syscall.Signal
	ports   []int
	asleep  *timer
	sleep   Action // the one that set asleep
	mustEnd bool   // the test is over
	ended   bool
}

func newProcess(s *Player, c *Command, tty bool) *process {
	p := &process{
		player: s, command: c, pid: firstPID + len(s.processes), tty: tty,
		stdout: newOutput(), stderr: newOutput(), exit: make(chan tracker.Exit, 1),
		actions: append(slices.Clone(c.Actions), Action{Verb: Exit}),
	}
	for i, a := range p.actions {
		if a.Verb == Stdin {
			a.Data = p.typed(a.Data)
		}
		p.actions[i].Data = s.folders.Expand(a.Data)
	}
	return p
}

// next returns the action that the process has come to.
func (p *process) next() Action {
	if p.tape != nil {
		p.writeAhead()
	}
	return p.actions[0]
}

// pop moves past that action.
func (p *process) pop() {
	if p.tape != nil {
		p.command.Actions = append(p.command.Actions, p.actions[0])
	}
	p.actions = p.actions[1:]
}

// act takes the next action, if the process can, and returns what is left to
// do once the player is unlocked. It returns nil if the process is blocked.
func (p *process) act() func() {
	if p.ended {
		return nil
	}
	if p.mustEnd {
		return p.end(tracker.Exit{Signal: syscall.SIGKILL}, "the test ended")
	}
	a := p.next()
	if p.asleep != nil || p.blocked(a) {
		if p.tape != nil {
			p.keepLooking()
		}
		return p.takeSignal(a)
	}
	// A signal is taken only by a blocked process, so that what a script does
	// at once never depends on whether the plugin looked first.
	p.pop()
	switch a.Verb {
	case Stdout, Stderr:
		stream := p.stdout
		if a.Verb == Stderr && !p.tty {
			stream = p.stderr
		}
		return func() { stream.write(a.Data) }
	case Sleep:
		p.sleep = a
		p.asleep = p.player.schedule(a.Duration, func() { p.locked(func() { p.asleep = nil }) })
	case Stdin, EOF:
		rest, ok := strings.CutPrefix(p.input, a.Data)
		if !ok || a.Verb == EOF && rest != "" {
			p.fail(a.Where, "%s got the wrong input\nwant: %s\n got: %s", p.command, describeInput(a.Data, a.Verb == EOF), describeInput(p.input, p.closed))
			p.actions = nil
			p.input = ""
			return p.end(tracker.Exit{Code: 1}, "")
		}
		p.input = rest
		p.readEOF = p.readEOF || a.Verb == EOF
	case Listen:
		p.ports = append(p.ports, a.Number)
	case Exit, Die:
		p.actions = nil
		return p.end(tracker.Exit{Code: a.Number, Signal: a.Signal}, "")
	}
	return func() {}
}

func (p *process) blocked(a Action) bool {
	switch a.Verb {
	case Stdin:
		open := !p.closed || p.tty && p.readEOF // A terminal takes input after an end of file.
		return open && len(p.input) < len(a.Data) && strings.HasPrefix(a.Data, p.input)
	case EOF:
		return !p.closed && p.input == ""
	}
	return a.Verb == Signal || a.Verb == Hang
}

// harmless are the signals that do not end a process which has no handler.
var harmless = []syscall.Signal{
	syscall.SIGCHLD, syscall.SIGCONT, syscall.SIGURG, syscall.SIGWINCH,
	syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU,
}

func (p *process) takeSignal(next Action) func() {
	if len(p.signals) == 0 {
		return nil
	}
	sig := p.signals[0]
	p.signals = p.signals[1:]
	awaited := p.asleep == nil && next.Verb == Signal && next.Signal == sig
	if awaited {
		p.pop()
	}
	if sig != syscall.SIGKILL && (awaited || slices.Contains(p.command.Ignore, sig) || slices.Contains(harmless, sig)) {
		return func() {}
	}
	return p.end(tracker.Exit{Signal: sig}, "it died of "+translate.SignalName(sig))
}

// end reports what the script still expected when, for this reason, it was cut short.
func (p *process) end(exit tracker.Exit, reason string) func() {
	p.ended = true
	p.player.cancel(p.asleep)
	if p.tape != nil {
		p.player.cancel(p.tape.look)
		p.command.Actions = append(p.command.Actions, p.actions...)
	}
	expects := func(a Action) bool { return a.Verb == Stdin || a.Verb == EOF || a.Verb == Signal }
	if i := slices.IndexFunc(p.actions, expects); i >= 0 {
		a := p.actions[i]
		want := describeInput(a.Data, a.Verb == EOF)
		if a.Verb == Signal {
			want = translate.SignalName(a.Signal)
		}
		p.fail(a.Where, "%s still expected %s when %s", p.command, want, reason)
	}
	if p.input != "" {
		p.fail(p.command.Where, "%s was sent input that it never read: %s", p.command, describeInput(p.input, false))
	}
	return func() {
		close(p.stdout.chunks)
		close(p.stderr.chunks)
		p.exit <- exit
		p.player.awaitExit(p.pid)
	}
}

func (p *process) fail(where, format string, args ...any) {
	p.player.failures = append(p.player.failures, failure(where, format, args...))
}

func (p *process) locked(f func()) {
	p.player.mu.Lock()
	defer p.player.mu.Unlock()
	f()
}

func (p *process) Streams() (stdin io.WriteCloser, stdout, stderr io.Reader) {
	return input{p}, p.stdout, p.stderr
}

func (p *process) Signal(sig syscall.Signal) (err error) {
	p.locked(func() {
		p.signals = append(p.signals, sig)
		if p.ended {
			err = os.ErrProcessDone
		} else if p.tape != nil {
			p.tape.source.Signal(sig)
		}
	})
	return err
}

func (p *process) Wait() (tracker.Exit, error) { return <-p.exit, nil }

func (p *process) Pid() int { return p.pid }

func (p *process) Echoes() bool { return p.command.Echoes }

func (p *process) Resize(rows, cols int) error {
	p.locked(func() {
		if p.tape != nil {
			_ = p.tape.source.Resize(rows, cols) // It may have exited, which its script will tell.
		}
	})
	return nil
}

func (p *process) WaitingForInput() (waiting bool) {
	p.locked(func() {
		switch {
		case p.ended || len(p.signals) > 0:
		case p.asleep != nil:
			waiting = p.sleep.reads()
		default:
			a := p.next()
			waiting = a.reads() && (a.Verb == Sleep || p.blocked(a))
		}
	})
	return waiting
}

func (p *process) Listening(port int) bool {
	p.locked(func() {
		if p.tape != nil {
			p.tape.source.Watch(port)
		}
	})
	return slices.Contains(p.Ports(), port)
}

func (p *process) Ports() (ports []int) {
	p.locked(func() {
		if !p.ended {
			ports = slices.Clone(p.ports)
		}
	})
	return ports
}
