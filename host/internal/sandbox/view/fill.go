package view

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Folders are where a sandbox keeps its own files on the machine.
type Folders struct {
	// Scratch lasts as long as the sandbox. Temp is its TMPDIR, which shells know as TempName.
	Scratch, Temp, TempName string
	// Caches last until they are cleaned, and Kept for good. Hosts may share both.
	Caches, Kept string
	// CachedCopy and KeptCopy have the changes to stores and to toolchains, for one host at a time.
	CachedCopy, KeptCopy string
}

// SettingsFolder is the one in Scratch that has the copies of settings that shells cannot change.
const SettingsFolder = "settings"

// Home returns the folder that shells have as their home.
func (f Folders) Home() string { return filepath.Join(f.Kept, "home") }

// Contents are what a plan shows besides the grant's own paths.
type Contents struct {
	Folders
	Kit *Kit
	// Repository has the folders of the workspace's repository that shells may read.
	Repository []string
	// Uncopied has the stores and toolchains of which no copy can be made.
	Uncopied []string
}

// nameFor returns the name of a folder or file that stands for path.
func nameFor(path string) string {
	return fmt.Sprintf("%.40s-%.4x", strings.TrimPrefix(filepath.Base(path), "."), sha256.Sum256([]byte(path)))
}

// Fill adds all that shells see. Writable must be complete.
func (p *Plan) Fill(c *Config, in Contents) {
	hidden := slices.Concat(p.Hidden(), c.Private(p.Layout), systemSecrets(), in.Kit.Private)
	trails := make([]paths.Trail, len(hidden))
	for i, path := range hidden {
		trails[i] = paths.Follow(path)
		p.secret = append(p.secret, trails[i].Target)
	}
	for i, path := range p.Writable {
		if i < len(p.Named) {
			p.trace(p.Named[i])
		}
		if p.trace(path).Exists() {
			p.Mount(tracker.MountWritable, path, path)
		}
	}
	p.addAreas(c.Environ, in)
	p.addTools(in)
	p.addShown(in)
	p.addTexts(in)
	for i, path := range hidden {
		p.hide(path, trails[i])
	}
	p.Env = append(p.Env, in.Kit.variables(p.Closed)...)
}

// trace follows a path that shells are to find, and notes its links so that they find it by the same name.
func (p *Plan) trace(path string) paths.Trail {
	t := paths.Follow(path)
	p.Sights.WatchName(path)
	if t.Exists() {
		maps.Copy(p.links, t.Links)
	}
	return t
}

// addArea gives shells a folder of their own at a path, unless they may write the machine's.
func (p *Plan) addArea(path, backing string) {
	t := paths.Follow(path)
	_, taken := p.Areas[t.Target]
	coversSystem := slices.ContainsFunc(slices.Concat(system(), kernelFolders), func(dir string) bool { return paths.Within(t.Target, dir) })
	isKernels := paths.WithinAny(kernelFolders, t.Target) && !paths.Within(grant.SharedMemory, filepath.Dir(t.Target))
	if taken || coversSystem || isKernels || t.Touches(p.Writable...) || !p.canMake(t.Target) && !paths.IsFolder(t.Target) {
		return
	}
	maps.Copy(p.links, t.Links)
	p.Areas[t.Target] = backing
	p.Mount(tracker.MountWritable, t.Target, backing)
}

func (p *Plan) addAreas(env []string, in Contents) {
	home := p.InnerHome()
	p.addArea(home, in.Home())
	if home != environ.Get(env, "HOME") {
		p.Env = append(p.Env, Variable{Name: "HOME", Value: home})
	}
	for _, path := range []string{SystemTemp, "/var/tmp", "/run"} {
		p.addArea(path, filepath.Join(in.Scratch, "root"+strings.ReplaceAll(path, "/", "-")))
	}
	temp := filepath.Join(paths.Resolve(SystemTemp), filepath.Base(in.TempName)) // On the machine that name is a link.
	p.Areas[temp] = in.Temp
	p.Mount(tracker.MountWritable, temp, in.Temp)
	p.Env = append(p.Env, Variable{Name: "TMPDIR", Value: in.TempName})
	for _, dir := range paths.Below(environ.Get(env, "XDG_RUNTIME_DIR"), ".") {
		p.addArea(dir, filepath.Join(in.Scratch, "runtime"))
	}
	// What tools cache there goes with the other caches, and not with the home folder.
	for _, dir := range append(paths.Below(environ.Get(env, "XDG_CACHE_HOME"), "."), filepath.Join(home, ".cache")) {
		p.addArea(dir, filepath.Join(in.Caches, nameFor(dir)))
	}
	for _, dir := range slices.SortedFunc(slices.Values(in.Kit.Own), byLength) {
		t := paths.Follow(dir)
		p.open = append(p.open, t.Target)
		if backing, _, _ := p.Backing(t.Target); p.Enclosing(t.Target).Kind == 0 || paths.Within(in.Scratch, backing) && !paths.Within(in.Kept, backing) && !paths.Within(in.Caches, backing) {
			p.addArea(dir, filepath.Join(in.Kept, nameFor(dir)))
		} else if !t.HasLinkIn(p.Untrusted) {
			maps.Copy(p.links, t.Links)
		}
	}
}

func byLength(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// addTools adds the stores and the toolchains, outer ones first.
func (p *Plan) addTools(in Contents) {
	k := in.Kit
	trails := map[string]paths.Trail{}
	for _, path := range slices.Concat(k.Stores, k.Roots, k.Toolchains) {
		trails[path] = paths.Follow(path)
	}
	for _, path := range k.Own { // One of the system's, such as a CARGO_HOME in /usr/local.
		if t := paths.Follow(path); t.Exists() && p.Enclosing(t.Target).Kind == tracker.MountReadable {
			trails[path] = t
		}
	}
	workspace := paths.Resolve(p.Workspace)
	for _, path := range slices.SortedFunc(maps.Keys(trails), func(a, b string) int { return cmp.Or(byLength(trails[a].Target, trails[b].Target), byLength(a, b)) }) {
		t := trails[path]
		isStore := slices.Contains(k.Stores, path)
		outer := p.Enclosing(t.Target)
		if paths.WithinAny(p.secret, t.Target) || paths.Within(workspace, t.Target) && !paths.Within(workspace, p.Home()) {
			continue
		}
		if t.Exists() || isStore {
			maps.Copy(p.links, t.Links)
		}
		written := isStore || slices.Contains(k.Roots, path) || slices.Contains(k.Own, path)
		if p.Shows(t.Target) && (outer.Kind != tracker.MountReadable || !written) || outer.Path == t.Target && outer.Kind == tracker.MountWritable {
			continue
		}
		p.Sights.WatchName(path)
		p.addTool(t, isStore, in)
	}
}

func (p *Plan) addTool(t paths.Trail, isStore bool, in Contents) {
	path := t.Target
	changes := filepath.Join(in.KeptCopy, nameFor(path))
	backing, _, _ := p.Backing(path)
	isCached := paths.Within(in.Caches, backing)
	if isStore || isCached {
		changes = filepath.Join(in.CachedCopy, nameFor(path))
	}
	if isStore {
		p.open = append(p.open, path)
	}
	switch isFolder := paths.IsFolder(path); {
	case isFolder && !slices.Contains(in.Uncopied, path) && (isStore || !p.Closed):
		p.Stores[path] = changes
		p.Mount(tracker.MountCopy, path, changes)
	case isCached && !t.Exists() && !paths.IsFolder(filepath.Join(changes, "upper")): // The tool makes it, among the caches as it is.
	case isStore && (isFolder || !t.Exists() && p.canMake(path)):
		// If the user gets this store later, what is here becomes the changes to it.
		if !isFolder {
			p.Stores[path] = changes
		}
		p.Mount(tracker.MountWritable, path, filepath.Join(changes, "upper"))
	case t.Exists() && !p.Shows(path):
		p.Mount(tracker.MountReadable, path, path)
	}
}

// addTexts adds the copies of settings. One is mounted where the machine's file would show, or where shells must not replace it.
func (p *Plan) addTexts(in Contents) {
	mount := func(path, text string) {
		source := filepath.Join(in.Scratch, SettingsFolder, nameFor(path))
		p.Texts[source] = text
		p.Mount(tracker.MountReadable, path, source)
	}
	for path, text := range in.Kit.system {
		if info, err := os.Lstat(path); err == nil && (info.Mode().IsRegular() || path == resolver) {
			mount(path, text)
		}
	}
	if _, replaced := in.Kit.system[resolver]; !replaced { // It is often a link into /run.
		if t := p.trace(resolver); t.Exists() && !p.Shows(t.Target) {
			p.Mount(tracker.MountReadable, t.Target, t.Target)
		}
	}
	for _, s := range in.Kit.Settings {
		dir := paths.Follow(filepath.Dir(s.Path))
		path := filepath.Join(dir.Target, filepath.Base(s.Path))
		target := paths.Resolve(s.Path)
		if p.reveals(s.Path) || paths.WithinAny(p.Hide, s.Path) || paths.WithinAny(p.Writable, path) {
			continue
		}
		maps.Copy(p.links, dir.Links)
		delete(p.links, path)
		_, _, inArea := p.Backing(path)
		switch _, err := os.Lstat(path); {
		case inArea && !p.Closed:
			p.Texts[path] = s.Text
		case p.canMake(path):
			mount(path, s.Text)
		case err == nil && (!s.Same || !p.Shows(target) || paths.WithinAny(p.secret, target)):
			mount(path, s.Text)
		}
	}
}

const resolver = "/etc/resolv.conf"
