package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// lineConn is the stdio transport. The SDK's own ends the session at the first
// bad line, and drops the answers in flight when its input ends.
type lineConn struct {
	logger *slog.Logger

	// stallTimeout is how long a client may go on writing without reading.
	stallTimeout time.Duration

	in    io.Reader
	lines chan inputLine // from readLines
	// Only the SDK's reading goroutine uses ahead, aheadCost and queue.
	ahead     []inputLine // read while there was no room for them
	aheadCost int
	queue     []jsonrpc.Message // decoded, and not yet read by the SDK
	ended     chan struct{}     // closed by end, once the input has ended
	end       func()

	lineWriter
	// unanswered has the cost of the requests that the SDK has, and lineWriter.open counts them.
	unanswered gauge
	intake     *intake
	// questions are the server's, and take the client's responses.
	questions *openQuestions

	mu      sync.Mutex // guards what follows, and is never held with the writer's
	pending map[jsonrpc.ID]*exchange
	byExtra map[*mcp.RequestExtra]*exchange
	readErr error
}

// exchange is a request that awaits its response.
type exchange struct {
	// rawID is echoed as it came: the SDK rounds a large number.
	rawID     json.RawMessage
	batch     *batch
	cancelled bool
	cost      int
	// The SDK hides a request's id from its handler, but shows it the address of extra.
	extra mcp.RequestExtra
	// result is a tool call's, for Write to splice into the response.
	result *host.Result
}

func newLineConn(in io.Reader, out io.Writer, logger *slog.Logger) *lineConn {
	c := &lineConn{
		logger:       logger,
		stallTimeout: defaultStallTimeout,
		in:           in,
		lines:        make(chan inputLine),
		ended:        make(chan struct{}),
		lineWriter:   lineWriter{out: out, backlog: gauge{limit: maxUnread}, open: new(gauge)},
		unanswered:   gauge{limit: maxUnanswered},
		pending:      map[jsonrpc.ID]*exchange{},
		byExtra:      map[*mcp.RequestExtra]*exchange{},
	}
	c.end = sync.OnceFunc(func() { close(c.ended) })
	c.intake = newIntake(&c.backlog, c.inBatch)
	c.broken, c.breakOff = context.WithCancelCause(context.Background())
	return c
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) {
	go readLines(c.in, c.lines, c.broken.Done())
	return c, nil
}

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.breakOff(io.ErrClosedPipe)
	return nil
}

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queue) == 0 {
		switch line := c.nextLine(); {
		case c.broken.Err() != nil:
			return nil, io.EOF
		case line.err != nil:
			return nil, c.withholdEnd(line.err)
		case line.oversized:
			c.reject(line.rawID, errTooLarge, nil)
		default:
			c.acceptLine(bytes.TrimSpace(line.text))
		}
	}
	message := c.queue[0]
	c.queue[0] = nil
	c.queue = c.queue[1:]
	return message, nil
}

// withholdEnd keeps the end of the input from the SDK until the connection is
// closed, because the SDK then cancels every call and writes no more.
func (c *lineConn) withholdEnd(err error) error {
	c.mu.Lock()
	c.readErr = err
	c.mu.Unlock()
	c.end()
	<-c.broken.Done()
	return io.EOF
}

func (c *lineConn) acceptLine(line []byte) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if len(line) == 0 {
		return
	}
	messages, fault := splitBatch(line)
	if fault != nil {
		c.reject(nil, fault, nil)
		return
	}
	if messages == nil {
		c.accept(line, nil)
		return
	}
	b := &batch{missing: len(messages)}
	for _, message := range messages {
		c.accept(message, b)
	}
}

// accept queues one message for the SDK, or answers it with its fault.
func (c *lineConn) accept(data []byte, b *batch) {
	message, rawID, fault := decodeMessage(data)
	req, isRequest := message.(*jsonrpc.Request)
	switch {
	case fault != nil:
		c.reject(rawID, fault, b)
		return
	case isRequest && isUnknown(req):
		_ = c.send(b, func(buf []byte) []byte { return appendError(buf, rawID, methodNotFound(req)) }, false)
		return
	case isRequest && req.IsCall():
		x := &exchange{rawID: rawID, batch: b, cost: requestCost + len(data)}
		req.Extra = &x.extra
		if !c.begin(req.ID, x) {
			// With its id, this would pass for the answer to the earlier request.
			c.reject(nil, invalidRequest(fmt.Sprintf("a request with id %s is still in flight; use a fresh id", rawID)), b)
			return
		}
	case b != nil:
		_ = c.send(b, nil, false) // A failed write shows in c.broken.
	}
	if isRequest {
		c.noteCancellation(req)
		c.queue = append(c.queue, req)
	}
	c.questions.settle(message)
}

func (c *lineConn) reject(rawID json.RawMessage, fault *jsonrpc.Error, b *batch) {
	c.logger.Warn("bad MCP message", "error", fault.Message)
	// To block here would be to miss the end of the input. A failed write shows in c.broken.
	_ = c.send(b, func(buf []byte) []byte { return appendError(buf, rawID, fault) }, false)
}

func (c *lineConn) begin(id jsonrpc.ID, x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[id] != nil {
		return false
	}
	c.pending[id] = x
	c.byExtra[&x.extra] = x
	c.unanswered.add(x.cost)
	c.open.add(1)
	return true
}

// noteCancellation marks the request that req cancels, if it cancels any.
func (c *lineConn) noteCancellation(req *jsonrpc.Request) {
	if id, ok := cancelledID(req); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		if x := c.pending[id]; x != nil {
			x.cancelled = true
		}
	}
}

func (c *lineConn) exchangeOf(req mcp.Request) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byExtra[req.GetExtra()]
}

func (c *lineConn) inBatch(req mcp.Request) bool { return c.exchangeOf(req).batch != nil }

// take retires a request's id, which its sender may reuse as soon as it has the answer.
func (c *lineConn) take(id jsonrpc.ID) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.pending[id]
	if x != nil {
		delete(c.pending, id)
		delete(c.byExtra, &x.extra)
	}
	return x
}

func (c *lineConn) finish(x *exchange) {
	c.unanswered.add(-x.cost)
	c.open.add(-1)
}

// isCatchingUp reports whether calls wait for room, and the client is still reading.
func (c *lineConn) isCatchingUp() bool {
	stalled, _ := c.stalled()
	return c.intake.waiting.Load() > 0 && stalled < lastCallsTime
}

// idle returns a channel that is closed once every request has been answered.
func (c *lineConn) idle() <-chan struct{} {
	if answered := c.open.above(); answered != nil {
		return answered
	}
	answered := make(chan struct{})
	close(answered)
	return answered
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	resp, ok := message.(*jsonrpc.Response)
	if !ok {
		data, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return err
		}
		return c.send(nil, verbatim(data), true)
	}
	x := c.take(resp.ID)
	if x == nil {
		return fmt.Errorf("a response to no request, with id %v", resp.ID.Raw())
	}
	defer c.finish(x)
	if x.cancelled && resp.Error != nil {
		return c.send(x.batch, nil, true) // MCP wants no answer to a cancelled request
	}
	return c.send(x.batch, func(buf []byte) []byte {
		if resp.Error != nil {
			return appendError(buf, x.rawID, resp.Error)
		}
		buf = append(appendHead(buf, x.rawID), `"result":`...)
		if x.result != nil {
			return append(appendResult(buf, x.result, resp.Result), '}')
		}
		return append(append(buf, resp.Result...), '}')
	}, true)
}

// err returns what broke the streams, unless it is only that the peer has left.
func (c *lineConn) err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, err := range []error{c.readErr, context.Cause(c.broken)} {
		left := errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) ||
			errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
		if err != nil && !left {
			return err
		}
	}
	return nil
}
