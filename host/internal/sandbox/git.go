package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/repo"
)

// A gitPlan adds to a plan the protection of a repository, its worktrees and its submodules.
type gitPlan struct {
	*plan
	userConfig []string // the user's own configuration files
	absentees  *repo.Guard
	seen       map[visit]bool
}

// keepReflogs lets git gc work beside another worktree, whose reflog it would otherwise have to lock.
var keepReflogs = variable{name: "GIT_CONFIG_PARAMETERS", value: "'gc.reflogExpire=never' 'gc.reflogExpireUnreachable=never' 'gc.worktreePruneExpire=never'", add: true}

// A visit is a path that has been looked at, and as what.
type visit struct{ as, path string }

func newGitPlan(p *plan, env []string, guard *repo.Guard) *gitPlan {
	return &gitPlan{p, userGitConfig(env, p.home()), guard, map[visit]bool{}}
}

func userGitConfig(env []string, home string) []string {
	config := cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return slices.Concat(paths.Below(home, ".gitconfig"), paths.Below(config, "git/config"), paths.Below(environ.Get(env, "GIT_CONFIG_GLOBAL"), "."))
}

// first reports whether this is the first visit to a path. A shell can make them form a circle.
func (g *gitPlan) first(as, path string) bool {
	seen := g.seen[visit{as, path}]
	g.seen[visit{as, path}] = true
	if len(g.seen) > maxMounts {
		g.err = cmp.Or(g.err, fmt.Errorf("cannot protect the repository: it has more than %d worktrees, submodules and included files", maxMounts))
		return false
	}
	return !seen
}

// project protects the repositories at the top of the workspace and of each write path.
func (g *gitPlan) project(workspace string) {
	for _, top := range append([]string{workspace}, g.write...) {
		if paths.IsFolder(top) {
			g.workTree(top)
		}
	}
	if dotGit := filepath.Join(workspace, ".git"); paths.WithinAny(g.writable, dotGit) && !paths.Follow(dotGit).Exists() {
		g.absent = append(g.absent, dotGit)
	}
}

// repository protects the one that the workspace lay in when its client opened.
func (g *gitPlan) repository(r *repository) {
	g.workTree(r.top)
	// The main worktree keeps its record among what all share.
	if r.gitDir != r.common && !paths.WithinAny(g.write, r.common) {
		g.protect(filepath.Join(r.common, "HEAD"), whyWorktree)
		g.protect(filepath.Join(r.common, "index"), whyWorktree)
	}
}

// mayBeGitDir also takes a folder whose HEAD a shell has moved away, to bring it back later.
func (g *gitPlan) mayBeGitDir(dir string) bool {
	config := g.follow(filepath.Join(dir, "config"))
	return config.Exists() && !paths.IsFolder(config.Target) || isGitDir(dir)
}

// workTree protects the repository whose work tree is top, if there is one.
func (g *gitPlan) workTree(top string) {
	dotGit := filepath.Join(top, ".git")
	t := g.follow(dotGit)
	if !g.first("work tree", top) || !t.Exists() {
		return
	}
	g.pin(t, whyGit)
	if !paths.IsFolder(dotGit) {
		g.guard(dotGit, whyGit)
		g.stamps.watch(dotGit)
	}
	link := g.follow(g.files.gitLinkOf(dotGit))
	g.pin(link, whyGit)
	gitDir := link.Target
	common := g.files.commonOf(link.Target)
	if gitDir != common {
		g.worktreeRecord(gitDir)
	}
	g.gitDir(common)

	for _, file := range append([]string{filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")}, g.userConfig...) {
		g.config(file, top, 0)
	}
	// A shell can change .gitmodules and disguise a folder in modules, but not the names in the configuration.
	for _, path := range slices.Concat(g.read(filepath.Join(top, ".gitmodules"))["submodule.path"], g.read(filepath.Join(common, "config"))["submodule"]) {
		if filepath.IsLocal(path) {
			g.gitDir(paths.Resolve(filepath.Join(gitDir, "modules", path)))
			g.workTree(paths.Resolve(filepath.Join(top, path)))
		}
	}
}

func (g *gitPlan) read(file string) map[string][]string {
	defer g.stamps.watch(file)
	return g.files.readGitConfig(file)
}

// config protects the hooks and the further files that a configuration file names.
func (g *gitPlan) config(file, top string, depth int) {
	const deepest = 10 // as in git
	expand := func(base, path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			return filepath.Join(g.home(), rest)
		}
		return paths.Abs(paths.Resolve(base), path)
	}
	if depth > deepest || !g.first("configuration of "+top, file) {
		return
	}
	values := g.read(file)
	for _, path := range values["core.hookspath"] {
		g.guard(expand(top, path), whyGit)
	}
	for _, path := range slices.Concat(values["include.path"], values["includeif.path"]) {
		included := expand(filepath.Dir(file), path)
		g.guard(included, whyGit)
		g.config(included, top, depth+1)
	}
}

// gitDir protects a folder that has objects, and what it records of worktrees and submodules.
func (g *gitPlan) gitDir(dir string) {
	if !g.mayBeGitDir(dir) || !g.first("git folder", dir) {
		return
	}
	g.protectEntries(dir, true, "hooks", "config", "config.worktree", "commondir")
	if top := g.files.workTreeOf(dir); top != "" {
		g.workTree(top)
	}
	for _, record := range g.folders(filepath.Join(dir, "worktrees")) {
		g.stamps.watch(record)
		top := filepath.Dir(g.files.pointer(record, "gitdir"))
		switch {
		case !filepath.IsAbs(top): // git is still making it.
		case paths.WithinAny(g.writable, top) || g.seen[visit{"work tree", top}]:
			g.worktreeRecord(record)
			g.workTree(top)
		case paths.Within(systemTemp, top) && !paths.IsFolder(top): // The shells made it in their own /tmp.
		default:
			g.guard(record, whyWorktree)
			if !slices.Contains(g.env, keepReflogs) {
				g.env = append(g.env, keepReflogs)
			}
		}
	}
	g.modules(filepath.Join(dir, "modules"))
}

// worktreeRecord protects the record of a worktree in which shells may commit.
func (g *gitPlan) worktreeRecord(dir string) {
	if g.first("record", dir) {
		g.protectEntries(dir, false, "config.worktree", "commondir", "gitdir")
		g.modules(filepath.Join(dir, "modules"))
	}
}

// modules finds the git folders of submodules, whose names may have slashes.
func (g *gitPlan) modules(dir string) {
	for _, path := range g.folders(dir) {
		if g.mayBeGitDir(path) {
			g.gitDir(path)
		} else if g.first("modules", path) {
			g.modules(path)
		}
	}
}

func (g *gitPlan) folders(dir string) (all []string) {
	entries, err := g.files.entries(dir)
	g.stamps.watch(dir)
	if errors.Is(err, fs.ErrPermission) {
		g.bar(dir)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, filepath.Join(dir, entry.Name()))
		}
	}
	return all
}

// protectEntries protects some names in a git folder, and leaves those that are missing to the guard.
func (g *gitPlan) protectEntries(dir string, main bool, names ...string) {
	names = slices.DeleteFunc(names, func(name string) bool { return g.lifts(filepath.Join(dir, name)) })
	if i := slices.IndexFunc(g.writable, func(root string) bool { return paths.Within(root, dir) }); i >= 0 {
		switch err := g.absentees.Add(g.writable[i], dir, main, names); {
		case errors.Is(err, fs.ErrPermission):
			g.bar(dir)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			g.err = cmp.Or(g.err, fmt.Errorf("cannot protect the repository: %w", err))
		}
	}
	for _, path := range paths.Below(dir, names...) {
		if _, err := os.Lstat(path); err == nil {
			g.guard(path, whyGit)
		} else {
			g.pin(g.follow(dir), whyGit)
			g.stamps.watch(dir)
		}
	}
}
