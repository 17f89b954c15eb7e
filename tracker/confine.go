package tracker

import "github.com/shellhost/shellhost/tracker/internal/confine"

// ConfineRules say what confined shells may reach. Paths are absolute.
//
// Whatever the rules, such a shell may write to /dev/null, terminals and
// /dev/shm, and list network interfaces. It may not signal a process outside
// itself, nor use a Unix socket that it did not make.
type ConfineRules struct {
	// Write lists the files and folders that they may write. Nil means none.
	// One that is missing counts from the first start after it appears. One
	// that passes through a symbolic link is an error, since a shell may have
	// made the link: see filepath.EvalSymlinks.
	Write []string
	// Hide lists the files and folders whose contents they may not read, but
	// for any Write path inside them. Nil means none. None may lie in a Write path.
	Hide []string
	// Network lets them use IPv4 and IPv6. False denies loopback too.
	Network bool
	// Read lists files and folders that they may read though they lie in a hidden one. Nil means none.
	Read []string
	// Sockets lists the folders in which they may use Unix sockets that others made. Nil means none.
	// Where the kernel cannot tell sockets apart they get none at all: see HoldsUnixSockets.
	Sockets []string
}

// Confinement is a set of rules that the kernel holds a shell to. Any number
// of shells may share one, at once too; each is still apart from the others.
type Confinement struct {
	rules     *confine.Rules
	isolation *Isolation // nil unless it came from one
}

// NewConfinement fails, rather than hold less, where ConfinementSupport does.
func NewConfinement(rules ConfineRules) (*Confinement, error) {
	built, err := confine.New(confine.Spec(rules))
	if err != nil {
		return nil, err
	}
	return &Confinement{rules: built}, nil
}

// Close frees the rules. Running shells stay confined; further starts fail.
func (c *Confinement) Close() error { return c.rules.Close() }

// ConfinementSupport returns an error if this kernel cannot hold files and
// sockets. Otherwise it describes each newer part that the kernel lacks, such
// as the hold on signals, and that shells would be confined without.
func ConfinementSupport() (lacking []string, err error) { return confine.Support() }

// HoldsUnixSockets reports whether this kernel lets confined shells have Unix sockets.
func HoldsUnixSockets() bool { return confine.HoldsUnixSockets() }
