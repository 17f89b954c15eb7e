package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shellhost/shellhost/host"
)

// outputSchemas keeps errors from breaking the outputSchema of a client's tools.
// A strict client throws at such a result, and so never shows the error.
type outputSchemas struct {
	client   *host.Client
	resolved sync.Map // of a schema's text to its *jsonschema.Resolved, which is nil if it cannot be checked
}

// fit returns a failed result as text alone, unless its tool's schema is known to admit it.
func (s *outputSchemas) fit(ctx context.Context, tool string, r *host.Result) *host.Result {
	tools, _ := s.client.Tools(ctx) // The call has waited for them.
	i := slices.IndexFunc(tools, func(t host.Tool) bool { return t.Name == tool })
	if i < 0 || tools[i].OutputSchema == nil || r.StructuredContent == nil || s.admits(tools[i].OutputSchema, r.StructuredContent) {
		return r
	}
	content := r.Content
	if content == nil {
		content = appendTextBlock(nil, r.StructuredContent)
	}
	return &host.Result{Content: content, IsError: true}
}

func (s *outputSchemas) admits(schema, content json.RawMessage) bool {
	cached, ok := s.resolved.Load(string(schema))
	if !ok {
		cached, _ = s.resolved.LoadOrStore(string(schema), resolve(schema))
	}
	resolved := cached.(*jsonschema.Resolved)
	var value any
	return resolved != nil && len(content) <= maxChecked && json.Unmarshal(content, &value) == nil && resolved.Validate(value) == nil
}

// maxChecked bounds a schema and an error that are checked, since a plugin chooses both.
const maxChecked = 64 << 10

// resolve returns nil for a schema with references: the validator would follow a circle of them until the host crashed.
func resolve(text json.RawMessage) *jsonschema.Resolved {
	var value any
	if len(text) > maxChecked || json.Unmarshal(text, &value) != nil {
		return nil
	}
	plain, _ := json.Marshal(value) // This undoes any escapes in its keys.
	plain = bytes.ToLower(plain)
	var schema jsonschema.Schema
	if bytes.Contains(plain, []byte(`"$ref"`)) || bytes.Contains(plain, []byte(`"$dynamicref"`)) || json.Unmarshal(text, &schema) != nil {
		return nil
	}
	resolved, _ := schema.Resolve(nil)
	return resolved
}
