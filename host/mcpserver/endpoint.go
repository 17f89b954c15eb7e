package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
)

// endpoint is /mcp for one client.
type endpoint struct {
	client  *host.Client
	sdk     http.Handler
	calls   callRegistry
	metrics metrics
	// backlog counts the bytes of the answers that are being written.
	backlog      gauge
	stallTimeout time.Duration
}

func newEndpoint(client *host.Client, opts HTTPOptions) *endpoint {
	e := &endpoint{client: client, metrics: metrics{tools: map[string]toolMetrics{}, refusals: map[abi.Code]int{}}}
	e.backlog.limit, e.stallTimeout = maxUnread, opts.StallTimeout
	server := newServer(client, opts.Options, newCallResult)
	// The answers to a batch are streamed one by one.
	server.AddReceivingMiddleware(newIntake(&e.backlog, func(mcp.Request) bool { return false }).middleware)
	e.sdk = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless:                    true,
		PropagateRequestCancellation: true,
		MaxRequestBodyBytes:          maxMessage,
		DisableLocalhostProtection:   true, // the gate checks Host, and knows of HTTPOptions.Hosts
	})
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		e.sdk.ServeHTTP(w, r)
		return
	}
	if !e.admit(w, r) {
		return
	}
	body, status, err := readBody(w, r)
	if err != nil {
		w.Header().Set("Connection", "close")
		writeFault(w, status, nil, err)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	w = countingWriter{w, &e.backlog}
	req, ok := screen(w, r, body)
	if !ok {
		return
	}
	if req != nil {
		var done func()
		r, done = e.calls.track(w, r, req)
		defer done()
	}
	e.sdk.ServeHTTP(w, r)
}

// screen answers a body that has a fault, and reports whether it has none.
// It returns the body's request, if that is all that it holds.
func screen(w http.ResponseWriter, r *http.Request, body []byte) (*jsonrpc.Request, bool) {
	messages, fault := splitBatch(bytes.TrimSpace(body))
	if fault != nil {
		writeFault(w, http.StatusBadRequest, nil, fault)
		return nil, false
	}
	isBatch := messages != nil
	if !isBatch {
		messages = []json.RawMessage{body}
	}
	for _, data := range messages {
		message, rawID, fault := decodeMessage(data)
		req, _ := message.(*jsonrpc.Request)
		status := http.StatusBadRequest
		// The stateless revision has the SDK answer with 404, which to earlier ones means that the session has expired.
		if req != nil && isUnknown(req) && r.Header.Get("Mcp-Protocol-Version") < firstStateless {
			if fault = methodNotFound(req); !isBatch {
				status = http.StatusOK
			}
		}
		if req != nil && req.Method == methodCallTool && req.IsCall() && req.Params == nil { // The SDK would answer in plain text.
			fault = invalidRequest(`tools/call needs "params"`)
		}
		if fault != nil {
			writeFault(w, status, rawID, fault)
			return nil, false
		}
		if !isBatch {
			return req, true
		}
	}
	return nil, true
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
