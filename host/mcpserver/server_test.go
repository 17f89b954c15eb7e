package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

func TestEveryRevisionOnBothTransports(t *testing.T) {
	t.Parallel()
	h := newHost(t, host.Limits{})
	web := serveSite(t, h, HTTPOptions{}, "web")
	var running sync.WaitGroup // each waits for progress, so all run at once
	for _, revision := range mcp.SupportedProtocolVersions() {
		p := servePipes(t, newClient(t, h, revision))
		for name, transport := range map[string]mcp.Transport{
			"stdio": &mcp.IOTransport{Reader: p.out, Writer: p.in},
			"http":  &mcp.StreamableClientTransport{Endpoint: "http://" + web.addr + "/mcp", HTTPClient: &http.Client{Transport: bearer("web")}},
		} {
			running.Go(func() { t.Run(name+"/"+revision, func(t *testing.T) { exercise(t, transport, revision) }) })
		}
	}
	running.Wait()
}

func exercise(t *testing.T, transport mcp.Transport, revision string) {
	// The command ends only once progress has been reported.
	reported := filepath.Join(t.TempDir(), "reported")
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			if req.Params.ProgressToken == "tick" && req.Params.Progress > 0 {
				if f, err := os.Create(reported); err == nil {
					f.Close()
				}
			}
		},
	})
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	check.Must(t, err)
	defer session.Close()
	if got := session.InitializeResult(); got.ProtocolVersion != revision || got.Capabilities.Tools == nil {
		t.Errorf("negotiated %+v", got)
	}

	list, err := session.ListTools(t.Context(), nil)
	check.Must(t, err)
	if len(list.Tools) != 3 || list.Tools[0].InputSchema == nil || list.Tools[0].OutputSchema == nil {
		t.Errorf("listed %+v", list.Tools)
	}

	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Meta: mcp.Meta{"progressToken": "tick"},
		Name: "shellStart",
		// The timeout is loosely typed, against the tool's schema.
		Arguments: object{"command": `until [ -e "$F" ]; do sleep 0.1; done; echo '"é" <\>'`, "env": object{"F": reported}, "timeout": "50000"},
	})
	check.Must(t, err)
	var text any
	check.Must(t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &text))
	if result.IsError || result.StructuredContent.(object)["stdout"] != "\"é\" <\\>\n" || !cmp.Equal(text, result.StructuredContent) {
		t.Errorf("got %v, with the text %v", result.StructuredContent, text)
	}

	result, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "shellStart"})
	if err != nil || !result.IsError || result.StructuredContent.(object)["code"] != "invalid" {
		t.Errorf("with no arguments: %+v, %v", result, err)
	}
}

func TestStatelessRevisionNamesTheResultTypeAndServer(t *testing.T) {
	t.Parallel()
	p := servePipes(t, newClient(t, newHost(t, host.Limits{}), "agent"))
	for _, method := range []string{methodCallTool, methodListTools} {
		p.send(request(1, method, object{"name": "listShells", "_meta": statelessMeta}))
		var m struct {
			Result struct {
				ResultType string
				Meta       object `json:"_meta"`
			}
		}
		p.receiveInto(&m)
		if m.Result.ResultType != "complete" || m.Result.Meta[mcp.MetaKeyServerInfo] == nil {
			t.Errorf("%s: %+v", method, m)
		}
	}
}

var statelessMeta = object{mcp.MetaKeyProtocolVersion: firstStateless, mcp.MetaKeyClientCapabilities: object{}}

// Whatever valid JSON a plugin gives, the result is spliced as encoding/json would
// write it, on one line, and its text is that JSON.
func TestResultEncodingsAgree(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.String())).Draw(t, "value")
		raw, _ := json.MarshalIndent(value, rapid.SampledFrom([]string{"", "\r"}).Draw(t, "prefix"), "\t")
		result := &host.Result{StructuredContent: raw, IsError: rapid.Bool().Draw(t, "isError")}
		text := string(raw)
		if rapid.Bool().Draw(t, "own content") {
			result.Content = json.RawMessage("[\n{\"type\":\"text\",\"text\":\"own\"}]")
			text = "own"
		}
		whole := &callResult{ResultType: rapid.SampledFrom([]string{"", "complete"}).Draw(t, "resultType"), tool: result}
		spliced, _ := whole.MarshalJSON()
		encoded, err := json.Marshal(struct {
			ResultType        string          `json:"resultType,omitempty"`
			Content           []object        `json:"content"`
			StructuredContent json.RawMessage `json:"structuredContent"`
			IsError           bool            `json:"isError,omitempty"`
		}{whole.ResultType, []object{{"type": "text", "text": text}}, raw, result.IsError})

		var got, want object
		if err != nil || json.Unmarshal(spliced, &got) != nil || json.Unmarshal(encoded, &want) != nil || !cmp.Equal(got, want) {
			t.Fatalf("spliced %s\nencoded %s (%v)", spliced, encoded, err)
		}
		if strings.ContainsAny(string(spliced), "\r\n") || got["content"].([]any)[0].(object)["text"] != text {
			t.Fatalf("spliced %s, want the text %q", spliced, text)
		}
	})
}

func TestInstructionsFollowAReload(t *testing.T) {
	t.Parallel()
	h := newHost(t, host.Limits{})
	s := serveSite(t, h, HTTPOptions{}, "ann")
	for _, plugins := range [][]host.Plugin{{host.Builtin()}, {}} {
		_, err := h.Reload(t.Context(), plugins)
		check.Must(t, err)
		initialize, err := s.do(t.Context(), "/mcp", "ann", hello)
		check.Must(t, err)
		discover, err := s.do(t.Context(), "/mcp", "ann", request(1, methodDiscover, object{"_meta": statelessMeta}),
			revisionHeader, firstStateless, "Mcp-Method", methodDiscover)
		check.Must(t, err)
		for _, text := range []string{initialize.body, discover.body} {
			check.Equal(t, text+" tells of shellStart", strings.Contains(text, "shellStart"), len(plugins) > 0)
		}
	}
}
