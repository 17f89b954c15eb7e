//go:build cgo

package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// SpareAddressSpace starts the program afresh with one arena for glibc's malloc, if address
// space is limited. Each thread would reserve 64 MiB otherwise, and Go dies once none is left.
// Only the environment can tell glibc so, and it reads that before any Go code runs.
func SpareAddressSpace() {
	// The leading zero marks the value as this program's own. One that the operator set is left for shells to inherit.
	const name, one = "MALLOC_ARENA_MAX", "01"
	if value, set := os.LookupEnv(name); set {
		if value == one {
			_ = os.Unsetenv(name)
		}
		return
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return
	}
	if program, err := os.Executable(); err == nil {
		_ = syscall.Exec(program, os.Args, append(os.Environ(), name+"="+one)) // If it fails, the host runs with less room.
	}
}
