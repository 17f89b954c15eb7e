// Package rewrite prepares an untrusted Wasm module to run under a deadline.
//
// wazero can interrupt a guest only by leaving Wasm at every loop head, which is
// slow and misses recursion. A rewritten module counts down a global instead,
// and calls the imported function Tick when the count runs out. Rewriting also
// redirects imports, bounds tables, turns the start section into an export, adds
// the export Ready, joins data segments, and drops custom sections other than
// function names.
//
// The rewriter does not validate, which wazero does afterwards. It only makes
// sure that a guest cannot name what was added, and that the module is within limits.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	// Version changes whenever the output for some module does, as outputs are cached.
	Version = "3"
	// Namespace is the module from which Tick and redirected functions are imported.
	Namespace = "shellhost:runtime"
	// Tick takes nothing, and returns as an i32 how many checks may pass before
	// it is called again. It stops the guest by trapping.
	Tick = "tick"
	// Start is the export that takes the place of a start section. It is the one
	// name that the Extism SDK calls without first initializing the guest.
	Start = "_start"
	// Ready is an added export that does nothing but return 0.
	Ready = "shellhost:ready"
)

// Import names an imported function.
type Import struct{ Module, Name string }

func (i Import) String() string { return i.Module + "." + i.Name }

// Module is a rewritten module and what was learned about it.
type Module struct {
	Wasm []byte `json:"-"`
	// Imports are those of the original.
	Imports []Import
	// Entries are the exported functions that Extism can call: those that take
	// nothing, and return an i32 or nothing.
	Entries []string
	// HasStart means that Start must be called before any other export.
	HasStart bool
	// MemoryPages is the initial size of its memory.
	MemoryPages uint32
}

// The sections of a module.
const (
	secCustom = iota
	secType
	secImport
	secFunction
	secTable
	secMemory
	secGlobal
	secExport
	secStart
	secElement
	secCode
	secData
	secDataCount
	sectionCount
)

var sectionOrder = []byte{secType, secImport, secFunction, secTable, secMemory, secGlobal,
	secExport, secStart, secElement, secDataCount, secCode, secData}

const header = "\x00asm\x01\x00\x00\x00"

// rewriter records what earlier sections tell about later ones.
type rewriter struct {
	Module
	redirect func(Import) bool

	entryTypes []bool   // by type: whether Extism can call it
	funcTypes  []uint32 // by function, imports first
	slow       []bool   // by import: whether it may take long without watching the deadline
	slowInRefs bool     // whether call_indirect can reach such an import
	globals    uint32   // how many the original has
	start      uint32
	dataCount  bool // whether code may name data segments

	// These are for the limits.
	signatures             []signature // by type
	mutableGlobals, locals int
}

// Rewrite rewrites a module. Imports for which redirect reports true are taken
// from Namespace, and must watch the deadline themselves if they can be slow.
func Rewrite(wasm []byte, redirect func(Import) bool) (*Module, error) {
	sections, names, err := split(wasm)
	if err != nil {
		return nil, err
	}
	w := &rewriter{redirect: redirect, dataCount: sections[secDataCount] != nil}
	if start := sections[secStart]; start != nil {
		r := reader{data: start}
		w.HasStart = true
		w.start = r.u32()
		if r.err != nil {
			return nil, r.err
		}
	}
	rewriters := [sectionCount]func(*reader) []byte{
		secType: w.types, secImport: w.imports, secFunction: w.functions, secTable: w.tables,
		secMemory: w.memories, secGlobal: w.globalSection, secExport: w.exports,
		secElement: w.elements, secCode: w.code, secData: w.data,
	}
	for _, id := range sectionOrder {
		if rewriters[id] == nil {
			continue
		}
		r := &reader{data: sections[id]}
		if r.data == nil {
			r.data = []byte{0} // an empty vector, which may have to grow
		}
		sections[id] = rewriters[id](r)
		if r.more() {
			r.fail(fmt.Errorf("section %d is longer than its contents", id))
		}
		if r.err != nil {
			return nil, r.err
		}
	}
	sections[secStart] = nil
	w.Wasm = join(sections, w.functionNames(names))
	return &w.Module, nil
}

// join is the inverse of split.
func join(sections [sectionCount][]byte, names []byte) []byte {
	out := []byte(header)
	for _, id := range sectionOrder {
		if sections[id] != nil {
			out = appendSized(append(out, id), sections[id])
		}
	}
	if names != nil {
		out = appendSized(append(out, secCustom), append(appendSized(nil, "name"), names...))
	}
	return out
}

// split returns the body of each standard section, and of the name section.
func split(wasm []byte) (sections [sectionCount][]byte, names []byte, err error) {
	switch {
	case !bytes.HasPrefix(wasm, []byte(header[:4])):
		return sections, nil, errors.New("it is not a WebAssembly binary")
	case !bytes.HasPrefix(wasm, []byte(header)):
		return sections, nil, errors.New("it is not a core module of WebAssembly; build for wasip1, not as a component")
	case len(wasm) > MaxSize:
		return sections, nil, fmt.Errorf("it is past the limit of %d MiB for a module", MaxSize>>20)
	}
	r := reader{data: wasm, pos: len(header)}
	for allowed := sectionOrder; r.more(); {
		id := r.byte()
		body := r.sized()
		if id == secCustom {
			if custom := (reader{data: body}); string(custom.sized()) == "name" {
				names = body[custom.pos:]
			}
		} else if i := slices.Index(allowed, id); i >= 0 {
			sections[id] = body
			allowed = allowed[i+1:]
		} else {
			r.fail(fmt.Errorf("section %d is out of order, or not in WebAssembly 2.0", id))
		}
	}
	return sections, names, r.err
}

// What a module gains comes last among its kind.
func (w *rewriter) addedType() uint32     { return uint32(len(w.entryTypes)) }
func (w *rewriter) tickFunc() uint32      { return uint32(len(w.Imports)) }
func (w *rewriter) fuelGlobal() uint32    { return w.globals }
func (w *rewriter) scratchGlobal() uint32 { return w.globals + 1 }

// function returns the new index of a function: Tick shifts all but the imports.
func (w *rewriter) function(r *reader, index uint32) uint32 {
	if int64(index) >= int64(len(w.funcTypes)) {
		r.fail(fmt.Errorf("it refers to function %d, which it does not have", index))
	}
	return w.shift(index)
}

func (w *rewriter) shift(index uint32) uint32 {
	if index >= w.tickFunc() {
		return index + 1
	}
	return index
}

// reference is function for an index that may end up in a table.
func (w *rewriter) reference(r *reader, index uint32) uint32 {
	w.slowInRefs = w.slowInRefs || w.isSlow(index)
	return w.function(r, index)
}

func (w *rewriter) isSlow(function uint32) bool { return function < w.tickFunc() && w.slow[function] }

// checkGlobal keeps the guest away from the countdown.
func (w *rewriter) checkGlobal(r *reader, index uint32) {
	if index >= w.globals {
		r.fail(fmt.Errorf("it refers to global %d, which it does not have", index))
	}
}
