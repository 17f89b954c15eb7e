package explain

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// evidenceBytes is how much of the end of each stream is read for the cause of a failure.
const evidenceBytes = 16 << 10

// evidence is what a shell has said, for telling whether the sandbox is why it failed. The kernel
// keeps no record of a refusal, so each complaint is checked against the rules and the files.
type evidence struct {
	*Sandbox
	shell  *tracker.Shell
	dir    string
	text   string
	failed bool
	// cannotRun means that the shell's exit code says that a file could not be run.
	cannotRun        bool
	networkExplained bool
}

// Failure returns the hint for a reply about a shell that began in dir, if the sandbox has refused it a file,
// a socket or a signal. networkExplained means that the reply has a hint from Refusals already.
func (s *Sandbox) Failure(shell *tracker.Shell, dir string, reply *abi.ShellReply, networkExplained bool) string {
	e := s.newEvidence(shell, dir, reply)
	e.networkExplained = networkExplained
	return e.hint()
}

// LastWords returns the end of each of a shell's streams.
func LastWords(shell *tracker.Shell) (text string) {
	for _, stream := range []tracker.Stream{tracker.Stdout, tracker.Stderr} {
		out, _ := tracker.Unstable.ReadAt(shell, stream, -evidenceBytes, tracker.View{Max: evidenceBytes})
		text += string(out.Stdout) + string(out.Stderr) + "\n"
	}
	return text
}

func (s *Sandbox) newEvidence(shell *tracker.Shell, dir string, reply *abi.ShellReply) *evidence {
	const notExecutable = 126
	e := &evidence{Sandbox: s, shell: shell, dir: cmp.Or(dir, s.Workspace), failed: reply.Status == abi.StatusError}
	e.cannotRun = reply.ExitCode != nil && *reply.ExitCode == notExecutable
	if e.failed {
		e.text = LastWords(shell)
		return e
	}
	// git goes on when it cannot write a protected file, and a pipeline loses an exit code. Only the
	// words of a mount's refusal count here, and in stdout only git's, since that may be any file's text.
	for _, part := range []struct{ text, prefix string }{{reply.Stdout, "error: "}, {reply.Stderr, ""}} {
		text := part.text[max(0, len(part.text)-evidenceBytes):]
		if strings.Contains(text, "ead-only file system") || strings.Contains(text, "esource busy") {
			for line := range strings.Lines(text) {
				if c := causeOf(line); strings.HasPrefix(line, part.prefix) && (c == readOnly || c == immovable) {
					e.text += line
				}
			}
		}
	}
	return e
}

// hint explains the last complaint that the sandbox caused, or returns "".
func (e *evidence) hint() string {
	if e.text == "" {
		return ""
	}
	const most = 32
	looked := 0
	for c := range complaints(e.text) {
		if hint := cmp.Or(e.socketHint(c), e.processHint(c)); hint != "" {
			return hint + e.wayToAsk()
		}
		if hint := e.pathHint(c); hint != "" {
			return hint + e.wayToAsk()
		}
		looked++
		if looked == most {
			break
		}
	}
	return ""
}

// wayToAsk is the sentence that ends a hint, if the user can be asked.
func (e *evidence) wayToAsk() string {
	if !e.Ask {
		return ""
	}
	return " To ask the user to let this one command run outside the sandbox, start it again with unconfined: true."
}

func (e *evidence) command() string { return e.shell.Snapshot().Command }

var (
	socketCall = lazy.Regexp(`(?i)\b(socket|listen|bind|connect|dial|urlopen|getaddrinfo|create_server|create_connection|SocketException|NewConnectionError)\b|/dev/(tcp|udp)/`)
	unixSocket = lazy.Regexp(`(?i)\bunix\b|AF_UNIX|\.sock\b`)
	localPort  = lazy.Regexp(`(?i)(?:localhost|127\.0\.0\.1|::1\]?)['"),]*(?: \([^)]*\))?(?::|/|,? port[ =]| )(\d{1,5})\b`)
	address    = lazy.Regexp(`\b(\d{1,3}(?:\.\d{1,3}){3})(?:['"),]*(?::|/|,? port[ =]| )(\d{1,5}))?\b`)
	signalCall = lazy.Regexp(`(?i)\b(p?kill|killall|killpg|killing|signal)\b`)
)

// socketHint explains a complaint about the network or a Unix socket.
func (e *evidence) socketHint(c complaint) string {
	// Python names the call in its traceback, which is empty for a program given by -c.
	context := c.line
	if len(c.paths()) == 0 || c.cause == noListener || c.cause == noRoute {
		context = c.line + "\n" + c.before + "\n" + e.command()
	}
	refused := c.cause == denied || c.cause == notPermitted
	if refused || c.cause == notFound || c.cause == noListener {
		if hint := e.unixSocketHint(context, refused); hint != "" {
			return hint
		}
	}
	switch {
	case e.Network || e.networkExplained:
	case !e.Loopback:
		// curl says that it failed to connect. But no connection is refused where none can be tried.
		unconnected := c.cause == noListener && !strings.Contains(strings.ToLower(c.line), "refused")
		if c.cause == noRoute || unconnected || c.cause == denied && socketCall().MatchString(context) {
			return "The sandbox refused this command a socket. " + e.mayReach() +
				" Ask the user to set confine.network: loopback for servers and tests, a list of names for downloads, or inet for all of it."
		}
	case c.cause == noListener || c.cause == noRoute:
		if m := localPort().FindStringSubmatch(context); m != nil && machineListens(m[1]) {
			return fmt.Sprintf("Port %s is open on the machine, but localhost in the sandbox is another. %s To reach it, ask the user to add --allow-net localhost:%[1]s, or that entry in confine.network.", m[1], e.mayReach())
		}
		if m := address().FindStringSubmatch(context); m != nil && !strings.HasPrefix(m[1], "127.") && m[1] != "0.0.0.0" {
			target := strings.TrimSuffix(m[1]+":"+m[2], ":")
			return fmt.Sprintf("The sandbox has no route to %s. %s If the work needs it, ask the user to add --allow-net %[1]s, or an entry in confine.network.", target, e.mayReach())
		}
	}
	return ""
}

func (e *evidence) unixSocketHint(context string, refused bool) string {
	for _, word := range pathsIn(context, quotedPath(), slashedPath()) {
		path := e.locate(word)[0]
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeSocket && userMay(path, mayWrite) && (refused || e.isOutOfSight(path)) {
			return fmt.Sprintf("The sandbox keeps shells from the Unix socket %s, since what listens there could act for them outside. They may use sockets that they make in $TMPDIR. "+
				"Ask the user to run this command, or to allow the service's TCP port in confine.network.", word)
		}
	}
	if refused && !tracker.Unstable.FiltersUnixSockets() && unixSocket().MatchString(context) {
		return "The sandbox allows no Unix sockets, since this kernel cannot tell its own from others. Use TCP on localhost, as confine.network allows, or ask the user to run this command."
	}
	return ""
}

// machineListens reports whether a TCP port is open outside the sandbox. It dials nothing.
func machineListens(port string) bool {
	const listening = "0A"
	number, _ := strconv.Atoi(port)
	for _, table := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		for line := range strings.Lines(view.ReadSettings(table)) {
			if f := strings.Fields(line); len(f) > 3 && f[3] == listening && strings.HasSuffix(f[1], fmt.Sprintf(":%04X", number)) {
				return true
			}
		}
	}
	return false
}

// processHint explains a complaint about a signal or privileges.
func (e *evidence) processHint(c complaint) string {
	switch {
	case c.cause == noPrivileges:
		return "Shells in the sandbox cannot gain privileges, so sudo does not work. " + e.mayWrite() + " Ask the user to run this command."
	case c.cause == notPermitted && (signalCall().MatchString(c.line) || len(c.paths()) == 0 && signalCall().MatchString(c.before+"\n"+e.command())):
		return "The sandbox lets a shell signal only its own processes. To stop another shell, send it a message with terminate or signal. For any other process, ask the user."
	}
	return ""
}
