//go:build !linux

package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitHangUp returns true once nothing can read what is written to fd, and false if it cannot tell.
// On macOS, poll watches nothing if it is asked for no events, and with POLLHUP it watches the
// reading side, which on a socket may end while replies are still wanted.
func awaitHangUp(fd int) bool {
	queue, err := unix.Kqueue()
	if err != nil {
		return false
	}
	defer unix.Close(queue)
	events := make([]unix.Kevent_t, 1)
	unix.SetKevent(&events[0], fd, unix.EVFILT_WRITE, unix.EV_ADD|unix.EV_CLEAR)
	_, err = unix.Kevent(queue, events, nil, nil)
	for err == nil || errors.Is(err, unix.EINTR) {
		if events[0].Flags&unix.EV_EOF != 0 {
			return true
		}
		_, err = unix.Kevent(queue, nil, events, nil)
	}
	return false
}
