package tracker

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/internal/backlog"
	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Unstable has the operations that only shellhost's own host needs. Go cannot share them
// with that package alone. They change from one release to the next, so do not use them.
var Unstable unstable

// Most methods of unstable call one of the same name, whose comment describes it.
type unstable struct{}

// The tracker.

func (unstable) Shells(t *Tracker) []*Shell { return t.all() }
func (unstable) Clock(t *Tracker) Clock     { return t.opts.Clock }
func (unstable) CheckLimits(l Limits) error { return l.check() }

// NewBacklog returns the queue that stands behind a channel from Subscribe.
func (unstable) NewBacklog() *backlog.Backlog { return backlog.New() }

// A shell.

// SetTag gives a command a value of the caller's own, which Tag returns for its shell.
func (unstable) SetTag(cmd *Command, tag any) { cmd.tag = tag }
func (unstable) Tag(s *Shell) any             { return s.tag }

func (unstable) Retain(s *Shell) (release func()) { return s.retain() }
func (unstable) FlushEvents(s *Shell)             { s.flushEvents() }
func (unstable) HasTerminal(s *Shell) bool        { return s.screen != nil }

// Its input.

func (unstable) Send(s *Shell, p []byte, show bool) error        { return s.send(p, show) }
func (unstable) IgnoreEcho(s *Shell, until *Until, input string) { until.echo = s.echoOf(input) }
func (unstable) WaitingForInput(s *Shell) bool                   { return s.waitingForInput() }
func (unstable) InputReader(s *Shell) string                     { return s.inputReader() }
func (unstable) Quiet(s *Shell) bool                             { return s.quiet() }

// Its output.

func (unstable) Reader(s *Shell, name string) *Reader                      { return s.reader(name) }
func (unstable) Unread(r *Reader, out Output)                              { r.giveBack(out) }
func (unstable) Show(r *Reader, stdin, stdout bool) (restore func())       { return r.show(stdin, stdout) }
func (unstable) CheckScreen(s *Shell, rows, cols int) error                { return s.checkScreen(rows, cols) }
func (unstable) Notable(ctx context.Context, s *Shell, in []Range) []Match { return s.notable(ctx, in) }

func (unstable) ReadAt(s *Shell, stream Stream, offset int64, view View) (out Output, next int64) {
	return s.readAt(stream, offset, view)
}

// Its processes.

func (unstable) Usage(s *Shell) (Usage, bool)      { return s.usage() }
func (unstable) Ports(s *Shell) []int              { return s.ports() }
func (unstable) Listening(s *Shell, port int) bool { return s.listening(port) }
func (unstable) Connected(s *Shell, port int) bool { return s.connected(port) }

// OpenFiles returns the paths, as it knows them, of the files that a shell has open, is running or is in.
func (unstable) OpenFiles(s *Shell) []string {
	if p, ok := s.driver.(*proc.Process); ok {
		return p.OpenFiles()
	}
	return nil
}

// Confinement.

// ConfinementSupport returns an error if this kernel cannot restrict files and sockets. Otherwise it describes
// each newer part that the kernel lacks, such as the scoping of signals, and that shells would be confined without.
func (unstable) ConfinementSupport() (lacking []string, err error) { return confine.Support() }

// FiltersUnixSockets reports whether this kernel can tell Unix sockets apart. If not, confined shells get none.
func (unstable) FiltersUnixSockets() bool { return confine.FiltersUnixSockets() }

// SystemFolders lists what every Isolation has of the machine's. Some may be links, or missing.
func (unstable) SystemFolders() []string { return slices.Clone(confine.System) }

// IsolationSupport tries to make an Isolation, and returns why that failed, with the mend.
func (unstable) IsolationSupport() error {
	i, err := NewIsolation(true)
	if err == nil {
		i.Close()
	}
	return err
}

// An isolation.

func (unstable) Shared(i *Isolation, rules ConfineRules) *Confinement { return i.shared(rules) }
func (unstable) Unmount(i *Isolation, path string) error              { return i.unmount(path) }
func (unstable) RefreshCopies(i *Isolation) error                     { return i.holder.View.Refresh() }
func (unstable) OnMountChange(i *Isolation, changed func())           { i.holder.View.OnChange(changed) }
func (unstable) HasUnixSockets(i *Isolation) bool                     { return i.holder.View.HasUnixSockets() }
func (unstable) HolderPID(i *Isolation) int                           { return i.holder.PID() }

// RenewCopy has the next Mount of the copy at a path make a new overlay, on top of the one that is there.
func (unstable) RenewCopy(i *Isolation, path string) { i.holder.View.Renew(path) }

// Stat describes the file that shells find at a path.
func (unstable) Stat(i *Isolation, path string) (stat unix.Stat_t, err error) {
	return i.holder.View.Stat(path)
}

// HasOwnProcesses is false in a container whose /proc is masked, where its shells see the container's.
func (unstable) HasOwnProcesses(i *Isolation) bool { return i.holder.View.Processes }

// Socket makes a socket in the Isolation's network, as syscall.Socket does, and sets close-on-exec.
func (unstable) Socket(i *Isolation, domain, typ, proto int) (fd int, err error) {
	return i.holder.Socket(domain, typ, proto)
}

// IsolationDone is closed once the Isolation is closed and its shells have ended, or its
// holder has been killed. That kills its shells too, if it has processes of its own.
func (unstable) IsolationDone(i *Isolation) <-chan struct{} { return i.holder.Done() }

// IsolationAlive asks the holder, and so is false from the moment that it is killed.
func (unstable) IsolationAlive(i *Isolation) bool { return i.holder.Alive() }
