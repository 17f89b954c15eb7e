package view

import (
	"time"

	"golang.org/x/sys/unix"
)

// Stamps tell whether any of some files or folders has changed. A folder
// changes when one of its entries is made, removed or replaced.
type Stamps struct {
	since time.Time // when the caller began to look at the files
	taken map[string]stamp
	// Unsettled means that a change may have come which no stamp shows.
	Unsettled bool
}

// A stamp is zero for a file that does not exist.
type stamp struct {
	inode   uint64
	changed unix.Timespec
}

func newStamps() *Stamps { return &Stamps{since: time.Now(), taken: map[string]stamp{}} }

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Ctim}
}

// Watch may be called after the file was looked at.
func (s *Stamps) Watch(path string) {
	const tick = 10 * time.Millisecond // the coarsest of the kernel's clocks
	if _, ok := s.taken[path]; ok {
		return
	}
	s.taken[path] = stampOf(path)
	changed := s.taken[path].changed
	if at := time.Unix(changed.Unix()); at.After(s.since.Add(-tick)) && time.Until(at) < tick {
		s.Unsettled = true
	}
}

// Stale is true for nil.
func (s *Stamps) Stale() bool {
	if s == nil || s.Unsettled {
		return true
	}
	for path, was := range s.taken {
		if stampOf(path) != was {
			return true
		}
	}
	return false
}
