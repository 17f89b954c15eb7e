package wasm

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// avoidHugePages keeps a touched byte from costing 2 MiB where huge pages are the default.
func avoidHugePages(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) // it fails on a kernel that has none
}

func remap(old []byte, size int) ([]byte, error) { return unix.Mremap(old, size, unix.MREMAP_MAYMOVE) }

// hostRoom is the part of a resource limit that is reserved for the host. Go takes its heap 64 MiB at a time, and crashes if it cannot.
const hostRoom = 192 << 20

// spaceLimits are the limits that count a mapping, touched or not.
var spaceLimits = []struct {
	resource int
	name     string
	field    int // of /proc/self/statm
}{{unix.RLIMIT_AS, "address space (ulimit -v)", 0}, {unix.RLIMIT_DATA, "data (ulimit -d)", 5}}

func limitOf(resource int) (bytes int64, limited bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(resource, &limit)
	return int64(limit.Cur), err == nil && limit.Cur < 1<<62
}

func isSpaceLimited() bool {
	for _, l := range spaceLimits {
		if _, limited := limitOf(l.resource); limited {
			return true
		}
	}
	return false
}

// checkRoom refuses to map more bytes if that would leave the host itself too few.
func checkRoom(more int64) error {
	// If this cannot be read, the kernel alone decides.
	statm, _ := os.ReadFile("/proc/self/statm")
	var pages [6]int64
	_, _ = fmt.Sscan(string(statm), &pages[0], &pages[1], &pages[2], &pages[3], &pages[4], &pages[5])
	for _, l := range spaceLimits {
		used := pages[l.field] * int64(os.Getpagesize())
		if limit, limited := limitOf(l.resource); limited && used+more+min(hostRoom, limit/4) > limit {
			return fmt.Errorf("the host has %s of its limit of %s on %s in use, and needs the rest itself; raise that, or make fewer calls at once",
				size(used), size(limit), l.name)
		}
	}
	return nil
}
