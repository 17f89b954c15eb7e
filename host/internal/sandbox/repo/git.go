package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// A gitPlan adds to a plan the protection of a repository, its worktrees and its submodules.
type gitPlan struct {
	*view.Plan
	userConfig []string // the user's own configuration files
	absentees  *Guard
	seen       map[visit]bool
}

// keepReflogs lets git gc work beside another worktree, whose reflog it would otherwise have to lock.
var keepReflogs = view.Variable{Name: "GIT_CONFIG_PARAMETERS", Value: "'gc.reflogExpire=never' 'gc.reflogExpireUnreachable=never' 'gc.worktreePruneExpire=never'", Add: true}

// A visit is a path that has been looked at, and as what.
type visit struct{ as, path string }

// Protect adds to a plan the protection of r, which may be nil, and of the repositories at the top of
// the workspace and of each write path. What they lack, and so no mount can protect, it gives to the guard, unless that is nil.
func Protect(p *view.Plan, r *Repository, env []string, guard *Guard) {
	g := &gitPlan{p, view.UserGitConfig(env, p.Home()), guard, map[visit]bool{}}
	if r != nil {
		g.repository(r)
	}
	g.project(paths.Resolve(p.Workspace))
}

// first reports whether this is the first visit to a path. A shell can make them form a circle.
func (g *gitPlan) first(as, path string) bool {
	seen := g.seen[visit{as, path}]
	g.seen[visit{as, path}] = true
	if len(g.seen) > view.MaxMounts {
		g.Fail(fmt.Errorf("cannot protect the repository: it has more than %d worktrees, submodules and included files", view.MaxMounts))
		return false
	}
	return !seen
}

// project protects the repositories at the top of the workspace and of each write path.
func (g *gitPlan) project(workspace string) {
	for _, top := range append([]string{workspace}, g.Write...) {
		if paths.IsFolder(top) {
			g.workTree(top)
		}
	}
	if dotGit := filepath.Join(workspace, ".git"); paths.WithinAny(g.Writable, dotGit) && !paths.Follow(dotGit).Exists() {
		g.Absent = append(g.Absent, dotGit)
	}
}

// repository protects the one that the workspace lay in when its client opened.
func (g *gitPlan) repository(r *Repository) {
	g.workTree(r.Top)
	// The main worktree keeps its record among what all share.
	if r.gitDir != r.Common && !paths.WithinAny(g.Write, r.Common) {
		g.Protect(filepath.Join(r.Common, "HEAD"), view.WhyWorktree)
		g.Protect(filepath.Join(r.Common, "index"), view.WhyWorktree)
	}
}

// mayBeGitDir also takes a folder whose HEAD a shell has moved away, to bring it back later.
func (g *gitPlan) mayBeGitDir(dir string) bool {
	config := g.Follow(filepath.Join(dir, "config"))
	return config.Exists() && !paths.IsFolder(config.Target) || isGitDir(dir)
}

// workTree protects the repository whose work tree is top, if there is one.
func (g *gitPlan) workTree(top string) {
	dotGit := filepath.Join(top, ".git")
	t := g.Follow(dotGit)
	if !g.first("work tree", top) || !t.Exists() {
		return
	}
	g.Pin(t, view.WhyGit)
	if !paths.IsFolder(dotGit) {
		g.Guard(dotGit, view.WhyGit)
		g.Stamps.Watch(dotGit)
	}
	link := g.Follow(gitLinkOf(&g.Files, dotGit))
	g.Pin(link, view.WhyGit)
	gitDir := link.Target
	common := commonOf(&g.Files, link.Target)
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
	defer g.Stamps.Watch(file)
	return readGitConfig(&g.Files, file)
}

// config protects the hooks and the further files that a configuration file names.
func (g *gitPlan) config(file, top string, depth int) {
	const deepest = 10 // as in git
	if depth > deepest || !g.first("configuration of "+top, file) {
		return
	}
	values := g.read(file)
	for _, path := range values["core.hookspath"] {
		g.Guard(expand(path, top, g.Home()), view.WhyGit)
	}
	for _, path := range slices.Concat(values["include.path"], values["includeif.path"]) {
		included := expand(path, filepath.Dir(file), g.Home())
		g.Guard(included, view.WhyGit)
		g.config(included, top, depth+1)
	}
}

// gitDir protects a folder that has objects, and what it records of worktrees and submodules.
func (g *gitPlan) gitDir(dir string) {
	if !g.mayBeGitDir(dir) || !g.first("git folder", dir) {
		return
	}
	g.protectEntries(dir, true, "hooks", "config", "config.worktree", "commondir")
	if top := workTreeOf(&g.Files, dir); top != "" {
		g.workTree(top)
	}
	for _, record := range g.folders(filepath.Join(dir, "worktrees")) {
		g.Stamps.Watch(record)
		top := filepath.Dir(pointer(&g.Files, record, "gitdir"))
		switch {
		case !filepath.IsAbs(top): // git is still making it.
		case paths.WithinAny(g.Writable, top) || g.seen[visit{"work tree", top}]:
			g.worktreeRecord(record)
			g.workTree(top)
		case g.Writes(top) && !paths.IsFolder(top): // The shells made it in a folder of their own.
		default:
			g.Guard(record, view.WhyWorktree)
			if !slices.Contains(g.Env, keepReflogs) {
				g.Env = append(g.Env, keepReflogs)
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
	entries, err := g.Files.Entries(dir)
	g.Stamps.Watch(dir)
	if errors.Is(err, fs.ErrPermission) {
		g.Bar(dir)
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
	names = slices.DeleteFunc(names, func(name string) bool { return g.Lifts(filepath.Join(dir, name)) })
	if i := slices.IndexFunc(g.Writable, func(root string) bool { return paths.Within(root, dir) }); i >= 0 && g.absentees != nil {
		switch err := g.absentees.add(g.Writable[i], dir, main, names); {
		case errors.Is(err, fs.ErrPermission):
			g.Bar(dir)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			g.Fail(fmt.Errorf("cannot protect the repository: %w", err))
		}
	}
	for _, path := range paths.Below(dir, names...) {
		if _, err := os.Lstat(path); err == nil {
			g.Guard(path, view.WhyGit)
		} else {
			g.Pin(g.Follow(dir), view.WhyGit)
			g.Stamps.Watch(dir)
		}
	}
}
