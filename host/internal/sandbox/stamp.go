package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// stamps tell whether any of some files or folders has changed. A folder
// changes when one of its entries is made, removed or replaced.
type stamps struct {
	since time.Time // when the caller began to look at the files
	taken map[string]stamp
	// unsettled means that a change may have come which no stamp shows.
	unsettled bool
}

// A stamp is zero for a file that does not exist.
type stamp struct {
	inode   uint64
	changed unix.Timespec
}

func newStamps() *stamps { return &stamps{since: time.Now(), taken: map[string]stamp{}} }

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Ctim}
}

// watch may be called after the file was looked at.
func (s *stamps) watch(path string) {
	const tick = 10 * time.Millisecond // the coarsest of the kernel's clocks
	if _, ok := s.taken[path]; ok {
		return
	}
	s.taken[path] = stampOf(path)
	changed := s.taken[path].changed
	if at := time.Unix(changed.Unix()); at.After(s.since.Add(-tick)) && time.Until(at) < tick {
		s.unsettled = true
	}
}

// stale is true for nil.
func (s *stamps) stale() bool {
	if s == nil || s.unsettled {
		return true
	}
	for path, was := range s.taken {
		if stampOf(path) != was {
			return true
		}
	}
	return false
}
