package rewrite

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"pgregory.net/rapid"
)

//go:generate wat2wasm --debug-names -o testdata/features.wasm testdata/features.wat

func features(t testing.TB) []byte {
	wasm, err := os.ReadFile("testdata/features.wasm")
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

func redirectQuick(imp Import) bool { return imp.Name == "quick" }

// assemble makes a module of one page of memory, two mutable i32 globals, and
// functions of no parameters and one i32 local. It exports the first as main.
func assemble(data []byte, functions ...[]byte) []byte {
	global := []byte{typeI32, 1, opI32Const, 0, opEnd}
	export := func(name string, kind, index byte) []byte { return append(appendSized(nil, name), kind, index) }
	var code []byte
	for _, f := range functions {
		code = appendSized(code, slices.Concat([]byte{1, 1, typeI32}, f, []byte{opEnd}))
	}
	return join([sectionCount][]byte{
		secType:     {1, typeFunc, 0, 0},
		secFunction: vector(len(functions), make([]byte, len(functions))),
		secMemory:   {1, 0, 1},
		secGlobal:   vector(0, nil, global, global),
		secExport:   vector(0, nil, export("main", kindFunc, 0), export("g0", kindGlobal, 0), export("g1", kindGlobal, 1)),
		secCode:     vector(len(functions), code),
		secData:     data,
	}, nil)
}

func newRuntime() wazero.Runtime {
	return wazero.NewRuntimeWithConfig(context.Background(), wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(64))
}

// instantiate runs a module with the imports of features.wat. Every check calls tick.
func instantiate(runtime wazero.Runtime, wasm []byte, tick func(api.Module)) (api.Module, error) {
	ctx := context.Background()
	for _, module := range []string{"env", Namespace} {
		builder := runtime.NewHostModuleBuilder(module)
		builder.NewFunctionBuilder().WithFunc(func() uint32 { return 7 }).Export("slow")
		builder.NewFunctionBuilder().WithFunc(func() uint32 { return 8 }).Export("quick")
		builder.NewFunctionBuilder().WithFunc(func(_ context.Context, m api.Module) uint32 { tick(m); return 0 }).Export(Tick)
		if _, err := builder.Instantiate(ctx); err != nil {
			return nil, err
		}
	}
	return runtime.InstantiateWithConfig(ctx, wasm, wazero.NewModuleConfig().WithName("").WithStartFunctions())
}

// outcome runs main, and describes all that it leaves to be seen.
func outcome(t rapid.TB, wasm []byte, tick func(api.Module)) string {
	runtime := newRuntime()
	defer runtime.Close(context.Background())
	m, err := instantiate(runtime, wasm, tick)
	if err != nil {
		t.Fatal(err)
	}
	results, err := m.ExportedFunction("main").Call(context.Background())
	for _, name := range []string{"g0", "g1"} {
		if global := m.ExportedGlobal(name); global != nil {
			results = append(results, global.Get())
		}
	}
	memory, _ := m.Memory().Read(0, m.Memory().Size())
	return fmt.Sprintf("values %v, trapped %v, memory %x", results, err != nil, sha256.Sum256(memory))
}

func noTick(api.Module) {}

func mustRewrite(t rapid.TB, wasm []byte) *Module {
	m, err := Rewrite(wasm, redirectQuick)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryFeatureSurvives(t *testing.T) {
	want := outcome(t, features(t), noTick)
	if !strings.Contains(want, "trapped false") {
		t.Fatal(want)
	}
	if got := outcome(t, mustRewrite(t, features(t)).Wasm, noTick); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVersionNamesTheOutput(t *testing.T) {
	const want = "3 db106ecf03070142"
	jump := slices.Concat([]byte{opLoop, typeVoid, opBlock, typeVoid, opLocalGet, 0, opBrTable, 0, 0, opI32Const, 0, opLocalSet, 0, opBr, 1},
		bytes.Repeat([]byte{opNop}, 2000), []byte{opEnd, opEnd})
	data := vector(0, nil, dataSegment(0, []byte{1}), dataSegment(9, []byte{2}))
	sum := sha256.Sum256(append(mustRewrite(t, features(t)).Wasm, mustRewrite(t, assemble(data, jump)).Wasm...))
	if got := fmt.Sprintf("%s %x", Version, sum[:8]); got != want {
		t.Errorf("got %q, want %q: caches have the old output, so change Version along with this test", got, want)
	}
}

func dataSegment(address int, data []byte) []byte {
	return appendSized(append(appendI32([]byte{0, opI32Const}, int32(address)), opEnd), data)
}

func TestJoinedDataIsTheSameData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		segments := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []byte {
			return dataSegment(rapid.IntRange(0, 40).Draw(t, "address")*13, rapid.SliceOfN(rapid.Byte(), 0, 15).Draw(t, "data"))
		}), 0, 6).Draw(t, "segments")
		wasm := assemble(vector(0, nil, segments...), nil)
		if got, want := outcome(t, mustRewrite(t, wasm).Wasm, noTick), outcome(t, wasm, noTick); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestRefusals(t *testing.T) {
	only := func(id int, body ...byte) []byte {
		var sections [sectionCount][]byte
		sections[id] = body
		return join(sections, nil)
	}
	const all = 0xff // four of these and 0x0f are the greatest number
	for _, c := range []struct {
		want string
		wasm []byte
	}{
		{"not a WebAssembly binary", []byte("(module)")},
		{"not as a component", []byte("\x00asm\x0d\x00\x01\x00")},
		{"cut short", features(t)[:100]},
		{"out of order", append(only(secMemory, 0), secType, 1, 0)},
		{"global 2, which it does not have", assemble(nil, []byte{opI32Const, 1, opGlobalSet, 2})},
		{"function 1, which it does not have", assemble(nil, []byte{opCall, 1})},
		{"do not match", assemble(nil, []byte{opBr, 1})},
		{"do not match", assemble(nil, []byte{opEnd, opNop})},
		{"malformed number", assemble(nil, []byte{opVector, 0x80, opLoop})},
		{`"env.memory", but the host offers only functions`, only(secImport, []byte("\x01\x03env\x06memory\x02\x00\x01")...)},
		{"instruction", assemble(nil, []byte{0x12, 0})}, // return_call
		{"shared", only(secMemory, 1, 3, 1, 1)},
		{"table of 4294967295 entries", only(secTable, 1, 0x70, 0, all, all, all, all, 0x0f)},
		{"limit of 50000 local variables", only(secCode, 1, 8, 1, all, all, all, all, 0x0f, typeI32, opEnd)},
		{"cut short", only(secFunction, all, all, all, all, 0x0f)},
		{"cut short", only(secData, 1, 1, all, all, all, all, 0x0f)},
	} {
		if _, err := Rewrite(c.wasm, redirectQuick); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

// FuzzRewrite checks that a valid module stays valid and gets checks, and that its code then stops when told.
func FuzzRewrite(f *testing.F) {
	f.Add(features(f))
	f.Add(assemble(nil, []byte{opLoop, typeVoid, opBr, 0, opEnd}))
	f.Add(assemble(nil, []byte{opCall, 1, opCall, 0}, []byte{opCall, 0}))
	f.Add(assemble(vector(0, nil, dataSegment(3, []byte("a")), dataSegment(9, []byte("b"))), generate().Example(3)...))
	f.Fuzz(func(t *testing.T, wasm []byte) {
		runtime := newRuntime()
		defer runtime.Close(t.Context())
		// The original's custom sections are left out, as they may claim any size.
		wasValid := func() bool {
			sections, _, _ := split(wasm)
			return isValid(runtime, join(sections, nil))
		}
		m, err := Rewrite(wasm, redirectQuick)
		if errors.Is(err, errUnknownOpcode) && wasValid() {
			t.Fatalf("a module that wazero accepts was refused: %v", err)
		}
		if err != nil {
			return
		}
		if !isValid(runtime, m.Wasm) {
			if wasValid() {
				t.Fatal("a valid module was made invalid")
			}
			return
		}
		ticks := 0
		instance, err := instantiate(runtime, m.Wasm, func(api.Module) {
			ticks++
			if ticks > 100 {
				panic(errors.New("stop"))
			}
		})
		if err != nil {
			return
		}
		for _, name := range m.Entries {
			if index := instance.ExportedFunctionDefinitions()[name]; index != nil && int(index.Index()) > len(m.Imports) {
				_, _ = instance.ExportedFunction(name).Call(t.Context()) // it need only return
			}
		}
	})
}

func isValid(runtime wazero.Runtime, wasm []byte) (valid bool) {
	defer func() { _ = recover() }()
	_, err := runtime.CompileModule(context.Background(), wasm)
	return err == nil
}
