package view

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// SystemTemp is the machine's temporary folder.
const SystemTemp = "/tmp"

// PrivateAreas are the folders of which isolated shells have their own.
var PrivateAreas = []string{SystemTemp, grant.SharedMemory}

// The usual homes of credentials, below HOME and below its .config.
var (
	homeCredentials = []string{
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store",
		".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".vault-token",
		".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json",
		".claude/.credentials.json", ".codex/auth.json", ".local/share/keyrings",
	}
	configCredentials = []string{"gcloud", "gh", "glab-cli", "op", "rclone", "git/credentials"}
	cargoCredentials  = []string{"credentials", "credentials.toml"}
)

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
	// Shown has the files that may be read though they lie in one of Credentials.
	Shown []string
	// Untrusted has the folders whose links a repository or a shell may have made, and must not gain by.
	Untrusted []string

	protect, show []string // as the grant spells them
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
		Named: absolute(g.Write), Hide: absolute(g.Hide), Credentials: credentialHomes(c.Environ, homes),
		protect: absolute(g.Protect), show: absolute(g.Show),
	}
	untrusted := slices.Concat(c.WritePaths(workspace), l.Named, []string{workspace})
	for _, dir := range untrusted {
		l.Untrusted = append(l.Untrusted, paths.Resolve(dir))
	}
	if err := cmp.Or(l.resolveWrite(untrusted), l.resolveShow(), l.decideIsolation(g.Isolate, c.approvals(homes))); err != nil {
		return nil, fmt.Errorf("plugin %s: %w", plugin, err)
	}
	return l, nil
}

// Widest returns the layout whose write paths may lift a protection.
func (l *Layout) Widest() *Layout { return cmp.Or(l.Outer, l) }

// Hidden returns all that shells may not read.
func (l *Layout) Hidden() []string { return slices.Concat(l.Hide, l.Credentials) }

func (l *Layout) resolveWrite(untrusted []string) error {
	for _, path := range l.Named {
		target := paths.Resolve(path)
		for _, dir := range untrusted {
			if paths.Within(dir, path) && !paths.Within(paths.Resolve(dir), target) {
				return fmt.Errorf("the write path %s is a link that leads out of %s; if its shells should write to %s, name that instead", path, dir, target)
			}
		}
		l.Write = append(l.Write, target)
	}
	return nil
}

// resolveShow takes paths off the list that is always hidden.
func (l *Layout) resolveShow() error {
	usual := slices.Clone(l.Credentials)
	for _, path := range l.show {
		switch {
		case slices.Contains(usual, path):
			l.Credentials = slices.DeleteFunc(l.Credentials, func(hidden string) bool { return hidden == path })
		case !paths.WithinAny(usual, path):
			return fmt.Errorf("show names %s, which is not on the list of paths that are always hidden, nor inside one; name one as in ~/.kube or ~/.ssh/known_hosts", path)
		case !paths.WithinAny(l.Hide, path):
			l.Shown = append(l.Shown, paths.Resolve(path))
		}
	}
	return nil
}

func (l *Layout) decideIsolation(isolate *bool, approvals []string) error {
	writable := append([]string{grant.SharedMemory}, l.Write...)
	for _, hidden := range l.Credentials {
		if write, ok := paths.Covering(writable, hidden); ok {
			return fmt.Errorf("cannot hide %s, which lies below the write path %s; start in a project's folder, narrow write, or move what is hidden", hidden, write)
		}
	}
	var need string
	switch {
	case l.Loopback:
		need = "a network of its own"
	case len(l.protect) > 0:
		need = "protect"
	}
	for _, hidden := range l.Hide {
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

func credentialHomes(env, homes []string) []string {
	all := slices.Concat(paths.Below(environ.Get(env, "XDG_CONFIG_HOME"), configCredentials...), paths.Below(environ.Get(env, "CARGO_HOME"), cargoCredentials...))
	for _, home := range homes {
		all = slices.Concat(all, paths.Below(home, homeCredentials...), paths.Below(filepath.Join(home, ".config"), configCredentials...))
	}
	var distinct []string
	for _, path := range all {
		if !slices.Contains(distinct, path) {
			distinct = append(distinct, path)
		}
	}
	return distinct
}

// IsLike reports whether two layouts give shells the same files and the same kind of network.
func (l *Layout) IsLike(other *Layout) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
	}
	return l.Workspace == other.Workspace && l.Isolated == other.Isolated && l.Network == other.Network && l.Loopback == other.Loopback &&
		same(l.Named, other.Named) && same(l.Write, other.Write) && same(l.protect, other.protect) &&
		same(l.Hide, other.Hide) && same(l.Credentials, other.Credentials) && same(l.Shown, other.Shown)
}

// WorkspaceIsWritable reports whether shells can write the workspace.
func (l *Layout) WorkspaceIsWritable() bool {
	return paths.WithinAny(l.Write, paths.Resolve(l.Workspace))
}
