// Package holder is the process that keeps the namespaces of isolated shells.
// It is the host's own binary, started again in new namespaces and taken over by
// this package's init function, as a supervisor is by its package's.
//
// Go cannot enter a user namespace, so the holder does for the host the few
// things that must be done from inside: it mounts, makes sockets, and forks
// supervisors. It decides nothing, and is given descriptors and never paths.
// Like package supervisor, this one imports nothing that needs package os.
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
	// Seal makes every mount read-only, and mounts a copy of them as they were.
	Seal
	// Bind mounts the tree at the second descriptor, with the mount attributes Args[0].
	Bind
	// Memory mounts a new tmpfs.
	Memory
	// Terminals mounts a new devpts.
	Terminals
	// Overlay mounts the next three descriptors as lower, upper and work folder.
	Overlay
	// Unmount removes the mount whose root is the descriptor.
	Unmount
	// Socket sends back a socket of the domain, type and protocol in Args.
	Socket
	// Fork starts a supervisor, as a child of the host, with the descriptors as its standard streams.
	Fork
	// Ping does nothing.
	Ping
)

// MostFiles is how many descriptors may travel with a Request.
const MostFiles = 4

// Request is one packet from the host. Each gets one Reply.
type Request struct {
	Op   Op
	Args [3]int32
}

// Reply is one packet from a holder. A descriptor may travel with it.
type Reply struct {
	Errno int32
	PID   int32 // of the supervisor that Fork started
}

// Bytes returns the memory of a packet, which is its form on the wire: both ends are the same binary.
func Bytes[P Request | Reply](p *P) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
}
