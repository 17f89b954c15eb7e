package sandbox_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestDescribe(t *testing.T) {
	e := newFolders(t)
	describe := func(g grant.Confine) string {
		s, err := e.sandboxes(g).Open("p", g, "ann", e.work, sandbox.Hooks{})
		check.Must(t, err)
		return s.Describe()
	}
	g := grant.Confine{Write: []string{"."}, Loopback: true, Reach: []string{"example.com"}, Ask: true}
	hasAll(t, describe(g), "$TMPDIR and the workspace; ~ and /tmp are their own", "localhost and example.com;", "needs", "unconfined: true")
	hasAll(t, describe(grant.Confine{}), "only $TMPDIR.", "no network", "widen confine")
	for n := range 60 {
		g.Write = append(g.Write, strings.Repeat("d", 200-3*n))
		g.Reach = append(g.Reach, strings.Repeat("h", 60-n)+".example.com")
		if text := describe(g); len(text) > 600 || !strings.Contains(text, "$TMPDIR") {
			t.Fatalf("%d characters: %s", len(text), text)
		}
	}
}

func hasAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func TestAHookGetsTheRulesAndNeedsNothingOfThisMachine(t *testing.T) {
	pretendKernel(t, nil, errors.New("this kernel cannot restrict files"))
	actual := *sandbox.NewIsolation
	*sandbox.NewIsolation = func(bool) (*tracker.Isolation, error) { return nil, errors.New("no namespaces") }
	t.Cleanup(func() { *sandbox.NewIsolation = actual })
	e := newFolders(t)
	g := grant.Confine{Write: []string{".", ".envrc"}, Hide: []string{".env"}, Protect: []string{"Makefile"}, Loopback: true, Reach: []string{"example.com"}}
	cfg := e.sandboxes(g)
	cfg.Hooked = true
	cfg.Sensitive = []view.File{{Path: e.work + "/host.yaml"}, {}}
	check.Must(t, cfg.Check())
	s, err := cfg.Open("p", g, "ann", e.work, sandbox.Hooks{})
	check.Must(t, err)
	defer s.Close()

	cmd := tracker.Command{Line: "touch ran", Dir: e.work, Env: cfg.Environ}
	_, err = s.Apply(&cmd)
	check.Must(t, err)
	check.Equal(t, "the environment", cmd.Env, e.sandboxes(g).Environ)
	_, err = os.Stat(e.cache)
	check.Equal(t, "private folders", err, fs.ErrNotExist)
	rules := cmd.Confine.Rules()
	check.Equal(t, "write", rules.Write, []string{e.work, e.work + "/.envrc"})
	check.Equal(t, "isolated, loopback and network", []bool{rules.Isolated, rules.Loopback, rules.Network}, []bool{true, true, false})
	check.Equal(t, "reach", rules.Reach, []string{"example.com"})
	hasAll(t, fmt.Sprint(rules.Hide), e.work+"/.env ", e.home+"/.ssh")
	hasAll(t, fmt.Sprint(rules.Protect), e.work+"/Makefile", e.work+"/.git/hooks", e.work+"/.mcp.json", e.work+"/host.yaml")
	check.Equal(t, "a lifted path is protected", slices.Contains(rules.Protect, e.work+"/.envrc"), false)

	local := tracker.New("real", tracker.Options{})
	defer local.Close()
	_, err = local.Start(t.Context(), cmd)
	hasAll(t, fmt.Sprint(err), "cannot confine it")
}

// sandboxes returns a configuration in which the plugin p is confined so.
func (e folders) sandboxes(g grant.Confine) *sandbox.Config {
	return &sandbox.Config{Logger: slog.New(slog.DiscardHandler), Config: view.Config{
		Grants: map[string]grant.Confine{"p": g}, Workspace: e.work, CacheDir: e.cache,
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.home},
	}}
}
