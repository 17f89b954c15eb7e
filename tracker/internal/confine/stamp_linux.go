package confine

import (
	"time"

	"golang.org/x/sys/unix"
)

// A stamp tells whether the rules made for a path still fit it. Rules refer to
// inodes, not names, so they miss whatever is created or replaced later.
type stamp struct {
	root     folder
	path     string
	listed   bool // its entries matter, not only which file it is
	dev, ino uint64
	ctime    unix.Timespec
	// unsettled is set if a further change might have been given the same ctime.
	unsettled bool
}

func stampOf(root folder, path string, listed bool) stamp {
	const tick = 10 * time.Millisecond // the coarsest of the kernel's clocks
	s := stamp{root: root, path: path, listed: listed}
	var stat unix.Stat_t
	if root.lstat(path, &stat) != nil {
		return s
	}
	s.dev = uint64(stat.Dev) //nolint:unconvert // Dev is narrower on some architectures
	s.ino = stat.Ino
	if listed {
		s.ctime = stat.Ctim
		s.unsettled = time.Since(time.Unix(stat.Ctim.Unix())).Abs() <= tick
	}
	return s
}

func (s stamp) changed() bool { return s.unsettled || stampOf(s.root, s.path, s.listed) != s }
