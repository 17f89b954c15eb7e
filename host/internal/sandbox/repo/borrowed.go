package repo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// hookNames are those of the hooks that git runs in a work tree.
var hookNames = strings.Fields(`pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push
	post-rewrite pre-auto-gc applypatch-msg pre-applypatch post-applypatch reference-transaction post-index-change sendemail-validate`)

// Folders returns what shells must read for git to work in the repository, but for its alternates. It is empty for nil.
func (r *Repository) Folders(stamps *view.Stamps, env []string, home string) []string {
	if r == nil {
		return nil
	}
	all := []string{r.Top, r.Common}
	// git skips a missing folder of hooks in silence. A shell may have written the setting, so it counts only if there are hooks.
	for _, file := range append(r.settings(), view.UserGitConfig(env, home)...) {
		stamps.Watch(file)
		for _, dir := range readGitConfig(new(view.Reader), file)["core.hookspath"] {
			dir = expand(dir, r.Top, home)
			if target := paths.Resolve(dir); !paths.Within(target, home) && slices.ContainsFunc(paths.Below(target, hookNames...), paths.Local{}.IsProgram) {
				all = append(all, dir)
			}
		}
	}
	return all
}

func (r *Repository) settings() []string {
	return []string{filepath.Join(r.Common, "config"), filepath.Join(r.gitDir, "config.worktree")}
}

// expand returns the path that a value in git's configuration names.
func expand(path, base, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return paths.Abs(paths.Resolve(base), path)
}

// Includes returns the files of the repository's configuration, and those outside it that they include. git skips
// a missing one in silence, and so might commit under another name. Both are empty for nil.
func (r *Repository) Includes(home string) (own, included []string) {
	if r == nil {
		return nil, nil
	}
	for _, file := range r.settings() {
		values := readGitConfig(new(view.Reader), file)
		for _, path := range slices.Concat(values["include.path"], values["includeif.path"]) {
			if path = expand(path, filepath.Dir(file), home); !paths.WithinAny([]string{r.Top, r.Common}, path) {
				included = append(included, path)
			}
		}
	}
	return r.settings(), included
}

// Alternates returns the folders from which a workspace's repository, which may be nil, borrowed objects when a sandbox first
// opened there. Shells can add any other repository to that list, so the first one is kept in the folder records.
func Alternates(r *Repository, workspace, records string) []string {
	var now []string
	if r != nil {
		addAlternates(&now, filepath.Join(r.Common, "objects"))
	}
	if records == "" || os.MkdirAll(records, 0o700) != nil {
		return nil
	}
	record := filepath.Join(records, fmt.Sprintf("alternates-%.12x", sha256.Sum256([]byte(paths.Resolve(workspace)))))
	switch file, err := os.OpenFile(record, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); {
	case err == nil:
		_, _ = file.WriteString(strings.Join(now, "\x00")) // What is missing there stays out of view later.
		file.Close()
		return now
	case errors.Is(err, fs.ErrExist):
		first := strings.Split(view.ReadSettings(record), "\x00")
		return slices.DeleteFunc(now, func(dir string) bool { return !slices.Contains(first, dir) })
	}
	return nil
}

func addAlternates(all *[]string, objects string) {
	const most = 64
	for line := range strings.Lines(view.ReadSettings(filepath.Join(objects, "info/alternates"))) {
		line = strings.TrimSuffix(line, "\n")
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		dir := paths.Abs(paths.Resolve(objects), line)
		if line != "" && line[0] != '#' && len(*all) < most && !slices.Contains(*all, dir) && paths.IsFolder(filepath.Join(dir, "pack")) {
			*all = append(*all, dir)
			addAlternates(all, dir)
		}
	}
}
