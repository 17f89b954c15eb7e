package mcpserver

import "sync"

// A gauge is a count that can be waited on while it is above a limit.
type gauge struct {
	limit int

	mu     sync.Mutex // guards what follows, and is taken after any other lock
	count  int
	fallen chan struct{} // nil unless somebody waits
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count += n
	if g.count <= g.limit && g.fallen != nil {
		close(g.fallen)
		g.fallen = nil
	}
}

// above returns nil if the count is within the limit, and else a channel that is closed once it is.
func (g *gauge) above() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.count > g.limit && g.fallen == nil {
		g.fallen = make(chan struct{})
	}
	return g.fallen
}

func (g *gauge) level() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.count
}
