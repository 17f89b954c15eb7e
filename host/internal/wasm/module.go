// Package wasm runs plugins. It is the only code that touches Extism and wazero:
// it compiles a module, keeps its instances, and speaks the tool formats.
//
// docs/runtime.md gives the reasons for what is unusual here.
package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/wasm/rewrite"
)

// MaxSize is the size of the largest module.
const MaxSize = rewrite.MaxSize

const (
	defaultMemory      = 256 << 20
	defaultComputeTime = 30 * time.Second
	// leastListTime keeps a tight ComputeTime from failing a load on a busy machine.
	leastListTime = 2 * time.Second
)

var errClosed = errors.New("was closed")

// Source is a module and the limits that it runs under.
type Source struct {
	// Name is the plugin's, for the log.
	Name string
	Wasm []byte
	// Config is its Extism configuration, which the host's own keys override.
	Config map[string]string
	// Memory bounds each instance, in bytes. Zero means 256 MiB.
	Memory int64
	// ComputeTime bounds each call, less its time in a HostFunc. Zero means 30 seconds.
	ComputeTime time.Duration
	// CacheDir is where compiled modules are kept, in a folder of their own. Empty means no cache.
	CacheDir string
	// Code is consulted before CacheDir, and stores the module's code. It may be nil.
	Code *CodeCache
	// Logger gets what the plugin logs or prints. Nil discards it.
	Logger *slog.Logger
}

// HostFunc answers a plugin's call of abi.FuncStart, FuncMessage or FuncList.
// The request is nil if the plugin passed a bad offset. One that is longer than
// abi.MaxRequest is not copied, and must not be kept.
type HostFunc func(ctx context.Context, function string, request []byte) (reply []byte)

// Module is a compiled plugin. It is safe for concurrent use.
type Module struct {
	source  Source // with defaults, and without Wasm
	program *program
	format  format
	tools   []Tool

	// spare is the instance that listed the tools. It has seen no client, so the first may have it.
	spare  atomic.Pointer[instance]
	closed atomic.Bool
}

// Load compiles a module, and lists and checks its tools. An error's text is
// written to follow the plugin's name and a colon.
func Load(ctx context.Context, source Source) (*Module, error) {
	source.Memory = min(cmp.Or(source.Memory, defaultMemory), maxMemory)
	source.ComputeTime = cmp.Or(source.ComputeTime, defaultComputeTime)
	source.Logger = cmp.Or(source.Logger, slog.New(slog.DiscardHandler))
	config := make(map[string]string)
	maps.Copy(config, source.Config)
	config[abi.VersionKey] = abi.Version
	source.Config = config

	program := source.Code.get(source.Wasm)
	if program == nil {
		program = restore(ctx, source)
		if program == nil {
			var err error
			if program, err = build(ctx, source); err != nil {
				return nil, cmp.Or(ctx.Err(), err)
			}
		}
		source.Code.put(source.Wasm, program)
	}
	source.Wasm = nil
	m := &Module{source: source, program: program}
	if err := m.listTools(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Module) listTools(ctx context.Context) (err error) {
	if m.format, err = formatOf(m.program.info.Entries); err != nil {
		return err
	}
	if m.ReportsProgress() {
		m.format.suffix = strings.Replace(m.format.suffix, callContext, progressContext, 1)
	}
	if least := int64(m.program.info.MemoryPages) * pageSize; least > m.source.Memory {
		return fmt.Errorf("it needs %s of memory to start, but its memory is %s; raise that", size(least), size(m.source.Memory))
	}
	in, err := m.newInstance(ctx)
	if err != nil {
		return err
	}
	listing := &call{ctx: ctx, host: noShells, limit: max(m.source.ComputeTime, leastListTime)}
	output, err := in.run(listing, m.format.list, []byte(m.format.listInput))
	if listing.wantedClient {
		in.close() // It may remember that it had no workspace.
	} else {
		m.spare.Store(in)
	}
	if errors.Is(err, errInternals) {
		return err
	} else if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s %w", m.format.list, err))
	}
	m.tools, err = parseTools(output)
	return err
}

func noShells(context.Context, string, []byte) []byte {
	return []byte(`{"error":"a plugin has no shells while it lists its tools","code":"` + abi.CodeDenied + `"}`)
}

// Tools returns the plugin's tools, in its order.
func (m *Module) Tools() []Tool { return slices.Clone(m.tools) }

// Imports returns what the module imports, each as "module.name".
func (m *Module) Imports() (names []string) {
	for _, imp := range m.program.info.Imports {
		if !slices.Contains(names, imp.String()) {
			names = append(names, imp.String())
		}
	}
	return names
}

// ReportsProgress reports whether the module imports notify_progress.
func (m *Module) ReportsProgress() bool {
	return slices.Contains(m.program.info.Imports, rewrite.Import{Module: abi.Namespace, Name: funcProgress})
}

// Close frees the module's code, once its pools have been closed too.
func (m *Module) Close() {
	if m.closed.Swap(true) {
		return
	}
	if in := m.spare.Swap(nil); in != nil {
		in.close()
	}
	m.program.close()
}
