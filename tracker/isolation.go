package tracker

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/shellhost/shellhost/tracker/internal/confine"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Isolation is a view of the machine that some shells share. Its root has the system's programs, libraries
// and settings, read-only, and nothing else until a Mount adds it. It has its own processes, /dev, terminals
// and System V IPC. It is safe for concurrent use.
//
// Its holder, a process of this program's binary, keeps its namespaces open, and ends with this one.
type Isolation struct {
	holder     *proc.Holder
	ownNetwork bool
	kinds      sync.Map // the MountKind that each path was last given, for Confinement.Rules
}

// Mount is one change to the files of an Isolation. Its paths are absolute, and pass through no link.
// It has a Kind; a Path, where shells find it; and a Source, which is a path of the machine's, for the kinds that name one.
type Mount = confine.Mount

// MountKind is what a Mount does.
type MountKind = confine.Kind

// The kinds of Mount. Those with a Source make their Path if it is missing and can be made.
const (
	// MountWritable shows Source as it is. The rules given to Confine must allow writing too.
	MountWritable = confine.Writable
	// MountReadable shows Source read-only.
	MountReadable = confine.Readable
	// MountCopy shows the machine's folder at Path, and keeps all changes to it in the
	// folder Source, which it makes, and which only one process may use at a time.
	MountCopy = confine.Copy
	// MountProtected makes Path, and all below it, read-only and immovable.
	MountProtected = confine.Protected
	// MountPinned makes Path immovable. It must come after the MountWritable that shows it.
	MountPinned = confine.Pinned
	// MountHidden makes Path unreadable and immovable.
	MountHidden = confine.Hidden
	// MountFrame makes the folder at Path read-only and immovable, but not what is mounted below it.
	MountFrame = confine.Frame
	// MountLink makes Path a symbolic link, whose text is Source.
	MountLink = confine.Link
)

// NewIsolation makes the namespaces. With ownNetwork, shells have a loopback of their own and no other network.
func NewIsolation(ownNetwork bool) (*Isolation, error) {
	h, err := proc.StartHolder(ownNetwork)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, namespaceMend(err))
	}
	return &Isolation{holder: h, ownNetwork: ownNetwork}, nil
}

// namespaceMend returns a clause about the setting that refuses namespaces.
func namespaceMend(err error) string {
	is := func(name, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return "; a limit on namespaces is zero or used up: raise user.max_user_namespaces, max_mnt_namespaces, max_pid_namespaces, max_net_namespaces or max_ipc_namespaces with sysctl"
	case errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOSYS):
		return "; this kernel lacks namespaces, or the mount calls of Linux 5.12"
	case !errors.Is(err, os.ErrPermission):
		return ""
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "; AppArmor lets only programs with a profile use user namespaces, as on Ubuntu 24.04: give this program one"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "; allow user namespaces with sysctl kernel.unprivileged_userns_clone=1"
	}
	return "; a container must be allowed user namespaces and mounts, as Docker's is by --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
}

// Mount makes a change, for running shells too. A mount goes when its Path is removed or
// replaced from outside, so Mount may be called again, and does nothing if it is still in place.
// If Path or Source is missing, the error matches fs.ErrNotExist.
func (i *Isolation) Mount(m Mount) error {
	err := i.holder.View.Mount(m)
	if err == nil && m.Kind != MountPinned {
		i.kinds.Store(m.Path, m.Kind)
	}
	return err
}

// describe adds to the rules of one of its Confinements what the Isolation itself enforces.
func (i *Isolation) describe(rules *SandboxRules) {
	rules.Isolated = true
	if i.ownNetwork {
		rules.Loopback = rules.Network
		rules.Network = false
		rules.Publish = []int{}
	}
	for path, kind := range i.kinds.Range {
		switch path, _ := path.(string); kind {
		case MountHidden:
			rules.Hide = append(rules.Hide, path)
		case MountProtected, MountReadable:
			rules.Protect = append(rules.Protect, path)
		}
	}
	slices.Sort(rules.Hide)
	slices.Sort(rules.Protect)
}

// Confine returns a Confinement whose shells run in the Isolation, each apart from the others. The paths of its rules are as they find them.
func (i *Isolation) Confine(rules ConfineRules) (*Confinement, error) {
	built, err := i.holder.View.Rules(rules)
	if err != nil {
		return nil, err
	}
	return &Confinement{rules: built, isolation: i, described: new(SandboxRules{ConfineRules: rules}.clone())}, nil
}

// shared returns a Confinement whose shells only the Isolation restricts, so that they can see and signal each other.
func (i *Isolation) shared(rules ConfineRules) *Confinement {
	return &Confinement{rules: i.holder.View.SharedRules(rules.Network), isolation: i, described: new(SandboxRules{ConfineRules: rules}.clone())}
}

// unmount takes back the last Mount at a path.
func (i *Isolation) unmount(path string) error {
	i.kinds.Delete(path)
	return i.holder.View.Unmount(path)
}

// Close frees the Isolation, as soon as its last shell has ended.
func (i *Isolation) Close() { i.holder.Close() }
