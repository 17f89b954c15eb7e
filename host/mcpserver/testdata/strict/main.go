// Strict is a plugin whose tools always fail. One has an outputSchema that admits no refusal.
package main

import "github.com/shellhost/shellhost/plugins/sdk/go/guest"

func main() {}

//go:wasmexport list_tools
func listTools() int32 {
	guest.Output([]byte(`{"tools":[{"name":"plain","inputSchema":{"type":"object"}},
		{"name":"strict","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["sum"]}}]}`))
	return 0
}

//go:wasmexport call_tool
func callTool() int32 { return guest.Fail("as always") }
