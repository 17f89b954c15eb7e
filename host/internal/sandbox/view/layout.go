package view

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/tools"
)

// SystemTemp is the machine's temporary folder.
const SystemTemp = "/tmp"

// PrivateAreas are the folders of which isolated shells have their own.
var PrivateAreas = []string{SystemTemp, grant.SharedMemory}

// spareHome is the home folder of isolated shells whose user has none that a mount can cover.
const spareHome = "/home/shellhost"

// A Layout is a confinement in one workspace. All its paths are absolute.
type Layout struct {
	Plugin, Workspace string
	// At most one of Network and Loopback is set, as in the confinement.
	Network, Loopback bool
	Isolated          bool
	// Outer is the layout of the plugin's grant if this is a client's narrower one, and else nil.
	Outer *Layout
	Homes []string
	// Named has the write paths as the grant spells them, and Write has where they lead.
	Named, Write []string
	// Hide has the grant's own hidden paths, and Credentials those that it has not taken off the usual list.
	Hide, Credentials []string
	// Show has what the grant lets shells read, as it spells that. Shown has where those lead that lie in one of Credentials.
	Show, Shown []string
	// Closed means that the grant names the programs that run, so that shells must not replace those or their settings.
	Closed bool
	// Untrusted has the folders whose links a repository or a shell may have made, and must not gain by.
	Untrusted []string

	protect []string // as the grant spells them
}

// LayOut returns a plugin's confinement in one workspace, or why it cannot be enforced there.
func (c *Config) LayOut(plugin string, g grant.Confine, workspace string) (*Layout, error) {
	absolute := func(list []string) (all []string) {
		for _, path := range list {
			all = append(all, paths.Abs(workspace, path))
		}
		return all
	}
	homes, err := findHomes(c.Environ)
	if err != nil {
		return nil, err
	}
	l := &Layout{
		Plugin: plugin, Workspace: workspace, Network: g.Network, Loopback: g.Loopback, Homes: homes,
		Named: absolute(g.Write), Hide: absolute(g.Hide), Credentials: credentials(c.Environ, homes),
		protect: absolute(g.Protect), Show: absolute(g.Show), Closed: slices.Contains(c.Closed, plugin),
	}
	untrusted := slices.Concat(c.WritePaths(workspace), l.Named, []string{workspace})
	for _, dir := range untrusted {
		l.Untrusted = append(l.Untrusted, paths.Resolve(dir))
	}
	if err := cmp.Or(l.resolveWrite(untrusted), l.resolveShow(untrusted), l.decideIsolation(g.Isolate, c.approvals(homes))); err != nil {
		return nil, fmt.Errorf("plugin %s: %w", plugin, err)
	}
	return l, nil
}

// Widest returns the layout whose write paths may lift a protection.
func (l *Layout) Widest() *Layout { return cmp.Or(l.Outer, l) }

// reveals reports whether shells read a file of settings itself, secrets and all. Only the plugin's own grant can say so.
func (l *Layout) reveals(path string) bool {
	return slices.Contains(l.Show, path) && slices.Contains(l.Widest().Show, path)
}

// Hidden returns all that shells may not read.
func (l *Layout) Hidden() []string { return slices.Concat(l.Hide, l.Credentials) }

// checkLinks refuses a path that a repository or a shell may have pointed elsewhere.
func checkLinks(key, verb, path string, untrusted []string) error {
	target := paths.Resolve(path)
	for _, dir := range untrusted {
		if paths.Within(dir, path) && !paths.Within(paths.Resolve(dir), target) {
			return fmt.Errorf("the %s path %s is a link that leads out of %s; if its shells should %s %s, name that instead", key, path, dir, verb, target)
		}
	}
	return nil
}

func (l *Layout) resolveWrite(untrusted []string) error {
	for _, path := range l.Named {
		if err := checkLinks("write", "write to", path, untrusted); err != nil {
			return err
		}
		l.Write = append(l.Write, paths.Resolve(path))
	}
	return nil
}

// resolveShow takes off the list that is always hidden those paths that the grant names exactly.
func (l *Layout) resolveShow(untrusted []string) error {
	usual := slices.Clone(l.Credentials)
	// The links in a home folder are the user's, even if that is the workspace.
	untrusted = slices.DeleteFunc(slices.Clone(untrusted), func(dir string) bool { return paths.Within(dir, l.Home()) })
	for _, path := range l.Show {
		if err := checkLinks("show", "read", path, untrusted); err != nil {
			return err
		}
		switch {
		case slices.Contains(usual, path):
			l.Credentials = slices.DeleteFunc(l.Credentials, func(hidden string) bool { return hidden == path })
		case paths.WithinAny(usual, path) && !paths.WithinAny(l.Hide, path):
			l.Shown = append(l.Shown, paths.Resolve(path))
		}
	}
	return nil
}

// With returns the layout with more paths to read and to write. They have no links, and lift no protection.
func (l *Layout) With(show, write []string) *Layout {
	wider := *l
	wider.Outer = l.Widest()
	wider.Show = slices.Concat(l.Show, show)
	wider.Named = slices.Concat(l.Named, write)
	wider.Write = slices.Concat(l.Write, write)
	wider.Untrusted = slices.Concat(l.Untrusted, write)
	return &wider
}

func (l *Layout) decideIsolation(isolate *bool, approvals []string) error {
	writable := append([]string{grant.SharedMemory}, l.Write...)
	for _, home := range l.Homes {
		if write, ok := paths.Covering(l.Write, home); ok {
			return fmt.Errorf("cannot hide %s, which lies below the write path %s; start in a project's folder, or narrow write", filepath.Join(home, ".ssh"), write)
		}
	}
	var need string
	switch {
	case l.Loopback:
		need = "a network of its own"
	case len(l.protect) > 0:
		need = "protect"
	}
	for _, hidden := range l.Hidden() {
		if !slices.Contains(l.Hide, hidden) && unix.Access(hidden, unix.F_OK) != nil { // Most credentials are missing.
			continue
		}
		if write, ok := paths.Covering(writable, hidden); ok {
			need = cmp.Or(need, fmt.Sprintf("hiding %s, which lies below the write path %s,", hidden, write))
			target := paths.Resolve(hidden)
			if i := slices.IndexFunc(l.Write, func(path string) bool { return paths.Within(target, path) }); i >= 0 {
				return fmt.Errorf("cannot hide %s, which is in one write path and contains the write path %s", hidden, l.Write[i])
			}
		}
	}
	// Whether or not this host asks, others read the same answers.
	for _, path := range approvals {
		if write, ok := paths.Covering(writable, path); ok {
			need = cmp.Or(need, fmt.Sprintf("keeping shells from approving their own requests in %s, which lies below the write path %s,", path, write))
		}
	}
	if isolate != nil && !*isolate && need != "" {
		return fmt.Errorf("%s needs isolation; remove isolate: false", need)
	}
	l.Isolated = need != "" || isolate != nil && *isolate
	for _, path := range append([]string{paths.Resolve(l.Workspace)}, l.Write...) {
		for _, area := range PrivateAreas {
			if l.Isolated && paths.Within(path, area) {
				return fmt.Errorf("isolated shells have a %s of their own, so %s can be neither the workspace nor a write path; name a folder below it", area, path)
			}
		}
	}
	return nil
}

// findHomes returns HOME and, since ssh looks there whatever HOME says, the user's registered home.
func findHomes(env []string) ([]string, error) {
	all := []string{environ.Get(env, "HOME")}
	u, err := user.LookupId(strconv.Itoa(os.Getuid())) // Unlike user.Current, it does not remember a failure.
	if IsShortage(err) {
		return nil, fmt.Errorf("cannot find the user's home, to hide the credentials in it: %w", err)
	} else if err == nil {
		all = append(all, u.HomeDir)
	}
	return slices.DeleteFunc(slices.Compact(all), func(home string) bool { return !filepath.IsAbs(home) }), nil
}

// Home returns the folder that ~ stands for, or "".
func (l *Layout) Home() string { return cmp.Or(l.Homes...) }

// InnerHome returns the home folder of isolated shells, which is the user's unless that cannot be.
func (l *Layout) InnerHome() string {
	home := l.Home()
	if home == "" || slices.ContainsFunc(slices.Concat(system(), kernelFolders), func(dir string) bool { return paths.Within(home, dir) }) {
		return spareHome
	}
	return filepath.Clean(home)
}

func credentials(env, homes []string) (all []string) {
	for _, home := range homes {
		for _, path := range tools.Credentials(env, home) {
			if !slices.Contains(all, path) {
				all = append(all, path)
			}
		}
	}
	return all
}

// IsLike reports whether two layouts give shells the same files and the same kind of network.
func (l *Layout) IsLike(other *Layout) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
	}
	return l.Workspace == other.Workspace && l.Isolated == other.Isolated && l.Network == other.Network && l.Loopback == other.Loopback &&
		same(l.Named, other.Named) && same(l.Write, other.Write) && same(l.protect, other.protect) &&
		same(l.Hide, other.Hide) && same(l.Credentials, other.Credentials) && same(l.Show, other.Show) && same(l.Shown, other.Shown) && l.Closed == other.Closed
}

// WorkspaceIsWritable reports whether shells can write the workspace.
func (l *Layout) WorkspaceIsWritable() bool {
	return paths.WithinAny(l.Write, paths.Resolve(l.Workspace))
}
