package repo

import (
	"os"

	"golang.org/x/sys/unix"
)

// A watcher gives notice of new and rewritten entries in some folders, by inotify.
type watcher struct {
	fd   int
	file *os.File // owns fd
}

// newWatcher calls changed, on a goroutine of its own, after each batch of events.
func newWatcher(changed func()) (*watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &watcher{fd, os.NewFile(uintptr(fd), "inotify")}
	go func() {
		// The names are not read, so an overflow of the queue loses nothing.
		events := make([]byte, 16<<10)
		for {
			if _, err := w.file.Read(events); err != nil {
				return
			}
			changed()
		}
	}()
	return w, nil
}

func (w *watcher) add(dir string) error {
	_, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	return err
}

func (w *watcher) close() { w.file.Close() }
