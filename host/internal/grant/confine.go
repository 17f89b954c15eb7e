package grant

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// Confine is what a plugin's confined shells may reach. Paths are absolute or
// relative to the workspace.
type Confine struct {
	// Write lists where they may write. Nil means the workspace under an open
	// grant, and nowhere under a closed one.
	Write []string
	// Hide lists what they may not read, besides the usual homes of credentials.
	Hide []string
	// Network lets them use the machine's IPv4 and IPv6 networks.
	Network bool

	// Show lists what they may read besides the system, toolchains and the workspace. A home of
	// credentials stays hidden unless an entry names it, or a path inside it.
	Show []string
	// Isolate gives the shells of each client a view of the machine of their own: a private /tmp,
	// copies of the user's package stores, and protection for git's hooks and the like.
	// Nil means only if it is needed: by Loopback, Reach, Protect, or a Hide inside Write.
	Isolate *bool
	// Protect lists paths inside Write that stay read-only.
	Protect []string
	// Loopback gives them a loopback of their own. Network must then be false.
	Loopback bool
	// Reach lists what they may reach from that loopback, which it implies: entries
	// such as example.com, *.example.org, db.example.com:5432 and localhost:6379.
	Reach []string
	// Publish lists the ports of that loopback that are also served on the machine's,
	// once a call has waited for them. Nil means any, and empty none.
	Publish []int
	// Ask has the user asked about a destination that is not listed, about a start's
	// needs, and about a command that is to run unconfined. False refuses all three.
	Ask bool
}

// SharedMemory is the folder that every confined shell can write, whatever its grant says.
const SharedMemory = "/dev/shm"

// Launchers are the files of a project from which agents and editors run commands.
// An isolated shell can write one only if an entry of Write names it.
var Launchers = []string{".mcp.json", ".claude", ".codex", ".gemini", ".cursor", ".vscode", ".envrc"}

// Confinement checks a grant's Confine, and returns it with the defaults filled in.
// It returns nil if the grant starts no shells, or if they are not confined.
func Confinement(g Grant) (*Confine, error) {
	if g.Confine != nil && g.Unconfined {
		return nil, errors.New("its grant has both Confine and Unconfined; set one")
	}
	c := *cmp.Or(g.Confine, new(Confine))
	c.Loopback = c.Loopback || len(c.Reach) > 0
	if IsOpen(g) && c.Write == nil {
		c.Write = []string{"."}
	}
	if err := c.check(); err != nil || !CanStart(g) || !IsConfined(g) {
		return nil, err
	}
	for _, list := range []*[]string{&c.Write, &c.Hide, &c.Show, &c.Protect, &c.Reach} {
		*list = slices.Clone(*list)
	}
	return &c, nil
}

func (c Confine) check() error {
	for _, entry := range c.Reach {
		if _, err := egress.ParseRule(entry); err != nil {
			return err
		}
	}
	if c.Loopback && c.Network {
		return errors.New("its shells cannot have both the machine's network and a loopback of their own; choose one")
	}
	if len(c.Publish) > 0 && !c.Loopback {
		return errors.New("publish is for a loopback of the shells' own; set network to loopback or to a list of names")
	}
	for _, port := range c.Publish {
		if port < 1 || port > 65535 {
			return fmt.Errorf("publish takes ports from 1 to 65535, not %d", port)
		}
	}
	return nil
}

// Destinations returns the entries of Reach, parsed. One that Confinement would refuse allows nothing.
func Destinations(c Confine) (rules []egress.Rule) {
	for _, entry := range c.Reach {
		if rule, err := egress.ParseRule(entry); err == nil {
			rules = append(rules, rule)
		}
	}
	return rules
}
