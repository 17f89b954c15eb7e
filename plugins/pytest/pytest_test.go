//go:build polyglot

package pytest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/build"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

type (
	object = map[string]any
	files  = map[string]string
	counts = map[string]int

	failure struct{ File, Test, Phase, Output string }
	report  struct {
		Status, ShellID, Output, Signal, Hint  string
		Tests, Files                           counts
		CollectionErrors, Failures, Unfinished []failure
		NotListed                              int
	}
)

func TestGrantNamesTheRunner(t *testing.T) {
	runner, err := os.ReadFile("src/runner.py")
	check.Must(t, err)
	grant, err := os.ReadFile("shellhost.yaml")
	check.Must(t, err)
	if digest := fmt.Sprintf("%x", sha256.Sum256(runner)); !strings.Contains(string(grant), digest) {
		t.Errorf("runner.py has changed: put its digest, %s, in shellhost.yaml", digest)
	}
}

func TestPytest(t *testing.T) {
	cache := t.TempDir()
	r := rig{module: build.TypeScript(t, "pytest", "src/index.ts"), cache: hosttest.Host(func(c *host.Config) { c.CacheDir = cache })}
	t.Run("scenarios", func(t *testing.T) { hosttest.Scenarios(t, r.module, "scenarios", r.cache) })

	if err := tracker.Unstable.IsolationSupport(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	r.venv = filepath.Join(t.TempDir(), "venv")
	command(t, "", "/usr/bin/python3", "-m", "venv", r.venv)
	command(t, "", r.venv+"/bin/pip", "install", "--quiet", "pytest==9.2.0", "pytest-xdist==3.9.0")
	for name, test := range map[string]func(*testing.T, rig){
		"outcomes": testOutcomes, "ids": testIDs, "addopts": testAddopts, "endings": testEndings,
		"noise": testNoise, "environments": testEnvironments, "grant": testGrant, "stop": testStop, "network": testNetwork,
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

type rig struct {
	module, venv string
	cache        hosttest.Option
}

// open loads the plugin on a project whose .venv has pytest.
func (r rig) open(t *testing.T, project files, options ...hosttest.Option) *hosttest.Harness {
	t.Helper()
	settings := hosttest.Plugin(func(p *host.Plugin) {
		p.MaxWait = 5 * time.Minute
		p.Grant.Confine.Write = []string{r.venv} // It lies below /tmp, of which the shells have their own.
	})
	options = append([]hosttest.Option{hosttest.ConfigFile("shellhost.yaml"), r.cache, hosttest.Real(), hosttest.Files(project), settings}, options...)
	p := hosttest.Load(t, r.module, options...)
	check.Must(t, os.Symlink(r.venv, filepath.Join(p.Workspace(), ".venv")))
	return p
}

func call(t *testing.T, p *hosttest.Harness, tool string, arguments object) (got report) {
	t.Helper()
	result := p.Call(tool, arguments)
	if err := json.Unmarshal(result.StructuredContent, &got); err != nil || result.IsError {
		t.Fatalf("%v: %s", err, result.Text())
	}
	return got
}

func command(t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func contains(t *testing.T, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %s", what, want, got)
		}
	}
}
