package explain

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

var (
	socketCall = lazy.Regexp(`(?i)\b(socket|listen|bind|connect|dial|urlopen|getaddrinfo|create_server|create_connection|SocketException|NewConnectionError)\b|/dev/(tcp|udp)/`)
	unixSocket = lazy.Regexp(`(?i)\bunix\b|AF_UNIX|\.sock\b`)
	localPort  = lazy.Regexp(`(?i)(?:localhost|127\.0\.0\.1|::1\]?)['"),]*(?: \([^)]*\))?(?::|/|,? port[ =]| )(\d{1,5})\b`)
	address    = lazy.Regexp(`\b(\d{1,3}(?:\.\d{1,3}){3})(?:['"),]*(?::|/|,? port[ =]| )(\d{1,5}))?\b`)
	// postgresSocket matches the name of PostgreSQL's, which has its port.
	postgresSocket = lazy.Regexp(`\.s\.PGSQL\.(\d+)$`)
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
				" Ask the user to set confine.network: loopback for servers and tests, a list of names for downloads, or inet for all of it." + e.lastResort()
		}
	case c.cause == noListener || c.cause == noRoute:
		if m := localPort().FindStringSubmatch(context); m != nil && e.isClosedOff(m[1]) {
			return fmt.Sprintf("Port %s is open on the machine, but localhost in the sandbox is another. %s %s", m[1], e.mayReach(), e.askFor("network", "localhost:"+m[1]))
		}
		if m := address().FindStringSubmatch(context); c.cause == noRoute && m != nil && !strings.HasPrefix(m[1], "127.") && m[1] != "0.0.0.0" {
			target := strings.TrimSuffix(m[1]+":"+m[2], ":")
			return fmt.Sprintf("The sandbox has no route to %s. %s %s", target, e.mayReach(), e.askFor("network", target))
		}
	}
	return ""
}

func (e *evidence) unixSocketHint(context string, refused bool) string {
	for _, word := range pathsIn(context, quotedPath(), slashedPath()) {
		path := paths.Follow(e.locate(word)[0]).Target
		// On some kernels a mask stands in its place, at which a connection is refused. So is one at a socket that nobody serves.
		masked := e.Plan != nil && e.Plan.Enclosing(path).Kind == tracker.MountHidden
		if info, err := os.Stat(path); err != nil || info.Mode().Type() != os.ModeSocket || !userMay(path, mayWrite) || !refused && !masked && e.sees(path) {
			continue
		}
		hint := fmt.Sprintf("The sandbox keeps shells from the Unix socket %s, since what listens there could act for them outside.", word)
		if m := postgresSocket().FindStringSubmatch(path); m != nil && e.Loopback && machineListens(m[1]) {
			hint += " The server listens on TCP too, so connect to localhost."
			if e.isClosedOff(m[1]) {
				hint += " " + e.askFor("network", "localhost:"+m[1])
			}
			return hint
		}
		return hint + " Use the service's TCP port, if it has one, or ask the user to run this command." + e.lastResort()
	}
	if refused && !e.UnixSockets && !tracker.Unstable.FiltersUnixSockets() && unixSocket().MatchString(context) {
		return "These shells get no Unix sockets, since this kernel cannot tell theirs from others. With a network of their own, as under --sandbox, they would. " +
			"Use TCP on localhost, as confine.network allows, or ask the user to run this command." + e.lastResort()
	}
	return ""
}

// isClosedOff reports whether the machine listens on a port that shells may not reach.
func (e *evidence) isClosedOff(port string) bool {
	return !slices.Contains(e.Reach, "localhost:"+port) && machineListens(port)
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
