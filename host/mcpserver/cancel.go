package mcpserver

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const sessionHeader = "Mcp-Session-Id"

// callRegistry carries notifications/cancelled to its call over HTTP. Before
// revision 2026-07-28 that is the only way to cancel, and it comes in a POST of
// its own, which a stateless SDK server cannot connect to the call's.
type callRegistry struct {
	calls sync.Map // of *trackedCall to its callKey
}

// callKey names a call. Agents that share a token number their requests alike,
// so initialize gives each a session id. It names nothing else, and never expires.
type callKey struct {
	session string
	id      jsonrpc.ID
}

type trackedCall struct {
	cancelled context.Context
	cancel    context.CancelFunc
}

type trackedCallKey struct{}

// track notes what req means for cancellation. It returns the request to serve,
// and a function to call once that is served.
func (c *callRegistry) track(w http.ResponseWriter, r *http.Request, req *jsonrpc.Request) (*http.Request, func()) {
	session := r.Header.Get(sessionHeader)
	if req.Method == methodCallTool {
		call := &trackedCall{}
		call.cancelled, call.cancel = context.WithCancel(context.Background())
		c.calls.Store(call, callKey{session, req.ID})
		return r.WithContext(context.WithValue(r.Context(), trackedCallKey{}, call)), func() { c.calls.Delete(call) }
	}
	if req.Method == methodInitialize {
		w.Header().Set(sessionHeader, rand.Text())
	} else if id, ok := cancelledID(req); ok {
		c.cancel(callKey{session, id})
	}
	return r, func() {}
}

// cancel does nothing if key is ambiguous: cancelling ends shells, and those of
// the wrong call must not be.
func (c *callRegistry) cancel(key callKey) {
	var calls []*trackedCall
	for call, its := range c.calls.Range {
		if its == key {
			calls = append(calls, call.(*trackedCall))
		}
	}
	if len(calls) == 1 {
		calls[0].cancel()
	}
}

// cancellable returns a context that also ends when a notification cancels the
// call whose handler was given ctx.
func cancellable(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if call, tracked := ctx.Value(trackedCallKey{}).(*trackedCall); tracked {
		context.AfterFunc(call.cancelled, cancel)
	}
	return ctx, cancel
}
