package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const lastHandshake = "2025-11-25"

var buildPlugin = sync.OnceValues(func() (string, error) {
	module := filepath.Join(cacheDir, "plugin.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", module, "./testdata/plugin")
	build.Env = append(build.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return module, nil
})

// lapsingClock is real time, but for the timers of questions, which only lapse fires.
type lapsingClock struct{ timers sync.Map }

func (*lapsingClock) Now() time.Time { return time.Now() }

func (*lapsingClock) Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}

func (c *lapsingClock) AfterFunc(d time.Duration, f func()) func() bool {
	if d != approval.Patience {
		return time.AfterFunc(d, f).Stop
	}
	c.timers.Store(&f, nil)
	return func() bool { _, stopped := c.timers.LoadAndDelete(&f); return stopped }
}

func (c *lapsingClock) lapse() {
	for f := range c.timers.Range {
		if _, due := c.timers.LoadAndDelete(f); due {
			(*f.(*func()))()
		}
	}
}

// An askingHost runs testdata/plugin as p, which must ask before any command that has touch in it.
type askingHost struct {
	*host.Host
	clock     lapsingClock
	plugin    host.Plugin
	workspace string
}

func newAskingHost(t testing.TB) *askingHost {
	t.Helper()
	module, err := buildPlugin()
	check.Must(t, err)
	grant := host.Builtin().Grant
	grant.Ask = []string{"touch"}
	h := &askingHost{plugin: host.Plugin{Name: "p", Path: module, Grant: grant}, workspace: t.TempDir()}
	compiling.Lock()
	defer compiling.Unlock()
	h.Host, err = host.New(t.Context(), host.Config{Plugins: []host.Plugin{h.plugin}, Workspace: h.workspace, CacheDir: cacheDir, Clock: &h.clock})
	check.Must(t, err)
	t.Cleanup(func() { h.Close() })
	check.Must(t, h.Ready(t.Context()))
	return h
}

// A session is an MCP client with a host.Client and a workspace of its own, on either transport.
type session struct {
	t         *testing.T
	client    *host.Client
	workspace string
	revision  string
	// heard gets every message of the host's, and ended how each of its tool calls ended.
	heard chan []byte
	ended chan event.Outcome
	stop  func()
	wait  func() error

	pipes *pipePeer // nil over HTTP
	site  *site     // nil on stdio
	// id is the session id, and streams counts the HTTP responses that have yet to end.
	id      string
	streams sync.WaitGroup
}

func (h *askingHost) open(t *testing.T, transport, revision string) *session {
	t.Helper()
	s := &session{t: t, revision: revision, workspace: t.TempDir(), heard: make(chan []byte, 1<<13), ended: make(chan event.Outcome, 1<<13)}
	var err error
	s.client, err = h.Client(filepath.Base(filepath.Dir(s.workspace))+filepath.Base(s.workspace), host.ClientOptions{Workspace: s.workspace})
	check.Must(t, err)
	s.client.Observe(func(e host.Event) {
		if e.Kind == host.EventCall {
			s.ended <- outcomeOf(e)
		}
	})
	if transport == "http" {
		s.site = serveClients(t, map[string]*host.Client{"agent": s.client}, HTTPOptions{})
		s.stop = s.site.stop
		s.wait = s.site.wait
		return s
	}
	s.pipes = servePipes(t, s.client)
	s.stop = s.pipes.stop
	s.wait = s.pipes.wait
	s.streams.Go(func() { s.hear(s.pipes.lines, "") })
	return s
}

// connect opens a session that declares elicitation.
func (h *askingHost) connect(t *testing.T, transport, revision string) *session {
	t.Helper()
	s := h.open(t, transport, revision)
	if revision < firstStateless {
		s.send(helloWith(revision, formCapabilities))
		s.next()
	}
	return s
}

var formCapabilities = object{"elicitation": object{}}

func helloWith(revision string, capabilities object) string {
	return request(0, methodInitialize, object{"protocolVersion": revision, "capabilities": capabilities, "clientInfo": object{"name": "test", "version": "1"}})
}

// eachWay runs a test on both transports, in each of the revisions.
func eachWay(t *testing.T, revisions []string, test func(t *testing.T, transport, revision string)) {
	for _, transport := range []string{"stdio", "http"} {
		for _, revision := range revisions {
			t.Run(transport+"/"+revision, func(t *testing.T) { test(t, transport, revision) })
		}
	}
}

func (s *session) hear(lines *bufio.Reader, prefix string) {
	for {
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimPrefix(line, []byte(prefix))
		if json.Valid(line) {
			s.heard <- line
		}
		if err != nil {
			return
		}
	}
}

// send sends a message, or with none opens the stream of notifications. Over HTTP it waits for
// the status of all but a tool call, and returns a function that drops the connection.
func (s *session) send(text string) (drop func()) {
	s.t.Helper()
	if s.pipes != nil {
		if text != "" {
			s.pipes.send(text)
		}
		return nil
	}
	var m struct {
		Method string
		Params struct {
			Name string
			Meta object `json:"_meta"`
		}
	}
	_ = json.Unmarshal([]byte(text), &m)
	revision := s.revision
	if isStateless(m.Params.Meta) {
		revision = firstStateless
	}
	ctx, drop := context.WithCancel(context.Background())
	s.t.Cleanup(drop)
	req := s.site.request(ctx, "/mcp", "agent", text, sessionHeader, s.id, revisionHeader, revision, "Mcp-Method", m.Method, "Mcp-Name", m.Params.Name)
	header := make(chan http.Header, 1)
	s.streams.Go(func() {
		defer close(header)
		if resp, err := s.site.web.Do(req); err == nil {
			defer resp.Body.Close()
			header <- resp.Header
			s.hear(bufio.NewReader(resp.Body), "data: ")
		}
	})
	if m.Method != methodCallTool {
		if id := (<-header).Get(sessionHeader); id != "" {
			s.id = id
		}
	}
	return drop
}

// A wireMessage is whatever the host may send to a session.
type wireMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Message       string
		RequestID     json.RawMessage
		ProgressToken string
	}
	Error  *jsonrpc.Error
	Result struct {
		RequestState      string
		InputRequests     map[string]struct{ Params struct{ Message string } }
		StructuredContent struct{ Ends []string }
	}
}

func (m wireMessage) asks() bool { return m.Method == methodElicit || m.Result.RequestState != "" }

func (m wireMessage) ends() string { return strings.Join(m.Result.StructuredContent.Ends, " ") }

func (s *session) nextText() []byte {
	s.t.Helper()
	return receive(s.t, "a message", s.heard)
}

func (s *session) decode(text []byte) (m wireMessage) {
	s.t.Helper()
	check.Must(s.t, json.Unmarshal(text, &m))
	return m
}

func (s *session) next() wireMessage {
	s.t.Helper()
	return s.decode(s.nextText())
}

func (s *session) question() wireMessage {
	s.t.Helper()
	text := s.nextText()
	m := s.decode(text)
	if !m.asks() {
		s.t.Fatalf("got %s, want a question", text)
	}
	return m
}

func receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(check.Patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}

// call returns a request for p-run in the session's revision, with more as further params.
func (s *session) call(id any, commands []string, more object) string {
	params := object{"name": "p-run", "arguments": object{"commands": commands}}
	if s.revision >= firstStateless {
		params["_meta"] = metaWith(formCapabilities)
	}
	maps.Copy(params, more)
	return request(id, methodCallTool, params)
}

func metaWith(capabilities object) object {
	return object{mcp.MetaKeyProtocolVersion: firstStateless, mcp.MetaKeyClientCapabilities: capabilities}
}

// form is the result of a form to which the user has said word.
func form(word string) object {
	if word == "decline" || word == "cancel" {
		return object{"action": word}
	}
	return object{"action": "accept", "content": object{"answer": word}}
}

func repeating(question wireMessage, word string) object {
	return object{"requestState": question.Result.RequestState, "inputResponses": object{inputKey: form(word)}}
}

func response(question wireMessage, word string) string {
	data, _ := json.Marshal(object{"jsonrpc": "2.0", "id": question.ID, "result": form(word)})
	return string(data)
}

// free and asked are commands that write a word to the log, of which the second needs approval.
func free(word string) string  { return "echo " + word + " >> log" }
func asked(word string) string { return "touch log; " + free(word) }

// log returns the words of the commands that have run.
func (s *session) log() string {
	text, _ := os.ReadFile(filepath.Join(s.workspace, "log"))
	return strings.Join(strings.Fields(string(text)), " ")
}
