package rewrite

// A signature is how many parameters and results a type has.
type signature struct{ params, results int }

// A valueCounter estimates the values that the compiler must track in a function beyond those
// that its instructions name one by one. It spends some hundred bytes on each: on
// the operands of calls, blocks and branches, on every mutable global after a call, and
// on every local and operand that is alive at the start of a block.
type valueCounter struct {
	*meter
	scopes []scope
	setIn  []int // by local: the stretch of code that last set it, or carried
	// stretch numbers the runs of code without a branch or a label.
	stretch int

	height                  int // of the operand stack
	loops, deepest          int // the loops that are open, and the most that were
	blocks, carried, values int
}

// A scope is an open block, loop or if.
type scope struct {
	signature
	base   int // the height of the stack beneath its parameters
	isLoop bool
}

// carried marks a local that some stretch of code reads before it has set it.
const carried = -1

// A value that is passed takes code to move it, so it weighs more than one that only stays alive.
const passedWeight, callWeight = 4, 8

// count returns the values of the function that the meter has just decoded. Its work
// adds, in the same unit, the time that grows with the square of its blocks and of its loops' depth.
func (c *valueCounter) count(r *reader, own signature, locals int) (values, work int) {
	c.scopes = append(c.scopes[:0], scope{signature: signature{results: own.results}})
	c.setIn = append(c.setIn[:0], make([]int, own.params+locals)...)
	*c = valueCounter{meter: c.meter, scopes: c.scopes, setIn: c.setIn, stretch: 1, values: own.params + own.results}
	for i := 0; i < len(c.code) && r.err == nil; i++ {
		c.step(r, i)
	}
	r.within(c.blocks, maxBlocks, "blocks and branches in a function")
	values = c.values + c.blocks*c.carried
	return values, values + c.blocks*c.blocks/256 + c.deepest*c.deepest*c.carried
}

func (c *valueCounter) step(r *reader, i int) {
	switch in := c.code[i]; in.op {
	case opBlock, opLoop, opIf:
		s := scope{signature: c.blockType(r, in), isLoop: in.op == opLoop}
		if in.op == opIf {
			c.height--
		}
		if s.isLoop {
			c.loops++
			c.deepest = max(c.deepest, c.loops)
			r.within(c.loops, maxLoopDepth, "loops within one another")
		}
		s.base = c.height - s.params
		c.scopes = append(c.scopes, s)
		c.beginBlock(s.params + s.results)
	case opElse:
		top := c.scopes[len(c.scopes)-1]
		c.height = top.base + top.params
		c.stretch++
	case opEnd:
		top := c.scopes[len(c.scopes)-1]
		if top.isLoop {
			c.loops--
		}
		c.scopes = c.scopes[:len(c.scopes)-1]
		c.height = top.base + top.results
		c.stretch++
	case opBr, opBrIf, opBrTable:
		for _, label := range c.targets(r, i) {
			target := c.scopes[len(c.scopes)-1-int(label)]
			c.beginBlock(max(target.params, target.results))
		}
		if in.op != opBr {
			c.height--
		}
	case opReturn:
		c.values += passedWeight * c.scopes[0].results
	case opCall, opCallIndirect:
		callee := c.callee(r, in)
		c.values += callWeight + passedWeight*(callee.params+callee.results) + c.mutableGlobals
		c.height += callee.results - callee.params
	case opLocalGet, opLocalSet, opLocalTee:
		c.useLocal(in)
		fallthrough
	default:
		c.height += stackEffect(in.op)
	}
	c.height = max(c.height, 0)
}

func (c *valueCounter) beginBlock(operands int) {
	c.blocks++
	c.stretch++
	c.values += passedWeight*operands + c.height
}

func (c *valueCounter) useLocal(in instruction) {
	if int64(in.index) >= int64(len(c.setIn)) || c.setIn[in.index] == carried {
		return
	}
	if in.op != opLocalGet {
		c.setIn[in.index] = c.stretch
	} else if c.setIn[in.index] != c.stretch {
		c.setIn[in.index] = carried
		c.carried++
	}
}

// signatureOf leaves an index that is out of range for wazero to refuse.
func (w *rewriter) signatureOf(typeIndex int64) signature {
	if typeIndex < 0 || typeIndex >= int64(len(w.signatures)) {
		return signature{}
	}
	return w.signatures[typeIndex]
}

func (c *valueCounter) blockType(r *reader, in instruction) signature {
	immediate := reader{data: r.data[in.start+1 : in.end]}
	index := immediate.signed()
	if index < 0 && in.index != typeVoid {
		return signature{results: 1}
	}
	return c.signatureOf(index)
}

func (c *valueCounter) callee(r *reader, in instruction) signature {
	if in.op == opCall {
		return c.functionSignature(int64(in.index))
	}
	immediate := reader{data: r.data[in.start+1 : in.end]}
	s := c.signatureOf(int64(immediate.u32()))
	s.params++ // for the index into the table
	return s
}

func (w *rewriter) functionSignature(function int64) signature {
	if function >= int64(len(w.funcTypes)) {
		return signature{}
	}
	return w.signatureOf(int64(w.funcTypes[function]))
}

// stackEffect returns by how much a plain instruction raises the operand stack.
// Where that depends on more than its first byte, it returns the most.
func stackEffect(op byte) int {
	between := func(first, last byte) bool { return first <= op && op <= last }
	switch {
	case op == opLocalGet, op == opGlobalGet, op == opMemorySize, between(opI32Const, opF64Const), op == opRefNull, op == opRefFunc:
		return 1
	case op == opDrop, op == opLocalSet, op == opGlobalSet,
		between(0x46, 0x4f), between(0x51, 0x66), // comparisons
		between(0x6a, 0x78), between(0x7c, 0x8a), between(0x92, 0x98), between(0xa0, 0xa6): // arithmetic on two operands
		return -1
	case op == opSelect, op == opSelectTyped, op == opTableSet, between(0x36, 0x3e): // stores
		return -2
	case op == opBulk:
		return -3
	}
	return 0
}
