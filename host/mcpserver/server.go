// Package mcpserver offers a host's tools over the Model Context Protocol, on
// stdio or streamable HTTP, in every revision that the official Go SDK speaks.
//
// Shells belong to a [host.Client], not to a connection. Both Serve functions
// close their clients before they return, because only ending the shells lets
// the calls that wait on them be answered.
package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

const (
	// maxMessage is twice what the host takes, so that a request somewhat too
	// large gets the host's refusal, which a model can read.
	maxMessage = 16 << 20
	// progressInterval is how often a waiting call reports, if asked to.
	progressInterval = time.Second
	// drainTime is how long a shutdown waits for a peer to take its last answers.
	drainTime = 2 * time.Second

	methodInitialize = "initialize"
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

// An answerFunc turns a tool's result into what the SDK is to send. Each transport has its own.
type answerFunc func(*mcp.CallToolRequest, *host.Result) *callResult

// newServer returns an SDK server whose tool methods go to client. They are
// middleware and not registered tools, since registering would have to wait
// until the plugins are compiled, and would decode each result only to encode it again.
func newServer(client *host.Client, opts Options, answer answerFunc) *mcp.Server {
	server := mcp.NewServer(
		&mcp.Implementation{Name: "shellhost", Version: cmp.Or(opts.Version, "devel")},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}},
	)
	schemas := &outputSchemas{client: client}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch method {
			case methodCallTool:
				return callTool(ctx, client, req.(*mcp.CallToolRequest), schemas, answer)
			case methodListTools:
				return listTools(ctx, client)
			}
			return next(ctx, method, req)
		}
	})
	return server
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

// callTool runs one tool. Its arguments are not checked against the tool's schema,
// which would turn away the loose types that the host accepts.
func callTool(ctx context.Context, client *host.Client, req *mcp.CallToolRequest, schemas *outputSchemas, answer answerFunc) (mcp.Result, error) {
	growStack(0)
	ctx, cancel := cancellable(ctx)
	defer cancel()
	if token := req.Params.GetProgressToken(); token != nil {
		defer reportProgress(ctx, req.Session, token)()
	}
	result, err := client.Call(ctx, req.Params.Name, req.Params.Arguments)
	if err != nil {
		return nil, protocolError(err)
	}
	if result.IsError {
		result = schemas.fit(ctx, req.Params.Name, result)
	}
	return answer(req, result), nil
}

// growStack grows a new goroutine's stack at once, while it has few frames to move.
// Left to grow deep inside a plugin's host function, it makes a small call a twentieth slower.
//
//go:noinline
func growStack(i int) byte {
	var frame [12 << 10]byte
	return frame[i]
}

// reportProgress tells the caller that its call is alive, until stop is called.
// None follows once stop has returned, as none may follow the response.
func reportProgress(ctx context.Context, session *mcp.ServerSession, token any) (stop func()) {
	stopped, began := make(chan struct{}), time.Now()
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for ticks := time.Tick(progressInterval); ctx.Err() == nil; {
			select {
			case <-stopped:
				return
			case <-ticks:
			}
			waited := time.Since(began).Truncate(time.Second)
			// If the peer has gone, the call is about to be cancelled.
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: waited.Seconds(), Message: fmt.Sprintf("waiting for %v", waited)})
		}
	})
	return func() {
		close(stopped)
		reporting.Wait()
	}
}

// protocolError gives a JSON-RPC code to an error of the host. A refusal or a
// plugin's failure is a result, and never comes here.
func protocolError(err error) error {
	switch {
	case errors.Is(err, host.ErrUnknownTool):
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	case errors.Is(err, host.ErrClosed):
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the host is shutting down"}
	case errors.Is(err, context.Canceled):
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the call was cancelled"}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}
