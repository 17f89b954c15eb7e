package wasm

import (
	"bytes"
	"context"
	"fmt"
	"time"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/shellhost/shellhost/abi/phrase"
)

// deepCall is how long a call must compute to have grown a stack that is too large to keep.
const deepCall = time.Millisecond

// instance is one running copy of a module. It serves one call at a time.
type instance struct {
	module *Module
	ctx    context.Context // carries the instance to its imports
	plugin *extism.Plugin
	guest  api.Module // nil until it is initialized
	// entry is the export last called, kept because a look-up allocates a stack.
	entry     api.Function
	entryName string

	memory  *memory
	kernel  kernel
	vars    vars
	console console

	call    *call // the one in flight
	aborted error // why an import ended it
}

type instanceKey struct{}

// newInstance runs none of the guest's code, so it needs no deadline.
func (m *Module) newInstance(ctx context.Context) (_ *instance, err error) {
	if !m.program.retain() {
		return nil, errClosed
	}
	in := &instance{module: m, console: console{logger: m.source.Logger, plugin: m.source.Name}}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	if in.memory, err = newMemory(m.source.Memory, int64(m.program.info.MemoryPages)*pageSize, in.abort); err != nil {
		return nil, fmt.Errorf("could not be given memory: %w", err)
	}
	ctx = experimental.WithMemoryAllocator(context.WithoutCancel(ctx), in.memory)
	if in.plugin, err = m.program.compiled.Instance(ctx, extism.PluginInstanceConfig{ModuleConfig: in.wasi()}); err != nil {
		return nil, fmt.Errorf("could not be instantiated: %s", phrase.Clip(originalNames(err.Error()), maxCause))
	}
	in.ctx = in.callContext()
	return in, nil
}

func (in *instance) close() {
	if in.plugin != nil {
		in.plugin.Close(context.Background())
	}
	if in.memory != nil {
		in.memory.unmap()
	}
	in.module.program.close()
}

func (in *instance) isSmall() bool { return in.memory.used() <= smallMemory }

// check aborts the call if its time is up or it was cancelled.
func (in *instance) check() {
	if err := in.call.stopped(); err != nil {
		in.abort(err)
	}
}

// run calls an export and returns its output. After an error the instance must be closed.
func (in *instance) run(c *call, export string, input []byte) (output []byte, err error) {
	in.call = c
	in.memory.refused = false
	in.memory.shortage = nil
	defer func() {
		if in.aborted != nil && recover() != nil { // from outside the guest, where wazero does not catch it
			output = nil
			err = in.aborted
		}
		in.console.flush()
		in.call = nil
	}()
	c.begin()
	if in.guest == nil {
		if err := in.initialize(); err != nil {
			return nil, err
		}
	}
	return in.enter(export, input)
}

// enter does what the SDK's Call does. That looks up seven functions each time, at
// 12 KB of garbage apiece, which would be most of the cost of a small call.
func (in *instance) enter(export string, input []byte) ([]byte, error) {
	k := &in.kernel
	in.reset()
	k.input = block{in.newBlock(input), uint64(len(input))}
	if in.entryName != export {
		in.entry = in.guest.ExportedFunction(export)
		in.entryName = export
	}
	var code [1]uint64
	err := in.entry.CallWithStack(in.ctx, code[:])
	if in.call.computed() > deepCall {
		in.entry = nil
		in.entryName = ""
	}
	switch message := in.block(k.failure); {
	case err != nil:
		return nil, in.explainTrap(err)
	case message != nil:
		return nil, in.explain("failed: " + phrase.Clip(string(message), maxCause))
	case int32(code[0]) != 0:
		return nil, in.explain(fmt.Sprintf("returned the error code %d", int32(code[0])))
	}
	return bytes.Clone(in.readable(k.output.offset, k.output.size)), nil
}
