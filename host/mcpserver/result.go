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
	Content           any             `json:"content,omitempty"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// firstStateless is the first revision with no handshake, and with resultType.
const firstStateless = "2026-07-28"

// newCallResult returns the part of a result that the revision dictates.
func newCallResult(req *mcp.CallToolRequest) *callResult {
	if revision, _ := req.Params.Meta[mcp.MetaKeyProtocolVersion].(string); revision >= firstStateless {
		return &callResult{ResultType: "complete"}
	}
	return &callResult{}
}

// fill adds the tool's part.
func (c *callResult) fill(r *host.Result) *callResult {
	c.Content, c.StructuredContent, c.IsError = r.Content, r.StructuredContent, r.IsError
	if r.Content == nil && r.StructuredContent == nil {
		c.Content = []textBlock{}
	} else if r.Content == nil {
		c.Content = []textBlock{{"text", r.Text()}}
	}
	return c
}
