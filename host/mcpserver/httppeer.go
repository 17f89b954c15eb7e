package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval/window"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	// keepAliveInterval is below the minute after which proxies commonly drop a quiet stream.
	keepAliveInterval = 25 * time.Second
)

// newSessionID returns the session id for a client that initializes with params. It contains all that
// is known of the session, so the host keeps none. To alter it is only to declare something else.
func newSessionID(params json.RawMessage) string {
	if support := formSupportInHello(params); support != noForms {
		return rand.Text() + "." + string(support)
	}
	return rand.Text()
}

type httpTransport struct{}

func (httpTransport) answer(req *mcp.CallToolRequest, result *host.Result) *callResult {
	return newCallResult(req, result)
}

func (httpTransport) initialized(*mcp.InitializeParams) {}

func (httpTransport) formSupport(req mcp.Request) formSupport {
	_, support, _ := strings.Cut(req.GetExtra().Header.Get(sessionHeader), ".")
	return formSupport(support)
}

func (httpTransport) window() window.Size { return window.Size{} }

func (httpTransport) peer(ctx context.Context, _ mcp.Request) peer {
	return ctx.Value(exchangeKey{}).(*httpExchange)
}

// Nothing is queued over HTTP: a write waits for the client.
func (httpTransport) isBehind() bool { return false }

type exchangeKey struct{}

// An httpExchange is one HTTP request and its response. As a peer it adds events to the
// stream that the SDK writes through it, which it can because the SDK writes each event whole.
type httpExchange struct {
	http.ResponseWriter
	// backlog counts each write for as long as it takes.
	backlog *gauge
	dropped <-chan struct{}
	rawID   json.RawMessage
	// cancelled ends when a notification cancels the request.
	cancelled context.Context
	cancel    context.CancelFunc

	mu        sync.Mutex // guards what follows, and the use of the ResponseWriter
	finished  bool
	keepAlive *time.Timer
}

func newHTTPExchange(w http.ResponseWriter, r *http.Request, backlog *gauge) *httpExchange {
	x := &httpExchange{ResponseWriter: w, backlog: backlog, dropped: r.Context().Done()}
	x.cancelled, x.cancel = context.WithCancel(context.Background())
	return x
}

func (x *httpExchange) Write(p []byte) (int, error) {
	x.backlog.add(requestCost + len(p))
	defer x.backlog.add(-requestCost - len(p))
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finished {
		return 0, net.ErrClosed
	}
	return x.ResponseWriter.Write(p)
}

func (x *httpExchange) FlushError() error {
	x.backlog.add(requestCost)
	defer x.backlog.add(-requestCost)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finished {
		return net.ErrClosed
	}
	return http.NewResponseController(x.ResponseWriter).Flush()
}

func (x *httpExchange) send(message []byte) error {
	return x.push(fmt.Appendf(nil, "event: message\ndata: %s\n\n", message))
}

// comment is a piece of an event stream that means nothing.
var comment = []byte(":\n\n")

// push sends a piece of an event stream, which may then stay quiet for long.
func (x *httpExchange) push(text []byte) error {
	if _, err := x.Write(text); err != nil {
		return err
	}
	x.mu.Lock()
	if x.keepAlive != nil {
		x.keepAlive.Reset(keepAliveInterval)
	} else {
		x.keepAlive = time.AfterFunc(keepAliveInterval, func() { _ = x.push(comment) }) // A failure drops the request.
	}
	x.mu.Unlock()
	return x.FlushError()
}

// finish must be called before the handler returns, after which the ResponseWriter may not be used.
func (x *httpExchange) finish() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.finished = true
	if x.keepAlive != nil {
		x.keepAlive.Stop()
	}
}

func (x *httpExchange) gone() <-chan struct{}      { return x.dropped }
func (x *httpExchange) requestID() json.RawMessage { return x.rawID }
func (x *httpExchange) isCancelled() bool          { return x.cancelled.Err() != nil }
