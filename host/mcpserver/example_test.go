package mcpserver_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/mcpserver"
)

func ExampleServeStdio() {
	ctx := context.Background()
	h, err := host.New(ctx, host.Config{Plugins: []host.Plugin{host.Builtin()}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	agent, _ := h.Client("agent", host.ClientOptions{})
	requests := strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "ping"}`) // A server passes os.Stdin.
	if err := mcpserver.ServeStdio(ctx, agent, requests, os.Stdout, mcpserver.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output: {"jsonrpc":"2.0","id":1,"result":{}}
}
