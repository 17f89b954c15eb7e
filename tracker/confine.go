package tracker

import (
	"slices"

	"github.com/shellhost/shellhost/tracker/internal/confine"
)

// ConfineRules say what confined shells may reach. Paths are absolute.
//
// Whatever the rules, such a shell may write to /dev/null, terminals and
// /dev/shm, and list network interfaces. It may not signal a process outside
// itself, nor use a Unix socket that it did not make.
//
// Its fields are these:
//
//   - Write lists the files and folders that they may write. One that is missing counts from the
//     first start after it appears. One that passes through a symbolic link is an error, since a
//     shell may have made the link: see filepath.EvalSymlinks.
//   - Hide lists those whose contents they may not read, but for any Write path inside them.
//     None may lie in a Write path.
//   - Read lists those that they may read though they lie in a hidden one.
//   - Visible, unless it is nil, lists all else that they may read or list. A program needs /usr and /etc at least.
//   - Network lets them use IPv4 and IPv6. False denies loopback too.
//   - Sockets lists the folders in which they may use Unix sockets that others made.
//     Where the kernel cannot tell sockets apart, they get none at all.
type ConfineRules = confine.Spec

// SandboxRules are all that a Confinement asks for, so that a SpawnFunc can enforce it
// by other means. A hook that cannot enforce some part should return an error.
type SandboxRules struct {
	// Network here means the network of the machine that runs the command.
	// If Isolated is set, a Hide path may lie in a Write path.
	ConfineRules
	// Isolated means that the shells get a /tmp, /dev/shm, terminals and System V IPC
	// of their own, and can change nothing outside Write, not even a mode or a time.
	Isolated bool
	// Protect lists the paths in Write that stay read-only. Some may not exist.
	Protect []string
	// Loopback means that they have a loopback of their own, and no other network but for Reach.
	Loopback bool
	// Reach lists what they may connect to from there, as in example.com (ports 80 and 443),
	// *.example.org, db.example.com:5432 and localhost:6379 (of the machine). Nil means nothing.
	Reach []string
	// Publish lists the ports of that loopback that may be served on the machine's. Nil means any, and empty none.
	Publish []int
}

func (r SandboxRules) clone() SandboxRules {
	for _, list := range []*[]string{&r.Write, &r.Hide, &r.Read, &r.Sockets, &r.Visible, &r.Protect, &r.Reach} {
		*list = slices.Clone(*list)
	}
	r.Publish = slices.Clone(r.Publish)
	return r
}

// Confinement is a set of rules that the kernel enforces on a shell. Any number
// of shells may share one, at once too; each is still apart from the others.
type Confinement struct {
	rules     *confine.Rules // nil if it only describes, and then no start accepts it
	described *SandboxRules  // a pointer, so that a Confinement can be compared
	isolation *Isolation     // nil unless it came from one
}

// NewConfinement prepares the rules. It fails on a kernel that cannot restrict files and sockets.
func NewConfinement(rules ConfineRules) (*Confinement, error) {
	built, err := confine.New(rules)
	if err != nil {
		return nil, err
	}
	return &Confinement{rules: built, described: new(SandboxRules{ConfineRules: rules}.clone())}, nil
}

// DescribeConfinement returns a Confinement that only carries rules to a SpawnFunc. It needs
// nothing of the kernel and enforces nothing, so a tracker without a SpawnFunc refuses to start its command.
func DescribeConfinement(rules SandboxRules) *Confinement {
	return &Confinement{described: new(rules.clone())}
}

// Rules returns a copy of what the Confinement asks for.
func (c *Confinement) Rules() SandboxRules {
	if c.described == nil {
		return SandboxRules{}
	}
	rules := c.described.clone()
	if c.isolation != nil {
		c.isolation.describe(&rules)
	}
	return rules
}

// Close frees the rules. Running shells stay confined; further starts fail.
func (c *Confinement) Close() error {
	if c.rules == nil {
		return nil
	}
	return c.rules.Close()
}
