package wasm

// This file has all that the package assumes of Extism and wazero beyond their
// documentation. internals_test.go tries each assumption, and checkInternals
// refuses to load a plugin if one that keeps the host safe is no longer true.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"unsafe"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

// The SDK puts the plugin and its kernel into the context of each call under
// these keys, and its host functions need the first. Tests change them.
var (
	pluginKey = extism.PluginCtxKey("plugin")
	kernelKey = extism.PluginCtxKey("extism")
)

// kernelBase is the initial size of the kernel's memory, which a plugin's limit leaves out.
const kernelBase = 1 << 20

// libraryVersions returns the versions of Extism and wazero in this program.
func libraryVersions() string {
	var versions []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == "github.com/tetratelabs/wazero" || dep.Path == "github.com/extism/go-sdk" {
				versions = append(versions, dep.Path+" "+dep.Version)
			}
		}
	}
	return strings.Join(versions, ", ")
}

// errInternals marks a failure that is this program's fault, and not a plugin's.
var errInternals = errors.New("cannot be run: this program was built with an Extism or wazero that shellhost does not support")

func unsupported(what string) error {
	return fmt.Errorf("%w (%s): %s; use the versions in shellhost's go.mod", errInternals, libraryVersions(), what)
}

// callContext returns the context in which an export can be called without the SDK.
func (in *instance) callContext() context.Context {
	return context.WithValue(context.WithValue(context.Background(), instanceKey{}, in), pluginKey, in.plugin)
}

// bindKernel finds the kernel in the context of a call that the SDK made.
func (in *instance) bindKernel(ctx context.Context) {
	k := &in.kernel
	if k.module != nil {
		return
	}
	module, ok := ctx.Value(kernelKey).(api.Module)
	if !ok {
		in.abort(unsupported("a call's context lacks the kernel"))
	}
	k.module = module
	k.alloc = module.ExportedFunction("alloc")
	k.free = module.ExportedFunction("free")
	k.reset = module.ExportedFunction("reset")
	if k.alloc == nil || k.free == nil || k.reset == nil {
		in.abort(unsupported("the kernel lacks alloc, free or reset"))
	}
}

// initialize has the SDK start the guest's language runtime. It does that before
// the first export that it calls, unless the export is named _start.
func (in *instance) initialize() error {
	exports := []string{rewrite.Ready}
	if in.module.program.info.HasStart {
		exports = []string{rewrite.Start, rewrite.Ready}
	}
	for _, export := range exports {
		in.kernel.forget() // The SDK resets the kernel before each call.
		// Without the plugin in it, the context shows whether the SDK puts it there.
		if _, _, err := in.plugin.CallWithContext(context.WithValue(in.ctx, pluginKey, nil), export, nil); err != nil {
			return in.explainTrap(err)
		}
	}
	return in.checkInternals()
}

// listenForReady gives an instance its guest's module, which the SDK does not
// expose. wazero passes it to a listener on one of the module's functions.
func listenForReady(definition api.FunctionDefinition) experimental.FunctionListener {
	if !slices.Contains(definition.ExportNames(), rewrite.Ready) {
		return nil
	}
	return experimental.FunctionListenerFunc(func(ctx context.Context, guest api.Module, _ api.FunctionDefinition, _ []uint64, _ experimental.StackIterator) {
		in := ctx.Value(instanceKey{}).(*instance)
		if ctx.Value(pluginKey) != any(in.plugin) {
			in.abort(unsupported("a call's context lacks the plugin"))
		}
		in.bindKernel(ctx)
		in.guest = guest
	})
}

// Allocate implements experimental.MemoryAllocator. The SDK instantiates the kernel before the guest.
func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory {
	m.allocated++
	if m.allocated == 1 {
		return growFunc(m.growKernel)
	}
	return growFunc(m.growGuest)
}

// checkInternals checks an instance that the SDK has just initialized.
func (in *instance) checkInternals() error {
	if in.guest == nil {
		return unsupported("a function listener was not called")
	}
	kernel, _ := in.kernel.module.Memory().Read(0, kernelBase)
	if kernel == nil || unsafe.SliceData(kernel) != unsafe.SliceData(in.memory.kernel) {
		return unsupported("the kernel's memory is not the first to be allocated, or is smaller than 1 MiB")
	}
	return nil
}

// abort ends the call in flight, from within an import. wazero recovers the panic,
// and offers no other way out of a guest.
func (in *instance) abort(cause error) {
	in.aborted = cause
	panic(cause)
}

// splitTrap takes apart wazero's report of a trap, which it gives only as text.
func splitTrap(trap error) (message string, frames []string, stackOverflow bool) {
	message, trace, _ := strings.Cut(trap.Error(), "\nwasm stack trace:\n")
	trace, _, _ = strings.Cut(trace, "\n\n") // A Go stack may follow.
	for frame := range strings.Lines(trace) {
		frames = append(frames, strings.TrimPrefix(strings.TrimSpace(frame), "."))
	}
	message = strings.NewReplacer("wasm error: ", "", " (recovered by wazero)", "").Replace(message)
	return message, frames, strings.HasSuffix(message, "stack overflow")
}

// fixedOutput keeps a guest's output where it was put. If EXTISM_ENABLE_WASI_OUTPUT
// is set, even to 0, the SDK sends it to the host's stdout, which may carry MCP.
// The SDK calls WithName last, and so hands wazero the plain configuration.
type fixedOutput struct{ wazero.ModuleConfig }

func (c fixedOutput) WithStdout(io.Writer) wazero.ModuleConfig { return c }
func (c fixedOutput) WithStderr(io.Writer) wazero.ModuleConfig { return c }

func (c fixedOutput) WithStartFunctions(names ...string) wazero.ModuleConfig {
	return fixedOutput{c.ModuleConfig.WithStartFunctions(names...)}
}
