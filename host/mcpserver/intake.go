package mcpserver

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host/internal/pace"
)

// maxBatchBacklog is the backlog past which the calls of a batch are refused. They cannot wait
// for room, since the backlog may be the batch's own answers, which leave only once it is whole.
const maxBatchBacklog = 64 << 20

var errBatchTooLarge = invalidRequest(fmt.Sprintf(
	"this call was not made, as more than %d MiB of answers wait for their batch or to be read; send it again, outside a batch", maxBatchBacklog>>20))

// An intake has calls wait for room in the backlog. Thousands may have been read before it filled.
type intake struct {
	backlog *gauge
	inBatch func(mcp.Request) bool // whether the answer is kept for the rest of a batch
	gate    *pace.Gate
	first   chan struct{} // a semaphore of one, so that each bit of room wakes a single call
	waiting atomic.Int32  // counts the calls that are in enter
}

func newIntake(backlog *gauge, inBatch func(mcp.Request) bool) *intake {
	gate := pace.NewGate(min(2*runtime.GOMAXPROCS(0), 16), 100*time.Millisecond)
	return &intake{backlog: backlog, inBatch: inBatch, gate: gate, first: make(chan struct{}, 1)}
}

func (in *intake) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != methodCallTool && method != methodListTools {
			return next(ctx, method, req)
		}
		batched := in.inBatch(req)
		ctx, err := in.enter(ctx, batched)
		if err != nil {
			return nil, protocolError(err)
		}
		defer pace.Leave(ctx)
		if batched && in.backlog.level() > maxBatchBacklog {
			return nil, errBatchTooLarge
		}
		return next(ctx, method, req)
	}
}

func (in *intake) enter(ctx context.Context, batched bool) (context.Context, error) {
	in.waiting.Add(1)
	defer in.waiting.Add(-1)
	if !batched {
		select {
		case in.first <- struct{}{}:
			defer func() { <-in.first }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err := awaitRoom(ctx, in.backlog); err != nil {
			return nil, err
		}
	}
	return in.gate.Enter(ctx)
}
