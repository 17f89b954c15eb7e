package rewrite

import "errors"

// The opcodes that the rewriter reads or writes.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32GtU       = 0x4b
	opI32Sub       = 0x6b
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd

	// opBulk is no real opcode. It stands for every instruction whose work
	// grows with the count on top of the stack, such as memory.fill.
	opBulk = 0xff

	typeVoid = 0x40
	typeFunc = 0x60
	typeI32  = 0x7f
)

var errUnknownOpcode = errors.New("it uses an instruction that is not in WebAssembly 2.0")

var errUnknownType = errors.New("it uses a type that is not in WebAssembly 2.0")

// instruction is one decoded instruction: code[start:end].
type instruction struct {
	start, end int32
	// index is the label, function, local or global that it names; or the value
	// of an i32.const; or, for a block, typeVoid if it has no operands or results.
	index uint32
	op    byte
}

// instruction decodes any instruction of WebAssembly 2.0.
func (r *reader) instruction() instruction {
	in := instruction{start: int32(r.pos)}
	in.op = r.byte()
	switch in.op {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		switch blockType := r.signed(); {
		case blockType == typeVoid-0x80:
			in.index = typeVoid
		case blockType < 0 && !isValueType(byte(blockType+0x80)):
			r.fail(errUnknownType)
		}
	case opBr, opBrIf, opCall, opRefFunc, opLocalGet, opLocalSet, opLocalTee,
		opGlobalGet, opGlobalSet, opTableGet, opTableSet, opMemorySize, opMemoryGrow:
		in.index = r.u32()
	case opBrTable:
		r.skipNumbers(r.count() + 1)
	case opCallIndirect:
		r.skipNumbers(2)
	case opSelectTyped:
		r.valueTypes()
	case opI32Const:
		in.index = uint32(r.signed())
	case opI64Const:
		r.signed()
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opRefNull:
		r.valueType()
	case opMisc:
		if r.miscInstruction() {
			in.op = opBulk
		}
	case opVector:
		r.vectorInstruction()
	default:
		switch {
		case 0x28 <= in.op && in.op <= 0x3e: // loads and stores
			r.skipNumbers(2)
		case in.op < 0x45 || in.op > 0xc4: // arithmetic, which has no immediates
			r.fail(errUnknownOpcode)
		}
	}
	in.end = int32(r.pos)
	return in
}

func (r *reader) miscInstruction() (bulk bool) {
	switch r.u32() {
	case 0, 1, 2, 3, 4, 5, 6, 7: // saturating conversions
	case 9, 13, 15, 16: // data.drop, elem.drop, table.grow, table.size
		r.u32()
	case 11, 17: // memory.fill, table.fill
		r.u32()
		return true
	case 8, 10, 12, 14: // memory.init, memory.copy, table.init, table.copy
		r.skipNumbers(2)
		return true
	default:
		r.fail(errUnknownOpcode)
	}
	return false
}

func (r *reader) vectorInstruction() {
	// wazero takes the opcode's first byte for all of it, and a second, which
	// must be 1, for a nop. Any other spelling could hide a loop from one of us.
	op := r.byte()
	if op >= 0x80 && r.byte() != opNop {
		r.fail(errNumber)
	}
	switch {
	case op <= 0x0b, op == 0x5c, op == 0x5d: // loads and stores
		r.skipNumbers(2)
	case op <= 0x0d: // v128.const, i8x16.shuffle
		r.bytes(16)
	case 0x15 <= op && op <= 0x22: // a lane
		r.byte()
	case 0x54 <= op && op <= 0x5b: // a load or store of a lane
		r.skipNumbers(2)
		r.byte()
	}
}

func (r *reader) skipNumbers(n int) {
	for range n {
		r.u32()
	}
}

func isValueType(t byte) bool { return 0x7b <= t && t <= 0x7f || t == 0x70 || t == 0x6f }

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.fail(errUnknownType)
	}
	return t
}

func (r *reader) valueTypes() []byte {
	n := r.count()
	start := r.pos
	for range n {
		r.valueType()
	}
	return r.since(start)
}
