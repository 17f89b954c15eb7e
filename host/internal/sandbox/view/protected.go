package view

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// What login shells read. Debian's .bashrc reads .bash_aliases, and fish loads a function when it is first named.
var (
	systemStartUp = []string{
		"/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh", "/etc/zshenv", "/etc/zprofile", "/etc/zshrc", "/etc/zlogin",
		"/etc/fish", "/etc/csh.cshrc", "/etc/csh.login",
	}
	homeStartUp = []string{".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".bash_logout", ".kshrc", ".cshrc", ".tcshrc", ".login", ".logout"}
	zshStartUp  = []string{".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"}
	fishStartUp = []string{"fish/config.fish", "fish/conf.d", "fish/functions", "fish/fish_variables"}
)

// Why a path is protected, in words that follow its name and a colon.
const (
	WhyLauncher = "agents and editors run commands from it"
	WhyGit      = "git runs commands from its hooks and configuration"
	WhyWorktree = "it belongs to another worktree"
	whyBarred   = "its permissions keep the host from protecting what is inside"
	whyProtect  = "confine.protect names it"
)

// ownFiles returns the files besides Config.Sensitive that decide what a later host runs or allows.
func ownFiles(env, homes []string) []File {
	var files []File
	add := func(what string, list []string) {
		for _, path := range list {
			files = append(files, File{Path: path, What: what})
		}
	}
	add("the host's own program", ownProgram())
	add("a start-up file of the user's shell", startUpFiles(env, homes))
	for _, home := range homes {
		add("the user's git configuration", UserGitConfig(env, home))
		add("the host's own settings", slices.Concat(paths.Below(configHome(env, home), "shellhost"), paths.Below(StateHome(env, home), "shellhost", "shellhost/approvals.json")))
	}
	return files
}

func configHome(env []string, home string) string {
	return cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
}

func startUpFiles(env, homes []string) []string {
	all := slices.Concat(systemStartUp, paths.Below(environ.Get(env, "ZDOTDIR"), zshStartUp...),
		paths.Below(environ.Get(env, "BASH_ENV"), "."), paths.Below(environ.Get(env, "ENV"), "."))
	for _, home := range homes {
		data := cmp.Or(environ.Get(env, "XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
		all = slices.Concat(all, paths.Below(home, homeStartUp...), paths.Below(home, zshStartUp...),
			paths.Below(configHome(env, home), fishStartUp...), paths.Below(data, "fish/vendor_conf.d"))
	}
	return all
}

// UserGitConfig returns the paths of the user's own settings for git.
func UserGitConfig(env []string, home string) []string {
	return slices.Concat(paths.Below(home, ".gitconfig"), paths.Below(configHome(env, home), "git/config"), paths.Below(environ.Get(env, "GIT_CONFIG_GLOBAL"), "."))
}

// ownProgram returns this binary's path, and the one by which it was started, which may be a link.
func ownProgram() []string {
	binary, err := os.Executable()
	if err != nil {
		return nil
	}
	name, _ := exec.LookPath(os.Args[0])
	if name, err := filepath.Abs(name); err == nil && name != binary && paths.Resolve(name) == binary {
		return []string{binary, name}
	}
	return []string{binary}
}

// protectAlways protects a file that no grant may make writable.
func (p *Plan) protectAlways(file File) {
	why := "it is " + file.What
	if file.Path == "" {
		return
	} else if p.Protect(file.Path, why) {
		p.protectLinksIn(file.Path, why)
		return
	}
	// Nothing can be mounted on a missing file, so the folder in which it would be made is protected.
	t := paths.Follow(file.Path)
	if folder := filepath.Dir(t.Missing); slices.Contains(p.Writable, folder) || slices.Contains(p.Writable, t.Missing) {
		p.Fail(fmt.Errorf("shells could create %s, which is %s; create %s yourself, so that it can be protected", file.Path, file.What, t.Target))
	} else {
		p.Protect(folder, file.Path+", "+file.What+", would be in it")
	}
}

// Guard protects a path unless a write entry names it, and notes it if it is absent.
func (p *Plan) Guard(path, why string) {
	if !p.Lifts(path) {
		p.protectOrNote(path, why)
		p.protectLinksIn(path, why)
	}
}

// Lifts reports whether a write entry names path, which lifts its protection.
func (l *Layout) Lifts(path string) bool {
	return slices.ContainsFunc(l.Widest().Named, func(entry string) bool {
		return filepath.Base(entry) == filepath.Base(path) && paths.Resolve(filepath.Dir(entry)) == filepath.Dir(path)
	})
}

func (p *Plan) protectOrNote(path, why string) {
	if !p.Protect(path, why) {
		p.Absent = append(p.Absent, path)
	}
}

// protectLinksIn protects what the links in a folder lead to. A hook, say, is often a link to a script in the work tree.
func (p *Plan) protectLinksIn(dir, why string) {
	if !paths.IsFolder(dir) {
		return
	}
	entries, _ := p.Files.Entries(dir) // What the user cannot list, the user's programs cannot either.
	p.Stamps.Watch(dir)
	for _, entry := range entries {
		if link := filepath.Join(dir, entry.Name()); entry.Type() == fs.ModeSymlink && !slices.Contains(p.Writable, paths.Resolve(link)) {
			p.protectOrNote(link, why)
		}
	}
}

// projects returns the folders at whose top the launchers are protected.
func (l *Layout) projects() []string {
	tops := append([]string{paths.Resolve(l.Workspace)}, l.Write...)
	if l.Outer != nil {
		tops = append(tops, l.Outer.Write...)
	}
	return slices.DeleteFunc(tops, func(top string) bool { return slices.Contains(grant.Launchers, filepath.Base(top)) })
}

// ProtectProject protects the launchers at the top of the workspace and of each write path, and what the grant lists.
func (p *Plan) ProtectProject() {
	for _, top := range p.projects() {
		if paths.IsFolder(top) {
			for _, path := range paths.Below(top, grant.Launchers...) {
				p.Guard(path, WhyLauncher)
			}
		}
	}
	for _, path := range p.protect {
		p.protectOrNote(path, whyProtect)
	}
}

// ProtectHost protects the files that decide what a host runs or allows, which no grant may make writable.
func (p *Plan) ProtectHost(c *Config) {
	p.protectAnswers(c)
	for _, file := range c.hostFiles(p.Homes) {
		p.protectAlways(file)
	}
	if c.CacheDir != "" {
		p.Protect(c.CacheDir, "it is the host's cache")
	}
}

func (c *Config) hostFiles(homes []string) []File {
	return slices.Concat(c.Sensitive, []File{{Path: c.Approvals, What: "the approvals file"}}, ownFiles(c.Environ, homes))
}

// ProtectedByName returns the paths in Write that isolation keeps read-only, as far as their names tell.
// It is for a Spawn hook, since the files may exist only where that runs the command.
func (c *Config) ProtectedByName(l *Layout) (all []string) {
	guarded := paths.Below(paths.Resolve(l.Workspace), ".git/hooks", ".git/config", ".git/config.worktree", ".git/commondir")
	for _, top := range l.projects() {
		guarded = append(guarded, paths.Below(top, grant.Launchers...)...)
	}
	guarded = slices.DeleteFunc(guarded, func(path string) bool { return slices.Contains(l.Widest().Write, path) })
	for _, file := range c.hostFiles(l.Homes) {
		guarded = append(guarded, file.Path)
	}
	for _, path := range slices.Concat(l.protect, guarded) {
		path = paths.Resolve(path)
		if paths.WithinAny(l.Write, path) && !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all
}

// ExposedStartUp returns a start-up file of the user's shell that the shells of some grant can change, or "".
func (c *Config) ExposedStartUp() string {
	for plugin, g := range c.Grants {
		l, err := c.LayOut(plugin, g, c.Workspace)
		if err != nil || l.Isolated {
			continue
		}
		for _, path := range startUpFiles(c.Environ, l.Homes) {
			if _, exposed := paths.Covering(l.Write, path); exposed && paths.Follow(path).Exists() {
				return path
			}
		}
	}
	return ""
}
