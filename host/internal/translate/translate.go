// Package translate converts between the tracker's terms and the ABI's.
package translate

import (
	"math"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/tracker"
)

// Process returns a shell's entry in a list made at the time now. Its command,
// description and error are clipped at maxText bytes each.
func Process(s tracker.Snapshot, now time.Time, maxText int) abi.Process {
	p := abi.Process{
		ID: s.ID, Status: abi.Status(s.Status), Command: phrase.Clip(s.Command, maxText), Description: phrase.Clip(s.Description, maxText),
		Plugin: s.Group, PID: s.InnerPID, StartTime: s.StartTime.UTC().Format(abi.TimeLayout), Exit: Exit(s),
	}
	if !s.EndTime.IsZero() {
		now = s.EndTime
		p.EndTime = s.EndTime.UTC().Format(abi.TimeLayout)
	}
	p.Runtime = math.Round(now.Sub(s.StartTime).Seconds()*100) / 100
	if s.Err != nil {
		p.Error = phrase.Clip(s.Err.Error(), maxText)
	}
	return p
}

// Exit returns how a shell ended, as far as it has.
func Exit(s tracker.Snapshot) abi.Exit {
	exit := abi.Exit{Signaled: s.Signaled, Background: s.Background}
	switch {
	case s.Exit == nil:
	case s.Exit.Signal != 0:
		exit.Signal = SignalName(s.Exit.Signal)
	default:
		exit.ExitCode = &s.Exit.Code
	}
	return exit
}

// SignalName returns a name such as SIGINT. A real-time signal, which has none, gets its number: SIG34.
func SignalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name
	}
	return "SIG" + strconv.Itoa(int(sig))
}

// ParseSignal reads a name or number such as SIGINT, term or 9. It returns 0 for anything else.
func ParseSignal(text string) syscall.Signal {
	const last = 64
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG")
	if n, err := strconv.ParseFloat(name, 64); err == nil && n >= 1 && n <= last && n == math.Trunc(n) {
		return syscall.Signal(n)
	}
	return unix.SignalNum("SIG" + name)
}

// MaxShown bounds a command, description or error in a list, in bytes.
const MaxShown = 500

// Milliseconds converts a time of the ABI's. It saturates at a century, so that sums of durations cannot overflow.
func Milliseconds(n int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Milliseconds())) * time.Millisecond
}

// Warn adds text, if there is any, to a reply's warning.
func Warn(reply *abi.ShellReply, text string) { reply.Warning = joined(reply.Warning, "; ", text) }

// AddHint adds text, if there is any, to a reply's hint.
func AddHint(reply *abi.ShellReply, text string) { reply.Hint = joined(reply.Hint, " ", text) }

func joined(first, between, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + between + second
}

// Reply returns a reply that has a shell's state, and nothing else yet.
func Reply(s tracker.Snapshot) *abi.ShellReply {
	return &abi.ShellReply{
		ShellID: s.ID, Status: abi.Status(s.Status), Completed: !s.EndTime.IsZero(), Exit: Exit(s), TimedOut: s.TimedOut, Exceeded: string(s.Exceeded),
	}
}
