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
	mu       sync.Mutex // guards programs
	programs map[[sha256.Size]byte]*program
}

// get returns the program of a module, which the caller must close, or nil.
func (c *CodeCache) get(wasm []byte) *program {
	if c == nil {
		return nil
	}
	key := sha256.Sum256(wasm)
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.programs[key]; p != nil {
		return p.share()
	}
	return nil
}

func (c *CodeCache) put(wasm []byte, p *program) {
	if c == nil {
		return
	}
	key := sha256.Sum256(wasm)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.programs == nil {
		c.programs = map[[sha256.Size]byte]*program{}
	}
	if c.programs[key] == nil {
		c.programs[key] = p.share()
	}
}

// Clear empties the cache. Code that a Module still uses is freed when that is closed.
func (c *CodeCache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.programs {
		p.close()
	}
	c.programs = nil
}
