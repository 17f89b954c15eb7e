package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "embed"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

//go:generate clang --target=wasm32 -O1 -mbulk-memory -nostdlib -fno-builtin -Wl,--no-entry -Wl,--strip-debug -o testdata/probe.wasm testdata/probe.c
//go:generate wat2wasm -o testdata/start.wasm testdata/start.wat

var (
	//go:embed testdata/probe.wasm
	probeWasm []byte
	//go:embed testdata/start.wasm
	startWasm []byte

	// scratch contains the Go guest, and the cache through which tests share compiled modules.
	scratch string
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "wasm-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var buildGoGuest = sync.OnceValues(func() ([]byte, error) {
	path := filepath.Join(scratch, "goguest.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", path, "./testdata/goguest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return os.ReadFile(path)
})

func goGuest(t testing.TB) Source {
	t.Helper()
	wasm, err := buildGoGuest()
	check.Must(t, err)
	return Source{Name: "go", Wasm: wasm, CacheDir: scratch}
}

const oneTool = `{"tools":[{"name":"a","inputSchema":{"type":"object"}}]}`

func probe() Source {
	return Source{Name: "probe", Wasm: probeWasm, Config: map[string]string{"tools": oneTool}}
}

func mustLoad(t testing.TB, source Source) *Module {
	t.Helper()
	m, err := Load(t.Context(), source)
	check.Must(t, err)
	t.Cleanup(m.Close)
	return m
}

func newPool(t testing.TB, source Source) *Pool {
	t.Helper()
	source.CacheDir = scratch
	return mustLoad(t, source).NewPool(Client{})
}

func echo(_ context.Context, _ string, request []byte) []byte { return request }

func answer(reply string) HostFunc {
	data := []byte(reply)
	return func(context.Context, string, []byte) []byte { return data }
}

// structured calls a tool that must succeed, and returns its structuredContent.
func structured(t testing.TB, p *Pool, tool, args string, host HostFunc) string {
	t.Helper()
	result, err := p.Call(t.Context(), tool, json.RawMessage(args), host)
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return string(result.StructuredContent)
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

func wantEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.300v, want %.300v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// logTo makes a source log to the buffer that it returns.
func logTo(source *Source) *bytes.Buffer {
	var log bytes.Buffer
	source.Logger = slog.New(slog.NewTextHandler(&log, nil))
	return &log
}

// liveInstances counts the users of an open module's code, other than the module.
func (m *Module) liveInstances() int { return int(m.program.users.Load()) - 1 }
