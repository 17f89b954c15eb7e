// Agent is a whole agent loop. It streams a build's output, asks the user before a
// push, gives a sub-agent a narrower grant, and stops cleanly. Its model is a script.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"

	"github.com/shellhost/shellhost/host"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	project, err := newProject(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(project)

	shell := host.Builtin()
	shell.Grant.Ask = []string{"git push"}
	h, err := host.New(ctx, host.Config{Workspace: project, Plugins: []host.Plugin{shell}, Ask: askUser})
	if err != nil {
		return err
	}
	var display sync.WaitGroup
	events := h.Subscribe(context.WithoutCancel(ctx)) // It is to show the clean-up too.
	display.Go(func() { show(events) })

	answer, err := work(ctx, h, "lead", host.ClientOptions{})
	err = errors.Join(err, h.Close())
	display.Wait()
	fmt.Println(answer)
	return err
}

// work runs one agent until its model has an answer, and then ends whatever it has left running.
func work(ctx context.Context, h *host.Host, name string, opts host.ClientOptions) (answer string, err error) {
	client, err := h.Client(name, opts)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	tools, err := client.Tools(ctx)
	if err != nil {
		return "", err
	}
	model := newModel(name, client.Instructions(), append(tools, reviewTool))
	for turn := model.next(""); ; {
		var text string
		switch turn.tool {
		case "":
			return turn.text, nil
		case reviewTool.Name:
			text, err = work(ctx, h, "reviewer", readOnly)
		default:
			var result *host.Result
			if result, err = client.Call(ctx, turn.tool, turn.arguments); err == nil {
				text = result.Text() // The model gets a refusal too, which says what to change.
			}
		}
		if err != nil {
			return "", err
		}
		turn = model.next(text)
	}
}

// reviewTool is the agent's own tool, beside the host's.
var reviewTool = host.Tool{Name: "review", Description: "Have a sub-agent review the last commit.", InputSchema: json.RawMessage(`{"type":"object"}`)}

// readOnly is the reviewer's grant. It is closed, so on Linux the kernel also keeps its shells from writing and from the network.
var readOnly = host.ClientOptions{Grants: map[string]host.Grant{host.BuiltinName: {Allow: []string{"git log *", "git diff *"}}}}

// askUser stands for a dialogue, which would show q.String() and offer q.Answers().
func askUser(_ context.Context, q host.Question) (host.Answer, error) {
	if q.Command == "git push -q origin HEAD" {
		return host.AnswerOnce, nil
	}
	return host.AnswerNo, nil
}

// show prints what the agents do, as they do it.
func show(events <-chan host.Event) {
	for e := range events {
		switch e.Kind {
		case host.EventStart:
			fmt.Printf("%s$ %s\n", e.Client, e.Shell.Command)
		case host.EventOutput:
			fmt.Printf("%s", e.Output)
		case host.EventExit:
			fmt.Printf("[%s: %s]\n", e.Shell.Command, e.Shell.Status)
		case host.EventAnswer:
			fmt.Printf("May %s run %q? %s\n", e.Client, e.Question.Command, e.Answer)
		case host.EventRefusal:
			fmt.Printf("%s is refused: %s\n", e.Client, e.Refusal.Message)
		case host.EventMissed:
			fmt.Println("[some events were missed]")
		default:
		}
	}
}
