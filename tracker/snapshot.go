package tracker

import (
	"time"
	"unicode/utf8"
)

// Status is where a shell stands. It changes once, when the shell exits.
type Status string

// The statuses of a shell.
const (
	StatusRunning    Status = "running"
	StatusCompleted  Status = "completed"  // exited with code 0
	StatusError      Status = "error"      // failed, or could not be started or ended
	StatusTerminated Status = "terminated" // ended at a caller's request
)

// Snapshot is the state of a shell at one moment.
type Snapshot struct {
	// ID is a version 4 UUID.
	ID string
	// Command, Description and Group come from the Command that started it. Soon
	// after the shell's last process has gone, the first two are cut to 16 KiB and "...".
	Command, Description, Group string
	// ShowStdin and ShowStdout are as that Command had them.
	ShowStdin, ShowStdout bool
	// PID is the machine's id of its first process, and InnerPID the one that the shell itself sees, which differs
	// in an Isolation. Each is zero if there is no process, or that id is unknown.
	PID, InnerPID int
	Status        Status
	// EndTime is zero while the shell runs.
	StartTime, EndTime time.Time
	// Exit is nil while the shell runs, and if its fate is unknown.
	Exit *Exit
	// Signaled means that a caller's signal reached it, or that it died of any.
	Signaled bool
	// TimedOut means that Command.KillAfter ran out.
	TimedOut bool
	// Exceeded names the one of Command.Limits for which the shell was terminated, if any.
	Exceeded Resource
	// Background counts the descendants that outlive the exited shell.
	Background int
	// Err says why the shell could not be started, followed or ended.
	Err error
	// OutputErr says why less of its output is retained than the limits allow.
	OutputErr error
}

// Live reports whether the shell or any descendant of it still runs.
func (s Snapshot) Live() bool { return s.Status == StatusRunning || s.Background > 0 }

// maxRemembered bounds each text that is kept of a finished shell, in bytes.
const maxRemembered = 16 << 10

// shorten returns text, or else a copy of its beginning that keeps none of the rest alive.
func shorten(text string) string {
	if len(text) <= maxRemembered {
		return text
	}
	end := maxRemembered
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}
