package wasm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxToolName = 64

// format is a pair of exports through which a plugin offers tools.
type format struct {
	list, listInput string
	// The input of call is prefix, {"name":...,"arguments":...}, suffix.
	call, prefix, suffix string
}

const (
	callContext = `"context":{"id":"1","_meta":{}}`
	// progressContext is for a plugin that imports notify_progress, since hyper-mcp's kits must name
	// a token to call that. The token means nothing: an instance has only one call to report on.
	progressContext = `"context":{"id":"1","_meta":{"progressToken":"1"}}`
)

// formats are hyper-mcp's, the newer first.
var formats = []format{
	{list: "list_tools", listInput: "{" + callContext + "}", call: "call_tool", prefix: `{"request":`, suffix: "," + callContext + "}"},
	{list: "describe", call: "call", prefix: `{"params":`, suffix: "}"},
}

func formatOf(exports []string) (format, error) {
	for _, f := range formats {
		if slices.Contains(exports, f.list) && slices.Contains(exports, f.call) {
			return f, nil
		}
	}
	const want = "it must export list_tools and call_tool (or describe and call), as functions that take nothing and return an i32"
	if slices.Contains(exports, "_start") {
		return format{}, errors.New(want + "; it looks like a command, so build it as a library (in Go, with -buildmode=c-shared)")
	}
	return format{}, errors.New(want)
}

func (f format) callInput(tool string, args []byte) []byte {
	if len(args) == 0 || string(args) == "null" {
		args = []byte("{}")
	}
	name, _ := json.Marshal(tool) // A string always encodes.
	input := make([]byte, 0, len(args)+len(tool)+96)
	input = append(append(input, f.prefix...), `{"name":`...)
	input = append(append(input, name...), `,"arguments":`...)
	return append(append(append(input, args...), '}'), f.suffix...)
}

// Tool is one tool of a plugin, as MCP describes it.
type Tool struct {
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// The schemas have the type "object". OutputSchema and Annotations may be nil.
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  json.RawMessage `json:"annotations,omitempty"`
	Meta         json.RawMessage `json:"_meta,omitempty"`
}

// parseTools reads {"tools":[...]} or one bare tool.
func parseTools(output []byte) ([]Tool, error) {
	var list struct {
		Tools []json.RawMessage `json:"tools"`
	}
	output = validUTF8(output)
	if err := decode(output, &list); err != nil {
		return nil, fmt.Errorf("its list of tools is nonsense: %w", err)
	}
	if list.Tools == nil {
		list.Tools = []json.RawMessage{output}
	}
	tools := make([]Tool, len(list.Tools))
	seen := make(map[string]bool)
	for i, text := range list.Tools {
		tool := &tools[i]
		err := decode(text, tool)
		switch {
		case err != nil:
		case tool.Name == "":
			return nil, fmt.Errorf(`tool %d of its list has no "name"; the list must be {"tools":[{"name":...,"inputSchema":...}]}`, i+1)
		case seen[tool.Name]:
			err = errors.New("it is listed twice")
		default:
			err = tool.check()
		}
		if err != nil {
			return nil, fmt.Errorf("tool %.100q: %w", tool.Name, err)
		}
		seen[tool.Name] = true
	}
	return tools, nil
}

func (t *Tool) check() error {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	if len(t.Name) > maxToolName || strings.Trim(t.Name, nameBytes) != "" {
		return fmt.Errorf("a name must be at most %d letters, digits, and the marks _ . -", maxToolName)
	}
	if err := checkSchema(t.InputSchema); err != nil {
		return fmt.Errorf("bad inputSchema: %w", err)
	}
	if t.OutputSchema != nil {
		if err := checkSchema(t.OutputSchema); err != nil {
			return fmt.Errorf("bad outputSchema: %w", err)
		}
	}
	if len(t.Meta) > 0 && t.Meta[0] != '{' { // A client would reject the whole list. The plugin is usable without it.
		t.Meta = nil
	}
	if t.Annotations != nil {
		var hints struct {
			Title       string `json:"title"`
			ReadOnly    bool   `json:"readOnlyHint"`
			Destructive bool   `json:"destructiveHint"`
			Idempotent  bool   `json:"idempotentHint"`
			OpenWorld   bool   `json:"openWorldHint"`
		}
		if err := decode(t.Annotations, &hints); err != nil {
			return fmt.Errorf("bad annotations: %w", err)
		}
	}
	return nil
}

// checkSchema refuses what would make the MCP SDK panic, or a client reject the whole list of tools.
func checkSchema(text json.RawMessage) error {
	const mend = `it must be a JSON Schema with "type":"object"`
	var schema map[string]any
	if text == nil {
		return errors.New("there is none; " + mend)
	}
	if json.Unmarshal(text, &schema) != nil || schema["type"] != "object" {
		return errors.New(mend)
	}
	var parts struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	if err := decode(text, &parts); err != nil {
		return err
	}
	for name, property := range parts.Properties {
		if !slices.Contains([]byte("{tf"), property[0]) {
			return fmt.Errorf("property %.100q must be a schema", name)
		}
	}
	if hasKey(schema, "x-mcp-header") {
		return errors.New("x-mcp-header is not supported")
	}
	return nil
}

// hasKey reports whether an object at any depth of a decoded value has the key, in any case.
func hasKey(value any, key string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return hasKey(item, key) })
	case map[string]any:
		for name, member := range value {
			if strings.EqualFold(name, key) || hasKey(member, key) {
				return true
			}
		}
	}
	return false
}
