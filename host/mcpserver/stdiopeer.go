package mcpserver

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval/window"
)

type stdioTransport struct {
	conn   *lineConn
	client *host.Client
	// forms is kept here because the SDK's session has the capabilities of the first request, which may be a probe.
	forms atomic.Value // of formSupport
}

// answer keeps the tool's part of a result from the SDK.
func (t *stdioTransport) answer(req *mcp.CallToolRequest, result *host.Result) *callResult {
	t.conn.exchangeOf(req).result = result
	return newCallResult(req, nil)
}

func (t *stdioTransport) initialized(params *mcp.InitializeParams) {
	hello, _ := json.Marshal(params) // They were decoded from JSON.
	t.forms.Store(formSupportInHello(hello))
	changes := watchTools(t.client)
	go func() {
		defer changes.stop()
		changes.announce(t.conn.broken, linePeer{conn: t.conn}, nil)
	}()
}

func (t *stdioTransport) formSupport(mcp.Request) formSupport {
	support, _ := t.forms.Load().(formSupport)
	return support
}

// A client that runs in a terminal shares it with the servers that it starts.
func (t *stdioTransport) window() window.Size { return window.OfTerminal() }

func (t *stdioTransport) peer(_ context.Context, req mcp.Request) peer {
	return linePeer{t.conn, t.conn.exchangeOf(req)}
}

func (t *stdioTransport) isBehind() bool { return t.conn.backlog.level() > maxUnread/8 }

type linePeer struct {
	conn *lineConn
	x    *exchange
}

// send does not block, so that a client that reads nothing cannot keep a question from lapsing.
func (p linePeer) send(message []byte) error { return p.conn.send(nil, verbatim(message), false) }

func (p linePeer) gone() <-chan struct{}      { return p.conn.ended }
func (p linePeer) requestID() json.RawMessage { return p.x.rawID }

func (p linePeer) isCancelled() bool {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	return p.x.cancelled
}
