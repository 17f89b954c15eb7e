package wasm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	extism "github.com/extism/go-sdk"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// If a test in this file fails after an upgrade of Extism or wazero, mend internals.go.

func TestAssumptionsAreTrue(t *testing.T) {
	// A load checks the context keys, the listener, the kernel's exports and the order of the memories.
	m := mustLoad(t, probe())
	in, err := m.newInstance(t.Context())
	check.Must(t, err)
	defer in.close()
	check.Equal(t, "the kernel's initial memory", len(in.memory.kernel), kernelBase)

	in.call = &call{ctx: t.Context(), limit: check.Patience}
	in.call.begin()
	check.Must(t, in.initialize())
	trap := func(tool string) error {
		input := m.format.callInput(tool, nil)
		in.kernel.input = block{in.newBlock(input), uint64(len(input))}
		_, err := in.guest.ExportedFunction(m.format.call).Call(in.ctx)
		return err
	}
	message, frames, overflowed := splitTrap(trap("trap"))
	check.Equal(t, "a trap's message", message, "unreachable")
	check.Equal(t, "its frames", frames, []string{"call_tool() i32"})
	check.Equal(t, "it is a stack overflow", overflowed, false)
	_, _, overflowed = splitTrap(trap("dive"))
	check.Equal(t, "endless recursion is a stack overflow", overflowed, true)
	message, _, _ = splitTrap(trap("exit"))
	check.Equal(t, "an import's panic", message, "exited with code 0")
}

func TestTheSDKStartsAGuestsRuntime(t *testing.T) {
	wantEqual(t, structured(t, newPool(t, goGuest(t)), "decode", "", nil), `{"code":0}`)
}

func TestOutputNeverReachesTheHostsStdout(t *testing.T) {
	t.Setenv("EXTISM_ENABLE_WASI_OUTPUT", "0")
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file

	source := probe()
	log := logTo(&source)
	structured(t, newPool(t, source), "print", "", nil)
	if printed, _ := os.ReadFile(file.Name()); len(printed) > 0 || !strings.Contains(log.String(), "text=hello") {
		t.Fatalf("stdout has %q, and the log %q", printed, log)
	}
}

func TestABrokenAssumptionFailsTheLoad(t *testing.T) {
	for words, key := range map[string]*extism.PluginCtxKey{"lacks the plugin": &pluginKey, "lacks the kernel": &kernelKey} {
		actual := *key
		*key = "moved"
		_, err := Load(t.Context(), probe())
		*key = actual
		wantError(t, err, words)
		wantEqual(t, errors.Is(err, errInternals), true)
	}
}
