//go:build polyglot

package daywork

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// binary returns the command under test. A user who cannot read the source is given it in SHELLHOST_BINARY.
func binary(t *testing.T) string {
	if path := os.Getenv("SHELLHOST_BINARY"); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "shellhost")
	if out, err := exec.Command("go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

// An agent is the client of a sandboxed host.
type agent struct {
	*mcp.ClientSession
	// expected has a word of the next question, to which the user says "once". Any other question fails the test.
	expected chan string
}

func (d *developer) startAgent(t *testing.T, workspace string) agent {
	cmd := d.command(workspace, d.binary, "serve", "--allow-net", "go.test", "--allow-net", "npm.test", "--allow-net", d.local)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check.Must(t, err)
	defer log.Close()
	cmd.Stderr = log
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); t.Failed() || strings.Contains(string(text), "WARN") {
			t.Errorf("the host's log:\n%s", text)
		}
	})
	a := agent{expected: make(chan string, 1)}
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return a.answer(t, question.Params.Message), nil
		},
	})
	a.ClientSession, err = client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: check.Patience}, nil)
	check.Must(t, err)
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func (a agent) answer(t *testing.T, question string) *mcp.ElicitResult {
	select {
	case word := <-a.expected:
		if strings.Contains(question, word) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "once"}}
		}
	default:
	}
	t.Errorf("the user was asked: %s", question)
	return &mcp.ElicitResult{Action: "decline"}
}

func (a agent) call(t *testing.T, tool string, request any) (reply abi.ShellReply) {
	t.Helper()
	result, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: request})
	check.Must(t, err)
	text, err := json.Marshal(result.Content)
	check.Must(t, err)
	if result.IsError || strings.Contains(string(text), token) {
		t.Fatalf("%s %+v: %s", tool, request, text)
	}
	text, err = json.Marshal(result.StructuredContent)
	check.Must(t, err)
	check.Must(t, json.Unmarshal(text, &reply))
	return reply
}

// finish runs a line to its end, and returns the last reply and all the output.
func (a agent) finish(t *testing.T, line string) (reply abi.ShellReply, out string) {
	t.Helper()
	reply = a.call(t, "shellStart", abi.StartRequest{Command: line, KillAfter: 5 * check.Patience.Milliseconds()})
	for out = reply.Stdout + reply.Stderr; !reply.Completed; out += reply.Stdout + reply.Stderr {
		reply = a.call(t, "shellMessage", abi.MessageRequest{ShellID: reply.ShellID})
	}
	return reply, out
}

// run runs a line that must succeed, print want, and meet no edge of the sandbox.
func (a agent) run(t *testing.T, line, want string) {
	t.Helper()
	reply, out := a.finish(t, line)
	if reply.Status != abi.StatusCompleted || reply.Hint != "" || !strings.Contains(out, want) {
		t.Fatalf("%s\nstatus: %s\nhint: %s\noutput, which should contain %q:\n%s", line, reply.Status, reply.Hint, want, out)
	}
}
