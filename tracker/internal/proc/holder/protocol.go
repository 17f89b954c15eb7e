// Package holder is the process that keeps the namespaces of isolated shells, and is the first
// in their PID namespace. It is the host's own binary, started again in new namespaces and taken
// over by this package's init function, as a supervisor is by its package's.
//
// Go cannot enter a user namespace, so the holder does for the host the few things that must be
// done from inside: it mounts, makes sockets, and forks and reaps supervisors. It decides nothing, and
// is given descriptors and never paths. Like package supervisor, this one imports nothing that needs package os.
package holder

import "unsafe"

// Name is what a holder is called in process lists.
const Name = "sh-holder"

const marker = "SHELLHOST_HOLDER"

// Environ returns a holder's whole environment.
func Environ() []string {
	return []string{marker + "=1", "GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0"}
}

// Op is what a Request asks for.
type Op int32

// Each mount is attached at the request's first descriptor, and its root is sent back.
const (
	// MapUser maps the user Args[0] and the group Args[1] to themselves.
	MapUser Op = iota + 1
	// Enter parts the mounts from the machine's, and sends back the root folder.
	Enter
	// Bind mounts the tree at the second descriptor, with the mount attributes Args[0].
	// If Args[1] is TopOnly, the mounts below it keep theirs.
	Bind
	// Memory mounts a new tmpfs, which anyone may write if Args[0] is not zero.
	Memory
	// Terminals mounts a new devpts.
	Terminals
	// Processes mounts a new proc.
	Processes
	// Overlay mounts the next three descriptors as lower, upper and work folder.
	Overlay
	// Pick sends back the descriptor through which the file system of a mount is reconfigured.
	Pick
	// Clone sends back a copy of one mount, which is attached nowhere. Attach mounts the second descriptor: such a copy, or a mount that it moves.
	Clone
	Attach
	// Unmount removes the mount whose root is the descriptor.
	Unmount
	// Seal makes the first descriptor the root folder. All that Fork starts is then under the seccomp
	// program that the second has, and in one Landlock domain if there is a third. It sends back the table of mounts.
	Seal
	// Socket sends back a socket of the domain, type and protocol in Args.
	Socket
	// Fork starts a supervisor with three descriptors as its standard streams, and names it in the
	// fourth as supervisor.Announce does. The reply's Value is its pid.
	Fork
	// Reap kills and reaps the supervisor Args[0], whose wait status is the reply's Value.
	// If Args[1] is not zero, it does the same to all that dead supervisors have left.
	Reap
	// Ping does nothing.
	Ping
)

// TopOnly is an argument of Bind.
const TopOnly = 1

// MostFiles is how many descriptors may travel with a Request.
const MostFiles = 4

// Request is one packet from the host. Each gets one Reply.
type Request struct {
	Op   Op
	Args [3]int32
}

// Reply is one packet from a holder. A descriptor may travel with it.
type Reply struct{ Errno, Value int32 }

// Bytes returns the memory of a packet, which is its form on the wire: both ends are the same binary.
func Bytes[P Request | Reply](p *P) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
}
