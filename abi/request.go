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
	Description string `json:"description,omitempty" start:"Why it runs; give it if the user may be asked to agree." message:"Why, if the log should say."`
	// Timeout is how many milliseconds the call waits; it never ends the shell. If it is not set, the host picks one.
	Timeout *int64 `json:"timeout,omitempty" minimum:"0" start:"Most ms to wait; the shell then runs on. Default 10000. Raise it for builds and tests; 0 for a background job." message:"Most ms to wait. Default 10000. Set it to wait for the exit, not just the next output."`
	// WaitFor is an RE2 pattern to wait for in unread output.
	WaitFor string `json:"waitFor,omitempty" start:"For a ready line or a prompt: return when this RE2 pattern matches." message:"For a ready line or a prompt: return when this RE2 pattern matches new output."`
	// WaitForPort is a TCP port to wait for a process of this shell to listen on.
	WaitForPort int `json:"waitForPort,omitempty" minimum:"0" maximum:"65535" description:"For a server: return when it listens on this TCP port."`
	// MaxOutput bounds the bytes of output in the reply, from 64 to 1 MiB. Zero means 16 KiB.
	MaxOutput int `json:"maxOutput,omitempty" description:"Most bytes of output, 64 to 1048576. Default 16384; raise it to see more at once."`
	// Overflow says what happens to output past MaxOutput.
	Overflow Overflow `json:"overflow,omitempty" start:"Past maxOutput, cut (default) skips the middle. Use keep to read it all, page by page." message:"Use keep to read all output page by page. Default cut."`
	// Format says how the reply renders output.
	Format Format `json:"format,omitempty" start:"Default text. Use screen for a full-screen program on a tty, raw for escape codes, base64 for binary." message:"Default text. Use screen to see a tty's menu or editor, raw for escape codes, base64 for binary."`
	// Rows is the terminal's height. Zero keeps the default or present one.
	Rows int `json:"rows,omitempty" minimum:"0" start:"With tty, if 40 lines will not do." message:"To resize a tty."`
	// Cols is the terminal's width. Zero keeps the default or present one.
	Cols int `json:"cols,omitempty" minimum:"0" start:"With tty, if 160 columns will not do." message:"To resize a tty."`
	// CloseStdin ends the shell's input, after any that the request carries.
	CloseStdin bool `json:"closeStdin,omitempty" start:"Set it if the program might wait for input that you will not send." message:"End the input (Ctrl-D), for a program that reads to the end."`
	// ShowStdIn echoes input to the operator's log. A message that does not set it follows the start.
	ShowStdIn *bool `json:"showStdIn,omitempty" description:"Only if asked to log the input."`
	// ShowStdout echoes output to the operator's log. A message that does not set it follows the start.
	ShowStdout *bool `json:"showStdout,omitempty" description:"Only if asked to log the output."`
}

// StartRequest describes a shell to start. It has exactly one of Command and Argv.
type StartRequest struct {
	// Command is a shell line.
	Command string `json:"command,omitempty" description:"A bash line. Give this or argv."`
	// Argv is a program and its arguments, run with no shell, so that nothing needs quoting.
	Argv []string `json:"argv,omitempty" description:"A program and its arguments, with no shell. Use it to avoid quoting."`
	// StdinContent is written to stdin byte for byte; then stdin is closed.
	StdinContent string `json:"stdinContent,omitempty" description:"The whole input, in place of a here-document; stdin is then closed."`
	// Cwd is absolute or relative to the workspace, which is the default.
	Cwd string `json:"cwd,omitempty" description:"To run elsewhere than in the workspace."`
	// Env has variables to add.
	Env map[string]string `json:"env,omitempty" description:"To add variables. Values are literal: $PATH is not expanded."`
	// TTY runs the command on a pseudo-terminal.
	TTY bool `json:"tty,omitempty" description:"Only for REPLs, menus, password prompts and full-screen programs. All output is then in stdout."`
	// KillAfter terminates the shell and all it started after this many milliseconds. Zero means never.
	KillAfter int64 `json:"killAfter,omitempty" minimum:"0" description:"For what may hang: terminate it after this many ms."`
	// Options say how to wait, and what to return.
	Options
	// Session is a name, formed as Name is. The command begins in the folder, and with the
	// variables, that the last finished command of that session left. It needs Command and an open grant.
	Session string `json:"session,omitempty" description:"Any short name. Use the same one to keep cd, export and source (a virtualenv) between commands."`
	// Name is 1 to 64 letters, digits, dots, dashes and underscores. If this plugin has a
	// live shell of that name, nothing starts: the call waits on that shell and reads it.
	Name string `json:"name,omitempty" description:"For a server or watcher: a live shell of this name is reused, not started twice. Works as a shellId."`
	// Unconfined asks the user to run this one command outside the confinement, if there is any.
	Unconfined bool `json:"unconfined,omitempty" description:"Last resort: ask the user to run it outside the sandbox."`
	// Needs asks the user for what the confinement lacks, if there is any, before the command starts.
	Needs *Needs `json:"needs,omitempty" description:"Ask the user for what a hint says the sandbox lacks."`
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

// MessageRequest says what to send to a shell, and what to read from it.
// It has exactly one of ShellID and ShellIDs.
type MessageRequest struct {
	// ShellID is the shell's id, the name that it was started under, or 8 or more characters that begin its id.
	ShellID string `json:"shellId,omitempty" description:"The id or name of the shell. Give this or shellIds."`
	// Stdin is input. A newline is added, unless it ends with one or Newline is false.
	Stdin string `json:"stdin,omitempty" description:"To answer a prompt. Enter is added; send \"\\n\" for Enter alone."`
	// Newline, if set to false, sends Stdin as it is.
	Newline *bool `json:"newline,omitempty" description:"Set false to send single keys, such as q or an arrow, without Enter."`
	// Signal is a name or number, such as SIGINT, int or 2.
	Signal string `json:"signal,omitempty" description:"To interrupt it: SIGINT is Ctrl-C."`
	// Terminate ends the shell and every descendant.
	Terminate bool `json:"terminate,omitempty" description:"To end the shell and all it started, in place of kill."`
	// Offset re-reads Stream from this byte; a negative one counts from the end.
	Offset *int64 `json:"offset,omitempty" description:"To re-read from a byte given in omitted or matches; negative counts from the end."`
	// Stream defaults to stdout for Offset, and to both streams for Search.
	Stream Stream `json:"stream,omitempty" description:"To pick the stream for offset (default stdout) or search (default both)."`
	// Search is an RE2 pattern to find in the lines of all retained output.
	Search string `json:"search,omitempty" description:"To find lines by RE2 pattern in all output so far, omitted parts too."`
	// Context is how many lines to show on either side of each match.
	Context int `json:"context,omitempty" minimum:"0" description:"With search, to see this many lines around each match."`
	// Options say how to wait, and what to return.
	Options
	// ShellIDs waits until one of these shells has exited, and reads that one, or else the
	// first. It goes only with Timeout, Description, MaxOutput, Overflow and Format.
	ShellIDs *[]string `json:"shellIds,omitempty" description:"For parallel jobs: wait for the first of these to exit. Only with timeout, maxOutput, overflow, format."`
	// Grace is how many milliseconds Terminate leaves between SIGTERM and SIGKILL. If it is not set, that is 500.
	Grace *int64 `json:"grace,omitempty" minimum:"0" description:"With terminate: ms to shut down before SIGKILL. Default 500; raise it for a database."`
}

// ListRequest selects the shells to list.
type ListRequest struct {
	// Status selects the shells that have it. If it is not set, all are listed.
	Status Status `json:"status,omitempty" description:"Use running to see what is still alive, background children too. Default all."`
	// Verbose adds each shell's output.
	Verbose bool `json:"verbose,omitempty" description:"To see the head and tail of each shell's output."`
	// Limit bounds the entries. Zero means 50.
	Limit int `json:"limit,omitempty" minimum:"0" description:"To list other than 50: live shells first, then the newest."`
}
