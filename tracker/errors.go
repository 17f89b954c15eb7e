package tracker

import (
	"errors"
	"fmt"
)

var (
	// ErrClosed means that the tracker has been closed.
	ErrClosed = errors.New("the tracker is closed")
	// ErrNotFound means that no shell has that id, or that it has been forgotten.
	ErrNotFound = errors.New("no such shell")
	// ErrStdinClosed means that a shell can take no more input.
	ErrStdinClosed = errors.New("stdin is closed")
	// ErrNoTerminal means that the shell was started without Command.TTY.
	ErrNoTerminal = errors.New("the shell has no terminal")

	// ErrTooManyShells means that Options.RunningShells has been reached.
	ErrTooManyShells = errors.New("too many shells are running")
	// ErrTooMuchInput means that more than 8 MiB would be waiting for the process to take it.
	ErrTooMuchInput = errors.New("queued input would pass the limit of 8 MiB")
	// ErrScreenTooLarge means that the terminal has too many cells to draw.
	ErrScreenTooLarge = errors.New("rows times cols is past the limit of 100000 for a screen")
)

// SpawnError means that a command could not be started. The shell is listed
// all the same, with StatusError. A command that ran and failed is no error.
type SpawnError struct {
	ID  string
	Err error
}

func (e *SpawnError) Error() string { return e.Err.Error() }
func (e *SpawnError) Unwrap() error { return e.Err }

// TerminateError means that processes of a shell outlived SIGKILL by 5 seconds.
type TerminateError struct {
	ID   string
	PIDs []int // those that can be seen
}

func (e *TerminateError) Error() string {
	which := "processes"
	if len(e.PIDs) > 0 {
		which = fmt.Sprint("processes ", e.PIDs)
	}
	return fmt.Sprintf("%s of shell %s outlived SIGKILL by 5 s; they may belong to another user, or be stuck in the kernel", which, e.ID)
}
