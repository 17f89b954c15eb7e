package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
)

func Example() {
	ctx := context.Background()
	h, err := host.New(ctx, host.Config{Plugins: []host.Plugin{host.Builtin()}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	agent, err := h.Client("reviewer", host.ClientOptions{})
	if err != nil {
		log.Fatal(err)
	}
	tools, _ := agent.Tools(ctx) // These go to the model.
	fmt.Println(tools[0].Name)
	// This comes from the model, which would get result.Text() back.
	result, err := agent.Call(ctx, "shellStart", abi.StartRequest{Command: "echo hello"})
	if err != nil {
		log.Fatal(err)
	}
	var reply abi.ShellReply
	_ = json.Unmarshal(result.StructuredContent, &reply)
	fmt.Printf("%s: %s", reply.Status, reply.Stdout)
	// Output:
	// shellStart
	// completed: hello
}

func ExampleGrant() {
	shell := host.Plugin{Name: host.BuiltinName, Grant: host.Grant{Allow: []string{"git status", "git log *"}, Unconfined: true}}
	h, err := host.New(context.Background(), host.Config{Plugins: []host.Plugin{shell}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	agent, _ := h.Client("reviewer", host.ClientOptions{})
	_, refusal := agent.Check("shell", "git push")
	fmt.Println(refusal)
	// Output: shell may not run "git push": its grant allows git status, git log *
}
