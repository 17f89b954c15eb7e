package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// cacheFolders are the caches of shells that are not isolated, by the variable that names each.
var cacheFolders = map[string]string{"XDG_CACHE_HOME": "cache", "GOCACHE": "go-build", "npm_config_cache": "npm"}

// openConfined is open for shells that are not isolated.
func (s *Sandbox) openConfined(foldersAreNew bool) error {
	if s.kit.Stale() {
		if err := s.findKit(); err != nil {
			return err
		}
	} else if s.rules != nil && !foldersAreNew && !s.stamps.Stale() {
		return s.makePrivate()
	}
	stamps := view.NewStamps()
	rules := s.cfg.NewRules(s.reach, s.contents(stamps))
	if err := s.makePrivate(); err != nil {
		return err
	}
	for _, link := range s.links { // A copy must never be written through one, to the user's own file.
		if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.links = nil
	for path, text := range rules.Texts {
		if err := writeInPlace(path, text); err != nil {
			return err
		}
	}
	for link, text := range rules.Links {
		if os.Symlink(text, link) == nil { // Otherwise an earlier folder of copies is there.
			s.links = append(s.links, link)
		}
	}
	rules.Sockets = s.private()
	rules.Write = append(rules.Write, rules.Sockets...)
	c, err := tracker.NewConfinement(rules.ConfineRules)
	if err != nil {
		return err
	}
	s.rules.release()
	s.rules = share(c)
	s.stamps = stamps
	s.visible = rules.Visible
	temp, _ := s.tempNames()
	s.env = append(rules.Env, view.Variable{Name: "TMPDIR", Value: temp}, view.Variable{Name: "NPM_CONFIG_CACHE"})
	for name, folder := range cacheFolders {
		s.env = append(s.env, view.Variable{Name: name, Value: filepath.Join(s.folders.paths().Caches, folder)})
	}
	return nil
}

// private returns the folders that shells which are not isolated have to themselves.
func (s *Sandbox) private() []string {
	all := []string{s.folders.temp()}
	caches := s.folders.paths().Caches
	for _, folder := range cacheFolders {
		all = append(all, filepath.Join(caches, folder))
	}
	return all
}

func (s *Sandbox) makePrivate() error {
	for _, folder := range s.private() {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	return nil
}
