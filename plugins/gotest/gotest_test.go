package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
)

// scratch contains the module and the caches that the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "gotest-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", filepath.Join(scratch, "gotest.wasm"))
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	return cmd.CombinedOutput()
})

func module(t testing.TB) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(scratch, "gotest.wasm")
}

var sharedCache = hosttest.Host(func(c *host.Config) { c.CacheDir = filepath.Join(scratch, "cache") })

func load(t testing.TB, options ...hosttest.Option) *hosttest.Harness {
	t.Helper()
	return hosttest.Load(t, module(t), append([]hosttest.Option{hosttest.ConfigFile("shellhost.yaml"), sharedCache}, options...)...)
}

func decode(t testing.TB, result *host.Result) report {
	t.Helper()
	var r report
	if err := json.Unmarshal(result.StructuredContent, &r); err != nil || result.IsError {
		t.Fatalf("%v: %s", err, result.Text())
	}
	return r
}

func TestScenarios(t *testing.T) { hosttest.Scenarios(t, module(t), "scenarios", sharedCache) }

func TestHintUnderAGrantWithNoNetwork(t *testing.T) {
	p := load(t)
	p.Expect("go test -json ./...").Stdout(`{"Action":"run","Package":"m","Test":"TestA"}
{"Action":"output","Package":"m","Test":"TestA","Output":"listen tcp 127.0.0.1:0: socket: permission denied\n"}
{"Action":"fail","Package":"m","Test":"TestA"}
`).Exit(1)
	if got := decode(t, p.Call("run", nil)); got.Hint != hintNetwork {
		t.Errorf("got %+v", got)
	}
}

// passingLog returns at least size bytes of events, and how many tests they tell of.
func passingLog(size int) (log string, tests int) {
	var b strings.Builder
	for ; b.Len() < size; tests++ {
		event := fmt.Sprintf(`{"Time":"2025-01-01T00:00:00.123456789Z","Action":"%%s","Package":"example.com/m/p","Test":"TestCase%d"%%s}`+"\n", tests)
		fmt.Fprintf(&b, event, "run", "")
		fmt.Fprintf(&b, event, "output", fmt.Sprintf(`,"Output":"=== RUN   TestCase%d\n"`, tests))
		fmt.Fprintf(&b, event, "output", `,"Output":"    p_test.go:12: all is well\n"`)
		fmt.Fprintf(&b, event, "output", fmt.Sprintf(`,"Output":"--- PASS: TestCase%d (0.00s)\n"`, tests))
		fmt.Fprintf(&b, event, "pass", `,"Elapsed":0`)
	}
	return b.String(), tests
}

func TestLongLogIsCountedOnceAcrossCalls(t *testing.T) {
	log, tests := passingLog(5e6)
	p := load(t)
	p.Expect("go test -json ./...").Stdout(log[:len(log)/2]).Sleep(time.Minute).Stdout(log[len(log)/2:])
	first := decode(t, p.Call("run", nil))
	if first.Status != "running" || first.Tests.Passed == 0 || first.Tests.Passed >= tests {
		t.Fatalf("halfway: %+v", first)
	}
	if last := decode(t, p.Call("resume", map[string]any{"shellId": first.ShellID})); last.Status != "passed" || last.Tests.Passed != tests {
		t.Errorf("want %d passes, got %+v", tests, last)
	}
}

func TestLostOutputIsAnErrorAndEndsTheRun(t *testing.T) {
	log, _ := passingLog(3e6)
	p := load(t, hosttest.Host(func(c *host.Config) { c.Limits.OutputPerStream = 1 << 20 }))
	p.Expect("go test -json ./...").Sleep(time.Minute).Stdout(log).Hang()
	p.Call("run", nil)
	p.Want(p.Call("resume", map[string]any{"shellId": "<shell1>"}),
		`{"code": "output_lost", "shellId": "<shell1>", "error": "<any>outputPerStream<any>"}`)
}

// BenchmarkLog runs under the default computeTime and memory.
func BenchmarkLog(b *testing.B) {
	for _, megabytes := range []int{5, 50} {
		b.Run(fmt.Sprintf("MB=%d", megabytes), func(b *testing.B) {
			log, tests := passingLog(megabytes * 1e6)
			p := load(b)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				p.Expect("go test -json ./...").Stdout(log)
				if got := decode(b, p.Call("run", nil)); got.Tests.Passed != tests {
					b.Fatalf("want %d passes, got %+v", tests, got)
				}
			}
		})
	}
}
