package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// lacksFiles returns the paths that shells cannot yet read or write, with their links resolved.
func (s *Sandbox) lacksFiles(show, write []string) (lackShow, lackWrite []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errClosed
	}
	var plan *view.Plan
	if !s.hooked {
		if err := s.open(); err != nil {
			return nil, nil, err
		}
		if s.Isolated {
			plan = s.isolation.plan
		}
	}
	for _, word := range write {
		path := s.locate(word)
		if err := s.cfg.CheckWrite(s.reach, plan, path); err != nil {
			return nil, nil, err
		}
		if !paths.WithinAny(s.reach.Write, path) && !slices.Contains(lackWrite, path) {
			lackWrite = append(lackWrite, path)
		}
	}
	for _, word := range show {
		path := s.locate(word)
		if err := s.cfg.CheckShow(s.reach, path); err != nil {
			return nil, nil, err
		}
		granted := s.reach.Names(path) || plan != nil && plan.Shows(path) || paths.WithinAny(s.visible, path)
		granted = granted || s.kit.Copies(path)
		if !granted && !s.hooked && !paths.Follow(path).Exists() {
			return nil, nil, fmt.Errorf("%s does not exist outside the sandbox either", path)
		} else if !granted && !paths.WithinAny(slices.Concat(lackWrite, lackShow), path) {
			lackShow = append(lackShow, path)
		}
	}
	if plan != nil && len(lackWrite) > 0 {
		if _, err := s.makePlan(s.reach.With(lackShow, lackWrite), nil).Ordered(nil); err != nil {
			return nil, nil, err
		}
	}
	return lackShow, lackWrite, nil
}

// locate returns where a path in a request leads.
func (s *Sandbox) locate(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = s.InnerHome() + path[1:]
	}
	return paths.Follow(paths.Abs(s.Workspace, path)).Target
}

// widenFiles lets shells read and write more. If that fails, nothing has changed.
func (s *Sandbox) widenFiles(show, write []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	show = slices.DeleteFunc(slices.Clone(show), func(path string) bool { return slices.Contains(s.reach.Show, path) })
	write = slices.DeleteFunc(slices.Clone(write), func(path string) bool { return slices.Contains(s.reach.Write, path) })
	for _, path := range slices.Concat(show, write) {
		// A shell may have made a link while the user was being asked.
		if now := paths.Follow(path).Target; now != path {
			return fmt.Errorf("%s now leads to %s; ask for that instead", path, now)
		}
	}
	for _, path := range write {
		if err := s.create(path); err != nil {
			return err
		}
	}
	was := s.reach
	s.reach = was.With(show, write)
	s.kit = nil // What it trusts has changed.
	in := s.isolation
	if s.closed || in == nil || in.plan == nil || in.isGone() {
		return nil
	}
	err := s.refresh()
	if err != nil {
		s.reach = was
		s.kit = nil
	}
	return err
}

// create makes a write path that is missing, since only what exists can be mounted. A name with an extension is taken for a file's.
func (s *Sandbox) create(path string) error {
	if _, err := os.Lstat(path); s.hooked || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) == "" {
		return os.MkdirAll(path, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}
