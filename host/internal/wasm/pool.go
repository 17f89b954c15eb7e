package wasm

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxCalls bounds a pool's calls in flight. One more is refused, not queued,
	// as those ahead of it may wait a minute on their shells.
	maxCalls = 1024
	// maxIdle is how many instances a busy pool keeps between calls.
	maxIdle = 8
	// After trimDelay, a pool keeps one instance, and only if it is no larger than smallMemory.
	trimDelay   = time.Second
	smallMemory = 16 << 20
	// burst is how many calls at once leave garbage that is worth returning when they have ended.
	burst = 32
)

// Pool keeps one client's instances of a module: one for each call in flight,
// since an instance can run only one, and a few for reuse. It is safe for concurrent use.
type Pool struct {
	module *Module
	client Client
	closed atomic.Bool

	mu      sync.Mutex // guards what follows; instances are closed outside it
	calls   int
	peak    int         // of calls, since it was last idle at a trim
	idle    []*instance // the most recently used last
	trimmer *time.Timer // nil unless a trim is due
}

// NewPool returns a pool that shares no instance with any other.
func (m *Module) NewPool(client Client) *Pool { return &Pool{module: m, client: client} }

// Call calls a tool with args, a JSON object or nothing; host answers its host
// functions, on the caller's goroutine. The error is ctx's if that ended the call.
// Any other says how the plugin failed, in words written to follow its name.
func (p *Pool) Call(ctx context.Context, tool string, args json.RawMessage, host HostFunc) (result *Result, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	in, err := p.take()
	if err != nil {
		return nil, err
	}
	defer func() { p.put(in, result != nil) }()
	m := p.module
	if in == nil {
		if in, err = m.newInstance(ctx); err != nil {
			return nil, err
		}
	}
	c := &call{ctx: ctx, host: host, limit: m.source.ComputeTime, pool: p}
	output, err := in.run(c, m.format.call, m.format.callInput(tool, args))
	if err != nil {
		return nil, err
	}
	if result, err = parseResult(output); err != nil {
		return nil, fmt.Errorf("replied nonsense: %w", err)
	}
	return result, nil
}

// take registers a call, and returns an instance for it if one is ready.
func (p *Pool) take() (*instance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed.Load():
		return nil, errClosed
	case p.calls == maxCalls:
		return nil, fmt.Errorf("has %d calls in flight, which is the limit; try again when one has returned", maxCalls)
	}
	p.calls++
	p.peak = max(p.peak, p.calls)
	last := len(p.idle) - 1
	if last < 0 {
		return p.module.spare.Swap(nil), nil
	}
	in := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return in, nil
}

// put ends a call, and keeps its instance if it is healthy. An instance that failed looks alive, but its state cannot be trusted.
func (p *Pool) put(in *instance, healthy bool) {
	p.mu.Lock()
	p.calls--
	keep := healthy && !p.closed.Load() && len(p.idle) < maxIdle
	if keep {
		p.idle = append(p.idle, in)
		if p.trimmer == nil && (len(p.idle) > 1 || !in.isSmall()) {
			p.trimmer = time.AfterFunc(trimDelay, p.shrink)
		}
	}
	p.mu.Unlock()
	if !keep && in != nil {
		in.close()
	}
}

// shrink gives back the memory that a burst of calls took. An idle process does not
// collect garbage, and would keep its largest heap for minutes.
func (p *Pool) shrink() {
	p.trim(true)
	p.mu.Lock()
	over := p.calls == 0 && p.peak >= burst
	if p.calls == 0 {
		p.peak = 0
	}
	p.mu.Unlock()
	if over {
		debug.FreeOSMemory()
	}
}

// trim closes the idle instances, or all but one that is small.
func (p *Pool) trim(keepOne bool) {
	p.mu.Lock()
	surplus := p.idle
	p.idle = nil
	if i := slices.IndexFunc(surplus, (*instance).isSmall); keepOne && i >= 0 {
		p.idle = append(p.idle, surplus[i])
		surplus = slices.Delete(surplus, i, i+1)
	}
	if p.trimmer != nil {
		p.trimmer.Stop()
		p.trimmer = nil
	}
	p.mu.Unlock()
	for _, in := range surplus {
		in.close()
	}
}

// Close frees the pool's instances. It does not wait for calls in flight, which
// fail when they next compute.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.trim(false)
}
