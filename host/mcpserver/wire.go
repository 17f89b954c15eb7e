package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxBatch bounds a batch, all of whose answers are kept until the last is there.
const maxBatch = 1024

// members are those of a JSON object. Decoding into a struct would ignore the case of their keys.
type members map[string]json.RawMessage

// splitBatch returns the messages of a batch, or nil if data is none.
func splitBatch(data []byte) ([]json.RawMessage, *jsonrpc.Error) {
	if !bytes.HasPrefix(data, []byte("[")) {
		return nil, nil
	}
	var messages [maxBatch + 1]json.RawMessage // Decoding drops the elements that an array has no room for.
	_ = json.Unmarshal(data, &messages)        // Malformed JSON leaves it empty, and is for decodeMessage to report.
	if messages[0] == nil {
		return nil, nil
	}
	n := slices.IndexFunc(messages[:], func(m json.RawMessage) bool { return m == nil })
	if n < 0 {
		return nil, invalidRequest(fmt.Sprintf("the batch is past the limit of %d messages; send them apart", maxBatch))
	}
	return messages[:n], nil
}

// decodeMessage decodes a request or a response. rawID is the id to answer with, or nil if
// none is known. A malformed response gives neither a message nor a fault, since no response is answered.
//
// The SDK's own decoder allocates 64 KiB a message, and drops the id of a bad one.
func decodeMessage(data []byte) (message jsonrpc.Message, rawID json.RawMessage, fault *jsonrpc.Error) {
	var m members
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &m)); ok {
		return nil, nil, parseError(syntax)
	}
	rawID = m["id"]
	method := m.text("method")
	id, err := decodeID(rawID)
	switch {
	case err == nil && method == "" && (m["result"] != nil || m["error"] != nil):
		if m["method"] != nil {
			return nil, nil, nil
		}
		response := &jsonrpc.Response{ID: id, Result: m["result"]}
		if fault := m["error"]; fault != nil && string(fault) != "null" {
			response.Error = errors.New(string(fault))
		}
		return response, nil, nil
	case err != nil || rawID != nil && !id.IsValid():
		return nil, nil, invalidRequest(`"id" must be a string or a number; a notification has none`)
	case m.text("jsonrpc") != "2.0" || method == "":
		return nil, rawID, invalidRequest(`a request is an object with "jsonrpc": "2.0" and the name of a "method"`)
	}
	return &jsonrpc.Request{ID: id, Method: method, Params: m["params"]}, rawID, nil
}

// text returns a member that is a string, or else "".
func (m members) text(key string) (s string) {
	raw := m[key]
	if len(raw) > 0 && raw[0] == '"' && !bytes.ContainsRune(raw, '\\') {
		return string(raw[1 : len(raw)-1])
	}
	_ = json.Unmarshal(raw, &s)
	return s
}

// methods are those that the SDK's server has. It would refuse another as being out of
// turn before initialize, and over HTTP with no JSON-RPC error at all.
var methods = []string{
	methodCallTool, methodListTools, methodInitialize, methodDiscover, "ping", methodListen,
	"completion/complete", "logging/setLevel", "prompts/get", "prompts/list",
	"resources/list", "resources/read", "resources/subscribe", "resources/templates/list", "resources/unsubscribe",
}

// isUnknown reports whether req awaits an answer from a method that does not exist.
func isUnknown(req *jsonrpc.Request) bool {
	return req.IsCall() && !slices.Contains(methods, req.Method)
}

func methodNotFound(req *jsonrpc.Request) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("method not found: %.200q", req.Method)}
}

func decodeID(raw json.RawMessage) (jsonrpc.ID, error) {
	var value any
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &value); err != nil {
			return jsonrpc.ID{}, err
		}
	}
	return jsonrpc.MakeID(value)
}

// cancelledID returns the id of the request that req cancels, if it does.
func cancelledID(req *jsonrpc.Request) (jsonrpc.ID, bool) {
	var params members
	if req.Method != methodCancelled || json.Unmarshal(req.Params, &params) != nil {
		return jsonrpc.ID{}, false
	}
	id, err := decodeID(params["requestId"])
	return id, err == nil && id.IsValid()
}

func parseError(err *json.SyntaxError) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: fmt.Sprintf("malformed JSON at byte %d: %v", err.Offset, err)}
}

func invalidRequest(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}
}

func invalidParams(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}

var errTooLarge = invalidRequest("the message is larger than 16 MiB; send input in pieces of at most 8 MiB")

// encodeRequest encodes one of the server's own requests, or with no id a notification.
func encodeRequest(id, method string, params any) []byte {
	data, _ := json.Marshal(struct { // The server's own params always encode.
		Version string `json:"jsonrpc"`
		ID      string `json:"id,omitempty"`
		Method  string `json:"method"`
		Params  any    `json:"params,omitempty"`
	}{"2.0", id, method, params})
	return data
}

// appendHead begins a response, up to the comma after its id.
func appendHead(buf []byte, rawID json.RawMessage) []byte {
	if rawID == nil {
		rawID = json.RawMessage("null")
	}
	return append(append(append(buf, `{"jsonrpc":"2.0","id":`...), bytes.ToValidUTF8(rawID, []byte("\uFFFD"))...), ',')
}

// appendError appends an error response.
func appendError(buf []byte, rawID json.RawMessage, err error) []byte {
	// The SDK gives no code to a request that is out of turn.
	fault := invalidRequest(err.Error())
	if coded, ok := errors.AsType[*jsonrpc.Error](err); ok {
		fault.Code = coded.Code
		fault.Data = coded.Data
	}
	// It also quotes bad params whole, however large.
	const keep = 500
	if m := fault.Message; len(m) > 2*keep {
		fault.Message = strings.ToValidUTF8(m[:keep]+" ... "+m[len(m)-keep:], "")
	}
	encoded, _ := json.Marshal(fault) // Data is the SDK's own encoding, so this cannot fail
	return append(append(append(appendHead(buf, rawID), `"error":`...), encoded...), '}')
}
