package wasm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero/api"
)

// maxOutput bounds what a plugin may return from one call.
const maxOutput = 32 << 20

// block is a range of the kernel's memory.
type block struct{ offset, size uint64 }

func (b block) contains(offset, size uint64) bool {
	return offset >= b.offset && size <= b.size && offset-b.offset <= b.size-size
}

// kernel stands between a guest and the Extism kernel, which allocates the blocks
// that guest and host exchange.
//
// That kernel is Wasm with no deadline checks, and keeps its list of blocks between
// the blocks themselves: one stray store could make it loop for good. So the live
// blocks are recorded here too, and a guest may write only inside them.
type kernel struct {
	module             api.Module
	alloc, free, reset api.Function
	stack              [1]uint64

	blocks []block // by offset
	last   block   // the one last written to
	// Of the call in flight. failure is the offset of its error message, or 0.
	input, output block
	failure       uint64
}

// forget clears the record of blocks. It must be called whenever the kernel is reset.
func (k *kernel) forget() {
	k.blocks = k.blocks[:0]
	k.last = block{}
	k.input = block{}
	k.output = block{}
	k.failure = 0
}

func (k *kernel) find(offset uint64) (int, bool) {
	return slices.BinarySearchFunc(k.blocks, offset, func(b block, offset uint64) int { return cmp.Compare(b.offset, offset) })
}

// callKernel checks the deadline first, as the kernel takes time in proportion to its blocks.
func (in *instance) callKernel(function api.Function, argument uint64) uint64 {
	in.check()
	stack := &in.kernel.stack
	stack[0] = argument
	if err := function.CallWithStack(context.Background(), stack[:]); err != nil {
		in.abort(cmp.Or(in.aborted, fmt.Errorf("broke the Extism kernel: %w", err)))
	}
	return stack[0]
}

// reset frees every block.
func (in *instance) reset() {
	in.kernel.forget()
	in.callKernel(in.kernel.reset, 0)
}

// alloc returns a new block, or 0 for an empty one.
func (in *instance) alloc(size uint64) uint64 {
	if size == 0 {
		return 0
	}
	// The kernel counts in signed 32 bits in places.
	if size > uint64(in.memory.limit) || size+uint64(len(in.memory.kernel)) >= 1<<31 {
		in.abort(in.memory.exhausted())
	}
	k := &in.kernel
	offset := in.callKernel(k.alloc, size)
	if offset == 0 {
		in.abort(in.memory.exhausted())
	}
	i, _ := k.find(offset)
	k.blocks = slices.Insert(k.blocks, i, block{offset, size})
	return offset
}

// free ignores an offset at which no block starts, as Extism does.
func (in *instance) free(offset uint64) {
	k := &in.kernel
	if i, ok := k.find(offset); ok {
		k.blocks = slices.Delete(k.blocks, i, i+1)
		k.last = block{}
		in.callKernel(k.free, offset)
	}
}

// block returns a view of the block that starts at offset, or nil.
func (in *instance) block(offset uint64) []byte {
	i, ok := in.kernel.find(offset)
	if !ok {
		return nil
	}
	return in.readable(offset, in.kernel.blocks[i].size)
}

// newBlock returns the offset of a copy of data.
func (in *instance) newBlock(data []byte) uint64 {
	offset := in.alloc(uint64(len(data)))
	copy(in.readable(offset, uint64(len(data))), data)
	return offset
}

// readable returns a view of any part of the kernel's memory, which has nothing but this instance's data.
func (in *instance) readable(offset, size uint64) []byte {
	if !(block{0, uint64(len(in.memory.kernel))}).contains(offset, size) {
		in.abort(fmt.Errorf("used a bad offset: %d bytes at %d lie outside Extism's memory", size, offset))
	}
	return in.memory.kernel[offset : offset+size]
}

// writable returns a view of a part of one live block.
func (in *instance) writable(offset, size uint64) []byte {
	if k := &in.kernel; !k.last.contains(offset, size) {
		i, exact := k.find(offset)
		if !exact {
			i--
		}
		if i < 0 || !k.blocks[i].contains(offset, size) {
			in.abort(fmt.Errorf("used a bad offset: it wrote %d bytes at %d, outside any block that it allocated", size, offset))
		}
		k.last = k.blocks[i]
	}
	return in.readable(offset, size)
}

// own returns a view of a part of the guest's own memory.
func (in *instance) own(address, size uint64) []byte {
	if !(block{0, uint64(len(in.memory.guest))}).contains(address, size) {
		in.abort(fmt.Errorf("used a bad address: %d bytes at %d lie outside its memory", size, address))
	}
	return in.memory.guest[address : address+size]
}

func (in *instance) setOutput(offset, length uint64) {
	if length > maxOutput {
		in.abort(fmt.Errorf("replied with %s, but the limit is %s", size(int64(min(length, 1<<62))), size(maxOutput)))
	}
	in.readable(offset, length)
	in.kernel.output = block{offset, length}
}
