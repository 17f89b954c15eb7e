package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// envelope is a JSON-RPC message as it arrives. The SDK's own decoder is not
// used for it, as that allocates 64 KiB a message and drops the id of a bad one.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
}

// decodeMessage decodes a request or a response. rawID is the id to answer with, or nil if
// none is known. A malformed response gives neither a message nor a fault, since no response is answered.
func decodeMessage(data []byte) (message jsonrpc.Message, rawID json.RawMessage, fault *jsonrpc.Error) {
	var e envelope
	err := json.Unmarshal(data, &e)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, nil, parseError(syntax)
	}
	id, idErr := decodeID(e.ID)
	switch {
	case idErr != nil:
		return nil, nil, invalidRequest(`"id" must be a string or a number`)
	case err == nil && e.Method == "" && (e.Result != nil || e.Error != nil):
		if response, err := jsonrpc.DecodeMessage(data); err == nil {
			message = response
		}
		return message, nil, nil
	case err != nil || e.Version != "2.0" || e.Method == "":
		return nil, e.ID, invalidRequest(`a request is an object with "jsonrpc": "2.0" and the name of a "method"`)
	}
	return &jsonrpc.Request{ID: id, Method: e.Method, Params: e.Params}, e.ID, nil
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
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if req.Method != methodCancelled || json.Unmarshal(req.Params, &params) != nil {
		return jsonrpc.ID{}, false
	}
	id, err := decodeID(params.RequestID)
	return id, err == nil && id.IsValid()
}

func parseError(err *json.SyntaxError) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: fmt.Sprintf("malformed JSON at byte %d: %v", err.Offset, err)}
}

func invalidRequest(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}
}

var errTooLarge = invalidRequest("the message is larger than 16 MiB; send input in pieces of at most 8 MiB")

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
		fault.Code, fault.Data = coded.Code, coded.Data
	}
	// It also quotes bad params whole, however large.
	const keep = 500
	if m := fault.Message; len(m) > 2*keep {
		fault.Message = strings.ToValidUTF8(m[:keep]+" ... "+m[len(m)-keep:], "")
	}
	encoded, _ := json.Marshal(fault) // Data is the SDK's own encoding, so this cannot fail
	return append(append(append(appendHead(buf, rawID), `"error":`...), encoded...), '}')
}

// oversized is the error for a line past maxMessage, which has been skipped.
type oversized struct{ rawID json.RawMessage }

func (oversized) Error() string { return errTooLarge.Message }

// readLine returns the next line, which is valid until the next read. The last
// needs no line break.
func readLine(r *bufio.Reader) ([]byte, error) {
	const edge = 512 // enough for the members that stand beside params
	var line, head []byte
	for {
		piece, err := r.ReadSlice('\n')
		if err == nil && line == nil {
			return piece, nil
		}
		line = append(line, piece...)
		if head == nil && len(line) > maxMessage && len(bytes.TrimRight(line[maxMessage:], "\r\n")) > 0 {
			head = bytes.Clone(line[:edge])
		}
		if head != nil {
			line = bytes.Clone(line[len(line)-edge:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (!errors.Is(err, io.EOF) || len(line) == 0):
			return nil, err
		case head != nil:
			return nil, oversized{findID(head, line)}
		default:
			return line, nil
		}
	}
}

// findID finds the id of a request from its two ends alone, so that its sender
// gets an answer and does not wait for its own timeout.
func findID(head, tail []byte) json.RawMessage {
	const (
		id    = `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
		other = `\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
	)
	match := regexp.MustCompile(`^\s*\{(?:` + other + `,)*` + id + `,`).FindSubmatch(head)
	if match == nil {
		match = regexp.MustCompile(`,` + id + `(?:,` + other + `)*\}\s*$`).FindSubmatch(tail)
	}
	if match == nil || !json.Valid(match[1]) {
		return nil
	}
	return match[1]
}
