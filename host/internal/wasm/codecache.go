package wasm

import (
	"crypto/sha256"
	"sync"
)

// CodeCache keeps machine code in memory, so that loading a module again costs
// neither compiling it nor reading it from disk. Code has no state or settings,
// so the Modules that share it are still apart. The zero value is ready for use,
// and a nil *CodeCache keeps nothing. It is safe for concurrent use.
type CodeCache struct {
	programs sync.Map // of a module's SHA-256 to its *program
}

// get returns the program of a module, which the caller must close, or nil.
func (c *CodeCache) get(wasm []byte) *program {
	if c == nil {
		return nil
	}
	if p, ok := c.programs.Load(sha256.Sum256(wasm)); ok && p.(*program).retain() {
		return p.(*program)
	}
	return nil
}

func (c *CodeCache) put(wasm []byte, p *program) {
	if c != nil && p.retain() {
		if old, replaced := c.programs.Swap(sha256.Sum256(wasm), p); replaced {
			old.(*program).close()
		}
	}
}

// Clear empties the cache. Code that a Module still uses is freed when that is closed.
func (c *CodeCache) Clear() {
	for key := range c.programs.Range {
		if p, ok := c.programs.LoadAndDelete(key); ok {
			p.(*program).close()
		}
	}
}
