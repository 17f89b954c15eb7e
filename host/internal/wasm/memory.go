package wasm

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	pageSize = 64 << 10
	// maxMemory is the most that 32 bits address, less a page so that the size fits them too.
	maxMemory = 4<<30 - pageSize
)

// memory backs an instance's two linear memories, which share one limit. They are
// mapped outside the Go heap, so growing copies nothing, untouched pages cost
// nothing, and closing the instance returns them at once.
type memory struct {
	limit   int64
	mapping []byte
	// kernel holds Extism's blocks, and guest is the plugin's own.
	kernel, guest []byte
	allocated     int
	// refused means that the guest was refused memory in this call.
	refused bool
	abort   func(error)
}

func newMemory(limit int64, abort func(error)) (*memory, error) {
	reserve := int(limit+pageSize-1) &^ (pageSize - 1)
	mapping, err := unix.Mmap(-1, 0, 2*reserve+kernelBase, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	avoidHugePages(mapping)
	return &memory{limit: limit, mapping: mapping, guest: mapping[:0:reserve], kernel: mapping[reserve:reserve], abort: abort}, nil
}

func (m *memory) unmap() {
	_ = unix.Munmap(m.mapping) // it fails only for a slice that was not mapped
	*m = memory{}
}

func (m *memory) used() int64 { return int64(len(m.guest) + len(m.kernel) - kernelBase) }

func (m *memory) exhausted() error {
	return fmt.Errorf("ran out of memory: its memory is %s", size(m.limit))
}

func (m *memory) growGuest(size uint64) []byte {
	if !m.grow(&m.guest, size) {
		m.refused = true
		return nil
	}
	return m.guest
}

// growKernel never refuses: the kernel would answer with offset 0, and the SDK
// would take that for a block and write over the kernel's state.
func (m *memory) growKernel(size uint64) []byte {
	if !m.grow(&m.kernel, size) {
		m.abort(m.exhausted())
	}
	return m.kernel
}

func (m *memory) grow(linear *[]byte, size uint64) bool {
	if m.used()+int64(size)-int64(len(*linear)) > m.limit {
		return false
	}
	*linear = (*linear)[:size]
	return true
}

// growFunc is an experimental.LinearMemory that leaves freeing to unmap, as wazero
// may free a memory while an import still holds a slice of it.
type growFunc func(size uint64) []byte

func (f growFunc) Reallocate(size uint64) []byte { return f(size) }
func (f growFunc) Free()                         {}

// size formats a number of bytes as the configuration would have it.
func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.4gKiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.4gMiB", float64(bytes)/(1<<20))
}
