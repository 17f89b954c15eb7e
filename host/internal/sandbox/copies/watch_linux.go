package copies

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	allEvents   = entryEvents | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
)

// maxWatches is how many folders one set watches. The kernel's limit is for all of a user's programs, editors among them.
var maxWatches = sync.OnceValue(func() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(limit, 8192) / 4
})

// A watcher is an inotify instance that is read only when asked. Its zero value is ready.
type watcher struct {
	fd      int
	watches map[int32][]*watch // by descriptor, which is one for each folder; nil until fd is open
	buffer  []byte
	events  uint64 // how many have been read
}

// A watch is one party's interest in a folder.
type watch struct {
	watcher *watcher
	id      int32
	notify  func(name string, mask uint32) // The name is empty if the folder has gone, which ends the watch.
}

func (w *watcher) add(path string, mask uint32, notify func(name string, mask uint32)) (*watch, error) {
	if len(w.watches) >= maxWatches() {
		return nil, unix.ENOSPC
	}
	if w.watches == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return nil, err
		}
		*w = watcher{fd: fd, watches: map[int32][]*watch{}, buffer: make([]byte, 16<<10)}
	}
	id, err := unix.InotifyAddWatch(w.fd, path, mask|unix.IN_MASK_ADD|unix.IN_ONLYDIR|unix.IN_EXCL_UNLINK)
	if err != nil {
		return nil, err
	}
	added := &watch{w, int32(id), notify}
	w.watches[added.id] = append(w.watches[added.id], added)
	return added, nil
}

func (w *watch) stop() {
	if w == nil {
		return
	}
	watches := w.watcher.watches
	watches[w.id] = slices.DeleteFunc(watches[w.id], func(other *watch) bool { return other == w })
	if len(watches[w.id]) == 0 {
		delete(watches, w.id)
		_, _ = unix.InotifyRmWatch(w.watcher.fd, uint32(w.id)) // It fails if the folder has gone.
	}
}

// drain delivers the events that are queued, and reports whether none was lost.
func (w *watcher) drain() (complete bool) {
	if w.watches == nil {
		return true
	}
	// To read until the queue is empty might never end. TIOCINQ is FIONREAD.
	queued, err := unix.IoctlGetUint32(w.fd, unix.TIOCINQ)
	complete = err == nil
	for left := int(queued); left > 0; {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			return false
		}
		complete = w.deliver(w.buffer[:n]) && complete
		left -= n
	}
	return complete
}

func (w *watcher) deliver(events []byte) (complete bool) {
	complete = true
	for len(events) > 0 {
		id := int32(binary.NativeEndian.Uint32(events))
		mask := binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		w.events++
		if mask&unix.IN_Q_OVERFLOW != 0 {
			complete = false
		}
		if name != "" || mask&unix.IN_IGNORED != 0 {
			for _, watch := range w.watches[id] {
				watch.notify(name, mask)
			}
		}
	}
	return complete
}

func (w *watcher) close() {
	if w.watches != nil {
		unix.Close(w.fd)
	}
}
