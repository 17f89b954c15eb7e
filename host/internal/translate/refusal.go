package translate

import (
	"cmp"
	"context"
	"errors"
	"syscall"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// Refusal words, for a plugin, the error of something that was asked of a shell.
func Refusal(err error) *abi.Refusal {
	return RefusalOr(abi.CodeInvalid, "the shell could not do as asked", err)
}

// RefusalOr is RefusalFor, unless the error has a code and a wording of its own.
func RefusalOr(code abi.Code, what string, err error) *abi.Refusal {
	return cmp.Or(knownRefusal(err), RefusalFor(code, what, err))
}

// knownRefusal returns nil for an error that has no wording of its own.
func knownRefusal(err error) *abi.Refusal {
	if refusal, ok := errors.AsType[*abi.Refusal](err); ok {
		return refusal
	}
	if failure, ok := errors.AsType[*tracker.TerminateError](err); ok {
		return &abi.Refusal{Code: abi.CodeTerminateFailed, Message: failure.Error(), ShellID: failure.ID}
	}
	if failure, ok := errors.AsType[*tracker.SpawnError](err); ok {
		return &abi.Refusal{Code: abi.CodeSpawnFailed, Message: WithLimit(failure), ShellID: failure.ID}
	}
	switch {
	case errors.Is(err, tracker.ErrTooManyShells):
		return abi.Refuse(abi.CodeLimit, "%v, which is the runningShells limit; terminate one, or wait for one to end", err)
	case errors.Is(err, tracker.ErrTooMuchInput):
		return abi.Refuse(abi.CodeLimit, "%v; none of it was sent: wait until the shell has read more", err)
	case errors.Is(err, tracker.ErrScreenTooLarge):
		return abi.Refuse(abi.CodeLimit, "%v; use a smaller terminal, or another format", err)
	case errors.Is(err, tracker.ErrStdinClosed):
		return abi.Refuse(abi.CodeInvalid, "%v: the shell has exited, or its input has ended; start a new one", err)
	case errors.Is(err, tracker.ErrNoTerminal):
		return abi.Refuse(abi.CodeInvalid, "%v, which rows, cols and format screen need; start it with tty", err)
	case errors.Is(err, tracker.ErrNotFound):
		return abi.Refuse(abi.CodeNotFound, "%v", err)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), errors.Is(err, tracker.ErrClosed):
		return abi.Refuse(abi.CodeDenied, "the call is ending: %v", err)
	}
	return nil
}

// RefusalFor says what went wrong and why. It has the given code, unless a limit of the system's is the cause.
func RefusalFor(code abi.Code, what string, err error) *abi.Refusal {
	if limitBehind(err) != "" {
		code = abi.CodeLimit
	}
	return abi.Refuse(code, "%s: %s", what, WithLimit(err))
}

// WithLimit returns the text of err, and then any limit of the system's that caused it.
func WithLimit(err error) string {
	if limit := limitBehind(err); limit != "" {
		return err.Error() + "; " + limit
	}
	return err.Error()
}

func limitBehind(err error) string {
	const wayOn = ": terminate a shell, or wait for one to end"
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.E2BIG:
		return "its arguments and environment together are past the system's limit"
	case syscall.EMFILE, syscall.ETOOMANYREFS:
		return "the host is at its limit on file descriptors (RLIMIT_NOFILE, ulimit -n)" + wayOn
	case syscall.ENFILE:
		return "the system is at its limit on open files (fs.file-max), or this user at the limit on pipes" + wayOn
	case syscall.EAGAIN:
		return "the limit on processes and threads is reached (RLIMIT_NPROC, ulimit -u, or a cgroup's pids.max)" + wayOn
	case syscall.ENOMEM:
		return "memory has run out, or is at its limit (RLIMIT_AS, ulimit -v, or a cgroup's memory.max)" + wayOn
	}
	return ""
}
