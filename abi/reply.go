package abi

// Mode says whether a shell exited within the call that started it.
type Mode string

// The modes of a start's reply.
const (
	ModeSync  Mode = "sync"  // It has exited.
	ModeAsync Mode = "async" // It runs on.
)

// ShellReply is the reply to a start or a message.
type ShellReply struct {
	// ShellID names the shell in later messages.
	ShellID string `json:"shellId"`
	// Mode is set by start only: sync if the shell has exited, and async if not.
	Mode Mode `json:"mode,omitempty" description:"Start only: sync if the shell has exited."`
	// Status is where the shell stands.
	Status Status `json:"status"`
	// Completed means that the shell has exited, whatever its status.
	Completed bool `json:"completed" description:"The shell has exited, whatever its status."`
	// Stdout is the standard output that no earlier reply returned.
	Stdout string `json:"stdout" description:"What no earlier reply returned."`
	// Stderr is the standard error that no earlier reply returned.
	Stderr string `json:"stderr"`
	// Exit is how the shell ended.
	Exit
	// WaitingForInput means that the shell is blocked reading stdin.
	WaitingForInput bool `json:"waitingForInput,omitempty" description:"It is blocked reading stdin."`
	// Matched means that WaitFor matched or WaitForPort listens.
	Matched bool `json:"matched,omitempty" description:"waitFor matched or waitForPort listens."`
	// More means that output which did not fit is still to be read.
	More bool `json:"more,omitempty" description:"Output that did not fit is still to be read."`
	// Binary means that some bytes were replaced by U+FFFD.
	Binary bool `json:"binary,omitempty" description:"Some bytes were replaced by U+FFFD."`
	// TimedOut means that KillAfter ran out.
	TimedOut bool `json:"timedOut,omitempty" description:"killAfter ran out."`
	// CallExpiring means that the tool call has used up its maxWait. The
	// plugin should answer now, with the id of the shell to resume from.
	CallExpiring bool `json:"callExpiring,omitempty" description:"The tool call has used up its maxWait; the shell runs on."`
	// Omitted lists the ranges of the raw streams that this reply skipped.
	Omitted []Range `json:"omitted,omitempty" description:"Ranges of the raw streams that this reply skipped."`
	// NextOffset is where a re-read by Offset goes on.
	NextOffset *int64 `json:"nextOffset,omitempty" description:"Where a re-read by offset goes on."`
	// MatchCount is how many lines a search matched.
	MatchCount *int `json:"matchCount,omitempty" description:"How many lines search matched."`
	// Matches has as many of the matching lines as fit.
	Matches []Match `json:"matches,omitzero"`
	// Warning reports trouble of the host's that affects this shell, such as a full temporary folder.
	Warning string `json:"warning,omitempty" description:"Trouble of the host's that affects this shell."`
	// Hint is a sentence or two for a model: what probably went wrong, and what
	// mends it. Ordinary replies have none. Programs must not parse it.
	Hint string `json:"hint,omitempty" description:"What probably went wrong, and what mends it."`
	// Exceeded is "memory" or "processes" if the host terminated the shell for passing that limit.
	Exceeded string `json:"exceeded,omitempty" description:"memory or processes: the host terminated it for passing that limit."`
	// Cwd is the folder in which a command of a session ended.
	Cwd string `json:"cwd,omitempty" description:"The folder in which a session's command ended."`
	// Reused means that nothing was started, since a shell of that name was live.
	Reused bool `json:"reused,omitempty" description:"Nothing started: a shell of that name was live."`
	// Ended tells, once each, of up to 10 other shells that a reply had shown running and that have since exited.
	Ended []Ended `json:"ended,omitempty" description:"Other shells that have exited since a reply showed them running."`
	// Ports lists the TCP ports that the shell listens on. They are looked up when a wait ends by Timeout or WaitForPort.
	Ports []int `json:"ports,omitempty" description:"TCP ports that it listens on."`
	// Notable has up to 5 lines that look like errors, from the omitted output of a command that failed.
	Notable []Match `json:"notable,omitempty" description:"Omitted lines that look like errors."`
}

// Ended is a shell that exited while no call was waiting on it.
type Ended struct {
	// ShellID names it in messages.
	ShellID string `json:"shellId"`
	// Command is clipped at 80 bytes.
	Command string `json:"command"`
	// Status is how it ended.
	Status Status `json:"status"`
	// ExitCode is not set if it died of a signal.
	ExitCode *int `json:"exitCode,omitempty"`
	// Name is the name that it was started under, if any.
	Name string `json:"name,omitempty"`
}

// Exit is how a shell ended, and what it left behind.
type Exit struct {
	// ExitCode is not set while the shell runs, nor if it died of a signal.
	ExitCode *int `json:"exitCode,omitempty" description:"Absent while it runs, and if it died of a signal."`
	// Signaled means that a caller's signal reached it, or that it died of any.
	Signaled bool `json:"signaled,omitempty" description:"A caller's signal reached it, or it died of one."`
	// Signal names the signal that it died of.
	Signal string `json:"signal,omitempty" description:"The signal that it died of."`
	// Background counts the descendants that outlive it.
	Background int `json:"background,omitempty" description:"Descendants that outlive the exited shell."`
}

// Range is a run of bytes in a raw stream.
type Range struct {
	// Stream is the stream that contains it.
	Stream Stream `json:"stream"`
	// Offset is where it starts.
	Offset int64 `json:"offset"`
	// Bytes is its length.
	Bytes int64 `json:"bytes"`
}

// Match is one line that a search found.
type Match struct {
	// Stream is the stream that contains it.
	Stream Stream `json:"stream"`
	// Line counts from 1.
	Line int64 `json:"line"`
	// Offset is where the line starts in the raw stream.
	Offset int64 `json:"offset"`
	// Text is the cleaned line, with its context lines.
	Text string `json:"text"`
}

// ListReply is the reply to a list.
type ListReply struct {
	// Processes is ordered oldest first, and never null.
	Processes []Process `json:"processes" description:"Oldest first."`
	// Count is how many are listed.
	Count int `json:"count"`
	// Total is how many there were before the request's Limit.
	Total int `json:"total" description:"The count before limit."`
}

// TimeLayout formats the times of a Process, which are in UTC.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Process is one shell in a list.
type Process struct {
	// ID names the shell in messages.
	ID string `json:"id"`
	// Status is where it stands.
	Status Status `json:"status"`
	// Command is clipped at 500 bytes.
	Command string `json:"command"`
	// Description says why it runs.
	Description string `json:"description,omitempty"`
	// Plugin is the plugin that started it.
	Plugin string `json:"plugin"`
	// PID is the id of its first process, if it had one.
	PID int `json:"pid,omitempty"`
	// StartTime is in ISO 8601 and UTC.
	StartTime string `json:"startTime" description:"ISO 8601, UTC."`
	// EndTime is like StartTime, and is not set while the shell runs.
	EndTime string `json:"endTime,omitempty"`
	// Runtime is in seconds, to two decimals.
	Runtime float64 `json:"runtime" description:"Seconds."`
	// Exit is how it ended.
	Exit
	// Error says why the shell could not be started or ended.
	Error string `json:"error,omitempty" description:"Why it could not be started or ended."`
	// Stdout is its standard output, in a verbose list.
	Stdout *string `json:"stdout,omitempty"`
	// Stderr is its standard error, in a verbose list.
	Stderr *string `json:"stderr,omitempty"`
	// Name is the name that it was started under, if any.
	Name string `json:"name,omitempty"`
	// Session is the session that it runs in, if any.
	Session string `json:"session,omitempty"`
	// WaitingForInput means that it is blocked reading stdin.
	WaitingForInput bool `json:"waitingForInput,omitempty" description:"It is blocked reading stdin."`
	// Ports lists the TCP ports that a live shell listens on.
	Ports *[]int `json:"ports,omitempty" description:"TCP ports that it listens on."`
	// CPUSeconds is the processor time that a live shell's processes have used.
	CPUSeconds *float64 `json:"cpuSeconds,omitempty" description:"Live shells only. If it does not grow, the shell is idle or hung."`
	// MemoryBytes is the memory that a live shell's processes use.
	MemoryBytes *int64 `json:"memoryBytes,omitempty" description:"Live shells only."`
}
