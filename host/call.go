package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shellhost/shellhost/host/internal/call"
	"github.com/shellhost/shellhost/host/internal/event"
)

// Result is what a tool returned.
type Result struct {
	// Content is a JSON array of MCP content blocks. Nil stands for one block
	// that has the JSON text of StructuredContent; Text reads either.
	Content json.RawMessage
	// StructuredContent is a JSON object, or nil.
	StructuredContent json.RawMessage
	// IsError means that the tool refused or failed. If the host did,
	// StructuredContent is an abi.Refusal.
	IsError bool
}

// Text returns the result's text blocks, one to a line.
func (r *Result) Text() string {
	if r.Content == nil {
		return string(r.StructuredContent)
	}
	var blocks []struct{ Type, Text string }
	_ = json.Unmarshal(r.Content, &blocks) // It was checked when the plugin returned it.
	var texts []string
	for _, block := range blocks {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Call calls a tool. Its arguments are nil, a json.RawMessage, or a value to
// marshal. A refusal or a plugin's failure is a Result, not an error.
//
// If ctx ends or the plugin fails, the shells that this call started are ended,
// and the output that it read counts as unread.
func (c *Client) Call(ctx context.Context, tool string, args any) (*Result, error) {
	raw, ok := args.(json.RawMessage)
	if !ok && args != nil {
		var err error
		if raw, err = call.Marshal(args); err != nil {
			return nil, fmt.Errorf("cannot encode the arguments of %s: %w", tool, err)
		}
	}
	if !c.enter() {
		return nil, ErrClosed
	}
	defer c.calls.Done()
	p, err := c.find(ctx, tool)
	if err != nil {
		return nil, err
	}
	defer p.calls.Done()
	result, err := call.Run(ctx, call.Tool{
		Source: event.Source{Client: c.name, Plugin: p.Name, Tool: tool}, Name: strings.TrimPrefix(tool, p.prefix()),
		Builtin: p.isBuiltin(), MaxWait: cmp.Or(p.MaxWait, c.host.cfg.Limits.MaxWait),
		Pool: p.pool(), Launcher: c.launcher, Ways: c.ways(ctx), Aborted: c.aborted,
	}, raw)
	return (*Result)(result), err
}
