package call

import (
	"cmp"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// review follows wait and read. It adds to a reply what helps with the next step, and nothing to an ordinary one.
func (c *call) review(shell *tracker.Shell, reply *abi.ShellReply, until tracker.Until) {
	launch.Explain(shell, reply, until.Port)
	if reply.WaitingForInput && !reply.Matched && tracker.Unstable.Quiet(shell) {
		translate.AddHint(reply, blockedHint(shell))
	}
	if c.waited.Live() && (until.Port != 0 || c.waited.Expired && until.Timeout > 0) {
		reply.Ports = tracker.Unstable.Ports(shell)
	}
}

// finish completes every reply about a shell.
func (c *call) finish(shell *tracker.Shell, reply *abi.ShellReply) {
	c.Tell(shell, reply)
	reply.CallExpiring = c.remaining() <= 0
	if reply.CallExpiring && (!reply.Completed || reply.Background > 0) {
		translate.AddHint(reply, "This call has waited as long as one may, and the shell runs on. To wait again, call "+c.messageTool()+" with its shellId and a timeout.")
	} else if reply.CallExpiring {
		translate.AddHint(reply, "This call has waited as long as one may, so make a new one for whatever comes next.")
	}
	if !reply.Completed { // Subscribers must hear of the output that a call returns before they hear of its end.
		tracker.Unstable.FlushEvents(shell)
	}
}

// messageTool is what the reader of a hint calls to send a shell a message.
func (c *call) messageTool() string {
	if c.tool.Builtin {
		return "shellMessage"
	}
	return abi.FuncMessage
}

func blockedHint(shell *tracker.Shell) string {
	program := cmp.Or(tracker.Unstable.InputReader(shell), "The command")
	if tracker.Unstable.HasTerminal(shell) {
		return program + " is reading its tty, and has printed nothing. Send stdin, or closeStdin if it should get no input."
	}
	return program + " is reading stdin, and has printed nothing. If it should read files, name them, or start it with closeStdin; " +
		"if it is interactive, start it with tty; otherwise send it stdin."
}

// inputHint explains input that will not do what its sender expects.
func inputHint(shell *tracker.Shell, input string) string {
	if strings.TrimRight(input, "\r\n") == "\x03" && !tracker.Unstable.HasTerminal(shell) {
		return `Ctrl-C interrupts only on a tty, and was written to this shell's stdin as a byte. To interrupt it, send signal "SIGINT".`
	}
	return ""
}
