package proc

import (
	"errors"
	"syscall"

	"github.com/shellhost/shellhost/tracker/internal/confine"
)

var errNoNamespaces = errors.New("isolation needs Linux")

// Holder cannot be started here.
type Holder struct {
	View *confine.View
	Pool Pool
}

// StartHolder fails.
func StartHolder(bool) (*Holder, error) { return nil, errNoNamespaces }

// Done is never closed.
func (*Holder) Done() <-chan struct{} { return nil }

// Alive is false.
func (*Holder) Alive() bool { return false }

// Close does nothing.
func (*Holder) Close() {}

// PID is zero.
func (*Holder) PID() int { return 0 }

// Socket fails.
func (*Holder) Socket(_, _, _ int) (int, error) { return -1, errNoNamespaces }

func newNameplate() (int, error) { return -1, errNoNamespaces }
func readNameplate(int) int      { return 0 }

func (*Holder) forkSupervisor([]int) (_, _ int, _ error)    { return 0, 0, errNoNamespaces }
func (*Holder) reapSupervisor(int, bool) syscall.WaitStatus { return 0 }
func (*Holder) openTerminal() (_, _ int, _ error)           { return 0, 0, errNoNamespaces }
func (*Holder) inspect(string) (fileKind, error)            { return missing, errNoNamespaces }
