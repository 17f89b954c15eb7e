package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shellhost/shellhost/host"
)

// schedulingFlag is an argument that Gemini CLI adds to every tool for its own scheduler, and then passes on.
const schedulingFlag = "wait_for_previous"

// dropSchedulingFlag returns args without that argument, unless the tool declares it.
func dropSchedulingFlag(ctx context.Context, client *host.Client, tool string, args json.RawMessage) json.RawMessage {
	if !bytes.Contains(args, []byte(`"`+schedulingFlag+`"`)) {
		return args
	}
	tools, _ := client.Tools(ctx) // The call gets the same error.
	i := slices.IndexFunc(tools, func(t host.Tool) bool { return t.Name == tool })
	var schema map[string]any
	if i < 0 || json.Unmarshal(tools[i].InputSchema, &schema) == nil && declaresProperty(schema, schedulingFlag) {
		return args
	}
	return withoutMember(args, schedulingFlag)
}

// declaresProperty reports whether a schema, or one that it combines, lists a property. References are not
// followed: for a schema that is one, it is enough that any of its definitions does.
func declaresProperty(schema map[string]any, name string) bool {
	if properties, _ := schema["properties"].(map[string]any); properties[name] != nil {
		return true
	}
	var parts []any
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		list, _ := schema[keyword].([]any)
		parts = append(parts, list...)
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		definitions, _ := schema[keyword].(map[string]any)
		if schema["$ref"] != nil {
			parts = slices.AppendSeq(parts, maps.Values(definitions))
		}
	}
	return slices.ContainsFunc(parts, func(part any) bool {
		schema, _ := part.(map[string]any)
		return declaresProperty(schema, name)
	})
}

// withoutMember returns a JSON object without one key. The other members stay byte for byte as
// they were, in order and with any duplicates, for the tool to judge. What is no object is left alone.
func withoutMember(object json.RawMessage, name string) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return object
	}
	var kept [][]byte
	for decoder.More() {
		begin := decoder.InputOffset()
		key, err := decoder.Token()
		if err != nil || decoder.Decode(new(json.RawMessage)) != nil {
			return object
		}
		if key != name {
			kept = append(kept, bytes.TrimLeft(object[begin:decoder.InputOffset()], ", \t\r\n"))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(kept, []byte(",")), []byte("}"))
}

// sameArguments reports whether a and b are equal as JSON values. To have no arguments is to have {}.
func sameArguments(a, b json.RawMessage) bool {
	decode := func(text json.RawMessage) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil || value == nil { // The SDK has parsed it, so only its absence is an error.
			return map[string]any{}
		}
		return value
	}
	return bytes.Equal(a, b) || sameValue(decode(a), decode(b))
}

// sameValue leaves only numbers to jsonschema.Equal, to which a json.Number is the same as a string of its digits.
func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || jsonschema.Equal(a, b))
	}
	return a == b
}
