package copies

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/shellhost/shellhost/host/internal/paths"
	"golang.org/x/sys/unix"
)

// saveEvery bounds what a host forgets if it is killed. An old record is safe, since it only decides fewer cases.
const saveEvery = int64(30 * time.Second)

// A store is one overlay.
type store struct {
	lower, changes string
	watcher        *watcher

	root    twins // of the two folders themselves
	settled int64 // when the last Settle that succeeded began
	saved   int64 // what settled was at the last save
	unsaved bool  // whether a record has changed since then

	way   []*watch // on the folders that lead to the two
	moved bool     // whether either path may now lead elsewhere
}

func (s *store) settle(now int64) error {
	if s.moved || s.root.folder.due() {
		if err := s.visit(); err != nil {
			s.moved = true
			return err
		}
	}
	s.settled = now
	if s.saved == 0 {
		s.saved = now
	}
	if s.unsaved && now-s.saved > saveEvery {
		_ = s.save() // Close tries again, and reports.
	}
	return nil
}

func (s *store) visit() error {
	if s.moved {
		s.watchWay()
	}
	upper, err := openRoot(filepath.Join(s.changes, "upper"), unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	if upper == nil {
		s.root.drop()
		s.root = twins{}
		return nil
	}
	defer upper.close()
	upper.enter()
	if !s.root.Upper.sameFile(upper.version) {
		s.root.drop()
		s.load(upper.version)
	}
	lower, err := openRoot(s.lower, 0)
	if errors.Is(err, unix.EACCES) {
		s.moved = true
		return nil
	}
	if err != nil {
		return err
	}
	defer lower.close()

	v := &visit{pass: &pass{store: s}, folder: s.root.open(nil, ""), upper: upper, lower: lower}
	v.arrived = s.root.Upper.exists() && !s.root.Lower.sameFile(lower.self())
	if err := v.run(); err != nil {
		return err
	}
	s.root.record = record{Upper: upper.version, Lower: lower.self()}
	return nil
}

// watchWay watches each step of both paths, since to look at them in every Settle would cost more than all else in it.
func (s *store) watchWay() {
	before := s.way
	s.way = nil
	s.moved = false
	for _, path := range []string{s.lower, filepath.Join(s.changes, "upper")} {
		trail := paths.Follow(path)
		for _, step := range trail.Steps {
			// In a folder that cannot be read, as /home may be, the user is unlikely to move anything.
			if err := s.watchStep(step); err != nil && !errors.Is(err, unix.EACCES) {
				s.moved = true
			}
		}
		if trail.Missing != "" {
			if err := s.watchStep(trail.Missing); err != nil && !errors.Is(err, unix.ENOTDIR) {
				s.moved = true
			}
		}
		if !slices.Equal(trail.Steps, paths.Follow(path).Steps) {
			s.moved = true
		}
	}
	for _, w := range before {
		w.stop()
	}
}

func (s *store) watchStep(path string) error {
	step := filepath.Base(path)
	w, err := s.watcher.add(filepath.Dir(path), entryEvents, func(name string, _ uint32) {
		if name == step || name == "" {
			s.moved = true
		}
	})
	if err == nil {
		s.way = append(s.way, w)
	}
	return err
}
