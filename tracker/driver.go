package tracker

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// A driver is a shell's processes: a *proc.Process, which documents these
// methods, or an externalDriver.
type driver interface {
	PID() int
	InnerPID() int
	Wait() (proc.Exit, error)
	WaitAlone() error
	Drain()
	Close()

	Members() []int
	SignalAll(...syscall.Signal) bool
	SignalGroup(syscall.Signal) bool
	Purge()
	ResumeSupervisor()

	TryWrite([]byte) (int, error)
	Write([]byte) error
	TryCloseInput() bool
	CloseInput()
	TypedSignals([]byte) []syscall.Signal
	Resize(rows, cols int) error
	AwaitAsker() proc.Readiness
	Answer([]byte) bool

	Probe(soon bool) proc.Verdict
	InputReader() string
	Listening(port int) bool
	Ports() []int
	Cost() (cpu time.Duration, memory int64, ok bool)
}

// externalDriver drives a Process that the tracker did not start.
type externalDriver struct {
	process     Process
	stdin       io.WriteCloser // may be nil
	neverBlocks bool
	closeStdin  func()
	outputs     []io.Reader

	delivered atomic.Int64  // bytes of output
	busy      atomic.Int32  // outputs that are between two reads
	ended     chan struct{} // closed when both outputs have ended
	purged    chan struct{}
	purge     func()
}

func newExternalDriver(s *Shell, p Process) *externalDriver {
	stdin, stdout, stderr := p.Streams()
	d := &externalDriver{process: p, stdin: stdin, outputs: []io.Reader{stdout, stderr}, ended: make(chan struct{}), purged: make(chan struct{})}
	_, d.neverBlocks = stdin.(interface{ NeverBlocks() })
	d.purge = sync.OnceFunc(func() { close(d.purged) })
	d.closeStdin = sync.OnceFunc(func() {
		if stdin != nil {
			_ = stdin.Close()
		}
	})
	var pumps sync.WaitGroup
	for stream, r := range d.outputs {
		if r != nil {
			pumps.Go(func() { d.pump(r, s.sink(Stream(stream))) })
		}
	}
	go func() {
		pumps.Wait()
		close(d.ended)
	}()
	return d
}

func (d *externalDriver) pump(r io.Reader, sink func([]byte)) {
	buf := make([]byte, 32<<10)
	for {
		n, err := r.Read(buf)
		if n > 0 {
			d.busy.Add(1)
			sink(buf[:n])
			d.delivered.Add(int64(n))
			d.busy.Add(-1)
		}
		if err != nil {
			return
		}
	}
}

// Wait cannot tell how much output a reader has buffered. If an output does not end
// with the process, a child has it open. All that was written before the exit is then
// taken to have arrived once the output falls quiet, or has given more than fits in a pipe.
func (d *externalDriver) Wait() (proc.Exit, error) {
	const quiet, pipeSize = 200 * time.Millisecond, 2 << 20
	exit, err := d.process.Wait()
	result := proc.Exit{Code: exit.Code, Signal: exit.Signal}
	for atExit := d.delivered.Load(); ; {
		before := d.delivered.Load()
		select {
		case <-d.ended:
			result.Alone = true
			return result, err
		case <-time.After(quiet):
		}
		if busy, now := d.busy.Load() > 0, d.delivered.Load(); !busy && now == before || now-atExit > pipeSize {
			return result, err
		}
	}
}

func (d *externalDriver) WaitAlone() error {
	select {
	case <-d.ended:
	case <-d.purged:
	}
	return nil
}

func (d *externalDriver) Close() {
	d.closeStdin()
	for _, r := range d.outputs {
		if closer, ok := r.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}

func (d *externalDriver) PID() int {
	if p, ok := d.process.(interface{ Pid() int }); ok {
		return p.Pid()
	}
	return 0
}

func (d *externalDriver) InnerPID() int  { return d.PID() }
func (d *externalDriver) Members() []int { return []int{d.PID()} }

// SignalAll sends only the first signal. The others, such as SIGCONT, only help it to take effect.
func (d *externalDriver) SignalAll(signals ...syscall.Signal) bool { return d.SignalGroup(signals[0]) }
func (d *externalDriver) SignalGroup(sig syscall.Signal) bool      { return d.process.Signal(sig) == nil }

// Purge gives up on whatever still has the outputs open.
func (d *externalDriver) Purge()            { d.purge() }
func (d *externalDriver) ResumeSupervisor() {}
func (d *externalDriver) Drain()            {}

func (d *externalDriver) TryWrite(p []byte) (int, error) {
	if d.stdin != nil && !d.neverBlocks {
		return 0, nil
	}
	return len(p), d.Write(p)
}

func (d *externalDriver) Write(p []byte) error {
	if d.stdin == nil {
		return ErrStdinClosed
	}
	_, err := d.stdin.Write(p)
	return err
}

func (d *externalDriver) TryCloseInput() bool {
	if d.neverBlocks {
		d.closeStdin()
	}
	return d.neverBlocks
}

func (d *externalDriver) CloseInput()                          { d.closeStdin() }
func (d *externalDriver) TypedSignals([]byte) []syscall.Signal { return nil }

func (d *externalDriver) Resize(rows, cols int) error {
	if p, ok := d.process.(interface{ Resize(rows, cols int) error }); ok {
		return p.Resize(rows, cols)
	}
	return nil
}

func (d *externalDriver) echoes() bool {
	p, ok := d.process.(interface{ Echoes() bool })
	return !ok || p.Echoes()
}

// An answerable Process takes its terminal's answers. Any other may have a terminal of its own that gives them.
type answerable interface{ Answer(p []byte) error }

func (d *externalDriver) AwaitAsker() proc.Readiness {
	if _, ok := d.process.(answerable); ok {
		return proc.ReadyAtOnce
	}
	return proc.NeverReady
}

func (d *externalDriver) Answer(answer []byte) bool {
	p, ok := d.process.(answerable)
	return ok && p.Answer(answer) == nil
}

func (d *externalDriver) Probe(bool) proc.Verdict {
	p, ok := d.process.(interface{ WaitingForInput() bool })
	return proc.Verdict{Blocked: ok && p.WaitingForInput()}
}

func (d *externalDriver) Listening(port int) bool {
	if p, ok := d.process.(interface{ Listening(port int) bool }); ok {
		return p.Listening(port)
	}
	return slices.Contains(d.Ports(), port)
}

func (d *externalDriver) Ports() []int {
	if p, ok := d.process.(interface{ Ports() []int }); ok {
		return p.Ports()
	}
	return nil
}

func (d *externalDriver) InputReader() string {
	if p, ok := d.process.(interface{ InputReader() string }); ok {
		return p.InputReader()
	}
	return ""
}

func (d *externalDriver) Cost() (cpu time.Duration, memory int64, ok bool) {
	var usage Usage
	if p, measures := d.process.(interface{ Usage() (Usage, bool) }); measures {
		usage, ok = p.Usage()
	}
	return usage.CPU, usage.Memory, ok
}
