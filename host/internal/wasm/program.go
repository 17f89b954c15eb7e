package wasm

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

// largeModule is the size from which compiling leaves garbage worth returning at once.
const largeModule = 256 << 10

// program is a module's machine code.
type program struct {
	info     rewrite.Module // without its Wasm
	compiled *extism.CompiledPlugin
	cache    wazero.CompilationCache // or nil
	users    atomic.Int32            // the modules, instances and caches that have yet to close it
}

// restore returns a module's program from the cache, or nil.
func restore(ctx context.Context, source Source) *program {
	if source.CacheDir == "" {
		return nil
	}
	entry := entryFor(source.CacheDir, source.Wasm)
	module := entry.read()
	if module == nil {
		return nil
	}
	p, _ := compile(ctx, module, entry.dir) // If this fails, build compiles it afresh and reports any error.
	return p
}

// build compiles a module, and stores it in the cache. A cache that is full or
// read-only costs time and nothing else.
func build(ctx context.Context, source Source) (*program, error) {
	module, err := rewrite.Rewrite(source.Wasm, isRedirected)
	if err != nil {
		return nil, fmt.Errorf("not a usable Wasm module: %w", err)
	}
	if err := checkImports(module.Imports); err != nil {
		return nil, err
	}
	if len(module.Wasm) >= largeModule {
		// An idle host would otherwise keep the compiler's garbage for minutes.
		defer func() { go debug.FreeOSMemory() }()
	}

	var p *program
	var cacheErr error
	if source.CacheDir != "" {
		p, cacheErr = entryFor(source.CacheDir, source.Wasm).write(ctx, module)
	}
	if p == nil {
		if p, err = compile(ctx, module, ""); err != nil {
			return nil, fmt.Errorf("not a usable Wasm module: %w", err)
		}
	}
	if cacheErr != nil {
		source.Logger.Warn("cannot cache a compiled plugin, so each start will be slow", "plugin", source.Name, "error", cacheErr)
	}
	return p, nil
}

// firstRuntime keeps the first runtime from being made concurrently with another:
// wazero then stores its own version in a variable that no lock guards.
var firstRuntime sync.Once

// compile compiles a rewritten module, with wazero's cache in dir unless that is empty.
func compile(ctx context.Context, module *rewrite.Module, dir string) (_ *program, err error) {
	p := &program{info: *module}
	p.info.Wasm = nil
	p.users.Store(1)
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the compiler gave up on it: %v", r)
		}
		if err != nil {
			p.close()
		}
	}()
	firstRuntime.Do(func() { _ = wazero.NewRuntime(ctx).Close(ctx) })
	// The features are those that the rewriter decodes.
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2)
	if dir != "" {
		if p.cache, err = wazero.NewCompilationCacheWithDir(dir); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(p.cache)
	}
	// With no allowed hosts or paths, Extism's HTTP and files are off.
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: module.Wasm}}}
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	ctx = experimental.WithFunctionListenerFactory(ctx, experimental.FunctionListenerFactoryFunc(listenForReady))
	p.compiled, err = extism.NewCompiledPlugin(ctx, manifest,
		extism.PluginConfig{RuntimeConfig: config, EnableWasi: true}, hostFunctions(module.Imports))
	if err != nil {
		return nil, err
	}
	return p, nil
}

// retain adds a user, who must close the program, unless the last has closed it already.
func (p *program) retain() bool {
	for {
		if n := p.users.Load(); n == 0 || p.users.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
}

func (p *program) close() {
	if p.users.Add(-1) > 0 {
		return
	}
	if p.compiled != nil {
		p.compiled.Close(context.Background())
	}
	if p.cache != nil {
		p.cache.Close(context.Background())
	}
}
