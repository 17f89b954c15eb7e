// Package confine has the kernel restrict a process and its descendants: Landlock
// limits their files and signals, seccomp their sockets, and a View what is mounted
// for them. This package prepares the rules; the supervisor applies them to the thread that forks.
package confine

import "github.com/shellhost/shellhost/tracker/internal/proc/holder"

// Spec is what confined processes may reach; see tracker.ConfineRules.
type Spec struct {
	Write, Hide   []string
	Network       bool
	Read, Sockets []string
}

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
	Anchored
)
