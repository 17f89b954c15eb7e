package proc

import (
	"errors"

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

// Socket fails.
func (*Holder) Socket(_, _, _ int) (int, error) { return -1, errNoNamespaces }

func (*Holder) forkSupervisor([]int) (int, error) { return 0, errNoNamespaces }
func (*Holder) openTerminal() (_, _ int, _ error) { return 0, 0, errNoNamespaces }
func (*Holder) inspect(string) (fileKind, error)  { return missing, errNoNamespaces }
