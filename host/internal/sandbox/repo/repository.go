package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// A Repository is the one that a workspace lay in when its client opened. No path has links.
type Repository struct {
	Top    string // of the work tree
	gitDir string // this work tree's own
	Common string // the one with the objects, which differs from gitDir in a linked worktree
}

// Find returns the repository of a workspace, or nil. One that contains the home folder is not used.
// A .git that leads elsewhere counts only
// if that place leads back, since a shell may have written it, and what is found here becomes writable.
func Find(files *view.Reader, workspace, home string) (*Repository, error) {
	for top := workspace; ; top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		info, err := os.Lstat(dotGit)
		switch {
		case paths.Within(top, home):
			return nil, nil
		case err != nil:
			continue
		case top != workspace && !paths.OwnedByUser(info): // As git does, since anyone can write to /tmp.
			return nil, fmt.Errorf("%s belongs to another user", dotGit)
		case info.IsDir() && isGitDir(dotGit):
			return &Repository{top, dotGit, dotGit}, nil
		case info.IsDir():
			return nil, nil
		}
		r := &Repository{Top: top, gitDir: gitDirOf(files, dotGit)}
		r.Common = commonOf(files, r.gitDir)
		isWorktree := filepath.Dir(r.gitDir) == filepath.Join(r.Common, "worktrees") && pointer(files, r.gitDir, "gitdir") == dotGit
		isSubmodule := r.Common == r.gitDir && workTreeOf(files, r.gitDir) == top
		if isGitDir(r.Common) && (isWorktree || isSubmodule || paths.Within(workspace, r.Common) && paths.Within(workspace, r.gitDir)) {
			return r, nil
		}
		return nil, fmt.Errorf("%s leads to %s, which does not lead back to it; git worktree repair mends a worktree that was moved", dotGit, r.gitDir)
	}
}

func isGitDir(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "HEAD"))
	return err == nil && paths.IsFolder(filepath.Join(dir, "objects"))
}

// gitLinkOf returns the path that a .git file contains, or else that of the .git itself.
func gitLinkOf(files *view.Reader, dotGit string) string {
	if path, ok := strings.CutPrefix(files.Text(dotGit), "gitdir: "); ok {
		return join(filepath.Dir(dotGit), strings.TrimRight(path, "\r\n"))
	}
	return dotGit
}

func gitDirOf(files *view.Reader, dotGit string) string {
	return paths.Follow(gitLinkOf(files, dotGit)).Target
}

// commonOf returns the main git folder of a worktree's record. A main one is its own, whatever commondir a shell has put there.
func commonOf(files *view.Reader, gitDir string) string {
	_, err := os.Lstat(filepath.Join(gitDir, "config"))
	if filepath.Base(filepath.Dir(gitDir)) != "worktrees" && (err == nil || isGitDir(gitDir)) {
		return gitDir
	}
	if common := pointer(files, gitDir, "commondir"); common != "" {
		return common
	}
	return gitDir
}

// pointer returns where the path in one of a git folder's files leads, or "".
func pointer(files *view.Reader, gitDir, name string) string {
	if path := strings.TrimRight(files.Text(filepath.Join(gitDir, name)), "\r\n"); path != "" {
		return paths.Follow(join(gitDir, path)).Target
	}
	return ""
}

// workTreeOf returns the work tree that a submodule's git folder names, or "".
func workTreeOf(files *view.Reader, gitDir string) (top string) {
	for _, name := range []string{"config", "config.worktree"} {
		for _, path := range readGitConfig(files, filepath.Join(gitDir, name))["core.worktree"] {
			top = paths.Follow(join(gitDir, path)).Target
		}
	}
	return top
}

// join does not clean, since ".." after a link does not undo it.
func join(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return base + "/" + path
}
