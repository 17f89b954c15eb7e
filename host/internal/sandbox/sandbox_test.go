package sandbox_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// folders are a home, a workspace and a cache directory, side by side.
type folders struct{ root, home, work, cache string }

func newFolders(t testing.TB) folders {
	root := paths.Resolve(t.TempDir())
	e := folders{root, root + "/home", root + "/work", root + "/cache"}
	e.write(t, "home/.profile", "")
	e.write(t, "work/README", "")
	return e
}

func (e folders) write(t testing.TB, name, text string) {
	t.Helper()
	path := filepath.Join(e.root, name)
	check.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (e folders) link(t testing.TB, name, target string) {
	t.Helper()
	check.Must(t, os.Symlink(target, filepath.Join(e.root, name)))
}

func (e folders) config(g host.Grant) host.Config {
	return host.Config{
		Workspace: e.work, CacheDir: e.cache, Logger: slog.New(slog.DiscardHandler),
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.home, "TMPDIR=" + e.root, "GOTOOLCHAIN=local"},
		Plugins: []host.Plugin{{Name: host.BuiltinName, Grant: g}},
	}
}

func confinedTo(c host.Confine) host.Grant { return host.Grant{Allow: []string{"*"}, Confine: &c} }

func pretendKernel(t *testing.T, lacking []string, err error) {
	actual := *sandbox.KernelSupport
	*sandbox.KernelSupport = func() ([]string, error) { return lacking, err }
	t.Cleanup(func() { *sandbox.KernelSupport = actual })
}

// confinementWarnings returns what loading the plugins logs.
func confinementWarnings(t *testing.T, cfg host.Config) string {
	t.Helper()
	var log strings.Builder
	cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	check.Must(t, h.Close())
	return log.String()
}

func TestConfinementFailsClosed(t *testing.T) {
	pretendKernel(t, nil, errors.New("this kernel cannot restrict files"))
	e := newFolders(t)
	for _, grant := range []host.Grant{{Allow: []string{"ls"}}, confinedTo(host.Confine{})} {
		_, err := host.New(t.Context(), e.config(grant))
		if err == nil || !strings.Contains(err.Error(), "plugin shell is confined, but this kernel cannot restrict files; confine: false opts out") {
			t.Errorf("%+v: %v", grant, err)
		}
	}
	for _, grant := range []host.Grant{{Allow: []string{"*"}}, {Allow: []string{"ls"}, Unconfined: true}, {Confine: &host.Confine{}}} {
		if log := confinementWarnings(t, e.config(grant)); log != "" {
			t.Errorf("%+v: %s", grant, log)
		}
	}
}

func TestConfinementWarnsOfAnOlderKernel(t *testing.T) {
	pretendKernel(t, []string{"control of signals"}, nil)
	if log := confinementWarnings(t, newFolders(t).config(confinedTo(host.Confine{}))); !strings.Contains(log, `WARN msg="this kernel lacks control of signals" plugin=shell`) {
		t.Error(log)
	}
}

func TestConfinementRefusesWhatItCannotEnforce(t *testing.T) {
	pretendKernel(t, nil, nil)
	e := newFolders(t)
	e.link(t, "work/build", "../home/projects")
	e.link(t, "home/notes", "../work/notes")
	e.write(t, "home/projects/f", "")
	e.write(t, "work/notes/f", "")
	for _, c := range []struct {
		grant host.Grant
		want  string
	}{
		{confinedTo(host.Confine{Hide: []string{".env"}, Isolate: new(false)}), "hiding " + e.work + "/.env"},
		{confinedTo(host.Confine{Hide: []string{"."}}), "cannot hide " + e.work},
		{confinedTo(host.Confine{Hide: []string{e.home + "/notes"}, Isolate: new(false)}), "needs isolation"},
		{confinedTo(host.Confine{Loopback: true, Isolate: new(false)}), "needs isolation"},
		{confinedTo(host.Confine{Loopback: true, Network: true}), "choose one"},
		{confinedTo(host.Confine{Publish: []int{80}}), "publish is for a loopback"},
		{confinedTo(host.Confine{Show: []string{"build"}}), "is a link that leads out of " + e.work},
		{confinedTo(host.Confine{Write: []string{e.home}, Isolate: new(true)}), "cannot hide " + e.home + "/.ssh"},
		{confinedTo(host.Confine{Write: []string{e.home}}), "cannot hide " + e.home + "/.ssh"},
		{confinedTo(host.Confine{Write: []string{"/"}}), "below the write path /;"},
		{confinedTo(host.Confine{Write: []string{"build"}}), "is a link that leads out of " + e.work},
		{host.Grant{Confine: &host.Confine{}, Unconfined: true}, "set one"},
	} {
		if _, err := host.New(t.Context(), e.config(c.grant)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.grant.Confine, err, c.want)
		}
	}

	cfg := e.config(confinedTo(host.Confine{}))
	cfg.CacheDir = e.root + "/other/cache"
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	defer h.Close()
	if _, err := h.Client("ann", host.ClientOptions{Workspace: e.root + "/other"}); err == nil || !strings.Contains(err.Error(), "the host's cache") {
		t.Errorf("a client's workspace contains the compiled plugins: %v", err)
	}
}

func TestConfinementWarnsOfWritableFiles(t *testing.T) {
	pretendKernel(t, nil, nil)
	e := newFolders(t)
	e.link(t, "alias", "work")
	e.link(t, "work/out", "../home")
	cfg := e.config(confinedTo(host.Confine{}))
	cfg.Protected = []string{e.root + "/alias/a.yaml", e.work + "/out/b.yaml", e.home + "/safe.yaml", e.work + "2/safe.yaml"}
	cfg.AuditFile = e.work + "/audit.jsonl"
	e.write(t, "work/loose.wasm", string(shell.Wasm()))
	e.write(t, "work/safe.wasm", string(shell.Wasm()))
	cfg.Plugins = append(cfg.Plugins,
		host.Plugin{Name: "a", Path: e.work + "/loose.wasm"},
		host.Plugin{Name: "b", Path: e.work + "/safe.wasm", SHA256: fmt.Sprintf("%x", sha256.Sum256(shell.Wasm()))})
	log := confinementWarnings(t, cfg)
	for _, name := range []string{"a.yaml", "b.yaml", "audit.jsonl", "loose.wasm"} {
		if !strings.Contains(log, name) {
			t.Errorf("no warning of %s in:\n%s", name, log)
		}
	}
	if strings.Contains(log, "safe.") {
		t.Errorf("a needless warning in:\n%s", log)
	}
	const exposed = "the cache lies under a write path"
	check.Equal(t, "a warning of a safe cache", strings.Contains(log, exposed), false)
	cfg.CacheDir = e.root + "/alias/cache"
	check.Equal(t, "a warning of an exposed cache", strings.Contains(confinementWarnings(t, cfg), exposed), true)
	cfg.Plugins[0].Grant = host.Grant{Allow: []string{"ls"}}
	if log := confinementWarnings(t, cfg); log != "" {
		t.Errorf("a closed grant writes nowhere, but:\n%s", log)
	}
}
