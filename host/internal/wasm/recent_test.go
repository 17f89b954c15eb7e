package wasm

import (
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestReuseSharesCodeAndNothingElse(t *testing.T) {
	open := func(source Source) *Module {
		m, err := Load(WithReuse(t.Context()), source)
		check.Must(t, err)
		t.Cleanup(func() { m.Close() })
		return m
	}
	first := open(probe())
	first.Close()

	renamed := probe()
	renamed.Config["tools"] = `{"tools":[{"name":"b","inputSchema":{"type":"object"}}]}`
	second := open(renamed)
	wantEqual(t, second.program == first.program, true)
	wantEqual(t, second.Tools()[0].Name, "b")

	// The same module with an empty custom section takes its place, while it is in use.
	changed := probe()
	changed.Wasm = append(changed.Wasm[:len(changed.Wasm):len(changed.Wasm)], 0, 1, 0)
	wantEqual(t, open(changed).program == second.program, false)
	wantEqual(t, structured(t, second.NewPool(), "relay", `{"a":1}`, echo), `{"a":1}`)
}
