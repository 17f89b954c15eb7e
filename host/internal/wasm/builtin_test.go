package wasm

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/schema"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func builtin() Source { return Source{Name: "shell", Wasm: shell.Wasm(), CacheDir: scratch} }

func TestBuiltinListsTheCurrentSchemas(t *testing.T) {
	tools := mustLoad(t, builtin()).Tools()
	want := [][3]string{
		{"shellStart", schema.StartRequest, schema.ShellReply},
		{"shellMessage", schema.MessageRequest, schema.ShellReply},
		{"listShells", schema.ListRequest, schema.ListReply},
	}
	wantEqual(t, len(tools), len(want))
	prompt := 0
	for i, tool := range tools {
		input, output := compact(t, string(tool.InputSchema)), compact(t, string(tool.OutputSchema))
		if tool.Name != want[i][0] || input != compact(t, want[i][1]) || output != compact(t, want[i][2]) {
			t.Errorf("%s is out of date; run task generate", want[i][0])
		}
		prompt += len(tool.Description) + len(input)
	}
	if size := len(shell.Wasm()); size > 32_000 {
		t.Errorf("the module has %d bytes, and every start pays for them", size)
	}
	if prompt > 7000 {
		t.Errorf("the tools take %d bytes of every prompt", prompt)
	}
}

func compact(t *testing.T, text string) string {
	t.Helper()
	data, err := json.Marshal(json.RawMessage(text))
	check.Must(t, err)
	return string(data)
}

func TestBuiltinPassesJSONThrough(t *testing.T) {
	p := newPool(t, builtin())
	for tool, function := range map[string]string{"shellStart": abi.FuncStart, "shellMessage": abi.FuncMessage, "listShells": abi.FuncList} {
		for _, args := range []string{
			`{}`,
			`{ "name" : "listShells", "arguments":{"request":[1,{"a":"}]"}]} }`,
			`{"command":"echo \"},\\","error":"é\u0000"}`,
			`{"stdin":"` + strings.Repeat("x", 2<<20) + `"}`,
			`{"a":"` + strings.Repeat(`\\\"`, 9000) + `\\"}`, // Escapes straddle the ends of its buffer.
			`{"error":"no","code":"denied"}`,
		} {
			result, err := p.Call(t.Context(), tool, json.RawMessage(args), func(_ context.Context, called string, request []byte) []byte {
				if called != function {
					t.Errorf("%s called %s", tool, called)
				}
				return request
			})
			check.Must(t, err)
			wantEqual(t, string(result.StructuredContent), args)
			wantEqual(t, result.IsError, strings.HasPrefix(args, `{"error":`))
		}
	}
	_, err := p.Call(t.Context(), "other", nil, nil)
	wantError(t, err, `there is no tool "other"`)
}
