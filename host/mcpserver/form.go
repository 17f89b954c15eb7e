package mcpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// formSupport is how an MCP client shows forms. Over HTTP it ends the session id.
type formSupport string

const (
	noForms    formSupport = ""
	wholeForms formSupport = "forms"
	// These clients clip their forms. The values are their names in clientInfo.
	claudeForms formSupport = "claude-code"
	codexForms  formSupport = "codex-mcp-client"
)

// formSupportOf reads a client's capabilities and clientInfo, as decoded JSON.
// Capabilities that name no mode take forms, which were at first the only one.
func formSupportOf(capabilities, clientInfo any) formSupport {
	all, _ := capabilities.(map[string]any)
	modes, declared := all["elicitation"].(map[string]any)
	info, _ := clientInfo.(map[string]any)
	name, _ := info["name"].(string)
	switch support := formSupport(name); {
	case !declared || modes["form"] == nil && modes["url"] != nil:
		return noForms
	case support == claudeForms || support == codexForms:
		return support
	}
	return wholeForms
}

// formSupportInHello reads the params of initialize.
func formSupportInHello(params []byte) formSupport {
	var hello map[string]any
	_ = json.Unmarshal(params, &hello) // Malformed params declare nothing.
	return formSupportOf(hello["capabilities"], hello["clientInfo"])
}

// formSupportInMeta reads the _meta of a stateless request.
func formSupportInMeta(meta mcp.Meta) formSupport {
	return formSupportOf(meta[mcp.MetaKeyClientCapabilities], meta[mcp.MetaKeyClientInfo])
}

// A showFunc has the client show a form, and returns what the user did with it.
type showFunc func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)

var errBadForm = errors.New(`the MCP client's response is neither "accept" with an "answer" in its content, nor "decline" nor "cancel"`)

// askInForms shows each part of a question in a form of its own. Only the last offers
// the answers, so nothing is approved before all has been shown. The host checks that q takes the answer.
func (s *server) askInForms(ctx context.Context, q host.Question, support formSupport, show showFunc) (host.Answer, error) {
	parts := partsOf(q.String(), support, s.transport.window())
	for i, part := range parts {
		last := i == len(parts)-1
		schema := map[string]any{"type": "object", "properties": map[string]any{}}
		if last {
			schema = answerSchema(q)
		}
		result, err := show(ctx, &mcp.ElicitParams{Mode: "form", Message: part, RequestedSchema: schema})
		if err != nil {
			return "", err
		}
		answer, filled := result.Content["answer"].(string)
		switch {
		case result.Action == "decline":
			return host.AnswerNo, nil
		case result.Action == "cancel":
			return "", host.ErrCannotAsk
		case result.Action != "accept" || last && !filled:
			return "", errBadForm
		case last:
			return host.Answer(answer), nil
		}
	}
	return "", host.ErrCannotAsk
}

// answerSchema has no default, which a client could fill in with no one looking.
// Its titles are enumNames, which every revision with forms allows: oneOf came only in 2025-11-25.
func answerSchema(q host.Question) map[string]any {
	var labels []string
	for _, answer := range q.Answers() {
		labels = append(labels, q.Label(answer))
	}
	field := map[string]any{"type": "string", "title": "Allow this?", "enum": q.Answers(), "enumNames": labels}
	return map[string]any{"type": "object", "properties": map[string]any{"answer": field}, "required": []string{"answer"}}
}
