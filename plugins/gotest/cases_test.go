package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A realCase is a package, and what real go test must make of it.
type realCase struct {
	name, imports, source string
	arguments             map[string]any
	// goflags goes in the user's go env file.
	goflags string

	status          string
	tests, packages counts
	// failures has, for each test or "" for the package, the parts of its output, which | separates.
	failures map[string]string
	// absent is in no failure's output.
	absent     []string
	unfinished int
	hint       string
}

var (
	oneFailed = counts{Failed: 1}
	realCases = []realCase{{
		name: "frames", imports: `"strings"`, source: `
			func TestA(t *testing.T) {
				t.Attr("key", strings.Repeat("value", 1000))
				t.Run("sub", func(t *testing.T) { t.Attr("k", "v"); t.Error("got:\n--- FAIL: TestInner (0.00s)\n=== RUN   TestInner") })
			}`,
		status: "failed", tests: oneFailed, packages: oneFailed,
		failures: map[string]string{"TestA/sub": "--- FAIL: TestInner|=== RUN   TestInner"}, absent: []string{"ATTR", "TestA"},
	}, {
		name: "longline", imports: `"strings"`, source: `func TestA(t *testing.T) { t.Error(strings.Repeat("x", 1500) + "end") }`,
		arguments: map[string]any{"maxOutput": 4000},
		status:    "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": strings.Repeat("x", 1500) + "end\n"},
	}, {
		name: "examples", imports: `"fmt"`, source: `
			func Example() {
				fmt.Println("a")
				// Output: b
			}
			func FuzzA(f *testing.F) { f.Add(1); f.Add(2); f.Fuzz(func(t *testing.T, i int) { if i == 2 { t.Error("two") } }) }`,
		status: "failed", tests: counts{Passed: 1, Failed: 2}, packages: oneFailed,
		failures: map[string]string{"Example": "got:\na\nwant:\nb\n", "FuzzA/seed#1": "two"},
	}, {
		name: "subpanic", source: `func TestA(t *testing.T) { t.Run("sub", func(*testing.T) { panic("boom") }) }`,
		status: "failed", tests: oneFailed, packages: oneFailed,
		failures: map[string]string{"TestA/sub": "panic: boom|a_test.go:3"}, absent: []string{"tRunner"},
	}, {
		name: "parentpanic", source: `func TestA(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Error("wrong") }); panic("boom") }`,
		status: "failed", tests: counts{Failed: 2}, packages: oneFailed, failures: map[string]string{"TestA/sub": "wrong", "TestA": "panic: boom"},
	}, {
		name: "bystander", imports: `"time"`, goflags: "-parallel=2", source: `
			var began = make(chan bool)
			func TestA(t *testing.T) { t.Parallel(); close(began); time.Sleep(time.Hour) }
			func TestB(t *testing.T) { t.Parallel(); <-began; panic("boom") }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestB": "panic: boom"}, unfinished: 1,
	}, {
		// The log gives the timeout to the test that passed.
		name: "timeout", imports: `"time"`, goflags: "-parallel=2", source: `
			var began = make(chan bool)
			func TestA(t *testing.T) { t.Parallel(); close(began); time.Sleep(time.Hour) }
			func TestB(t *testing.T) { t.Parallel(); <-began }`,
		arguments: map[string]any{"timeoutSeconds": 2},
		status:    "failed", tests: counts{Passed: 1, Failed: 1}, packages: oneFailed, failures: map[string]string{"TestA": "timed out after 2s|a_test.go:5"},
	}, {
		name: "leak", imports: `"fmt"; "os"`, source: `
			func TestMain(m *testing.M) { m.Run(); fmt.Println("a leak"); os.Exit(1) }
			func TestA(t *testing.T) { t.Error("wrong") }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": "wrong", "": "a leak"},
	}, {
		name: "swallowed", imports: `"os"`, source: `
			func TestMain(m *testing.M) { m.Run(); os.Exit(0) }
			func TestA(t *testing.T) { t.Error("wrong") }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": "wrong"}, hint: hintExitCode,
	}, {
		name: "quits", imports: `"syscall"`, source: `func TestA(t *testing.T) { syscall.Exit(0) }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": "ended before"}, hint: hintExitCode,
	}, {
		name: "benchmarks", goflags: "-bench=. -benchtime=1x", source: `
			func BenchmarkA(b *testing.B) { b.Log("fine") }
			func BenchmarkB(b *testing.B) { b.Error("wrong") }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"BenchmarkB": "wrong"},
	}, {
		name: "unmatched", source: `func TestA(t *testing.T) {}`, arguments: map[string]any{"run": "TestB"},
		status: "no_tests", packages: counts{Skipped: 1}, hint: hintNoTests,
	}, {
		name: "nosubtest", source: `func TestA(t *testing.T) { t.Run("sub", func(*testing.T) {}) }`, arguments: map[string]any{"run": "TestA/missing"},
		status: "no_tests", tests: counts{Passed: 1}, packages: counts{Skipped: 1}, hint: hintNoTests,
	}, {
		name: "unmatched", source: `func TestA(t *testing.T) {}`, goflags: "-list=.",
		status: "no_tests", packages: counts{Skipped: 1}, hint: hintNoTests,
	}, {
		name: "unmatched", source: `func TestA(t *testing.T) {}`, arguments: map[string]any{"packages": "cases/unmatched"},
		status: "failed", packages: oneFailed, failures: map[string]string{"": "not in std"}, hint: hintRelative,
	}, {
		name: "vet", imports: `"fmt"`, source: `func TestA(t *testing.T) { fmt.Printf("%d", "x") }`,
		status: "failed", packages: oneFailed, failures: map[string]string{"": "wrong type"}, absent: []string{"# "},
	}, {
		name: "listens", imports: `"net"`, source: `
			func TestA(t *testing.T) {
				server, err := net.Listen("tcp", "127.0.0.1:0")
				if err == nil { _, err = net.Dial("tcp", server.Addr().String()) }
				if err != nil { t.Fatal(err) }
			}`,
		status: "passed", tests: counts{Passed: 1}, packages: counts{Passed: 1},
	}, {
		name: "connects", imports: `"net"`, source: `func TestA(t *testing.T) { _, err := net.Dial("tcp", "db.test:5432"); t.Fatal(err) }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": "refused"}, hint: "refused a connection to db.test:5432",
	}, {
		name: "writes", imports: `"os"`, source: `func TestA(t *testing.T) { t.Fatal(os.WriteFile("out", nil, 0o600)) }`,
		status: "failed", tests: oneFailed, packages: oneFailed, failures: map[string]string{"TestA": "open out"}, hint: hintFiles,
	}}
)

// useGoEnv gives the shells a go env file of their own, which is empty at first.
// The option keeps its folder in view, since isolated shells have a /tmp of their own.
func useGoEnv(t *testing.T) hosttest.Option {
	dir := t.TempDir()
	t.Setenv("GOENV", filepath.Join(dir, "env"))
	t.Setenv("GOFLAGS", "")
	return hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine.Write = []string{dir} })
}

func checkCases(t *testing.T, p *hosttest.Harness) {
	for _, c := range realCases {
		dir := filepath.Join(p.Workspace(), "cases", c.name)
		check.Must(t, os.MkdirAll(dir, 0o700))
		check.Must(t, os.WriteFile(filepath.Join(dir, "a_test.go"), []byte(testFile(c.imports, c.source)), 0o600))
		check.Must(t, os.WriteFile(os.Getenv("GOENV"), []byte("GOFLAGS="+c.goflags+"\n"), 0o600))
		arguments := map[string]any{"packages": "./cases/" + c.name}
		maps.Copy(arguments, c.arguments)
		got := decode(t, p.Call("run", arguments))
		t.Run(c.name, func(t *testing.T) { c.check(t, got) })
	}
}

func (c realCase) check(t *testing.T, got report) {
	t.Logf("%+v", got)
	failures := append(got.BuildErrors, got.Failures...)
	check.Equal(t, "status", got.Status, c.status)
	check.Equal(t, "tests", got.Tests, c.tests)
	check.Equal(t, "packages", got.Packages, c.packages)
	check.Equal(t, "failures", len(failures), len(c.failures))
	check.Equal(t, "unfinished", len(got.Unfinished), c.unfinished)
	if !strings.Contains(got.Hint, c.hint) || c.hint == "" && got.Hint != "" {
		t.Errorf("the hint is %q, want %q", got.Hint, c.hint)
	}
	for _, f := range failures {
		parts, wanted := c.failures[f.Test]
		check.Equal(t, f.Test+" should fail", wanted, true)
		for part := range strings.SplitSeq(parts, "|") {
			check.Equal(t, f.Test+" says "+part, strings.Contains(f.Output, part), true)
		}
		check.Equal(t, f.Test+" has noise", containsAny(f.Output, c.absent...), false)
	}
}

// TestProjectsThatCannotBuild compiles nothing. Its proxy is never reached, since the shells have a loopback of their own.
func TestProjectsThatCannotBuild(t *testing.T) {
	module(t) // It is built with the real module cache.
	goEnv := useGoEnv(t)
	cache := filepath.Join(t.TempDir(), "mod")
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("GOTOOLCHAIN", "auto")
	check.Must(t, os.WriteFile(os.Getenv("GOENV"), []byte("GOPROXY=http://127.0.0.1:1\n"), 0o600))
	const sum = " h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	p := loadReal(t, map[string]string{
		"needs/go.mod":    "module m\ngo 1.24\nrequire example.com/dep v1.0.0\n",
		"needs/go.sum":    "example.com/dep v1.0.0" + sum + "example.com/dep v1.0.0/go.mod" + sum,
		"needs/a_test.go": testFile(`_ "example.com/dep"`, ""),
		"newer/go.mod":    "module m\ngo 1.999.0\n",
	}, goEnv)
	for _, state := range []string{"missing", "empty"} {
		for dir, hint := range map[string]string{"needs": hintDownload, "newer": hintDownload, ".": hintNoModule} {
			got := decode(t, p.Call("run", map[string]any{"dir": dir}))
			if got.Status != "failed" || got.Hint != hint {
				t.Errorf("in %s, with the module cache %s: got %+v, want the hint %q", dir, state, got, hint)
			}
		}
		check.Must(t, os.MkdirAll(cache, 0o700))
	}
}

func checkWorkspaceAndCache(t *testing.T, p *hosttest.Harness) {
	for name, text := range map[string]string{
		"go.work":     "go 1.24\nuse ./a\nuse ./b\n",
		"a/go.mod":    "module a\ngo 1.24\n",
		"b/go.mod":    "module b\ngo 1.24\n",
		"a/a_test.go": testFile("", "func TestA(t *testing.T) {}"),
		"b/b_test.go": testFile("", "func TestB(t *testing.T) {}"),
	} {
		path := filepath.Join(p.Workspace(), "several", name)
		check.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check.Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	for range 2 { // The second results are cached.
		p.Want(p.Call("run", map[string]any{"dir": "several"}), map[string]any{
			"status": "passed", "shellId": "<any>", "tests": counts{Passed: 2}, "packages": counts{Passed: 2},
		})
	}
}
