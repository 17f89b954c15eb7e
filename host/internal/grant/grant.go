// Package grant says what a plugin may do, whether one grant is within another,
// and whether a running shell would still be started under a new one.
package grant

import "github.com/shellhost/shellhost/host/internal/policy"

// Grant is what a plugin may do. It is open if Allow is just "*", and closed otherwise.
type Grant struct {
	// Allow lists the commands that it may run, each with exactly these
	// words; a final * stands for any further words, or none.
	Allow []string
	// Deny lists the beginnings of commands that it may not run. Deny wins.
	Deny []string
	// Ask lists the beginnings of commands that run only if the user agrees. It wins over Allow, and Deny
	// wins over it. Under a closed grant it also allows, with the user's consent, what it matches as Allow would.
	Ask []string
	// BinPath lists folders, relative to the workspace, that come first in a closed
	// grant's PATH. Whoever can write there chooses the programs.
	BinPath []string
	// Stdin lets a closed grant write to its shells. An open one always may.
	Stdin bool
	// SetEnv names the variables that a closed grant may set. A name may end in *.
	SetEnv []string
	// PassEnv names more variables that its shells inherit. A name may end in *.
	PassEnv []string
	// AllShells lets it list, read and signal, but never write to, the client's other shells.
	AllShells bool
	// Confine has the kernel restrict its shells. Nil means the default: an open
	// grant is not confined, and a closed one is, as by a zero Confine.
	Confine *Confine
	// Unconfined opts a closed grant out of confinement. Confine must then be nil.
	Unconfined bool
}

// IsOpen reports whether a grant allows any command.
func IsOpen(g Grant) bool { return policy.IsOpen(g.Allow) }

// CanStart reports whether a grant allows any command at all.
func CanStart(g Grant) bool { return len(g.Allow)+len(g.Ask) > 0 }

// IsConfined reports whether the shells of a grant are confined.
func IsConfined(g Grant) bool { return g.Confine != nil || !g.Unconfined && !IsOpen(g) }

func (g Grant) rules(plugin string) policy.Grant {
	return policy.Grant{Plugin: plugin, Allow: g.Allow, Deny: g.Deny, Ask: g.Ask, SetEnv: g.SetEnv, PassEnv: g.PassEnv, BinPath: g.BinPath, Stdin: g.Stdin}
}
