package output

import (
	"bytes"
	"sync"
)

// ChunkSize is small enough for a chunk to stay in the processor's cache between passes.
const ChunkSize = 128 << 10

var chunks = sync.Pool{New: func() any { return new([ChunkSize]byte) }}

// GetChunk returns a buffer from a pool. The caller gives it back with PutChunk.
func GetChunk() *[ChunkSize]byte { return chunks.Get().(*[ChunkSize]byte) }

// PutChunk returns a buffer to the pool.
func PutChunk(buf *[ChunkSize]byte) { chunks.Put(buf) }

// LastIndexByte is bytes.LastIndexByte, but many times faster where b is absent, or is only the first byte, as LF is after a CR.
func LastIndexByte(p []byte, b byte) int {
	if len(p) <= 8 { // The faster search does not pay for its call.
		return bytes.LastIndexByte(p, b)
	}
	if p[0] == b {
		if bytes.IndexByte(p[1:], b) < 0 {
			return 0
		}
	} else if bytes.IndexByte(p, b) < 0 {
		return -1
	}
	return bytes.LastIndexByte(p, b)
}
