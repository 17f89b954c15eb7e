package abi_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/schema"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func load(t *testing.T, text string) *jsonschema.Schema {
	t.Helper()
	s := new(jsonschema.Schema)
	check.Must(t, json.Unmarshal([]byte(text), s))
	return s
}

func TestParsersTakeEveryNameInTheSchemas(t *testing.T) {
	for _, c := range []struct {
		text  string
		parse parser
		base  map[string]any
	}{
		{schema.StartRequest, start, map[string]any{"command": "x", "tty": true}},
		{schema.MessageRequest, message, map[string]any{"shellId": "x"}},
		{schema.ListRequest, list, map[string]any{}},
	} {
		for name, property := range load(t, c.text).Properties {
			for _, value := range property.Enum {
				request := maps.Clone(c.base)
				request[name] = value
				data, _ := json.Marshal(request)
				if _, refusal := c.parse(data); refusal != nil {
					t.Errorf("%s: %v", data, refusal)
				}
			}
		}
	}
}

func TestReplySchemasAdmitRefusals(t *testing.T) {
	data, _ := json.Marshal(abi.Refuse("a_later_code", "no"))
	// The built-in plugin tells a refusal by this beginning, without decoding it.
	if !strings.HasPrefix(string(data), `{"error":`) {
		t.Errorf("a refusal is encoded as %s", data)
	}
	var refusal any
	check.Must(t, json.Unmarshal(data, &refusal))
	for _, text := range []string{schema.ShellReply, schema.ListReply} {
		resolved, err := load(t, text).Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(refusal); err != nil {
			t.Error(err)
		}
		if resolved.Validate(map[string]any{}) == nil {
			t.Error("an empty object passes for a reply")
		}
	}
}
