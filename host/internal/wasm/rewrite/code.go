package rewrite

func (w *rewriter) code(r *reader) []byte {
	n := r.countUpTo(maxFunctions, "functions")
	out := appendU32(make([]byte, 0, len(r.data)+len(r.data)/8), n+1)
	m := newMeter(w)
	counter := valueCounter{meter: m}
	total := 0
	var body []byte
	for i := range n {
		function := &reader{data: r.sized()}
		function.within(len(function.data), maxBody, "bytes in a function")
		locals := w.localDeclarations(function)
		body = m.function(function, append(body[:0], function.since(0)...))
		values, work := counter.count(function, w.functionSignature(int64(len(w.Imports)+i)), locals)
		total += work
		function.within(values, maxValues, "values that the compiler must track in a function; split it")
		function.within(total, baseWork+workPerByte*len(r.data), "values that the compiler must track in a module with this much code; simplify its largest functions")
		if function.err != nil {
			r.fail(function.err)
			break
		}
		out = appendSized(out, body)
	}
	return appendSized(out, []byte{0, opI32Const, 0, opEnd}) // Ready
}

// localDeclarations returns how many locals a function declares.
func (w *rewriter) localDeclarations(r *reader) int {
	locals := 0
	for range r.countUpTo(maxLocals, "local variables in a function") {
		locals += int(r.u32())
		r.valueType()
	}
	w.locals += locals
	if !r.within(locals, maxLocals, "local variables in a function") || !r.within(w.locals, maxTotalLocals, "local variables") {
		return 0
	}
	return locals
}
