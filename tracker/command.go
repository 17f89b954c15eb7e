package tracker

import (
	"io"
	"strings"
	"time"
)

// Command describes a shell to start. Exactly one of Line and Argv is set.
type Command struct {
	// Line is run by Shell with -c.
	Line string
	// Shell is the program that runs Line. Empty means bash, or sh where there is no bash.
	Shell string
	// Argv is a program and its arguments, run with no shell. A program
	// without a slash is looked up in the PATH of Env.
	Argv []string
	// Dir is the working directory. Empty means this process's.
	Dir string
	// Env is the whole environment, as NAME=value. Nil means none but a
	// standard PATH: pass os.Environ() to inherit this process's.
	Env []string

	// Input is written to stdin, which is then closed. Empty leaves stdin open.
	Input []byte
	// CloseStdin, without Input, makes stdin /dev/null. On a terminal,
	// end-of-file is typed instead.
	CloseStdin bool
	// Stdin, in place of Input, is copied to stdin, which is closed at its end. Nil leaves stdin open.
	// A Read that is waiting when the shell ends is left to return, and its bytes are dropped.
	Stdin io.Reader
	// Stdout and Stderr get all output as it comes, besides the tracker, and one Write at a time.
	// The command waits for them. If any of the three fails, the shell is ended, and its Err says why.
	Stdout, Stderr io.Writer
	// TTY runs the command on a pseudo-terminal; all its output is then in stdout. The terminal
	// answers queries for its kind, colours, size and cursor. Those answers do not count as input,
	// and are not given to a program that stays in canonical mode, where it could not read them.
	TTY bool
	// Rows and Cols size the terminal. Zero means 40 and 160.
	Rows, Cols int

	// KillAfter terminates the shell and its descendants after this long. Zero means never.
	KillAfter time.Duration
	// Limits terminate the shell and its descendants if they use too much. Zero is no limit.
	Limits Limits
	// Confine has the kernel restrict the shell and its descendants. Nil leaves
	// them all of this user's powers.
	Confine *Confinement

	// Label is what lists and logs call the command. Empty means Line, or Argv quoted.
	Label string
	// Description says why it runs.
	Description string
	// Group names who asked for it. Limits on the number of shells apply to each group.
	Group string
	// ShowStdin and ShowStdout echo its input and its output to Options.Logger.
	ShowStdin, ShowStdout bool
	// OnStart, if set, is called once the shell has its ID and before it has a
	// process; it may use ID. If it returns an error, nothing starts.
	OnStart func(*Shell) error
	// OnExit, if set, observes one event of this shell: its exit, or its failure to start
	// after OnStart accepted it. It is called as the functions given to Observe are, and before them.
	OnExit func(Snapshot)

	tag any // see unstable.SetTag
}

// String returns what lists and logs call the command.
func (c Command) String() string {
	switch {
	case c.Label != "":
		return c.Label
	case c.Line != "":
		return c.Line
	}
	words := make([]string, len(c.Argv))
	for i, word := range c.Argv {
		words[i] = quote(word)
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
