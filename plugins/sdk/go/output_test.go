package shellhost

import (
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

type (
	place struct {
		File string `json:"file"`
		Name int    `json:"name"` // report's own hides it
	}
	Extra  struct{ Note string }
	report struct {
		place
		*Extra
		Name     string            `json:"name" description:"Who."`
		Verdict  *string           `json:"verdict" enum:"pass,fail"`
		Count    int               `json:"count,omitempty" minimum:"1"`
		Big      int64             `json:"big,string"`
		Lines    []string          `json:"lines"`
		Maybe    *[]string         `json:"maybe,omitempty"`
		Sizes    map[string][]byte `json:"sizes"`
		Sum      [2]byte
		When     time.Time
		Address  netip.Addr
		Number   json.Number
		Raw      json.RawMessage
		Any      any
		Children []*report `json:"children,omitzero"`
		Secret   string    `json:"-"`
	}
)

func TestOutputSchemaAdmitsWhatIsWritten(t *testing.T) {
	t.Cleanup(func() { tools = tools[:0] })
	AddTool(Tool{Name: "tool", DescribeOutput: true}, func(struct{}) (*report, error) { return nil, nil })
	text, _ := marshal(tools[0].OutputSchema)
	var s jsonschema.Schema
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	decoded := func(r report) (value map[string]any) {
		data, _ := marshal(r)
		if err := json.Unmarshal(data, &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	full := report{
		Extra: &Extra{"n"}, Verdict: new("pass"), Count: 1, Lines: []string{"a"}, Maybe: new([]string),
		Sizes: map[string][]byte{"a": {1}, "b": nil}, Number: "1.5", Raw: []byte("[1]"), Any: true, Children: []*report{nil, {}},
	}
	for _, r := range []report{{}, full} {
		if err := resolved.Validate(decoded(r)); err != nil {
			t.Errorf("%v\nin %s", err, text)
		}
	}
	for name, wrong := range map[string]any{"name": 1, "file": nil, "verdict": "other", "count": 0, "lines": []any{1}, "Note": 1, "When": 1, "children": nil} {
		value := decoded(full)
		value[name] = wrong
		if resolved.Validate(value) == nil {
			t.Errorf("the schema admits %v as %s", wrong, name)
		}
	}
	wantCall(t, `{}`, `{"isError":true,"structuredContent":{"error":"the tool has an output schema, but returned no object","code":"failed"}}`)
}
