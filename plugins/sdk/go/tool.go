package shellhost

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Tool describes a tool to the model that will call it.
type Tool struct {
	// Name is the tool's name, which the host prefixes with the plugin's.
	Name string `json:"name"`
	// Title is a name for people. Empty means Name.
	Title string `json:"title,omitempty"`
	// Description says what the tool does and when to use it.
	Description string `json:"description"`
	// ReadOnly tells clients that the tool changes nothing.
	ReadOnly bool `json:"-"`
	// Meta is the tool's _meta: a JSON object of hints to MCP clients, such as
	// {"anthropic/alwaysLoad": true}. Empty means none.
	Meta string `json:"-"`
	// DescribeOutput gives the tool an output schema, made from the struct or map that it returns.
	// Tags work as in its arguments. Clients may refuse a result that does not keep to them.
	DescribeOutput bool `json:"-"`
}

type declared struct {
	Tool
	InputSchema  *schema         `json:"inputSchema"`
	OutputSchema map[string]any  `json:"outputSchema,omitempty"`
	Annotations  map[string]bool `json:"annotations,omitempty"`
	RawMeta      json.RawMessage `json:"_meta,omitempty"`
	call         func(arguments []byte) (any, error)
}

var tools = []declared{}

// AddTool declares a tool. Call it from an init function: a module's main never runs.
//
// In is a struct, and gives the tool its input schema. A field is named by its
// json tag, and is required unless it is a pointer or has omitempty or omitzero.
// A description tag explains it, an enum tag lists its values with commas, and
// minimum and maximum tags bound a number. Null, "", [] and {} count as absent.
// Arguments that do not fit are refused as invalid before the handler runs.
//
// An Out that marshals to an object becomes the structured result; a string
// or anything else becomes text. An error becomes a result with isError set,
// and a code: a Refusal's own, "unfinished", "output_lost" for a gap, or "failed".
func AddTool[In, Out any](tool Tool, handler func(In) (Out, error)) {
	d := declared{Tool: tool, InputSchema: schemaOf(reflect.TypeFor[In]())}
	if d.InputSchema.Type != "object" {
		panic("shellhost: the arguments of tool " + tool.Name + " must be a struct or a map")
	}
	d.RawMeta = json.RawMessage(tool.Meta)
	if tool.Meta != "" && !json.Valid(d.RawMeta) {
		panic("shellhost: the Meta of tool " + tool.Name + " is not JSON")
	}
	if tool.DescribeOutput {
		d.OutputSchema = outputSchemaOf(withoutPointers(reflect.TypeFor[Out]()), false)
		if d.OutputSchema["type"] != "object" {
			panic("shellhost: tool " + tool.Name + " has DescribeOutput, so it must return a struct or a map")
		}
	}
	if tool.ReadOnly {
		d.Annotations = map[string]bool{"readOnlyHint": true}
	}
	d.call = func(arguments []byte) (any, error) {
		var in In
		if err := decodeArguments(arguments, d.InputSchema, &in); err != nil {
			return nil, err
		}
		return handler(in)
	}
	tools = append(tools, d)
}

func decodeArguments(data []byte, s *schema, into any) error {
	var value any
	if len(data) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return err
		}
	}
	if value == nil {
		value = map[string]any{}
	}
	value, err := s.conform("", value)
	if err != nil {
		return err
	}
	if data, err = marshal(value); err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return Refuse(CodeInvalid, "bad arguments: %v", err)
	}
	return nil
}

// listTools returns the output of list_tools.
func listTools() ([]byte, error) {
	return marshal(map[string]any{"tools": tools})
}

// callTool returns the output of call_tool for its input.
func callTool(input []byte) ([]byte, error) {
	var call struct {
		Request struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		} `json:"request"`
	}
	if err := json.Unmarshal(input, &call); err != nil {
		return nil, err
	}
	defer func() { images = nil }()
	for _, tool := range tools {
		if tool.Name != call.Request.Name {
			continue
		}
		out, err := tool.call(call.Request.Arguments)
		if err != nil {
			return failure(err)
		}
		return success(out, tool.DescribeOutput)
	}
	return failure(Refuse(CodeInvalid, "unknown tool %q", call.Request.Name))
}

// marshal leaves <, > and & as they are, since a model reads the text.
func marshal(value any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}
