package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// lacksFiles returns the paths that shells cannot yet read or write, with their links resolved.
func (s *Sandbox) lacksFiles(show, write []string) (lackShow, lackWrite []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, path := range slices.Concat(show, write) {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = s.Home() + path[1:]
		}
		path = paths.Resolve(paths.Abs(s.Workspace, path))
		_, hasHidden := paths.Covering([]string{path}, s.Home())
		switch {
		case paths.WithinAny(s.hiddenTargets(), path) || hasHidden && i >= len(show):
			return nil, nil, fmt.Errorf("%s is always hidden, or has something that is", path)
		case paths.WithinAny(s.Write, path):
		case i >= len(show):
			lackWrite = append(lackWrite, path)
		case !paths.WithinAny(s.Shown, path):
			lackShow = append(lackShow, path)
		}
	}
	return lackShow, lackWrite, nil
}

// widenFiles lets shells read and write more.
func (s *Sandbox) widenFiles(show, write []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Shown = slices.Concat(s.Shown, show)
	s.Write = slices.Concat(s.Write, write)
	if in := s.isolation; in != nil && in.plan != nil {
		in.plan.Stamps.Unsettled = true
		return s.refresh()
	}
	s.rules.release()
	s.rules = nil
	return nil
}
