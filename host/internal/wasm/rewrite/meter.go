package rewrite

import (
	"errors"
	"slices"
)

// Costs are in instructions.
const (
	// maxSpan is the most that any path through a function costs between two checks.
	maxSpan = 512
	// smallFunction is the most that a function may cost and have no check. A call
	// costs more than that, so it pays for such a function, which can call no other.
	smallFunction = 48
	callCost      = smallFunction + 1
	// smallBulk is the most bytes or entries that a bulk instruction may handle at
	// the cost of a call. Before a larger one, the guest calls Tick.
	smallBulk = 4096
)

var errNesting = errors.New("its blocks and branches do not match")

// meter puts checks into functions: at the head of each loop that repeats, near the
// entry of each function that is not small, wherever a path grows past maxSpan, and
// on the way out after a call, so that a million frames cannot unwind without one.
type meter struct {
	*rewriter
	check, tick, bulk []byte

	// Kept from one function to the next to save allocations.
	code   []instruction
	repeat []bool // by instruction: whether some branch goes back to this loop
	frames []frame
	labels []uint32
}

// frame is an open block, loop or if.
type frame struct {
	at          int  // its instruction, or -1 for the function itself
	entry, exit span // at its start and at its end
	// dispatch is the br_table with which a loop begins, or 0; see shortcut.
	dispatch int
	targets  []uint32
}

// span describes the paths that lead from the last checks to some point.
type span struct {
	cost   int  // of the costliest
	called bool // whether any has called a function of the guest's
}

func (s span) merge(other span) span { return span{max(s.cost, other.cost), s.called || other.called} }

func newMeter(w *rewriter) *meter {
	get := func(global uint32) []byte { return appendU32([]byte{opGlobalGet}, global) }
	set := func(global uint32) []byte { return appendU32([]byte{opGlobalSet}, global) }
	fuel := w.fuelGlobal()
	scratch := w.scratchGlobal()
	call := appendU32([]byte{opCall}, w.tickFunc())
	m := &meter{rewriter: w, tick: slices.Concat(call, []byte{opDrop})}
	// fuel = fuel != 0 ? fuel-1 : tick()
	m.check = slices.Concat(get(fuel), []byte{opIf, typeI32}, get(fuel), []byte{opI32Const, 1, opI32Sub, opElse},
		call, []byte{opEnd}, set(fuel))
	// if the count on top of the stack > smallBulk { tick() }
	m.bulk = slices.Concat(set(scratch), get(scratch), appendI32([]byte{opI32Const}, smallBulk),
		[]byte{opI32GtU, opIf, typeVoid}, m.tick, []byte{opEnd}, get(scratch))
	return m
}

func cost(op byte) int {
	switch op {
	case opBlock, opLoop, opElse, opEnd:
		return 0
	case opCall, opCallIndirect, opBulk, opMemoryGrow, opRefFunc:
		return callCost
	}
	return 1
}

// function appends the metered code of the function that r reads.
func (m *meter) function(r *reader, out []byte) []byte {
	total := m.decode(r)
	if r.err != nil {
		return out
	}
	// The entry check waits until the first branch, as a loop's check may come first and do for both.
	owed := total > smallFunction
	s := span{cost: maxSpan - smallFunction}
	check := func() {
		out = append(out, m.check...)
		s = span{}
		owed = false
	}
	m.frames = append(m.frames[:0], frame{at: -1})
	for i, in := range m.code {
		branches := in.op == opIf || in.op == opBr || in.op == opBrIf || in.op == opBrTable
		if s.cost+cost(in.op) > maxSpan || owed && branches || s.called && m.leaves(r, i) {
			check()
		}
		out = m.copy(r, i, out)
		calls := in.op == opCallIndirect || in.op == opCall && in.index >= m.tickFunc()
		s = m.follow(r, i, span{s.cost + cost(in.op), s.called || calls})
		if m.repeat[i] {
			check()
		}
	}
	return out
}

// decode fills m.code and m.repeat, and returns the cost of all the instructions.
func (m *meter) decode(r *reader) (total int) {
	m.code = m.code[:0]
	m.repeat = m.repeat[:0]
	m.frames = append(m.frames[:0], frame{at: -1})
	for len(m.frames) > 0 && r.err == nil {
		i := len(m.code)
		in := r.instruction()
		m.code = append(m.code, in)
		m.repeat = append(m.repeat, false)
		total += cost(in.op)
		switch in.op {
		case opBlock, opLoop, opIf:
			m.frames = append(m.frames, frame{at: i})
		case opEnd:
			m.frames = m.frames[:len(m.frames)-1]
		case opBrTable:
			m.noteDispatch(r, i)
		case opBr:
			m.shortcut(i)
		}
		for _, label := range m.targets(r, i) {
			if f := m.frame(label); f == nil {
				r.fail(errNesting)
			} else if m.isLoop(f) {
				m.repeat[f.at] = true
			}
		}
	}
	if r.more() {
		r.fail(errNesting)
	}
	return total
}

// frame returns the frame that a label names, or nil.
func (m *meter) frame(label uint32) *frame {
	if int64(label) >= int64(len(m.frames)) {
		return nil
	}
	return &m.frames[len(m.frames)-1-int(label)]
}

func (m *meter) isLoop(f *frame) bool { return f.at >= 0 && m.code[f.at].op == opLoop }

// targets returns the labels to which instruction i may branch. They last until the next call.
func (m *meter) targets(r *reader, i int) []uint32 {
	m.labels = m.labels[:0]
	switch in := m.code[i]; in.op {
	case opBr, opBrIf:
		m.labels = append(m.labels, in.index)
	case opBrTable:
		table := reader{data: r.data[in.start+1 : in.end]}
		for range table.count() + 1 {
			m.labels = append(m.labels, table.u32())
		}
	}
	return m.labels
}

// leaves reports whether instruction i may return from the function.
func (m *meter) leaves(r *reader, i int) bool {
	return m.code[i].op == opReturn || i == len(m.code)-1 || slices.Contains(m.targets(r, i), uint32(len(m.frames)-1))
}

// follow takes the span up to and including instruction i, and returns the span
// at the next instruction, over all the paths that lead there.
func (m *meter) follow(r *reader, i int, s span) span {
	for _, label := range m.targets(r, i) {
		if f := m.frame(label); !m.isLoop(f) {
			f.exit = f.exit.merge(s)
		}
	}
	top := m.frame(0)
	switch m.code[i].op {
	case opBlock, opLoop:
		m.frames = append(m.frames, frame{at: i})
	case opIf:
		m.frames = append(m.frames, frame{at: i, entry: s})
	case opElse:
		top.exit = top.exit.merge(s)
		s = top.entry
		top.entry = span{}
	case opEnd:
		s = s.merge(top.entry).merge(top.exit)
		m.frames = m.frames[:len(m.frames)-1]
	case opBr, opBrTable, opReturn, opUnreachable:
		s = span{}
	}
	return s
}

// copy appends instruction i, with whatever must change in it or surround it.
func (m *meter) copy(r *reader, i int, out []byte) []byte {
	in := m.code[i]
	switch in.op {
	case opBr:
		return appendU32(append(out, opBr), in.index)
	case opRefFunc:
		return appendU32(append(out, opRefFunc), m.rewriter.function(r, in.index))
	case opCall:
		if m.isSlow(in.index) {
			out = append(out, m.tick...)
		}
		return appendU32(append(out, opCall), m.rewriter.function(r, in.index))
	case opCallIndirect:
		if m.slowInRefs {
			out = append(out, m.tick...)
		}
	case opBulk:
		if i == 0 || m.code[i-1].op != opI32Const || m.code[i-1].index > smallBulk {
			out = append(out, m.bulk...)
		}
	case opGlobalGet, opGlobalSet:
		m.checkGlobal(r, in.index)
	}
	return append(out, r.data[in.start:in.end]...)
}
