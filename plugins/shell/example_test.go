package shell_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/plugins/shell"
)

// Loaded under another name, the module is a second set of shell tools with a grant of its own.
func ExampleWasm() {
	h, err := host.New(context.Background(), host.Config{Plugins: []host.Plugin{{Name: "spare", Wasm: shell.Wasm()}}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	agent, _ := h.Client("agent", host.ClientOptions{})
	tools, _ := agent.Tools(context.Background())
	fmt.Println(tools[0].Name)
	// Output: spare-shellStart
}
