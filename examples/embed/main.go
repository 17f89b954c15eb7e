// Embed gives an agent the built-in shell tools, less one command.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	shell := host.Builtin()
	shell.Grant.Deny = []string{"git push"}
	h, err := host.New(ctx, host.Config{Plugins: []host.Plugin{shell}})
	if err != nil {
		return err
	}
	defer h.Close()
	agent, err := h.Client("reviewer", host.ClientOptions{})
	if err != nil {
		return err
	}

	// These calls come from the model. It would get result.Text() back.
	for _, command := range []string{"echo hello", "git push"} {
		result, err := agent.Call(ctx, "shellStart", abi.StartRequest{Command: command})
		if err != nil {
			return err
		}
		var reply struct{ Stdout, Code string }
		if err := json.Unmarshal(result.StructuredContent, &reply); err != nil {
			return err
		}
		fmt.Printf("%s: stdout %q, refusal %q\n", command, reply.Stdout, reply.Code)
	}
	return nil
}
