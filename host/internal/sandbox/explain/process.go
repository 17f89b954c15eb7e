package explain

import (
	"strconv"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

var (
	signalCall = lazy.Regexp(`(?i)\b(p?kill|killall|killpg|killing|signal)\b`)
	processID  = lazy.Regexp(`\b\d{3,7}\b`)
)

// processHint explains a complaint about a signal or privileges.
func (e *evidence) processHint(c complaint) string {
	const way = " To stop another shell, send it a message with terminate or signal. For any other process, ask the user."
	switch {
	case c.cause == noPrivileges:
		return "Shells in the sandbox cannot gain privileges, so sudo does not work. " + e.mayWrite() + " Ask the user to run this command." + e.lastResort()
	case c.cause == noProcess && e.OwnProcesses:
		for _, word := range processID().FindAllString(c.line, 4) {
			// An id that the sandbox has given out already is one of its own, and may be some other process's on the machine.
			if pid, _ := strconv.Atoi(word); pid > e.shell.Snapshot().InnerPID+100 && view.ReadSettings("/proc/"+word+"/cmdline") != "" {
				return "Process " + word + " runs on the machine, but shells see only the processes of their sandbox." + way + e.lastResort()
			}
		}
	case c.cause == notPermitted && (signalCall().MatchString(c.line) || len(c.paths()) == 0 && signalCall().MatchString(c.before+"\n"+e.command())):
		if e.Isolated {
			return "Shells may signal only the processes of their sandbox." + way + e.lastResort()
		}
		return "The sandbox lets a shell signal only its own processes." + way + e.lastResort()
	}
	return ""
}
