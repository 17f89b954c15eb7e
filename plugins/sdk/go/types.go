// Code generated from package abi. DO NOT EDIT.

package shellhost

// Status is where a shell stands. It changes once, when the shell exits.
type Status string

// The values of a Status.
const (
	StatusRunning    Status = "running"    // It has not exited.
	StatusCompleted  Status = "completed"  // It exited with code 0.
	StatusError      Status = "error"      // It failed, or could not be started or ended.
	StatusTerminated Status = "terminated" // It ended at a caller's request.
)

// Code says why a request was refused. Later hosts may add codes.
type Code string

// The values of a Code.
const (
	CodeInvalid         Code = "invalid"          // The request is malformed.
	CodeNotFound        Code = "not_found"        // There is no such shell, or this plugin cannot see it.
	CodeDenied          Code = "denied"           // The grant does not allow it.
	CodeLimit           Code = "limit"            // It is past one of the host's limits.
	CodeSpawnFailed     Code = "spawn_failed"     // The command could not be started.
	CodeTerminateFailed Code = "terminate_failed" // A process outlived SIGKILL.
	CodePluginFailed    Code = "plugin_failed"    // The plugin crashed or passed a limit. Only its caller sees this.
	CodeApprovalNeeded  Code = "approval_needed"  // The user must agree first, and could not be asked in this call.
)

// Format is how a reply renders output.
type Format string

// The values of a Format.
const (
	FormatText   Format = "text"   // Without escape sequences or redrawn frames.
	FormatRaw    Format = "raw"    // As written, but valid UTF-8.
	FormatBase64 Format = "base64" // The exact bytes, encoded.
	FormatScreen Format = "screen" // What a terminal shows now.
)

// Overflow is what a reply does with output past its maxOutput.
type Overflow string

// The values of a Overflow.
const (
	OverflowCut  Overflow = "cut"  // Return the head and the tail, and skip the middle.
	OverflowKeep Overflow = "keep" // Return the head, and leave the rest unread.
)

// Stream names one of a shell's two outputs.
type Stream string

// The values of a Stream.
const (
	Stdout Stream = "stdout" // Standard output.
	Stderr Stream = "stderr" // Standard error.
)

// Options are the fields that start and message share.
type Options struct {
	// Description says why the call is made, for lists and logs.
	Description string `json:"description,omitempty"`
	// Timeout is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one.
	Timeout *int64 `json:"timeout,omitempty"`
	// WaitFor is an RE2 pattern to wait for in unread output.
	WaitFor string `json:"waitFor,omitempty"`
	// WaitForPort is a TCP port to wait for a process of this shell to listen on.
	WaitForPort int `json:"waitForPort,omitempty"`
	// MaxOutput bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB.
	MaxOutput int `json:"maxOutput,omitempty"`
	// Overflow says what happens to output past MaxOutput.
	Overflow Overflow `json:"overflow,omitempty"`
	// Format says how the reply renders output.
	Format Format `json:"format,omitempty"`
	// Rows is the terminal's height. Zero keeps the default or present one.
	Rows int `json:"rows,omitempty"`
	// Cols is the terminal's width. Zero keeps the default or present one.
	Cols int `json:"cols,omitempty"`
	// CloseStdin ends the shell's input, after any that the request carries.
	CloseStdin bool `json:"closeStdin,omitempty"`
	// ShowStdIn echoes input to the operator's log. A message that does not set it follows the start.
	ShowStdIn *bool `json:"showStdIn,omitempty"`
	// ShowStdout echoes output to the operator's log. A message that does not set it follows the start.
	ShowStdout *bool `json:"showStdout,omitempty"`
}

// Needs is what a command needs of its sandbox, in at most 32 entries. What is granted already asks nothing.
type Needs struct {
	// Show has paths to read: absolute, relative to the workspace, or beginning with ~.
	Show []string `json:"show,omitempty"`
	// Write has paths to read and write.
	Write []string `json:"write,omitempty"`
	// Network has destinations, such as example.com, *.example.org and localhost:5432.
	Network []string `json:"network,omitempty"`
	// Env has the whole names of variables that the host withholds.
	Env []string `json:"env,omitempty"`
}

// StartRequest describes a shell to start. It has exactly one of Command and Argv.
type StartRequest struct {
	// Command is a shell line.
	Command string `json:"command,omitempty"`
	// Argv is a program and its arguments, run with no shell, so that nothing needs quoting.
	Argv []string `json:"argv,omitempty"`
	// StdinContent is written to stdin byte for byte; then stdin is closed.
	StdinContent string `json:"stdinContent,omitempty"`
	// Cwd is absolute or relative to the workspace, which is the default.
	Cwd string `json:"cwd,omitempty"`
	// Env has variables to add.
	Env map[string]string `json:"env,omitempty"`
	// TTY runs the command on a pseudo-terminal.
	TTY bool `json:"tty,omitempty"`
	// KillAfter terminates the shell and all it started after this many milliseconds. Zero means never.
	KillAfter int64 `json:"killAfter,omitempty"`
	// Options say how to wait, and what to return.
	Options
	// Session is a name, formed as Name is. The command begins in the folder, and with the
	// variables, that the last finished command of that session left. It needs Command and an open grant.
	Session string `json:"session,omitempty"`
	// Name is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
	// live shell of that name, nothing starts: the call waits on that shell and reads it.
	Name string `json:"name,omitempty"`
	// Unconfined asks the user to run this one command outside the confinement, if there is any.
	Unconfined bool `json:"unconfined,omitempty"`
	// Needs asks the user for what the confinement lacks, if there is any, before the command starts.
	Needs *Needs `json:"needs,omitempty"`
}

// MessageRequest says what to send to a shell, and what to read from it.
// It has exactly one of ShellID and ShellIDs.
type MessageRequest struct {
	// ShellID is the shell's id, the name that it was started under, or 8 or more characters that begin its id.
	ShellID string `json:"shellId,omitempty"`
	// Stdin is input. A newline is added, unless it ends with one or Newline is false.
	Stdin string `json:"stdin,omitempty"`
	// Newline, if set to false, sends Stdin as it is.
	Newline *bool `json:"newline,omitempty"`
	// Signal is a name or number, such as SIGINT, int or 2.
	Signal string `json:"signal,omitempty"`
	// Terminate ends the shell and every descendant.
	Terminate bool `json:"terminate,omitempty"`
	// Offset re-reads Stream from this byte; a negative one counts from the end.
	Offset *int64 `json:"offset,omitempty"`
	// Stream defaults to stdout for Offset, and to both streams for Search.
	Stream Stream `json:"stream,omitempty"`
	// Search is an RE2 pattern to find in the lines of all retained output.
	Search string `json:"search,omitempty"`
	// Context is how many lines to show on either side of each match.
	Context int `json:"context,omitempty"`
	// Options say how to wait, and what to return.
	Options
	// ShellIDs waits until one of these shells has exited, and reads that one, or else the
	// first. It goes only with Timeout, Description, MaxOutput, Overflow and Format.
	ShellIDs *[]string `json:"shellIds,omitempty"`
	// Grace is how many milliseconds Terminate leaves between SIGTERM and SIGKILL. If it is not set, that is 500.
	Grace *int64 `json:"grace,omitempty"`
}

// ListRequest selects the shells to list.
type ListRequest struct {
	// Status selects the shells that have it. If it is not set, all are listed.
	Status Status `json:"status,omitempty"`
	// Verbose adds each shell's output.
	Verbose bool `json:"verbose,omitempty"`
	// Limit bounds the entries. Zero means 50.
	Limit int `json:"limit,omitempty"`
}

// Exit is how a shell ended, and what it left behind.
type Exit struct {
	// ExitCode is not set while the shell runs, nor if it died of a signal.
	ExitCode *int `json:"exitCode,omitempty"`
	// Signaled means that a caller's signal reached it, or that it died of any.
	Signaled bool `json:"signaled,omitempty"`
	// Signal names the signal that it died of.
	Signal string `json:"signal,omitempty"`
	// Background counts the descendants that outlive it.
	Background int `json:"background,omitempty"`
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

// ShellReply is the reply to a start or a message.
type ShellReply struct {
	// ShellID names the shell in later messages.
	ShellID string `json:"shellId"`
	// Mode is set by start only: sync if the shell has exited, and async if not.
	Mode string `json:"mode,omitempty"`
	// Status is where the shell stands.
	Status Status `json:"status"`
	// Completed means that the shell has exited, whatever its status.
	Completed bool `json:"completed"`
	// Stdout is the standard output that no earlier reply returned.
	Stdout string `json:"stdout"`
	// Stderr is the standard error that no earlier reply returned.
	Stderr string `json:"stderr"`
	// Exit is how the shell ended.
	Exit
	// WaitingForInput means that the shell is blocked reading stdin.
	WaitingForInput bool `json:"waitingForInput,omitempty"`
	// Matched means that WaitFor matched or WaitForPort listens.
	Matched bool `json:"matched,omitempty"`
	// More means that output which did not fit is still to be read.
	More bool `json:"more,omitempty"`
	// Binary means that some bytes were replaced by U+FFFD.
	Binary bool `json:"binary,omitempty"`
	// TimedOut means that KillAfter ran out.
	TimedOut bool `json:"timedOut,omitempty"`
	// CallExpiring means that the tool call has used up its maxWait. The
	// plugin should answer now, with the id of the shell to resume from.
	CallExpiring bool `json:"callExpiring,omitempty"`
	// Omitted lists the ranges of the raw streams that this reply skipped.
	Omitted []Range `json:"omitted,omitempty"`
	// NextOffset is where a re-read by Offset goes on.
	NextOffset *int64 `json:"nextOffset,omitempty"`
	// MatchCount is how many lines a search matched.
	MatchCount *int `json:"matchCount,omitempty"`
	// Matches has as many of the matching lines as fit.
	Matches []Match `json:"matches,omitempty"`
	// Warning reports trouble of the host's that affects this shell, such as a full temporary folder.
	Warning string `json:"warning,omitempty"`
	// Hint is a sentence or two for a model: what probably went wrong, and what
	// mends it. Ordinary replies have none. Programs must not parse it.
	Hint string `json:"hint,omitempty"`
	// Exceeded is "memory" or "processes" if the host terminated the shell for passing that limit.
	Exceeded string `json:"exceeded,omitempty"`
	// Cwd is the folder in which a command of a session ended.
	Cwd string `json:"cwd,omitempty"`
	// Reused means that nothing was started, since a shell of that name was live.
	Reused bool `json:"reused,omitempty"`
	// Ended tells, once each, of up to 10 other shells that a reply had shown running and that have since exited.
	Ended []Ended `json:"ended,omitempty"`
	// Ports lists the TCP ports that the shell listens on. They are looked up when a wait ends by Timeout or WaitForPort.
	Ports []int `json:"ports,omitempty"`
	// Notable has up to 5 lines that look like errors, from the omitted output of a command that failed.
	Notable []Match `json:"notable,omitempty"`
}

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
	StartTime string `json:"startTime"`
	// EndTime is like StartTime, and is not set while the shell runs.
	EndTime string `json:"endTime,omitempty"`
	// Runtime is in seconds, to two decimals.
	Runtime float64 `json:"runtime"`
	// Exit is how it ended.
	Exit
	// Error says why the shell could not be started or ended.
	Error string `json:"error,omitempty"`
	// Stdout is its standard output, in a verbose list.
	Stdout string `json:"stdout,omitempty"`
	// Stderr is its standard error, in a verbose list.
	Stderr string `json:"stderr,omitempty"`
	// Name is the name that it was started under, if any.
	Name string `json:"name,omitempty"`
	// Session is the session that it runs in, if any.
	Session string `json:"session,omitempty"`
	// WaitingForInput means that it is blocked reading stdin.
	WaitingForInput bool `json:"waitingForInput,omitempty"`
	// Ports lists the TCP ports that a live shell listens on.
	Ports *[]int `json:"ports,omitempty"`
	// CPUSeconds is the processor time that a live shell's processes have used.
	CPUSeconds *float64 `json:"cpuSeconds,omitempty"`
	// MemoryBytes is the memory that a live shell's processes use.
	MemoryBytes *int64 `json:"memoryBytes,omitempty"`
}

// ListReply is the reply to a list.
type ListReply struct {
	// Processes is ordered oldest first, and never null.
	Processes []Process `json:"processes"`
	// Count is how many are listed.
	Count int `json:"count"`
	// Total is how many there were before the request's Limit.
	Total int `json:"total"`
}
