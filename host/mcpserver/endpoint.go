package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// maxAnswerBody is the size up to which a body is read while its client has no room for requests, to see if it answers a question.
const maxAnswerBody = 4 << 10

// An endpoint serves MCP over HTTP for one client.
type endpoint struct {
	server *server
	sdk    http.Handler
	calls  callRegistry
	// backlog counts the bytes of the answers that are being written.
	backlog      gauge
	stallTimeout time.Duration
}

func newEndpoint(client *host.Client, opts HandlerOptions) *endpoint {
	e := &endpoint{server: newServer(client, opts.Options, httpTransport{}), backlog: gauge{limit: maxUnread}, stallTimeout: opts.StallTimeout}
	// The answers to a batch are streamed one by one.
	e.server.sdk.AddReceivingMiddleware(newIntake(&e.backlog, func(mcp.Request) bool { return false }).middleware)
	e.sdk = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.server.sdk }, &mcp.StreamableHTTPOptions{
		Stateless:                    true,
		PropagateRequestCancellation: true,
		MaxRequestBodyBytes:          maxMessage,
		DisableLocalhostProtection:   true, // The handler checks Host, and knows of HandlerOptions.Hosts.
	})
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := newHTTPExchange(w, r, &e.backlog)
	defer x.finish()
	switch {
	case r.Method == http.MethodPost:
		e.servePost(w, r, x)
	case wantsStream(r):
		requestIsRead(w)
		e.serveStream(r.Context(), x)
	default:
		e.sdk.ServeHTTP(w, r)
	}
}

func (e *endpoint) servePost(w http.ResponseWriter, r *http.Request, x *httpExchange) {
	mayAnswer := 0 < r.ContentLength && r.ContentLength <= maxAnswerBody
	if !mayAnswer && !e.admit(w, r) {
		return
	}
	body, status, err := readBody(w, r)
	if err != nil {
		w.Header().Set("Connection", "close")
		writeFault(w, status, nil, err)
		return
	}
	requestIsRead(w)
	messages, ok := screen(x, r, body)
	if !ok {
		return
	}
	for _, message := range messages {
		e.server.questions.settle(message)
	}
	if !slices.ContainsFunc(messages, isRequest) {
		w.WriteHeader(http.StatusAccepted) // An answer that is late, or not this client's to give, is dropped.
		return
	}
	if mayAnswer && !e.admit(w, r) {
		return
	}
	if req, ok := messages[0].(*jsonrpc.Request); ok && len(messages) == 1 {
		if req.Method == methodInitialize {
			w.Header().Set(sessionHeader, newSessionID(req.Params))
		}
		defer e.calls.track(x, r.Header.Get(sessionHeader), req)()
	}
	r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.sdk.ServeHTTP(x, r)
}

func isRequest(message jsonrpc.Message) bool {
	_, ok := message.(*jsonrpc.Request)
	return ok
}

// screen returns the messages of a body, or answers it with its fault. It gives x the id of the request.
func screen(x *httpExchange, r *http.Request, body []byte) (messages []jsonrpc.Message, ok bool) {
	texts, fault := splitBatch(bytes.TrimSpace(body))
	if fault != nil {
		writeFault(x, http.StatusBadRequest, nil, fault)
		return nil, false
	}
	isBatch := texts != nil
	if !isBatch {
		texts = []json.RawMessage{body}
	}
	for _, data := range texts {
		message, rawID, fault := decodeMessage(data)
		req, _ := message.(*jsonrpc.Request)
		status := http.StatusBadRequest
		// The stateless revision has the SDK answer with 404, which to earlier ones means that the session has expired.
		if req != nil && isUnknown(req) && r.Header.Get(revisionHeader) < firstStateless {
			fault = methodNotFound(req)
			if !isBatch {
				status = http.StatusOK
			}
		}
		if req != nil && req.Method == methodCallTool && req.IsCall() && req.Params == nil { // The SDK would answer in plain text.
			fault = invalidRequest(`tools/call needs "params"`)
		}
		if fault != nil {
			writeFault(x, status, rawID, fault)
			return nil, false
		}
		messages = append(messages, message)
		x.rawID = rawID
	}
	return messages, true
}

// readBody returns the request's body, or the status and error to refuse it with.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, int, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		// Many clients read no answer until they have sent everything.
		_, _ = io.CopyN(io.Discard, r.Body, 4*maxMessage)
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return nil, http.StatusRequestTimeout, invalidRequest("the request's body did not arrive in time")
	}
	if err != nil {
		return nil, http.StatusBadRequest, invalidRequest("cannot read the request's body: " + err.Error())
	}
	return body, http.StatusOK, nil
}

func writeFault(w http.ResponseWriter, status int, rawID []byte, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(appendError(nil, rawID, err), '\n')) // the peer may be gone
}
