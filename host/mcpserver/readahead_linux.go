package mcpserver

import "golang.org/x/sys/unix"

// pollEnd also finds a socket that was shut down for writing alone.
const pollEnd = unix.POLLRDHUP
