package mcpserver

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// callResult is the result of tools/call. The SDK fills in its _meta.
type callResult struct {
	mcp.ResultBase
	ResultType        string          `json:"resultType,omitempty"`
	Content           any             `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// firstStateless is the first revision with no handshake, and with resultType.
const firstStateless = "2026-07-28"

func newCallResult(req *mcp.CallToolRequest, r *host.Result) *callResult {
	c := &callResult{Content: r.Content, StructuredContent: r.StructuredContent, IsError: r.IsError}
	if revision, _ := req.Params.Meta[mcp.MetaKeyProtocolVersion].(string); revision >= firstStateless {
		c.ResultType = "complete"
	}
	if r.Content == nil && r.StructuredContent == nil {
		c.Content = []textBlock{}
	} else if r.Content == nil {
		c.Content = []textBlock{{"text", r.Text()}}
	}
	return c
}
