package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitHangUp returns true once nothing can read what is written to fd, and false if it cannot tell.
func awaitHangUp(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd)}}
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
