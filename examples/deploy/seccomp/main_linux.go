// Command seccomp prints the seccomp profile for a container that runs shellhost's
// sandbox: Docker's default, and the system calls that set the sandbox up.
// The profile is for the architecture on which the command runs.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// The host always makes these namespaces together. It adds one for the network unless the grant
// has the whole network, and one for PIDs where it can mount /proc. Its own filter denies shells
// a mount namespace, so a rule that insists on one leaves them no namespace at all.
const (
	required  = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	forbidden = unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

var sandbox = []specs.LinuxSyscall{
	{
		Names:  []string{"clone"},
		Action: specs.ActAllow,
		Args:   []specs.LinuxSeccompArg{{Index: 0, Op: specs.OpMaskedEqual, Value: required | forbidden, ValueTwo: required}},
	},
	{
		// Outside those namespaces the container lacks the capability that these need.
		Names:  []string{"chroot", "fsconfig", "fsmount", "fsopen", "fspick", "mount", "mount_setattr", "move_mount", "open_tree", "umount2"},
		Action: specs.ActAllow,
	},
}

func main() {
	noCapabilities := &specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}
	profile, err := seccomp.GetDefaultProfile(noCapabilities)
	if err != nil {
		log.Fatal(err)
	}
	profile.Syscalls = append(profile.Syscalls, sandbox...)
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	if err := out.Encode(profile); err != nil {
		log.Fatal(err)
	}
}
