package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// callTool runs one tool. Its arguments are not checked against the tool's schema,
// which would turn away the loose types that the host accepts.
func (s *server) callTool(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	ctx, cancel := cancellable(ctx)
	defer cancel()
	params := req.Params
	var progress *progressReporter
	if token := params.GetProgressToken(); token != nil {
		progress = s.reportProgress(ctx, req, token)
		defer progress.stop()
	}
	args := dropSchedulingFlag(ctx, s.client, params.Name, params.Arguments)
	switch {
	case params.RequestState != "" || len(params.InputResponses) > 0:
		return s.resumeCall(ctx, req, args, progress)
	case isStateless(params.Meta):
		if formSupportInMeta(params.Meta) != noForms {
			return s.advance(ctx, req, s.newResumableCall(ctx, params.Name, args), progress)
		}
	default:
		if support := s.transport.formSupport(req); support != noForms {
			a := &asker{server: s, support: support, peer: s.transport.peer(ctx, req), cancelCall: cancel}
			defer a.wait()
			ctx = host.WithAsk(ctx, a.ask)
		}
	}
	if progress != nil {
		ctx = host.WithProgress(ctx, progress.add)
	}
	result, err := s.client.Call(ctx, params.Name, args)
	return s.respond(ctx, req, result, err)
}

// respond answers req with what its call returned.
func (s *server) respond(ctx context.Context, req *mcp.CallToolRequest, result *host.Result, err error) (mcp.Result, error) {
	if err != nil {
		return nil, protocolError(err)
	}
	if result.IsError {
		result = s.schemas.fit(ctx, req.Params.Name, result)
	}
	return s.transport.answer(req, result), nil
}
