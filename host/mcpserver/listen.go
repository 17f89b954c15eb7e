package mcpserver

import (
	"context"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

const (
	methodToolsChanged = "notifications/tools/list_changed"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
)

// onReload calls f, which must not block, after each reload of the client's plugins.
func onReload(client *host.Client, f func()) (stop func()) {
	return client.Observe(func(e host.Event) {
		if e.Kind == host.EventReload {
			f()
		}
	})
}

// A toolWatch tells one peer of reloads. The SDK announces only changes to tools that are registered with it.
type toolWatch struct {
	client   *host.Client
	reloaded chan struct{}
	stop     func()
}

// watchTools notes reloads from now until stop is called.
func watchTools(client *host.Client) *toolWatch {
	w := &toolWatch{client: client, reloaded: make(chan struct{}, 1)}
	w.stop = onReload(client, func() {
		select {
		case w.reloaded <- struct{}{}:
		default: // The notification that is due covers this reload too.
		}
	})
	return w
}

// announce notifies p of each reload, until ctx ends, p is gone or the client is closed.
func (w *toolWatch) announce(ctx context.Context, p peer, meta mcp.Meta) {
	for {
		select {
		case <-w.reloaded:
			if p.send(encodeRequest("", methodToolsChanged, &mcp.ToolListChangedParams{Meta: meta})) == nil {
				continue
			}
		case <-ctx.Done():
		case <-p.gone():
		case <-w.client.Done():
		}
		return
	}
}

// listen serves subscriptions/listen, on which notifications travel from revision 2026-07-28 on.
func (s *server) listen(ctx context.Context, req *mcp.ServerRequest[*mcp.SubscriptionsListenParams]) (mcp.Result, error) {
	switch {
	case req.Params == nil || !isStateless(req.Params.Meta):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: methodListen + " needs revision " + firstStateless + " in its _meta"}
	case req.Params.Notifications == nil:
		return nil, invalidParams(methodListen + ` needs "notifications", such as {"toolsListChanged": true}`)
	}
	changes := watchTools(s.client)
	defer changes.stop()
	p := s.transport.peer(ctx, req)
	meta := mcp.Meta{mcp.MetaKeySubscriptionID: p.requestID()}
	agreed := mcp.NotificationSubscriptions{ToolsListChanged: req.Params.Notifications.ToolsListChanged}
	if err := p.send(encodeRequest("", methodAcknowledged, &mcp.SubscriptionsAcknowledgedParams{Meta: meta, Notifications: agreed})); err != nil {
		return nil, protocolError(err)
	}
	if agreed.ToolsListChanged {
		changes.announce(ctx, p, meta)
	}
	if err := ctx.Err(); err != nil {
		return nil, protocolError(err)
	}
	return &mcp.SubscriptionsListenResult{Meta: meta}, nil
}

// wantsStream reports whether r opens the stream on which notifications travel in earlier revisions. One with no
// session id is more likely a client of the older HTTP+SSE transport, which would wait there for ever.
func wantsStream(r *http.Request) bool {
	return r.Method == http.MethodGet && r.ContentLength == 0 && r.Header.Get(sessionHeader) != "" &&
		r.Header.Get(revisionHeader) < firstStateless && strings.Contains(strings.Join(r.Header.Values("Accept"), ","), "text/event-stream")
}

func (e *endpoint) serveStream(ctx context.Context, x *httpExchange) {
	changes := watchTools(e.server.client)
	defer changes.stop()
	x.Header().Set("Content-Type", "text/event-stream")
	x.Header().Set("Cache-Control", "no-cache, no-transform")
	if x.push(comment) == nil {
		changes.announce(ctx, x, nil)
	}
}
