package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
)

// openAgent returns a host with one client.
func openAgent(cfg host.Config, opts host.ClientOptions) (*host.Host, *host.Client) {
	h, err := host.New(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	client, err := h.Client("agent", opts)
	if err != nil {
		log.Fatal(err)
	}
	return h, client
}

// printRun runs a command, and prints its output or the code of its refusal.
func printRun(client *host.Client, command string) {
	result, err := client.Call(context.Background(), "shellStart", abi.StartRequest{Command: command})
	if err != nil {
		log.Fatal(err)
	}
	var reply struct{ Stdout, Code string }
	_ = json.Unmarshal(result.StructuredContent, &reply)
	fmt.Println(strings.TrimSpace(reply.Stdout + reply.Code))
}

func ExampleAskFunc() {
	shell := host.Builtin()
	shell.Grant.Ask = []string{"echo"}
	h, agent := openAgent(host.Config{
		Plugins: []host.Plugin{shell},
		Ask: func(_ context.Context, q host.Question) (host.Answer, error) {
			// A real one shows q.String() and q.Answers(), and gives up when the context ends.
			if q.Command == "echo yes" {
				return host.AnswerOnce, nil
			}
			return host.AnswerNo, nil
		},
	}, host.ClientOptions{})
	defer h.Close()
	printRun(agent, "echo yes")
	printRun(agent, "echo no")
	// Output:
	// yes
	// denied
}

// With no AskFunc a call is refused at once, and its question waits for an answer.
func ExampleHost_Answer() {
	shell := host.Builtin()
	shell.Grant.Ask = []string{"echo"}
	h, agent := openAgent(host.Config{
		Plugins:      []host.Plugin{shell},
		HowToApprove: func(id string) string { return "Approve request " + id + " in the side bar." },
	}, host.ClientOptions{})
	defer h.Close()
	printRun(agent, "echo ran")
	for _, q := range h.Questions() {
		if err := h.Answer(q.ID, host.AnswerOnce); err != nil {
			log.Print(err)
		}
	}
	printRun(agent, "echo ran")
	// Output:
	// approval_needed
	// ran
}

func ExampleHost_Subscribe() {
	h, agent := openAgent(host.Config{Plugins: []host.Plugin{host.Builtin()}}, host.ClientOptions{})
	events := h.Subscribe(context.Background())
	printRun(agent, "echo hello")
	_ = h.Close() // The channel is closed after the last event.
	for e := range events {
		fmt.Printf("%s %s %q\n", e.Client, e.Kind, e.Output)
	}
	// Output:
	// hello
	// agent start ""
	// agent output "hello\n"
	// agent exit ""
	// agent call ""
}

func ExampleClientOptions() {
	readOnly := host.Grant{Allow: []string{"echo *", "ls *"}, Unconfined: true}
	h, reviewer := openAgent(host.Config{Plugins: []host.Plugin{host.Builtin()}}, host.ClientOptions{
		Grants: map[string]host.Grant{host.BuiltinName: readOnly},
	})
	defer h.Close()
	printRun(reviewer, "echo fine")
	printRun(reviewer, "rm notes")
	// Output:
	// fine
	// denied
}

func ExampleHost_Reload() {
	shell := host.Builtin()
	h, agent := openAgent(host.Config{Plugins: []host.Plugin{shell}}, host.ClientOptions{})
	defer h.Close()
	_, _ = agent.Call(context.Background(), "shellStart", map[string]any{"command": "cat", "timeout": 0})

	shell.Grant.Deny = []string{"cat"} // Or take the plugins from config.Load.
	stale, err := h.Reload(context.Background(), []host.Plugin{shell})
	if err != nil {
		log.Print(err) // Nothing has changed.
	}
	for _, s := range stale {
		fmt.Println(s.Shell.Command, "is still", s.Shell.Status)
	}
	printRun(agent, "cat")
	// Output:
	// cat is still running
	// denied
}

// remoteProcess stands for a command in a container or on another machine.
type remoteProcess struct{ output string }

func (p remoteProcess) Streams() (io.WriteCloser, io.Reader, io.Reader) {
	return nil, strings.NewReader(p.output), nil
}
func (remoteProcess) Signal(syscall.Signal) error { return nil }
func (remoteProcess) Wait() (tracker.Exit, error) { return tracker.Exit{}, nil }

// Spawn gets what the grant has approved, and the rules that it must have enforced.
func ExampleConfig_spawn() {
	h, agent := openAgent(host.Config{
		Plugins: []host.Plugin{{Name: host.BuiltinName, Grant: host.Grant{Allow: []string{"only-over-there *"}}}},
		Spawn: func(_ context.Context, cmd tracker.Command) (tracker.Process, error) {
			return remoteProcess{fmt.Sprintf("%s, with network: %t", cmd, cmd.Confine.Rules().Network)}, nil
		},
	}, host.ClientOptions{})
	defer h.Close()
	printRun(agent, "only-over-there --build")
	// Output: only-over-there --build, with network: false
}

// A grant needs no plugin. The command gets the same checks, questions, sandbox and audit as a plugin's.
func ExampleClient_Run() {
	h, agent := openAgent(host.Config{
		Grants: map[string]host.Grant{"text": {Allow: []string{"sort *"}, Stdin: true, Unconfined: true}},
	}, host.ClientOptions{})
	defer h.Close()
	outcome, err := agent.Run(context.Background(), "text", host.Command{
		Argv: []string{"sort"}, Stdin: strings.NewReader("b\na\n"), Stdout: os.Stdout,
	})
	fmt.Println(outcome.Status, err)
	_, err = agent.Run(context.Background(), "text", host.Command{Line: "rm notes"})
	fmt.Println(err)
	// Output:
	// a
	// b
	// completed <nil>
	// text may not run "rm notes": its grant allows sort *
}
