package view

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Stamps tell whether any of some files or folders has changed. A folder
// changes when one of its entries is made, removed or replaced.
type Stamps struct {
	since time.Time // when the caller began to look at the files
	taken map[string]stamp
	// inodes has the files of which it matters only that they are the same ones.
	inodes map[string]uint64
	// Unsettled means that a change may have come which no stamp shows.
	Unsettled bool
}

// A stamp is zero for a file that does not exist.
type stamp struct {
	inode   uint64
	changed unix.Timespec
}

// NewStamps returns stamps that watch nothing yet.
func NewStamps() *Stamps {
	return &Stamps{since: time.Now(), taken: map[string]stamp{}, inodes: map[string]uint64{}}
}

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

// WatchName is Watch for a file whose contents do not matter.
func (s *Stamps) WatchName(path string) {
	if now := stampOf(path); now.inode != 0 {
		s.inodes[path] = now.inode
	} else {
		s.watchAbsent(path)
	}
}

// watchAbsent watches the nearest folder that exists, which many missing files share.
func (s *Stamps) watchAbsent(path string) {
	for path != "/" && stampOf(path).inode == 0 {
		path = filepath.Dir(path)
	}
	s.Watch(path)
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
	for path, inode := range s.inodes {
		if stampOf(path).inode != inode {
			return true
		}
	}
	return false
}
