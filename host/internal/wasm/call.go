package wasm

import (
	"context"
	"fmt"
	"math"
	"time"
)

const (
	// checksPerTick is how many of the rewriter's checks pass between two readings of the
	// clock: a few microseconds' worth in most code, and milliseconds in the worst.
	checksPerTick = 4096
	// hostCharge is the most that one HostFunc counts as computing. If it
	// were zero, a plugin could spin on shell_list for many times its limit.
	hostCharge = 100 * time.Microsecond
)

// call is one call of an export, and its clock. Time runs while the guest
// computes or sleeps, and is paused while a HostFunc waits.
type call struct {
	ctx   context.Context
	host  HostFunc
	limit time.Duration
	pool  *Pool // nil while tools are listed
	// wantedClient means that the guest has asked for something that differs between clients.
	wantedClient bool
	// hadTemp means that the call has asked for the TMPDIR before.
	hadTemp bool

	began    time.Time
	deadline time.Duration // after began
}

func (c *call) begin() {
	c.began = time.Now()
	c.deadline = c.limit
}

// stopped returns why the guest may not go on, or nil.
func (c *call) stopped() error {
	switch {
	case time.Since(c.began) > c.deadline:
		return fmt.Errorf("ran out of time: its computeTime is %v", c.limit)
	case c.pool != nil && c.pool.closed.Load():
		return errClosed
	}
	return c.ctx.Err()
}

// computed returns how much of its limit the call has used.
func (c *call) computed() time.Duration {
	return time.Since(c.began) - (c.deadline - c.limit)
}

// ask calls the HostFunc with the clock stopped.
func (c *call) ask(function string, request []byte) []byte {
	asked := time.Now()
	reply := c.host(c.ctx, function, request)
	c.excuse(asked)
	return reply
}

// excuse extends the deadline by the time that the host has taken since a moment, less hostCharge.
func (c *call) excuse(since time.Time) {
	c.deadline += min(max(time.Since(since)-hostCharge, 0), math.MaxInt64-c.deadline)
}
