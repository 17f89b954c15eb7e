package rewrite

import (
	"errors"
	"fmt"
)

// The kinds of imports and exports.
const (
	kindFunc   = 0
	kindGlobal = 3
)

// vector returns a vector of n items, with more appended.
func vector(n int, items []byte, more ...[]byte) []byte {
	out := append(appendU32(nil, n+len(more)), items...)
	for _, item := range more {
		out = append(out, item...)
	}
	return out
}

func (w *rewriter) types(r *reader) []byte {
	n := r.countUpTo(maxTypes, "types")
	start := r.pos
	for range n {
		if r.byte() != typeFunc {
			r.fail(errUnknownType)
		}
		params := r.valueTypes()
		results := r.valueTypes()
		r.within(max(len(params), len(results)), maxArity, "parameters or results in a type")
		w.signatures = append(w.signatures, signature{len(params), len(results)})
		w.entryTypes = append(w.entryTypes, len(params) == 0 && (len(results) == 0 || len(results) == 1 && results[0] == typeI32))
	}
	return vector(n, r.since(start), []byte{typeFunc, 0, 1, typeI32})
}

// declare reads the type of the next function.
func (w *rewriter) declare(r *reader) uint32 {
	index := r.u32()
	if int64(index) >= int64(len(w.entryTypes)) {
		r.fail(fmt.Errorf("it refers to type %d, which it does not have", index))
	}
	w.funcTypes = append(w.funcTypes, index)
	return index
}

func appendImport(out []byte, imp Import, typeIndex uint32) []byte {
	out = appendSized(appendSized(out, imp.Module), imp.Name)
	return appendU32(append(out, kindFunc), typeIndex)
}

func (w *rewriter) imports(r *reader) []byte {
	var items []byte
	n := r.countUpTo(maxImports, "imports")
	for range n {
		imp := Import{Module: string(r.sized()), Name: string(r.sized())}
		if r.byte() != kindFunc {
			r.fail(fmt.Errorf("it imports %.200q, but the host offers only functions", imp))
		}
		redirected := w.redirect(imp)
		w.Imports = append(w.Imports, imp)
		w.slow = append(w.slow, !redirected)
		if redirected {
			imp.Module = Namespace
		}
		items = appendImport(items, imp, w.declare(r))
	}
	return vector(n, items, appendImport(nil, Import{Namespace, Tick}, w.addedType()))
}

func (w *rewriter) functions(r *reader) []byte {
	n := r.countUpTo(maxFunctions, "functions")
	start := r.pos
	for range n {
		w.declare(r)
	}
	return vector(n, r.since(start), appendU32(nil, w.addedType()))
}

// tables gives every table a maximum, since tables lie outside the memory limit.
func (w *rewriter) tables(r *reader) []byte {
	n := r.countUpTo(maxTables, "tables")
	out := appendU32(nil, n)
	for range n {
		share := uint32(maxTableEntries / n)
		element := r.valueType()
		least, most := r.limits()
		if least > share {
			r.fail(fmt.Errorf("it has a table of %d entries; the limit is %d", least, share))
		}
		out = appendU32(appendU32(append(out, element, 1), least), min(most, share))
	}
	return out
}

func (w *rewriter) memories(r *reader) []byte {
	n := r.count()
	if n > 1 {
		r.fail(errors.New("it has more than one memory"))
	}
	if n == 1 {
		w.MemoryPages, _ = r.limits()
	}
	return r.data
}

// constant copies a constant expression.
func (w *rewriter) constant(r *reader, out []byte) []byte {
	for r.err == nil {
		in := r.instruction()
		switch in.op {
		case opEnd:
			return append(out, opEnd)
		case opRefFunc:
			out = appendU32(append(out, opRefFunc), w.reference(r, in.index))
			continue
		case opGlobalGet:
			w.checkGlobal(r, in.index)
		}
		out = append(out, r.since(int(in.start))...)
	}
	return out
}

func (w *rewriter) globalSection(r *reader) []byte {
	var items []byte
	n := r.countUpTo(maxGlobals, "globals")
	for range n {
		valueType := r.valueType()
		mutable := r.byte()
		items = w.constant(r, append(items, valueType, mutable))
		w.mutableGlobals += int(min(mutable, 1))
		w.globals++
	}
	zero := []byte{typeI32, 1 /* mutable */, opI32Const, 0, opEnd}
	return vector(n, items, zero, zero)
}

func (w *rewriter) exports(r *reader) []byte {
	var items []byte
	n := 0
	add := func(name string, kind byte, index uint32) {
		items = appendU32(append(appendSized(items, name), kind), index)
		n++
	}
	for range r.countUpTo(maxExports, "exports") {
		name := string(r.sized())
		kind := r.byte()
		index := r.u32()
		switch kind {
		case kindGlobal:
			w.checkGlobal(r, index)
		case kindFunc:
			moved := w.reference(r, index)
			if r.err == nil && w.entryTypes[w.funcTypes[index]] {
				w.Entries = append(w.Entries, name)
			}
			index = moved
		}
		if name == Start && w.HasStart {
			name += ".main" // a command's main function, which a plugin's host never calls
		}
		add(name, kind, index)
	}
	if w.HasStart {
		add(Start, kindFunc, w.reference(r, w.start))
	}
	add(Ready, kindFunc, w.shift(uint32(len(w.funcTypes))))
	return vector(n, items)
}

func (w *rewriter) elements(r *reader) []byte {
	const passive, explicitTable, expressions = 1, 2, 4
	n := r.countUpTo(maxSegments, "element segments")
	total := 0
	out := appendU32(nil, n)
	for range n {
		flags := r.u32()
		out = appendU32(out, flags)
		if flags&passive == 0 {
			if flags&explicitTable != 0 {
				out = appendU32(out, r.u32())
			}
			out = w.constant(r, out)
		}
		switch {
		case flags&(passive|explicitTable) == 0:
		case flags&expressions != 0:
			out = append(out, r.valueType())
		default:
			out = append(out, r.byte())
		}
		entries := r.count()
		total += entries
		if !r.within(total, maxElements, "elements") {
			break
		}
		out = appendU32(out, entries)
		for range entries {
			if flags&expressions != 0 {
				out = w.constant(r, out)
			} else {
				out = appendU32(out, w.reference(r, r.u32()))
			}
		}
	}
	return out
}

// functionNames returns a name section that has just the functions' names,
// which make a trap's stack trace readable. It is nil if there are none to be had.
func (w *rewriter) functionNames(section []byte) []byte {
	const functionSubsection = 1
	for outer := (reader{data: section}); outer.more(); {
		id := outer.byte()
		r := &reader{data: outer.sized()}
		if id != functionSubsection {
			continue
		}
		n := r.countUpTo(maxImports+maxFunctions, "names")
		names := appendU32(nil, n)
		for range n {
			names = appendSized(appendU32(names, w.function(r, r.u32())), r.sized())
		}
		if r.err == nil {
			return appendSized([]byte{functionSubsection}, names)
		}
	}
	return nil
}
