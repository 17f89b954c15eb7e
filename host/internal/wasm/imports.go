package wasm

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	extism "github.com/extism/go-sdk"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

const (
	envModule  = "extism:host/env"
	wasiModule = "wasi_snapshot_preview1"

	i32, i64 = extism.ValueTypeI32, extism.ValueTypeI64
)

// function is an import that this package implements. The stack has its
// parameters, and then its result.
type function struct {
	module          string
	params, results types
	run             func(in *instance, stack []uint64)
}

type types = []extism.ValueType

// functions are the imports that the rewriter redirects here, by name: ours, and those
// of the SDK that are slow, that change the kernel's blocks, or that use global state.
// Each checks the deadline, unless it takes only nanoseconds.
var functions = map[string]function{
	abi.FuncStart:   shellFunction(abi.FuncStart),
	abi.FuncMessage: shellFunction(abi.FuncMessage),
	abi.FuncList:    shellFunction(abi.FuncList),

	// These nine are hyper-mcp's. As there, the block that one is given stays the plugin's to free.
	funcProgress:                   notification((*instance).reportProgress),
	"notify_logging_message":       notification((*instance).logMessage),
	"list_roots":                   {abi.Namespace, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.newBlock(in.roots()) }},
	"notify_resource_updated":      ignored(types{i64}),
	"notify_resource_list_changed": ignored(nil),
	"notify_prompt_list_changed":   ignored(nil),
	"notify_tool_list_changed":     ignored(nil),
	"create_message":               notOffered("create_message", "a plugin cannot ask the client's model"),
	"create_elicitation":           notOffered("create_elicitation", "only the host asks the user, about commands under a grant's ask"),

	"block_read": {abi.Namespace, types{i64, i32, i32}, nil, func(in *instance, s []uint64) {
		in.check()
		copy(in.own(u32(s[1]), u32(s[2])), in.readable(s[0], u32(s[2])))
	}},
	"block_write": {abi.Namespace, types{i64, i32, i32}, nil, func(in *instance, s []uint64) {
		in.check()
		if u32(s[2]) > 0 {
			copy(in.writable(s[0], u32(s[2])), in.own(u32(s[1]), u32(s[2])))
		}
	}},

	"alloc":         {envModule, types{i64}, types{i64}, func(in *instance, s []uint64) { s[0] = in.alloc(s[0]) }},
	"free":          {envModule, types{i64}, nil, func(in *instance, s []uint64) { in.free(s[0]) }},
	"length":        {envModule, types{i64}, types{i64}, length},
	"length_unsafe": {envModule, types{i64}, types{i64}, length},
	"reset":         {envModule, nil, nil, func(in *instance, _ []uint64) { in.reset() }},
	"memory_bytes":  {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = uint64(len(in.memory.kernel)) }},

	"load_u8":   {envModule, types{i64}, types{i32}, func(in *instance, s []uint64) { s[0] = in.load8(s[0]) }},
	"load_u64":  {envModule, types{i64}, types{i64}, func(in *instance, s []uint64) { s[0] = in.load64(s[0]) }},
	"store_u8":  {envModule, types{i64, i32}, nil, func(in *instance, s []uint64) { in.writable(s[0], 1)[0] = byte(s[1]) }},
	"store_u64": {envModule, types{i64, i64}, nil, func(in *instance, s []uint64) { le.PutUint64(in.writable(s[0], 8), s[1]) }},

	"input_offset": {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.kernel.input.offset }},
	"input_length": {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.kernel.input.size }},
	"input_set":    {envModule, types{i64, i64}, nil, func(in *instance, s []uint64) { in.kernel.input = block{s[0], s[1]} }},
	"input_load_u8": {envModule, types{i64}, types{i32}, func(in *instance, s []uint64) {
		if input := in.kernel.input; s[0] < input.size {
			s[0] = in.load8(input.offset + s[0])
		} else {
			s[0] = 0
		}
	}},
	"input_load_u64": {envModule, types{i64}, types{i64}, func(in *instance, s []uint64) {
		s[0] = in.load64(in.kernel.input.offset + s[0])
	}},

	"output_offset": {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.kernel.output.offset }},
	"output_length": {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.kernel.output.size }},
	"error_get":     {envModule, nil, types{i64}, func(in *instance, s []uint64) { s[0] = in.kernel.failure }},
	"error_set":     {envModule, types{i64}, nil, func(in *instance, s []uint64) { in.kernel.failure = s[0] }},
	"output_set":    {envModule, types{i64, i64}, nil, func(in *instance, s []uint64) { in.setOutput(s[0], s[1]) }},

	"config_get": {envModule, types{i64}, types{i64}, func(in *instance, s []uint64) {
		in.check()
		s[0] = in.newBlock([]byte(in.setting(in.block(s[0]))))
	}},
	"var_get": {envModule, types{i64}, types{i64}, func(in *instance, s []uint64) {
		value := in.vars.values[string(in.block(s[0]))]
		in.free(s[0])
		s[0] = in.newBlock(value)
	}},
	"var_set": {envModule, types{i64, i64}, nil, func(in *instance, s []uint64) {
		if err := in.vars.set(in.block(s[0]), in.block(s[1])); err != nil {
			in.abort(err)
		}
		in.free(s[0])
		in.free(s[1])
	}},

	"log_trace":     logFunction(slog.LevelDebug),
	"log_debug":     logFunction(slog.LevelDebug),
	"log_info":      logFunction(slog.LevelInfo),
	"log_warn":      logFunction(slog.LevelWarn),
	"log_error":     logFunction(slog.LevelError),
	"get_log_level": {envModule, nil, types{i32}, func(in *instance, s []uint64) { s[0] = uint64(in.console.level().ExtismCompat()) }},

	// The SDK would take exit(0) for success, and leave a closed instance.
	"proc_exit": {wasiModule, types{i32}, nil, func(in *instance, s []uint64) { in.abort(exitError(s[0])) }},
}

// sdkFunctions are the rest of Extism's imports. The SDK serves them, and with no allowed hosts refuses every request.
var sdkFunctions = []string{"http_request", "http_status_code", "http_headers"}

var le = binary.LittleEndian

// u32 reads an i32 parameter, whose upper bits are undefined.
func u32(v uint64) uint64 { return uint64(uint32(v)) }

func length(in *instance, s []uint64) { s[0] = uint64(len(in.block(s[0]))) }

func (in *instance) load8(offset uint64) uint64  { return uint64(in.readable(offset, 1)[0]) }
func (in *instance) load64(offset uint64) uint64 { return le.Uint64(in.readable(offset, 8)) }

func shellFunction(name string) function {
	return function{abi.Namespace, types{i64}, types{i64}, func(in *instance, s []uint64) {
		in.check()
		request := in.block(s[0])
		if len(request) <= abi.MaxRequest {
			request = bytes.Clone(request) // a slice that outlived the mapping would crash the host
		}
		s[0] = in.newBlock(in.call.ask(name, request))
	}}
}

func logFunction(level slog.Level) function {
	return function{envModule, types{i64}, nil, func(in *instance, s []uint64) {
		in.console.log(level, in.block(s[0]))
		in.free(s[0])
	}}
}

// tick is rewrite.Tick. Each call returns to Go code, which lets the scheduler and the garbage collector preempt the guest.
var tick = function{rewrite.Namespace, nil, types{i32}, func(in *instance, s []uint64) {
	in.check()
	s[0] = checksPerTick
}}

// hostFunctions returns the functions that a module needs; each one costs time at every start.
func hostFunctions(imports []rewrite.Import) []extism.HostFunction {
	needed := map[string]function{rewrite.Tick: tick}
	for _, imp := range imports {
		if isRedirected(imp) {
			needed[imp.Name] = functions[imp.Name]
		}
	}
	var list []extism.HostFunction
	for name, f := range needed {
		host := extism.NewHostFunctionWithStack(name, func(ctx context.Context, _ *extism.CurrentPlugin, stack []uint64) {
			in := ctx.Value(instanceKey{}).(*instance)
			in.bindKernel(ctx)
			f.run(in, stack)
		}, f.params, f.results)
		host.SetNamespace(rewrite.Namespace)
		list = append(list, host)
	}
	return list
}

func isRedirected(imp rewrite.Import) bool {
	f, ok := functions[imp.Name]
	return ok && f.module == imp.Module
}

// checkImports refuses imports that the host does not have. Instantiating finds those of WASI.
func checkImports(imports []rewrite.Import) error {
	var unknown []string
	for _, imp := range imports {
		if !isRedirected(imp) && imp.Module != wasiModule && (imp.Module != envModule || !slices.Contains(sdkFunctions, imp.Name)) {
			unknown = append(unknown, fmt.Sprintf("%q", imp))
		}
	}
	if unknown == nil {
		return nil
	}
	return fmt.Errorf("it imports %s, which the host does not have; a plugin may import WASI, %s, and %s, %s, %s and hyper-mcp's functions from %s",
		phrase.Clip(strings.Join(unknown, ", "), maxCause), envModule, abi.FuncStart, abi.FuncMessage, abi.FuncList, abi.Namespace)
}

var redirectedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(rewrite.Namespace + `\.\w+`) })

// originalNames undoes the redirection in a message of wazero's.
func originalNames(text string) string {
	return redirectedName().ReplaceAllStringFunc(text, func(redirected string) string {
		_, name, _ := strings.Cut(redirected, ".")
		return functions[name].module + "." + name
	})
}
