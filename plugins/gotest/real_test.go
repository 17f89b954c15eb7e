package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker"
)

func testFile(imports, body string) string {
	return "package p\nimport (\"testing\"; " + imports + ")\n" + body
}

var project = map[string]string{
	"go.mod": "module m\n\ngo 1.24\n",
	"good/a_test.go": testFile(`"os"`, `
		func TestCannotWrite(t *testing.T) { if os.WriteFile("x", nil, 0o600) == nil { t.Error("not confined") } }
		func TestSkipped(t *testing.T) { t.Skip() }`),
	"noisy/a_test.go": testFile(`"fmt"`, `
		func TestNoisy(t *testing.T) {
			for i := range 10000 {
				fmt.Println("printed line", i)
				t.Log("logged line", i)
				if i == 5000 { t.Error("the needle") }
			}
		}`),
	"broken/a_test.go": testFile("", "func TestBroken(t *testing.T) { missing() }"),
	"panics/a_test.go": testFile("", `func TestPanics(t *testing.T) { var m map[int]int; m[0] = 1 }`),
	"exits/a_test.go":  testFile(`"os"`, `func TestExits(t *testing.T) { t.Run("sub", func(*testing.T) { os.Exit(2) }) }`),
}

func loadReal(t testing.TB, files map[string]string, options ...hosttest.Option) *hosttest.Harness {
	t.Helper()
	if err := tracker.Unstable.IsolationSupport(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	// The first run fills an empty build cache, which may take a slow machine minutes.
	patient := hosttest.Plugin(func(p *host.Plugin) { p.MaxWait = 10 * time.Minute })
	return load(t, append(options, hosttest.Real(), hosttest.Files(files), patient)...)
}

func TestRealGo(t *testing.T) {
	module(t) // It is built with the real settings.
	p := loadReal(t, project, useGoEnv(t))

	got := decode(t, p.Call("run", nil))
	outputs := map[string]string{}
	for _, f := range append(got.BuildErrors, got.Failures...) {
		outputs[f.Package+" "+f.Test] = f.Output
	}
	for name, want := range map[string]string{
		"m/broken ":             "undefined: missing",
		"m/noisy TestNoisy":     "the needle",
		"m/panics TestPanics":   "panic: assignment to entry in nil map",
		"m/exits TestExits/sub": "ended before this test did",
	} {
		if output, ok := outputs[name]; !ok || !strings.Contains(output, want) {
			t.Errorf("%s should have failed with %q; got %q", name, want, outputs)
		}
	}
	if diff := cmp.Diff([]any{"failed", counts{1, 3, 1}, counts{1, 4, 0}, 4}, []any{got.Status, got.Tests, got.Packages, len(outputs)}); diff != "" {
		t.Error(diff)
	}

	noisy := p.Call("run", map[string]any{"packages": "./noisy"})
	if text := noisy.Text(); len(text) >= 2000 || !strings.Contains(text, "the needle") {
		t.Errorf("20,000 lines with one failure came back in %d bytes: %s", len(text), text)
	}

	// Were either of these taken for an option, false would run in the test's place.
	if got := decode(t, p.Call("run", map[string]any{"packages": "./good", "skip": "-exec=false"})); got.Status != "passed" || got.Tests.Passed != 1 {
		t.Errorf("got %+v", got)
	}
	if text := p.Call("run", map[string]any{"packages": []string{"-exec=false", "./good"}}).Text(); !strings.Contains(text, "./-exec=false") {
		t.Errorf("got %s", text)
	}

	// These share the workspace for its build cache.
	checkWorkspaceAndCache(t, p)
	checkCases(t, p)
}

// BenchmarkScenario times one whole scenario, from loading the module to
// cleaning up, on real go test and on a script of the same output. All caches are warm.
func BenchmarkScenario(b *testing.B) {
	arguments := map[string]any{"packages": []string{"./good", "./panics"}, "count": 1}
	const line = "go test -json -count=1 ./good ./panics"
	var log []byte
	// A confined shell's build cache belongs to its workspace.
	workspace := loadReal(b, project).Workspace()
	sameWorkspace := hosttest.Host(func(c *host.Config) { c.Workspace = workspace })
	play := func(b *testing.B, scripted bool) time.Duration {
		scope := &scope{TB: b}
		began := time.Now()
		var p *hosttest.Harness
		if scripted {
			p = load(scope)
			p.Expect(line).Stdout(string(log)).Exit(1)
		} else {
			p = loadReal(scope, project, sameWorkspace)
		}
		if got := decode(b, p.Call("run", arguments)); got.Tests.Failed == 0 || got.Tests.Skipped != 1 {
			b.Fatalf("got %+v", got)
		}
		scope.cleanup()
		return time.Since(began)
	}

	goTest := exec.Command("sh", "-c", line)
	goTest.Dir = workspace
	log, _ = goTest.Output() // a test fails, and play checks the log
	play(b, false)

	var scripted, unscripted time.Duration
	for b.Loop() {
		scripted += play(b, true)
		unscripted += play(b, false)
	}
	b.ReportMetric(scripted.Seconds()/float64(b.N), "scripted-sec/op")
	b.ReportMetric(unscripted.Seconds()/float64(b.N), "real-sec/op")
	b.ReportMetric(scripted.Seconds()/unscripted.Seconds(), "scripted/real")
}

// A scope lets a benchmark run a harness's clean-up when it chooses.
type scope struct {
	testing.TB
	cleanup func()
}

func (s *scope) Cleanup(f func()) { s.cleanup = f }
