package mcpserver

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestBadLinesAreAnsweredAndShellsLiveOn(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	cat := p.ask(toolCall(1, "shellStart", object{"command": "cat", "timeout": 0})).reply()
	huge := strings.Repeat("x", maxMessage)
	for _, test := range []struct {
		name, line, id string
		code           int64
		says           string
	}{
		{"not JSON", `hello`, "null", jsonrpc.CodeParseError, "malformed JSON at byte 1"},
		{"cut short", `{"jsonrpc":"2.0","id":2,"method":"pi`, "null", jsonrpc.CodeParseError, "unexpected end"},
		{"too deep", strings.Repeat("[", 1<<20), "null", jsonrpc.CodeParseError, "depth"},
		{"not an object", `42`, "null", jsonrpc.CodeInvalidRequest, "a request is an object"},
		{"empty batch", `[]`, "null", jsonrpc.CodeInvalidRequest, "a request is an object"},
		{"no version", `{"id":3,"method":"ping"}`, "3", jsonrpc.CodeInvalidRequest, `"2.0"`},
		{"odd id", `{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", jsonrpc.CodeInvalidRequest, `"id"`},
		{"null id", `{"jsonrpc":"2.0","id":null,"method":"ping"}`, "null", jsonrpc.CodeInvalidRequest, `"id"`},
		{"METHOD", `{"jsonrpc":"2.0","id":3,"METHOD":"ping"}`, "3", jsonrpc.CodeInvalidRequest, `"method"`},
		{"JSONRPC", `{"JSONRPC":"2.0","id":3,"method":"ping"}`, "3", jsonrpc.CodeInvalidRequest, `"2.0"`},
		{"PARAMS", `{"jsonrpc":"2.0","id":3,"method":"tools\/call","PARAMS":{"name":"listShells"}}`, "3", jsonrpc.CodeInvalidRequest, "params"},
		{"huge batch", "[" + strings.Repeat("1,", maxBatch) + "1]", "null", jsonrpc.CodeInvalidRequest, "limit of 1024"},
		{"unknown method", request("m", "dance", nil), `"m"`, jsonrpc.CodeMethodNotFound, "dance"},
		{"no params", request(9, methodCallTool, nil), "9", jsonrpc.CodeInvalidRequest, "params"},
		{"unknown tool", toolCall(4, "dance", nil), "4", jsonrpc.CodeInvalidParams, "dance"},
		{"bad params", request(5, methodCallTool, object{"name": 1, "pad": huge[:1<<20]}), "5", jsonrpc.CodeInvalidParams, "unmarshal"},
		{"huge, id first", `{"jsonrpc": "2.0", "id": 6, "params": {"id": 0, "x": "` + huge + `"}}`, "6", jsonrpc.CodeInvalidRequest, "16 MiB"},
		{"huge, id last", `{"params":{"id":0,"x":"` + huge + `"},"jsonrpc":"2.0","id":"z"}`, `"z"`, jsonrpc.CodeInvalidRequest, "16 MiB"},
		{"huge, no id", `{"params":{"x":"` + huge + `","id":0}}`, "null", jsonrpc.CodeInvalidRequest, "16 MiB"},
	} {
		m := p.ask(test.line)
		if m.Error == nil || m.Error.Code != test.code || string(m.ID) != test.id || !strings.Contains(m.Error.Message, test.says) || len(m.Error.Message) > 2000 {
			t.Errorf("%s: got id %s and error %+.300v, want id %s, code %d and %q", test.name, m.ID, m.Error, test.id, test.code, test.says)
		}
	}
	// Neither a blank line nor a stray response is answered.
	p.send("\r")
	p.send(`{"jsonrpc":"2.0","id":1,"result":{}}`)
	if r := p.ask(toolCall(7, "shellMessage", object{"shellId": cat.ShellID, "stdin": "alive", "waitFor": "alive\n"})).reply(); r.Stdout != "alive\n" {
		t.Errorf("afterwards: %+v", r)
	}
}

func TestCallNeedsTheHandshake(t *testing.T) {
	t.Parallel()
	p := servePipes(t, newClient(t, newHost(t, host.Limits{}), "agent"))
	if m := p.ask(longCall); m.Error == nil || !strings.Contains(m.Error.Message, "initialization") || len(p.client.Tracker().List()) > 0 {
		t.Errorf("got %+v", m)
	}
}

func TestLineLimitIsExact(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n", ""} {
		for extra, refused := range []bool{false, true} {
			line := readLine(bufio.NewReaderSize(strings.NewReader(strings.Repeat("x", maxMessage+extra)+end), 64<<10))
			if line.oversized != refused || line.err != nil {
				t.Errorf("%d bytes past the limit, ending in %q: oversized is %t, and the error %v", extra, end, line.oversized, line.err)
			}
		}
	}
}

func TestLargeRequestGetsTheHostsRefusal(t *testing.T) {
	t.Parallel()
	call := toolCall(1, "shellStart", object{"command": "cat", "stdinContent": strings.Repeat("x", abi.MaxRequest+1)})
	if m := initialized(t).ask(call); m.reply().Code != abi.CodeLimit || !m.Result.IsError {
		t.Errorf("on stdio: %+v", m)
	}
	m, err := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{}, "ann").try(t.Context(), "ann", call)
	if err != nil || m.reply().Code != abi.CodeLimit {
		t.Errorf("over HTTP: %+v, %v", m, err)
	}
}

func TestIDsComeBackAsSent(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	for _, id := range []string{`9007199254740993`, `"7"`, `-1`, `0`} {
		if m := p.ask(`{"jsonrpc":"2.0","method":"ping","id":` + id + `}`); string(m.ID) != id || m.Error != nil {
			t.Errorf("id %s came back as %s, with error %v", id, m.ID, m.Error)
		}
	}
	p.send(longCall)
	if m := p.ask(request(1, "ping", nil)); string(m.ID) != "null" || m.Error == nil || !strings.Contains(m.Error.Message, "in flight") {
		t.Errorf("a repeated id got %+v", m)
	}
}

func TestBatchIsAnsweredAsOne(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.send("[" + cancellation(99) + "]")
	p.send("[" + toolCall(1, "shellStart", object{"command": "echo one"}) + "," + cancellation(99) + ",7," + request(2, "ping", nil) + "]")
	var batch []message
	p.receiveInto(&batch)
	byID := map[string]message{}
	for _, m := range batch {
		byID[string(m.ID)] = m
	}
	if _, ok := byID["2"]; len(batch) != 3 || !ok || byID["1"].reply().Stdout != "one\n" || byID["null"].Error == nil {
		t.Errorf("got %+v", batch)
	}
}

func TestCancelledCallEndsItsShellAndIsNotAnswered(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.send(longCall)
	awaitShells(t, p.client, tracker.StatusRunning, 1)
	p.send(cancellation(1))
	awaitShells(t, p.client, tracker.StatusTerminated, 1)
	p.in.Close()
	if rest, err := io.ReadAll(p.lines); len(rest) > 0 || err != nil {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestEndOfInputAnswersCallsInFlight(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.send(longCall)
	awaitShells(t, p.client, tracker.StatusRunning, 1)
	_, err := io.WriteString(p.in, toolCall(2, "listShells", nil)) // with no line break
	check.Must(t, err)
	p.in.Close()
	if m := p.receive(); string(m.ID) != "2" || m.reply().Count != 1 {
		t.Errorf("the quick call got %+v", m)
	}
	if m := p.receive(); string(m.ID) != "1" || m.reply().Status != abi.StatusTerminated {
		t.Errorf("the long call got %+v", m)
	}
	check.Must(t, p.wait())
}

func TestStoppingAnswersCallsInFlight(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.send(longCall)
	awaitShells(t, p.client, tracker.StatusRunning, 1)
	p.stop()
	if m := p.receive(); m.reply().Status != abi.StatusTerminated {
		t.Errorf("got %+v", m)
	}
	check.Must(t, p.wait())
}

func TestClosedOutputEndsShells(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.ask(toolCall(1, "shellStart", object{"command": "sleep 600", "timeout": 0}))
	shell, _ := p.client.Tracker().Get(p.client.Tracker().List()[0].ID)
	p.out.Close()
	p.send(request(2, "ping", nil))
	check.Must(t, p.wait())
	if status := shell.Snapshot().Status; status != tracker.StatusTerminated {
		t.Errorf("the shell is %s", status)
	}
}

func TestPeerThatStopsReadingCannotDelayTheExit(t *testing.T) {
	t.Parallel()
	p := initialized(t)
	p.send(toolCall(1, "shellStart", object{"command": "seq 30000", "maxOutput": abi.MaxOutput}))
	_, err := p.lines.Peek(1) // the rest is more than a pipe buffers
	check.Must(t, err)
	p.stop()
	check.Must(t, p.wait())
}
