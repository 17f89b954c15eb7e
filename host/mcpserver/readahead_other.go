//go:build !linux

package mcpserver

import "golang.org/x/sys/unix"

// pollEnd must be asked for on macOS, whose poll watches nothing for a descriptor with no events.
const pollEnd = unix.POLLHUP
