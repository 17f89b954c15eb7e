package mcpserver

import (
	"context"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// allowFallback lets a client initialize after it has tried the stateless revision, as
// with server/discover. The SDK takes any such request for its session's one handshake.
func allowFallback(server *mcp.Server) mcp.Middleware {
	var shookHands atomic.Bool
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if method != methodInitialize || shookHands.Swap(true) || err == nil {
				return result, err
			}
			// A session of its own lets the SDK negotiate as it would have.
			transport, _ := mcp.NewInMemoryTransports()
			fresh, err := server.Connect(ctx, transport, nil)
			if err != nil {
				return nil, err
			}
			defer fresh.Close()
			return next(ctx, method, &mcp.ServerRequest[*mcp.InitializeParams]{Session: fresh, Params: req.GetParams().(*mcp.InitializeParams)})
		}
	}
}
