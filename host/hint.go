package host

import (
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// review follows wait. It adds to a reply what the limits and the sandbox of the
// shell's own plugin have to say. port is the one that the call waited for, or zero.
func (c *call) review(shell *tracker.Shell, reply *abi.ShellReply, port int) {
	i := slices.IndexFunc(c.client.plugins, func(p *clientPlugin) bool { return p.Name == c.waited.Group })
	if i < 0 {
		return
	}
	owner := c.client.plugins[i]
	hint, warnings := owner.sandbox.Review(shell, reply, port)
	for _, text := range warnings {
		warn(reply, text)
	}
	const mend = "Run fewer jobs at once, or ask the user to raise eachShell."
	switch reply.Hint = hint; c.waited.Exceeded {
	case tracker.ResourceMemory:
		reply.Hint = fmt.Sprintf("The shell was terminated for using more than %.0f MiB of memory. %smemory.", float64(owner.EachShell.Memory)/(1<<20), mend)
	case tracker.ResourceProcesses:
		reply.Hint = fmt.Sprintf("The shell was terminated for having more than %d processes. %sprocesses.", owner.EachShell.Processes, mend)
	}
}
