// Package mcpserver offers a host's tools over the Model Context Protocol, on
// stdio or streamable HTTP, in every revision that the official Go SDK speaks.
//
// Shells belong to a [host.Client], not to a connection. Both Serve functions
// close their clients before they return, because only ending the shells lets
// the calls that wait on them be answered. [NewHandler] leaves that to its caller.
//
// An MCP client that declares elicitation is asked the host's questions, unless
// the host or the [host.Client] has a hook that answers them.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval/window"
)

const (
	// maxMessage is twice what the host takes, so that a request somewhat too
	// large gets the host's refusal, which a model can read.
	maxMessage = 16 << 20
	// drainTime is how long a shutdown waits for a peer to take its last answers.
	drainTime = 2 * time.Second

	closedMessage = "the host is shutting down, or has closed this client"

	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodListen     = "subscriptions/listen"
	methodListTools  = "tools/list"
	methodCallTool   = "tools/call"
	methodCancelled  = "notifications/cancelled"
)

// Options are what both transports share.
type Options struct {
	// Version is reported to MCP clients. Empty means "devel".
	Version string
	// Logger gets the transport's troubles. Nil discards them.
	Logger *slog.Logger
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.New(slog.DiscardHandler)) }

// A transport does for a server what the SDK cannot.
type transport interface {
	// answer turns a tool's result into what the SDK is to send.
	answer(req *mcp.CallToolRequest, result *host.Result) *callResult
	// initialized is told of a handshake that has succeeded.
	initialized(params *mcp.InitializeParams)
	// formSupport returns what the sender of req declared in its handshake.
	formSupport(req mcp.Request) formSupport
	// window returns the size of the client's window, if that can be known.
	window() window.Size
	// peer returns the way back to the sender of req, whose handler was given ctx.
	peer(ctx context.Context, req mcp.Request) peer
	// isBehind reports whether a notification would only join a long queue of what the client has yet to read.
	isBehind() bool
}

// A peer is an MCP client, as one of its requests in flight reaches it. The SDK sends no request
// over stateless HTTP, nor on stdio to a client that tried 2026-07-28 before it fell back.
type peer interface {
	// send sends a request or a notification, ahead of the response.
	send(message []byte) error
	// gone is closed once the client can no longer be heard from, or reached.
	gone() <-chan struct{}
	// requestID is the id of the request, as it came.
	requestID() json.RawMessage
	// isCancelled reports whether the client has cancelled the request. Its context ends a little later.
	isCancelled() bool
}

// A server serves one client's tools on one transport.
type server struct {
	client    *host.Client
	transport transport
	sdk       *mcp.Server
	schemas   outputSchemas
	// questions are those of the revisions with a handshake, and parked has those of the later ones.
	questions openQuestions
	parked    parkedCalls
}

// newServer returns a server whose tool methods go to client. They are middleware
// and not registered tools, since registering would have to wait until the
// plugins are compiled, and would decode each result only to encode it again.
func newServer(client *host.Client, opts Options, t transport) *server {
	s := &server{client: client, transport: t, schemas: outputSchemas{client: client}}
	s.sdk = mcp.NewServer(
		&mcp.Implementation{Name: "shellhost", Version: cmp.Or(opts.Version, "devel")},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}},
	)
	s.sdk.AddReceivingMiddleware(s.middleware)
	onReload(client, s.schemas.resolved.Clear) // This lasts as long as the client does.
	return s
}

func (s *server) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch method {
		case methodCallTool:
			return s.callTool(ctx, req.(*mcp.CallToolRequest))
		case methodListTools:
			return listTools(ctx, s.client)
		case methodListen:
			return s.listen(ctx, req.(*mcp.ServerRequest[*mcp.SubscriptionsListenParams]))
		}
		result, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *mcp.InitializeResult:
			result.Instructions = s.client.Instructions()
			s.transport.initialized(req.GetParams().(*mcp.InitializeParams))
		case *mcp.DiscoverResult:
			result.Instructions = s.client.Instructions()
			result.CacheScope = "private"
		}
		return result, nil
	}
}

// toolList shadows the SDK's tools with ours, whose schemas and annotations
// pass through as the plugin wrote them.
type toolList struct {
	mcp.ListToolsResult
	Tools []host.Tool `json:"tools"`
}

func listTools(ctx context.Context, client *host.Client) (mcp.Result, error) {
	tools, err := client.Tools(ctx)
	if err != nil {
		return nil, protocolError(err)
	}
	list := &toolList{Tools: tools}
	list.CacheScope = "private" // each token may see other plugins
	return list, nil
}

// protocolError gives a JSON-RPC code to an error of the host. A refusal or a
// plugin's failure is a result, and never comes here.
func protocolError(err error) error {
	switch {
	case errors.Is(err, host.ErrUnknownTool):
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	case errors.Is(err, host.ErrClosed):
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: closedMessage}
	case errors.Is(err, context.Canceled):
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the call was cancelled"}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}
