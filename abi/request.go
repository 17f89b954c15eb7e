package abi

// Format is how a reply renders output.
type Format string

// The formats. The zero value means FormatText.
const (
	//abi:default
	FormatText   Format = "text"   // Without escape sequences or redrawn frames.
	FormatRaw    Format = "raw"    // As written, but valid UTF-8.
	FormatBase64 Format = "base64" // The exact bytes, encoded.
	FormatScreen Format = "screen" // What a terminal shows now.
)

// Overflow is what a reply does with output past its maxOutput.
type Overflow string

// The kinds of overflow. The zero value means OverflowCut.
const (
	//abi:default
	OverflowCut  Overflow = "cut"  // Return the head and the tail, and skip the middle.
	OverflowKeep Overflow = "keep" // Return the head, and leave the rest unread.
)

// Stream names one of a shell's two outputs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout" // Standard output.
	Stderr Stream = "stderr" // Standard error.
)

// Options are the fields that start and message share.
type Options struct {
	// Description says why the call is made, for lists and logs.
	//abi:start Why it runs; shown in lists and logs.
	//abi:message Why; shown in logs.
	Description string `json:"description,omitempty"`
	// Timeout is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one.
	//abi:start Most ms to wait. Default 10000; 0 returns at once. It never ends the shell.
	//abi:message Most ms to wait. Default 10000. Set it to wait for the exit instead of the next output.
	//abi:min 0
	Timeout *int64 `json:"timeout,omitempty"`
	// WaitFor is an RE2 pattern to wait for in unread output.
	//abi:schema Return when this RE2 pattern matches new output, such as a server's ready line.
	WaitFor string `json:"waitFor,omitempty"`
	// WaitForPort is a TCP port to wait for a process of this shell to listen on.
	//abi:schema Return when this shell listens on this TCP port.
	//abi:min 0
	//abi:max 65535
	WaitForPort int `json:"waitForPort,omitempty"`
	// MaxOutput bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB.
	//abi:schema Most bytes of output in the reply, 64 to 1048576. Default 16384.
	MaxOutput int `json:"maxOutput,omitempty"`
	// Overflow says what happens to output past MaxOutput.
	//abi:schema Past maxOutput: cut (default) returns head and tail; keep returns the head and leaves the rest for the next call.
	Overflow Overflow `json:"overflow,omitempty"`
	// Format says how the reply renders output.
	//abi:schema text (default) is cleaned; raw keeps escape sequences; base64 is exact; screen shows a tty as a person sees it.
	Format Format `json:"format,omitempty"`
	// Rows is the terminal's height. Zero keeps the default or present one.
	//abi:start Terminal height. Default 40.
	//abi:message New terminal height.
	//abi:min 0
	Rows int `json:"rows,omitempty"`
	// Cols is the terminal's width. Zero keeps the default or present one.
	//abi:start Terminal width. Default 160.
	//abi:message New terminal width.
	//abi:min 0
	Cols int `json:"cols,omitempty"`
	// CloseStdin ends the shell's input, after any that the request carries.
	//abi:start Start with no input.
	//abi:message Send end of input, after stdin.
	CloseStdin bool `json:"closeStdin,omitempty"`
	// ShowStdIn echoes input to the operator's log. A message that does not set it follows the start.
	//abi:schema Echo input to the operator's log.
	ShowStdIn *bool `json:"showStdIn,omitempty"`
	// ShowStdout echoes output to the operator's log. A message that does not set it follows the start.
	//abi:schema Echo output to the operator's log.
	ShowStdout *bool `json:"showStdout,omitempty"`
}

// StartRequest describes a shell to start. It has exactly one of Command and Argv.
type StartRequest struct {
	// Command is a shell line.
	//abi:schema A bash line. Give this or argv.
	Command string `json:"command,omitempty"`
	// Argv is a program and its arguments, run with no shell, so that nothing needs quoting.
	//abi:schema A program and its arguments, run with no shell.
	Argv []string `json:"argv,omitempty"`
	// StdinContent is written to stdin byte for byte; then stdin is closed.
	//abi:schema Exact input; stdin is then closed.
	StdinContent string `json:"stdinContent,omitempty"`
	// Cwd is absolute or relative to the workspace, which is the default.
	//abi:schema Folder to run in. Default: the workspace.
	Cwd string `json:"cwd,omitempty"`
	// Env holds variables to add.
	//abi:schema Variables to add.
	Env map[string]string `json:"env,omitempty"`
	// TTY runs the command on a pseudo-terminal.
	//abi:schema Run on a terminal, for password prompts and full-screen programs. All output is then in stdout.
	TTY bool `json:"tty,omitempty"`
	// KillAfter terminates the shell and all it started after this many milliseconds. Zero means never.
	//abi:schema Terminate it and all it started after this many ms.
	//abi:min 0
	KillAfter int64 `json:"killAfter,omitempty"`
	// Options say how to wait, and what to return.
	Options
}

// MessageRequest says what to send to a shell, and what to read from it.
type MessageRequest struct {
	// ShellID names the shell.
	//abi:schema From shellStart or listShells.
	ShellID string `json:"shellId"`
	// Stdin is input. A newline is added, unless it ends with one or Newline is false.
	//abi:schema Input. A newline is added; send "\n" for Enter alone. Control characters pass as they are.
	Stdin string `json:"stdin,omitempty"`
	// Newline, if set to false, sends Stdin as it is.
	//abi:schema false adds no newline, for single keys.
	Newline *bool `json:"newline,omitempty"`
	// Signal is a name or number, such as SIGINT, int or 2.
	//abi:schema A signal such as SIGINT.
	Signal string `json:"signal,omitempty"`
	// Terminate ends the shell and every descendant.
	//abi:schema End the shell and all it started.
	Terminate bool `json:"terminate,omitempty"`
	// Offset re-reads Stream from this byte; a negative one counts from the end.
	//abi:schema Re-read from this byte, as given in omitted or matches; negative counts from the end.
	Offset *int64 `json:"offset,omitempty"`
	// Stream defaults to stdout for Offset, and to both streams for Search.
	//abi:schema For offset (default stdout) and search (default both).
	Stream Stream `json:"stream,omitempty"`
	// Search is an RE2 pattern to find in the lines of all retained output.
	//abi:schema Find lines matching this RE2 pattern in all output so far, read or not.
	Search string `json:"search,omitempty"`
	// Context is how many lines to show on either side of each match.
	//abi:schema Lines to show around each match.
	//abi:min 0
	Context int `json:"context,omitempty"`
	// Options say how to wait, and what to return.
	Options
}

// ListRequest selects the shells to list.
type ListRequest struct {
	// Status selects the shells that have it. If it is not set, all are listed.
	//abi:schema Default all. running includes shells with live background children.
	Status Status `json:"status,omitempty"`
	// Verbose adds each shell's output.
	//abi:schema Add each shell's output, cut to head and tail.
	Verbose bool `json:"verbose,omitempty"`
	// Limit bounds the entries. Zero means 50.
	//abi:schema Most entries: live shells first, then the newest. Default 50.
	//abi:min 0
	Limit int `json:"limit,omitempty"`
}
