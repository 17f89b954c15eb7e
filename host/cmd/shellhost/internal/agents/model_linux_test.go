//go:build agents

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// A turn is what a model reads from one request.
type turn struct {
	tool     string // The name under which shellStart is offered, or "".
	searched bool   // Whether it took a search to find it.
	result   string // What the call returned, or "" if there has been none.
	request  string // The whole of it.
}

// calls reports whether the model answers this turn with its call.
func (t turn) calls() bool { return t.tool != "" && t.result == "" }

// An api is one vendor's protocol.
type api interface {
	// read parses a request. It reports false for one that is not a turn of the conversation.
	read(path string, body []byte) (turn, bool, error)
	// answer has the model call shellStart with these arguments, or end.
	answer(w io.Writer, t turn, arguments object)
}

// A model calls shellStart once, if it is offered that, and then ends.
type model struct {
	url string

	mu   sync.Mutex // It guards last.
	last turn
}

func newModel(t *testing.T, vendor api, arguments object) *model {
	m := &model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		now, isTurn, err := vendor.read(r.URL.Path, body)
		if !isTurn {
			http.NotFound(w, r)
			return
		} else if err != nil {
			t.Errorf("reading a request to %s: %v", r.URL.Path, err)
		}
		now.request = string(body)
		m.mu.Lock()
		m.last = now
		m.mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		vendor.answer(w, now, arguments)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) lastTurn() turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func encode(value any) string {
	text, _ := json.Marshal(value) // It cannot fail for these values.
	return string(text)
}

func sendEvent(w io.Writer, kind string, event object) {
	event["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event))
}

func isShellStart(name string) bool { return strings.HasSuffix(name, "shellStart") }

// messages is Anthropic's API.
type messages struct{}

func (messages) read(path string, body []byte) (t turn, isTurn bool, err error) {
	var request struct {
		Tools []struct {
			Name     string
			Deferred bool `json:"defer_loading"`
		}
		Messages []struct{ Content json.RawMessage }
	}
	err = json.Unmarshal(body, &request)
	for _, tool := range request.Tools {
		if isShellStart(tool.Name) && !tool.Deferred {
			t.tool = tool.Name
		}
	}
	for _, message := range request.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // The content may be plain text instead.
		for _, block := range blocks {
			if block.Type == "tool_result" {
				t.result = string(block.Content)
			}
		}
	}
	return t, path == "/v1/messages", err
}

func (messages) answer(w io.Writer, t turn, arguments object) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if t.calls() {
		block = object{"type": "tool_use", "id": "toolu_1", "name": t.tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(arguments)}
		stop = "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	sendEvent(w, "message_start", object{"message": object{
		"id": "msg_" + stop, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
	}})
	sendEvent(w, "content_block_start", object{"index": 0, "content_block": block})
	sendEvent(w, "content_block_delta", object{"index": 0, "delta": delta})
	sendEvent(w, "content_block_stop", object{"index": 0})
	sendEvent(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	sendEvent(w, "message_stop", object{})
}

// responses is OpenAI's API. A tool's name there has two parts, which a turn joins with a space.
type responses struct{}

type responsesTool struct {
	Type, Name string
	Tools      []responsesTool
}

func findInNamespaces(tools []responsesTool) string {
	for _, namespace := range tools {
		for _, tool := range namespace.Tools {
			if isShellStart(tool.Name) {
				return namespace.Name + " " + tool.Name
			}
		}
	}
	return ""
}

func (responses) read(path string, body []byte) (t turn, isTurn bool, err error) {
	var request struct {
		Tools []responsesTool
		Input []struct {
			Type   string
			Tools  []responsesTool
			Output json.RawMessage
		}
	}
	err = json.Unmarshal(body, &request)
	t.tool = findInNamespaces(request.Tools)
	for _, item := range request.Input {
		switch item.Type {
		case "tool_search_output":
			t.tool = findInNamespaces(item.Tools)
			t.searched = true
		case "function_call_output":
			t.result = string(item.Output)
		}
	}
	return t, path == "/v1/responses", err
}

func (responses) answer(w io.Writer, t turn, arguments object) {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	namespace, name, offered := strings.Cut(t.tool, " ")
	if t.calls() {
		item = object{"type": "function_call", "call_id": "call", "namespace": namespace, "name": name, "arguments": encode(arguments)}
	} else if !offered && !t.searched {
		item = object{"type": "tool_search_call", "call_id": "search", "execution": "client", "arguments": object{"query": "run a shell command"}}
	}
	sendEvent(w, "response.created", object{"response": object{"id": "response"}})
	sendEvent(w, "response.output_item.done", object{"item": item})
	sendEvent(w, "response.completed", object{"response": object{"id": "response"}})
}

// generateContent is Google's API.
type generateContent struct{}

func (generateContent) read(path string, body []byte) (t turn, isTurn bool, err error) {
	var request struct {
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
		Contents []struct {
			Parts []struct{ FunctionResponse json.RawMessage }
		}
	}
	err = json.Unmarshal(body, &request)
	for _, tools := range request.Tools {
		for _, tool := range tools.FunctionDeclarations {
			if isShellStart(tool.Name) {
				t.tool = tool.Name
			}
		}
	}
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				t.result = string(part.FunctionResponse)
			}
		}
	}
	return t, strings.HasSuffix(path, ":streamGenerateContent"), err
}

func (generateContent) answer(w io.Writer, t turn, arguments object) {
	part := object{"text": "Done."}
	if t.calls() {
		// Gemini CLI adds this argument to every tool's schema, so models send it.
		arguments = maps.Clone(arguments)
		arguments["wait_for_previous"] = true
		part = object{"functionCall": object{"name": t.tool, "args": arguments}}
	}
	candidate := object{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}
	fmt.Fprintf(w, "data: %s\n\n", encode(object{"candidates": []object{candidate}}))
}
