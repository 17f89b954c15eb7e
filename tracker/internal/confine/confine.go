// Package confine has the kernel restrict a process and its descendants: Landlock
// limits their files and signals, seccomp their sockets, and a View what is mounted
// for them. This package prepares the rules; the supervisor applies them to the thread that forks.
package confine

import (
	"errors"

	"github.com/shellhost/shellhost/tracker/internal/proc/holder"
)

// Spec is what confined processes may reach; see tracker.ConfineRules.
type Spec struct {
	Write, Hide   []string
	Network       bool
	Read, Sockets []string
	Visible       []string
}

// Namespaces says which a holder has of those that it need not.
type Namespaces struct{ Network, Processes bool }

// System lists what a View has of the machine's from the start, read-only: programs, libraries and their settings.
var System = []string{
	"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix", "/gnu", "/snap", "/sys",
	// What is installed, and the indexes of manuals and fonts.
	"/var/lib/dpkg", "/var/lib/apt", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/alternatives", "/var/lib/ca-certificates",
	"/var/lib/gems", "/var/lib/ghc", "/var/lib/texmf", "/var/cache/man", "/var/cache/fontconfig",
}

// ErrProcMasked means that no new /proc can be mounted.
var ErrProcMasked = errors.New("parts of /proc are masked")

// Holder has a holder do something inside its namespaces. It returns the descriptor that came back.
type Holder func(request holder.Request, files ...int) (int, error)

// Mount is one change to a View; see tracker.Mount.
type Mount struct {
	Kind         Kind
	Path, Source string
}

// Kind is what a Mount does; see tracker.MountKind.
type Kind int

// The kinds of mount.
const (
	Writable Kind = iota + 1
	Readable
	Copy
	Protected
	Pinned
	Hidden
	Frame
	Link
)
