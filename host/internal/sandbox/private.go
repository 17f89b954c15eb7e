package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
)

// systemTempFolder is the folder that isolated shells have as /tmp.
func (s *Sandbox) systemTempFolder() string { return s.folders.inScratch("system-tmp") }

func (s *Sandbox) emptyStoresFolder() string { return filepath.Join(s.folders.copy.path(), "empty") }

// networkFiles are the files of the machine's that shells with a loopback get others for.
var networkFiles = []string{"/etc/resolv.conf", "/etc/hosts"}

// fillFolders makes what the mounts need in the private folders.
func (s *Sandbox) fillFolders() error {
	err := errors.Join(
		os.MkdirAll(s.folders.temp(), 0o700), os.MkdirAll(s.emptyStoresFolder(), 0o700),
		os.MkdirAll(s.systemTempFolder(), 0o700), os.Chmod(s.systemTempFolder(), fs.ModeSticky|0o777),
		os.WriteFile(s.folders.inScratch("resolv.conf"), egress.ResolvConf(), 0o644),
		os.WriteFile(s.folders.inScratch("hosts"), egress.Hosts([]byte(view.ReadSettings("/etc/hosts"))), 0o644))
	if err != nil {
		return err
	}
	temp, err := os.OpenRoot(s.systemTempFolder())
	if err != nil {
		return err
	}
	defer temp.Close()
	if in := s.isolation; in.stores == nil {
		in.stores = view.FindStores(s.cfg.Environ, s.Layout, s.hiddenTargets())
		in.visible = s.findVisible()
	}
	for _, path := range s.needed() {
		for link, text := range paths.Follow(path).Links {
			if name, err := filepath.Rel(view.SystemTemp, link); err == nil && filepath.IsLocal(name) && temp.MkdirAll(filepath.Dir(name), 0o700) == nil {
				_ = temp.Symlink(text, name) // It may be there from an earlier holder.
			}
		}
	}
	return nil
}

func (s *Sandbox) hiddenTargets() (all []string) {
	for _, path := range s.allHidden() {
		all = append(all, paths.Follow(path).Target)
	}
	return all
}

// needed returns the paths without which shells cannot work, wherever they lie.
func (s *Sandbox) needed() []string {
	all := slices.Concat([]string{s.Workspace}, s.Named, s.Homes, filepath.SplitList(environ.Get(s.cfg.Environ, "PATH")), s.Shown)
	if r := s.repository; r != nil {
		all = append(all, r.Top, r.Common)
	}
	for _, store := range s.isolation.stores {
		all = append(all, store.Path)
	}
	return slices.DeleteFunc(all, func(path string) bool { return !filepath.IsAbs(path) })
}

func (s *Sandbox) findVisible() (all []string) {
	hidden := s.hiddenTargets()
	for _, path := range s.needed() {
		if t := paths.Follow(path); t.Exists() && paths.WithinAny(view.PrivateAreas, filepath.Dir(t.Target)) && !paths.WithinAny(hidden, t.Target) && !t.HasLinkIn(s.Write) {
			all = append(all, t.Target)
		}
	}
	return all
}

// planPrivate adds to a plan what comes from the sandbox's own folders, and its network.
func (s *Sandbox) planPrivate(p *view.Plan) {
	temp := shortName(s.folders.scratch.path())
	p.Mount(tracker.MountWritable, view.SystemTemp, s.systemTempFolder())
	p.Mount(tracker.MountWritable, temp, s.folders.temp())
	p.Mount(tracker.MountWritable, view.EmptyStores, s.emptyStoresFolder())
	p.Mount(tracker.MountReadable, s.npmrcPath(), s.folders.inScratch("npmrc"))
	p.Rules.Write = []string{view.SystemTemp}
	p.Rules.Sockets = []string{temp, view.EmptyStores}
	p.Env = []view.Variable{{Name: "TMPDIR", Value: temp}}
	if s.isolation.gateway == nil {
		return
	}
	for name, value := range s.isolation.gateway.Environ() {
		p.Env = append(p.Env, view.Variable{Name: name, Value: value})
	}
	p.Stamps.Watch("/etc")
	for _, path := range networkFiles {
		if _, err := os.Lstat(path); err == nil {
			p.Mount(tracker.MountReadable, path, s.folders.inScratch(filepath.Base(path)))
			p.Rules.Read = append(p.Rules.Read, path)
		}
	}
}
