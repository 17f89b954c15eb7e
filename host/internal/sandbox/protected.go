package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// launchers are the files of a project from which agents and editors run commands.
var launchers = []string{".mcp.json", ".claude", ".codex", ".gemini", ".cursor", ".vscode", ".envrc"}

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
	whyLauncher = "agents and editors run commands from it"
	whyGit      = "git runs commands from its hooks and configuration"
	whyWorktree = "it belongs to another worktree"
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
	const startUp = "a start-up file of the user's shell"
	add(startUp, slices.Concat(systemStartUp, paths.Below(environ.Get(env, "ZDOTDIR"), zshStartUp...),
		paths.Below(environ.Get(env, "BASH_ENV"), "."), paths.Below(environ.Get(env, "ENV"), ".")))
	for _, home := range homes {
		config := cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		state := stateHome(env, home)
		data := cmp.Or(environ.Get(env, "XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
		add(startUp, slices.Concat(paths.Below(home, homeStartUp...), paths.Below(home, zshStartUp...), paths.Below(config, fishStartUp...), paths.Below(data, "fish/vendor_conf.d")))
		add("the user's git configuration", userGitConfig(env, home))
		add("the host's own settings", slices.Concat(paths.Below(config, "shellhost"), paths.Below(state, "shellhost"), paths.Below(state, "shellhost/approvals.json")))
	}
	return files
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
func (p *plan) protectAlways(file File) {
	why := "it is " + file.What
	if file.Path == "" {
		return
	} else if p.protect(file.Path, why) {
		p.protectLinksIn(file.Path, why)
		return
	}
	// Nothing can be mounted on a missing file, so the folder in which it would be made is held.
	t := paths.Follow(file.Path)
	if folder := filepath.Dir(t.Missing); slices.Contains(p.writable, folder) || slices.Contains(p.writable, t.Missing) {
		p.err = cmp.Or(p.err, fmt.Errorf("shells could create %s, which is %s; create %s yourself, so that it can be protected", file.Path, file.What, t.Target))
	} else {
		p.protect(folder, file.Path+", "+file.What+", would be in it")
	}
}

// guard protects a path unless a write entry names it, and notes it if it is absent.
func (p *plan) guard(path, why string) {
	if !p.lifts(path) {
		p.protectOrNote(path, why)
		p.protectLinksIn(path, why)
	}
}

// lifts reports whether a write entry names path, which lifts its protection.
func (l *layout) lifts(path string) bool {
	return slices.ContainsFunc(l.widest().named, func(entry string) bool {
		return filepath.Base(entry) == filepath.Base(path) && paths.Resolve(filepath.Dir(entry)) == filepath.Dir(path)
	})
}

func (p *plan) protectOrNote(path, why string) {
	if !p.protect(path, why) {
		p.absent = append(p.absent, path)
	}
}

// protectLinksIn protects what the links in a folder lead to. A hook, say, is often a link to a script in the work tree.
func (p *plan) protectLinksIn(dir, why string) {
	if !paths.IsFolder(dir) {
		return
	}
	entries, _ := p.files.entries(dir) // What the user cannot list, the user's programs cannot either.
	p.stamps.watch(dir)
	for _, entry := range entries {
		if link := filepath.Join(dir, entry.Name()); entry.Type() == fs.ModeSymlink && !slices.Contains(p.writable, paths.Resolve(link)) {
			p.protectOrNote(link, why)
		}
	}
}

// projects returns the folders at whose top the launchers are protected.
func (l *layout) projects() []string {
	tops := append([]string{paths.Resolve(l.workspace)}, l.write...)
	if l.outer != nil {
		tops = append(tops, l.outer.write...)
	}
	return slices.DeleteFunc(tops, func(top string) bool { return slices.Contains(launchers, filepath.Base(top)) })
}

// protectProject protects the launchers at the top of the workspace and of each write path, and what the grant lists.
func (p *plan) protectProject() {
	for _, top := range p.projects() {
		if paths.IsFolder(top) {
			for _, path := range paths.Below(top, launchers...) {
				p.guard(path, whyLauncher)
			}
		}
	}
	for _, path := range p.layout.protect {
		p.protectOrNote(path, whyProtect)
	}
}
