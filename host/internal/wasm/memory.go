package wasm

import (
	"fmt"
	"sync/atomic"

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
	limit int64
	// mapping reserves all that both may grow to. Where address space is scarce it is
	// nil: each is then a mapping of its own, up to its capacity, and may move as it grows.
	mapping []byte
	// kernel contains Extism's blocks, and guest is the plugin's own.
	kernel, guest []byte
	allocated     int
	// refused means that the guest was refused memory in this call.
	refused bool
	// shortage is why the system refused the latest growth, if it did.
	shortage error
	abort    func(error)
}

// newMemory returns memory for a guest that begins with initial bytes.
func newMemory(limit, initial int64, abort func(error)) (_ *memory, err error) {
	m := &memory{limit: limit, abort: abort}
	if !isSpaceLimited() {
		reserve := int(limit+pageSize-1) &^ (pageSize - 1)
		if m.mapping, err = mapPages(2*reserve + kernelBase); err == nil {
			m.guest = m.mapping[:0:reserve]
			m.kernel = m.mapping[reserve:reserve]
			return m, nil
		}
	}
	// The initial sizes are mapped now, because wazero cannot handle a failure to allocate them.
	if m.kernel, err = enlarge(nil, kernelBase); err == nil {
		m.guest, err = enlarge(nil, int(max(initial, pageSize)))
	}
	if err != nil {
		m.unmap()
		return nil, err
	}
	m.kernel = m.kernel[:0]
	m.guest = m.guest[:0]
	return m, nil
}

func mapPages(size int) ([]byte, error) {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err == nil {
		avoidHugePages(mapping)
	}
	return mapping, err
}

// enlarged is the size of all the mappings that enlarge has made. Up to smallShare
// they skip checkRoom, because that little space would be of no use to Go's heap.
var enlarged atomic.Int64

const smallShare = 32 << 20

// enlarge returns a mapping of this size, which takes the place and the contents of old, if there is one.
func enlarge(old []byte, size int) (mapping []byte, err error) {
	more := int64(size - len(old))
	if enlarged.Load()+more > smallShare {
		if err := checkRoom(more); err != nil {
			return nil, err
		}
	}
	if old == nil {
		mapping, err = mapPages(size)
	} else {
		mapping, err = remap(old, size)
	}
	if err != nil {
		return nil, fmt.Errorf("the system gave the host no more (%w); check ulimit -v, ulimit -d and vm.overcommit_memory", err)
	}
	enlarged.Add(more)
	return mapping, nil
}

func (m *memory) unmap() {
	// Munmap fails only for a slice that was not mapped.
	if m.mapping != nil {
		_ = unix.Munmap(m.mapping)
	} else {
		enlarged.Add(-int64(cap(m.kernel) + cap(m.guest)))
		_ = unix.Munmap(m.kernel[:cap(m.kernel)])
		_ = unix.Munmap(m.guest[:cap(m.guest)])
	}
	*m = memory{}
}

func (m *memory) used() int64 { return int64(len(m.guest) + len(m.kernel) - kernelBase) }

func (m *memory) exhausted() error {
	if m.shortage != nil {
		return fmt.Errorf("ran out of memory: %w", m.shortage)
	}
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
	m.shortage = nil
	if m.used()+int64(size)-int64(len(*linear)) > m.limit {
		return false
	}
	if size > uint64(cap(*linear)) {
		var larger []byte
		larger, m.shortage = enlarge((*linear)[:cap(*linear)], int(size))
		if m.shortage != nil {
			return false
		}
		*linear = larger
	}
	*linear = (*linear)[:size]
	return true
}

// growFunc is an experimental.LinearMemory that leaves freeing to unmap, as wazero
// may free a memory while an import still uses a slice of it.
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
