package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// folders compares what the plugin is told, before it has started anything, with what its shell then finds. It returns the TMPDIR.
func (a *agent) folders() string {
	a.t.Helper()
	got := a.structured("n-folders", nil)
	tmp, _ := got["tmp"].(string)
	check.Equal(a.t, "the workspace", got["workspace"], any(a.dir))
	made, _ := a.structured("n-start", args{"argv": []string{"mktemp"}, "timeout": patient})["stdout"].(string)
	check.Equal(a.t, "the folder of the shell's temporary file", filepath.Dir(made), tmp)
	check.Must(a.t, os.Remove(made[:len(made)-1]))
	return tmp
}

func TestWorkspaceAndTemp(t *testing.T) {
	own := t.TempDir()
	plugins := func(grant host.Grant) []host.Plugin {
		p := notifier()
		p.Grant = grant
		p.Config = map[string]string{abi.WorkspaceKey: "/forged", abi.TempKey: "/forged"}
		return []host.Plugin{p}
	}
	open, closed := []string{"*"}, []string{"mktemp"}
	cfg := host.Config{
		Workspace: t.TempDir(), CacheDir: shared, Plugins: plugins(host.Grant{Allow: open}),
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + own},
	}
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	t.Cleanup(func() { check.Equal(t, "closing", h.Close(), nil) })
	first := (&agent{t: t, host: h, dir: cfg.Workspace}).another("first", host.ClientOptions{})
	second := first.another("second", host.ClientOptions{Workspace: t.TempDir()})
	check.Equal(t, "the TMPDIR of an open grant", first.folders(), own)

	for _, c := range []struct {
		name  string
		grant host.Grant
		want  string // empty for a private one
	}{
		{"closed", host.Grant{Allow: closed, Unconfined: true}, "/tmp"},
		{"passed", host.Grant{Allow: closed, Unconfined: true, PassEnv: []string{"TMP*"}}, own},
		{"confined", host.Grant{Allow: closed}, ""},
		{"isolated", host.Grant{Allow: open, Confine: &host.Confine{Loopback: true}}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			first.t = t
			second.t = t
			_, err := h.Reload(t.Context(), plugins(c.grant))
			check.Must(t, err)
			one, other := first.folders(), second.folders()
			if c.want != "" {
				check.Equal(t, "the TMPDIRs", []string{one, other}, []string{c.want, c.want})
			} else if one == other || one == own {
				t.Errorf("the TMPDIRs are %s and %s, want a private one for each client", one, other)
			}
		})
	}
}
