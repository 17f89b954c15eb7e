package abi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var (
	startDecoder   = newDecoder[StartRequest](optionAliases, startAliases)
	messageDecoder = newDecoder[MessageRequest](optionAliases, messageAliases)
	listDecoder    = newDecoder[ListRequest]()
)

// ParseStart reads and checks the request of shell_start. Like the other
// parsers it is lenient about types ("5000" is a number; null, "", [] and {}
// are absent). It takes each name in snake_case too, and the names that other
// agents' tools use, such as cmd and workdir, and refuses any other.
func ParseStart(data []byte) (*StartRequest, *Refusal) {
	return startDecoder.decode(data, (*StartRequest).validate)
}

// ParseMessage reads and checks the request of shell_message.
func ParseMessage(data []byte) (*MessageRequest, *Refusal) {
	return messageDecoder.decode(data, (*MessageRequest).validate)
}

// ParseList reads and checks the request of shell_list.
func ParseList(data []byte) (*ListRequest, *Refusal) {
	return listDecoder.decode(data, (*ListRequest).validate)
}

func (r *StartRequest) validate() *Refusal {
	switch {
	case r.Command == "" && len(r.Argv) == 0:
		return invalid("give command (a shell line) or argv (a program and its arguments)")
	case r.Command != "" && len(r.Argv) > 0:
		return invalid("give command or argv, not both")
	case len(r.Argv) > 0 && r.Argv[0] == "":
		return invalid("argv[0] is empty; it must name a program")
	case r.Format == FormatScreen && !r.TTY:
		return invalid("format screen needs a terminal; set tty")
	case r.Session != "" && r.Command == "":
		return invalid("session needs command, since only a shell line can carry its state on; give command in place of argv")
	}
	for _, arg := range r.Argv {
		if refusal := checkWord("an element of argv", arg); refusal != nil {
			return refusal
		}
	}
	for name, value := range r.Env {
		if name == "" || strings.Contains(name, "=") {
			return invalid("env has the name %q; a name cannot be empty or contain =", excerpt(name))
		}
		if refusal := checkWord("env variable "+excerpt(name), name+"="+value); refusal != nil {
			return refusal
		}
	}
	return cmp.Or(
		checkWord("command", r.Command),
		checkWord("cwd", r.Cwd),
		checkName("name", r.Name),
		checkName("session", r.Session),
		notNegative("killAfter", r.KillAfter),
		r.Options.validate(),
	)
}

func (r *MessageRequest) validate() *Refusal {
	switch {
	case r.ShellID == "" && r.ShellIDs == nil:
		return invalid("shellId is required; a start's reply and the list both have it")
	case r.ShellID != "" && r.ShellIDs != nil:
		return invalid("give shellId or shellIds, not both")
	case r.Format == FormatScreen && r.Offset != nil:
		return invalid("format screen shows the present; it cannot be combined with offset")
	case r.Grace != nil && *r.Grace < 0:
		return notNegative("grace", *r.Grace)
	case r.Grace != nil && *r.Grace > 0 && !r.Terminate:
		return invalid("grace is the time that terminate leaves before SIGKILL; set terminate, or leave grace out")
	}
	return cmp.Or(
		r.validateShellIDs(),
		oneOf("stream", r.Stream, Stdout, Stderr),
		notNegative("context", r.Context),
		checkSize("search", r.Search),
		r.Options.validate(),
	)
}

// validateShellIDs refuses whatever would act on one shell, since which one is not known beforehand.
func (r *MessageRequest) validateShellIDs() *Refusal {
	const most = 256
	switch {
	case r.ShellIDs == nil:
		return nil
	case len(*r.ShellIDs) > most:
		return invalid("shellIds has %d ids, and takes at most %d", len(*r.ShellIDs), most)
	case slices.Contains(*r.ShellIDs, ""):
		return invalid("shellIds has an empty id")
	}
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"stdin", r.Stdin != ""}, {"closeStdin", r.CloseStdin}, {"signal", r.Signal != ""}, {"terminate", r.Terminate},
		{"offset", r.Offset != nil}, {"search", r.Search != ""}, {"waitFor", r.WaitFor != ""}, {"waitForPort", r.WaitForPort != 0},
		{"rows", r.Rows != 0}, {"cols", r.Cols != 0},
		{"showStdIn", r.ShowStdIn != nil && *r.ShowStdIn}, {"showStdout", r.ShowStdout != nil && *r.ShowStdout},
	} {
		if field.set {
			return invalid("shellIds only waits for one of several shells to exit; for %s, give a single shellId", field.name)
		}
	}
	return nil
}

func (r *ListRequest) validate() *Refusal {
	return cmp.Or(
		oneOf("status", r.Status, StatusAll, StatusRunning, StatusCompleted, StatusError, StatusTerminated),
		notNegative("limit", r.Limit),
	)
}

func (o *Options) validate() *Refusal {
	const maxPort, maxCells = 65535, 1000
	if o.Timeout != nil && *o.Timeout < 0 {
		return notNegative("timeout", *o.Timeout)
	}
	return cmp.Or(
		between("maxOutput", o.MaxOutput, MinOutput, MaxOutput),
		between("waitForPort", o.WaitForPort, 1, maxPort),
		between("rows", o.Rows, 1, maxCells),
		between("cols", o.Cols, 1, maxCells),
		oneOf("overflow", o.Overflow, OverflowCut, OverflowKeep),
		oneOf("format", o.Format, FormatText, FormatRaw, FormatBase64, FormatScreen),
		checkSize("waitFor", o.WaitFor),
	)
}

func invalid(format string, args ...any) *Refusal { return Refuse(CodeInvalid, format, args...) }

// checkWord checks text that is to be handed to the kernel.
func checkWord(field, text string) *Refusal {
	if strings.IndexByte(text, 0) >= 0 {
		return invalid("%s contains a NUL byte, which no program can be given; use stdin for such data", field)
	}
	return checkSize(field, text)
}

// checkName checks the name of a shell or a session, if there is one.
func checkName(field, name string) *Refusal {
	const longest, letters = 64, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
	if len(name) > longest || strings.Trim(name, letters) != "" {
		return invalid("%s must be 1 to %d of A-Z a-z 0-9 _ . and -, not %q", field, longest, excerpt(name))
	}
	return nil
}

func checkSize(field, text string) *Refusal {
	if len(text) > MaxWord {
		return Refuse(CodeLimit, "%s has %d bytes, past the limit of 120 KiB; send long text through stdin or a file", field, len(text))
	}
	return nil
}

func notNegative[N int | int64](field string, n N) *Refusal {
	if n < 0 {
		return invalid("%s must be 0 or more, not %d", field, n)
	}
	return nil
}

// between accepts 0, which stands for an absent field.
func between(field string, n, least, most int) *Refusal {
	if n != 0 && (n < least || n > most) {
		return invalid("%s must be from %d to %d, not %d", field, least, most, n)
	}
	return nil
}

func oneOf[S ~string](field string, value S, names ...S) *Refusal {
	if value == "" || slices.Contains(names, value) {
		return nil
	}
	choices := strings.ReplaceAll(strings.Trim(fmt.Sprint(names), "[]"), " ", ", ")
	return invalid("%s must be one of %s, not %q", field, choices, excerpt(string(value)))
}
