package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
)

const (
	// sharedMemory is writable by every confined shell.
	sharedMemory = "/dev/shm"
	systemTemp   = "/tmp"
)

// privateAreas are the folders of which isolated shells have their own.
var privateAreas = []string{systemTemp, sharedMemory}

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

// A layout is a Grant in one workspace. All its paths are absolute.
type layout struct {
	// The Reach, Ask and Publish of a Sandbox's layout are zero, since they can change: see terms.
	Grant
	// outer is the layout of the plugin's grant if this is a client's narrower one, and else nil.
	outer     *layout
	workspace string
	homes     []string
	isolated  bool
	// named has the write paths as the grant spells them, and write has where they lead.
	named, write []string
	protect      []string
	// untrusted has the folders whose links a repository or a shell may have made, and must not gain by.
	untrusted []string
	// hide has the grant's own hidden paths, and credentials those that it has not taken off the usual list.
	hide, credentials []string
	// shown has the files that may be read though they lie in one of credentials.
	shown []string
}

// widest returns the layout whose write paths may lift a protection.
func (l *layout) widest() *layout { return cmp.Or(l.outer, l) }

func (l *layout) hidden() []string { return slices.Concat(l.hide, l.credentials) }

// layOut returns a grant's layout in one workspace, or why it cannot be held there.
func (c *Config) layOut(g Grant, workspace string) (*layout, error) {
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
	l := &layout{
		Grant: g, homes: homes, workspace: workspace, named: absolute(g.Write), protect: absolute(g.Protect),
		hide: absolute(g.Hide), credentials: credentialHomes(c.Environ, homes),
	}
	untrusted := slices.Concat(c.writePaths(workspace), l.named, []string{workspace})
	for _, dir := range untrusted {
		l.untrusted = append(l.untrusted, paths.Resolve(dir))
	}
	if err := cmp.Or(l.resolveWrite(untrusted), l.show(absolute(g.Show)), l.decideIsolation()); err != nil {
		return nil, fmt.Errorf("plugin %s: %w", g.Plugin, err)
	}
	return l, nil
}

func (l *layout) resolveWrite(untrusted []string) error {
	for _, path := range l.named {
		target := paths.Resolve(path)
		for _, dir := range untrusted {
			if paths.Within(dir, path) && !paths.Within(paths.Resolve(dir), target) {
				return fmt.Errorf("the write path %s is a link that leads out of %s; if its shells should write to %s, name that instead", path, dir, target)
			}
		}
		l.write = append(l.write, target)
	}
	return nil
}

// show takes paths off the list that is always hidden.
func (l *layout) show(shown []string) error {
	usual := slices.Clone(l.credentials)
	for _, path := range shown {
		switch {
		case slices.Contains(usual, path):
			l.credentials = slices.DeleteFunc(l.credentials, func(hidden string) bool { return hidden == path })
		case !paths.WithinAny(usual, path):
			return fmt.Errorf("show names %s, which is not on the list of paths that are always hidden, nor inside one; name one as in ~/.kube or ~/.ssh/known_hosts", path)
		case !paths.WithinAny(l.hide, path):
			l.shown = append(l.shown, paths.Resolve(path))
		}
	}
	return nil
}

func (l *layout) decideIsolation() error {
	writable := append([]string{sharedMemory}, l.write...)
	for _, hidden := range l.credentials {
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
	for _, hidden := range l.hide {
		if write, ok := paths.Covering(writable, hidden); ok {
			need = cmp.Or(need, fmt.Sprintf("hiding %s, which lies below the write path %s,", hidden, write))
			target := paths.Resolve(hidden)
			if i := slices.IndexFunc(l.write, func(path string) bool { return paths.Within(target, path) }); i >= 0 {
				return fmt.Errorf("cannot hide %s, which is in one write path and holds the write path %s", hidden, l.write[i])
			}
		}
	}
	if l.Isolate != nil && !*l.Isolate && need != "" {
		return fmt.Errorf("%s needs isolation; remove isolate: false", need)
	}
	l.isolated = need != "" || l.Isolate != nil && *l.Isolate
	for _, path := range append([]string{paths.Resolve(l.workspace)}, l.write...) {
		for _, area := range privateAreas {
			if l.isolated && paths.Within(path, area) {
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
	if isShortage(err) {
		return nil, fmt.Errorf("cannot find the user's home, to hide the credentials in it: %w", err)
	} else if err == nil {
		all = append(all, u.HomeDir)
	}
	return slices.DeleteFunc(slices.Compact(all), func(home string) bool { return !filepath.IsAbs(home) }), nil
}

// home returns the folder that ~ stands for, or "".
func (l *layout) home() string { return cmp.Or(l.homes...) }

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
