package host

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// review follows wait and read. It adds to a reply what helps with the next step, and nothing to an ordinary one.
func (c *call) review(shell *tracker.Shell, reply *abi.ShellReply, until tracker.Until) {
	j := jobOf(shell)
	waited := &c.waited
	hint, warnings := j.sandbox.Review(shell, reply, until.Port)
	for _, text := range warnings {
		warn(reply, text)
	}
	const mend = "Run fewer jobs at once, or ask the user to raise eachShell."
	switch waited.Exceeded {
	case tracker.ResourceMemory:
		hint = fmt.Sprintf("The shell was terminated for using more than %.0f MiB of memory. %smemory.", float64(j.limits.Memory)/(1<<20), mend)
	case tracker.ResourceProcesses:
		hint = fmt.Sprintf("The shell was terminated for having more than %d processes. %sprocesses.", j.limits.Processes, mend)
	}
	addHint(reply, hint)
	if reply.WaitingForInput && !reply.Matched && shell.Quiet() {
		addHint(reply, blockedHint(shell))
	}
	if reply.Completed && hint == "" {
		addHint(reply, j.policyHint(reply))
	}
	if waited.Live() && (until.Port != 0 || waited.Expired && until.Timeout > 0) {
		reply.Ports = shell.Ports()
	}
}

// policyHint says, once, what the grant has kept from a shell that has exited.
func (j *job) policyHint(reply *abi.ShellReply) string {
	if j == noJob {
		return ""
	}
	req := j.request.Load()
	if req == nil {
		req = new(abi.StartRequest)
	}
	hint := j.policy.Hint(req, reply.Status == abi.StatusError, reply.Stdout, reply.Stderr)
	if hint == "" || j.hinted.Swap(true) {
		return ""
	}
	return hint
}

// finish completes every reply about a shell.
func (c *call) finish(shell *tracker.Shell, reply *abi.ShellReply) {
	addHint(reply, c.hint)
	if c.warning != "" {
		warn(reply, c.warning)
	}
	reply.CallExpiring = c.remaining() <= 0
	if reply.CallExpiring && (!reply.Completed || reply.Background > 0) {
		addHint(reply, "This call has waited as long as one may, and the shell runs on. To wait again, call "+c.messageTool()+" with its shellId and a timeout.")
	} else if reply.CallExpiring {
		addHint(reply, "This call has waited as long as one may, so make a new one for whatever comes next.")
	}
	c.tell(jobOf(shell), reply)
	if !reply.Completed { // The end of the call is to follow the output that it returns, as an exit does.
		shell.FlushEvents()
	}
}

// messageTool is what the reader of a hint calls to send a shell a message.
func (c *call) messageTool() string {
	if c.plugin.isBuiltin() {
		return "shellMessage"
	}
	return abi.FuncMessage
}

func blockedHint(shell *tracker.Shell) string {
	program := cmp.Or(shell.InputReader(), "The command")
	if shell.Terminal() {
		return program + " is reading its tty, and has printed nothing. Send stdin, or closeStdin if it should get no input."
	}
	return program + " is reading stdin, and has printed nothing. If it should read files, name them, or start it with closeStdin; " +
		"if it is interactive, start it with tty; otherwise send it stdin."
}

// inputHint explains input that will not do what its sender expects.
func inputHint(shell *tracker.Shell, input string) string {
	if strings.TrimRight(input, "\r\n") == "\x03" && !shell.Terminal() {
		return `Ctrl-C interrupts only on a tty, and was written to this shell's stdin as a byte. To interrupt it, send signal "SIGINT".`
	}
	return ""
}

func addHint(reply *abi.ShellReply, hint string) {
	if reply.Hint != "" && hint != "" {
		reply.Hint += " "
	}
	reply.Hint += hint
}
