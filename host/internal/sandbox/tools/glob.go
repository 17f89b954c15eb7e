package tools

import (
	"path/filepath"
	"slices"
	"strings"
)

// glob returns the user's paths for a list of the table's, which may have a * or begin with ../.
func (f *finder) glob(list string) (all []string) {
	for path := range strings.FieldsSeq(list) {
		if name, ok := strings.CutPrefix(path, "../"); ok {
			for _, dir := range f.above {
				all = append(all, filepath.Join(dir, name))
			}
		} else if path = f.locate(path); strings.Contains(filepath.Base(path), "*") {
			all = append(all, f.matching(filepath.Dir(path), filepath.Base(path))...)
		} else {
			add(&all, path)
		}
	}
	return all
}

func (f *finder) matching(dir, pattern string) (all []string) {
	add(&f.kit.Sources, dir)
	for _, item := range f.list(dir) {
		if matchesAny(pattern, item.Name()) {
			all = append(all, filepath.Join(dir, item.Name()))
		}
	}
	return all
}

// foldersAbove returns those in which tools look for a project's settings once they have left it, outermost first.
// The workspace's repository is shown as it is, and no folder above the home folder is the user's alone.
func (f *finder) foldersAbove() (all []string) {
	for dir := f.Workspace; filepath.IsAbs(dir) && dir != f.Home; {
		dir = filepath.Dir(dir)
		switch {
		case dir == f.Home:
			all = append(all, dir)
		case f.isShared(dir):
			dir = ""
		case f.isUntrusted(dir), f.follow(filepath.Join(dir, ".git")).exists:
			all = nil
		default:
			all = append(all, dir)
		}
	}
	slices.Reverse(all)
	return all
}
