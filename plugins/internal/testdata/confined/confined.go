// Package confined tests a plugin against real programs, in each way that users confine it.
package confined

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// folderVariable names a copy of the plugin's folder, with the module in it, for an ordinary user's run.
const (
	folderVariable = "SHELLHOST_TEST_PLUGIN"
	moduleName     = "built.wasm"
)

// A Loader loads the plugin under its shellhost.yaml, and then the given options.
type Loader func(t *testing.T, options ...hosttest.Option) *hosttest.Harness

// Run plays the plugin's scenarios. It then calls test with the plugin confined as its shellhost.yaml
// says, and again as --sandbox confines it. Root repeats both as an ordinary user. The caller must be a top-level test.
func Run(t *testing.T, build func() string, test func(*testing.T, Loader)) {
	module := moduleName
	folder := os.Getenv(folderVariable)
	if folder == "" {
		module = build()
	} else {
		t.Chdir(folder)
	}
	cache := t.TempDir()
	scratch := hosttest.Host(func(c *host.Config) { c.CacheDir = cache })
	t.Setenv("HOME", t.TempDir()) // The developer's own settings stay out.
	hosttest.Scenarios(t, module, "scenarios", scratch)

	for name, isolate := range map[string]bool{"confined": false, "sandboxed": true} {
		t.Run(name, func(t *testing.T) {
			confine := hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine = &host.Confine{Isolate: &isolate} })
			test(t, func(t *testing.T, options ...hosttest.Option) *hosttest.Harness {
				t.Helper()
				all := []hosttest.Option{hosttest.ConfigFile("shellhost.yaml"), confine, hosttest.Real(), scratch}
				return hosttest.Load(t, module, append(all, options...)...)
			})
		})
	}
	if os.Geteuid() == 0 {
		name := t.Name()
		t.Run("as a user", func(t *testing.T) { repeatAsUser(t, name, module) })
	}
}

// Grant keeps the confinement, and takes the rest of the grant from another configuration file.
func Grant(file string) []hosttest.Option {
	var confine *host.Confine
	return []hosttest.Option{
		hosttest.Plugin(func(p *host.Plugin) { confine = p.Grant.Confine }),
		hosttest.ConfigFile(file),
		hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine = confine }),
	}
}

// repeatAsUser hands over the built module, since that user may reach neither the checkout nor the compilers.
func repeatAsUser(t *testing.T, test, module string) {
	folder, err := os.MkdirTemp("", "plugin") //nolint:usetesting // Another user cannot enter the parent of t.TempDir.
	check.Must(t, err)
	t.Cleanup(func() { check.Must(t, os.RemoveAll(folder)) })
	self, err := os.Executable()
	check.Must(t, err)
	const script = `cp -r shellhost.yaml scenarios testdata "$1"; cp "$2" "$3"; chmod -R a+rX "$1"; exec ../../.ci/as-user "$4" -test.run "^$5\$"`
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", folder, module, filepath.Join(folder, moduleName), self, test)
	cmd.Env = append(os.Environ(), folderVariable+"="+folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
