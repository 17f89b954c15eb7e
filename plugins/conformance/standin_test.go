package conformance

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"os"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A standIn is just enough of a host to give a plugin replies that the real one never would.
type standIn struct {
	t        *testing.T
	guest    api.Module
	replies  map[string]any    // by host function
	requests map[string]object // the latest of each

	memory []byte            // Extism's; it only grows
	blocks map[uint64]uint64 // the size of each that is not yet freed
	input  uint64
	output []byte
}

func newStandIn(t *testing.T, module string) *standIn {
	t.Helper()
	ctx := t.Context()
	s := &standIn{t: t, requests: map[string]object{}}
	// For so little work, interpreting is quicker than compiling.
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	t.Cleanup(func() { check.Must(t, runtime.Close(context.Background())) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	wasm, err := os.ReadFile(module)
	check.Must(t, err)
	compiled, err := runtime.CompileModule(ctx, wasm)
	check.Must(t, err)

	for _, namespace := range []string{"extism:host/env", abi.Namespace} {
		builder := runtime.NewHostModuleBuilder(namespace)
		for _, f := range compiled.ImportedFunctions() {
			if from, name, _ := f.Import(); from == namespace {
				serve := func(_ context.Context, guest api.Module, stack []uint64) { s.serve(name, guest.Memory(), stack) }
				builder.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(serve), f.ParamTypes(), f.ResultTypes()).Export(name)
			}
		}
		_, err = builder.Instantiate(ctx)
		check.Must(t, err)
	}
	s.guest, err = runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions("_initialize"))
	check.Must(t, err)
	return s
}

// call returns all that call_tool puts out.
func (s *standIn) call(tool string) object {
	s.t.Helper()
	s.memory, s.blocks, s.output = make([]byte, 8), map[uint64]uint64{}, nil
	s.input = s.store(object{"request": object{"name": tool}})
	_, err := s.guest.ExportedFunction("call_tool").Call(s.t.Context())
	check.Must(s.t, err)
	return decode(s.t, s.output)
}

func (s *standIn) store(value any) uint64 {
	data, err := json.Marshal(value)
	check.Must(s.t, err)
	block := uint64(len(s.memory))
	s.memory, s.blocks[block] = append(s.memory, data...), uint64(len(data))
	return block
}

func (s *standIn) serve(function string, guest api.Memory, stack []uint64) {
	at := stack[0]
	switch function {
	case abi.FuncStart, abi.FuncMessage, abi.FuncList:
		s.requests[function] = decode(s.t, s.memory[at:][:s.blocks[at]])
		stack[0] = s.store(s.replies[function])
	case "alloc":
		stack[0] = uint64(len(s.memory))
		s.memory, s.blocks[stack[0]] = append(s.memory, make([]byte, at)...), at
	case "free":
		delete(s.blocks, at)
	case "length":
		stack[0] = s.blocks[at]
	case "input_offset":
		stack[0] = s.input
	case "input_length":
		stack[0] = s.blocks[s.input]
	case "input_load_u8":
		stack[0] = uint64(s.memory[s.input+at])
	case "input_load_u64":
		stack[0] = binary.LittleEndian.Uint64(s.memory[s.input+at:])
	case "store_u8":
		s.memory[at] = byte(stack[1])
	case "store_u64":
		binary.LittleEndian.PutUint64(s.memory[at:], stack[1])
	case "block_read":
		guest.Write(uint32(stack[1]), s.memory[at:][:uint32(stack[2])])
	case "block_write":
		data, _ := guest.Read(uint32(stack[1]), uint32(stack[2]))
		copy(s.memory[at:], data)
	case "output_set":
		s.output = s.memory[at:][:stack[1]]
	default:
		s.t.Errorf("the plugin called %s, which the stand-in lacks", function)
	}
}
