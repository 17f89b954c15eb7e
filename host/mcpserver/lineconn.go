package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

// lineConn is the stdio transport. The SDK's own ends the session at the first
// bad line, and drops the answers in flight when its input ends.
type lineConn struct {
	logger *slog.Logger

	// Only the SDK's reading goroutine uses in and queue.
	in    *bufio.Reader
	queue []jsonrpc.Message // decoded, and not yet read by the SDK
	ended chan struct{}     // closed once the input has ended

	// writeMu guards out, buf and every batch. It and mu are never held together.
	writeMu sync.Mutex
	out     io.Writer
	buf     []byte

	// broken ends, with the cause, when a write fails or the connection is closed.
	broken   context.Context
	breakOff context.CancelCauseFunc

	mu      sync.Mutex // guards what follows
	pending map[jsonrpc.ID]*exchange
	byExtra map[*mcp.RequestExtra]*exchange
	open    int           // requests whose answer is not yet written
	drained chan struct{} // closed while open is zero
	readErr error
}

// exchange is a request that awaits its response.
type exchange struct {
	// rawID is echoed as it came: the SDK rounds a large number.
	rawID     json.RawMessage
	batch     *batch
	cancelled bool
	// The SDK hides a request's id from its handler, but shows it the address of extra.
	extra mcp.RequestExtra
	// result is a tool call's, for Write to splice into the response.
	result *host.Result
}

// batch collects the responses to an array of requests, which revision
// 2025-03-26 allows.
type batch struct {
	missing   int
	responses [][]byte
}

func newLineConn(in io.Reader, out io.Writer, logger *slog.Logger) *lineConn {
	c := &lineConn{
		logger:  logger,
		in:      bufio.NewReaderSize(in, 64<<10),
		out:     out,
		ended:   make(chan struct{}),
		drained: make(chan struct{}),
		pending: map[jsonrpc.ID]*exchange{},
		byExtra: map[*mcp.RequestExtra]*exchange{},
	}
	close(c.drained)
	c.broken, c.breakOff = context.WithCancelCause(context.Background())
	return c
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.breakOff(io.ErrClosedPipe)
	return nil
}

// Read reads on the SDK's own goroutine, which saves handing each message to another.
func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queue) == 0 {
		line, err := readLine(c.in)
		if c.broken.Err() != nil {
			return nil, io.EOF
		}
		if big, ok := errors.AsType[oversized](err); ok {
			c.reject(big.rawID, errTooLarge, nil)
		} else if err != nil {
			return nil, c.holdEnd(err)
		} else {
			c.acceptLine(bytes.TrimSpace(line))
		}
	}
	message := c.queue[0]
	c.queue[0], c.queue = nil, c.queue[1:]
	return message, nil
}

// holdEnd keeps the end of the input from the SDK until the connection is
// closed, because the SDK then cancels every call and writes no more.
func (c *lineConn) holdEnd(err error) error {
	c.mu.Lock()
	c.readErr = err
	c.mu.Unlock()
	close(c.ended)
	<-c.broken.Done()
	return io.EOF
}

func (c *lineConn) acceptLine(line []byte) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	if len(line) == 0 {
		return
	}
	var messages []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &messages) != nil || len(messages) == 0 {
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
	case isRequest && req.IsCall():
		x := &exchange{rawID: rawID, batch: b}
		if req.Extra = &x.extra; !c.begin(req.ID, x) {
			// With its id, this would pass for the answer to the earlier request.
			c.reject(nil, invalidRequest(fmt.Sprintf("a request with id %s is still in flight; use a fresh id", rawID)), b)
			return
		}
	case b != nil:
		_ = c.respond(b, nil) // A failed write shows in c.broken.
	}
	if isRequest {
		c.noteCancellation(req)
	}
	if message != nil {
		c.queue = append(c.queue, message)
	}
}

func (c *lineConn) reject(rawID json.RawMessage, fault *jsonrpc.Error, b *batch) {
	c.logger.Warn("bad MCP message", "error", fault.Message)
	// A failed write shows in c.broken.
	_ = c.respond(b, func(buf []byte) []byte { return appendError(buf, rawID, fault) })
}

func (c *lineConn) begin(id jsonrpc.ID, x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[id] != nil {
		return false
	}
	c.pending[id], c.byExtra[&x.extra] = x, x
	if c.open++; c.open == 1 {
		c.drained = make(chan struct{})
	}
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

// keepResult is the answerFunc of stdio. It keeps the tool's part of a result from the SDK.
func (c *lineConn) keepResult(req *mcp.CallToolRequest, result *host.Result) *callResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byExtra[req.Extra].result = result
	return newCallResult(req, nil)
}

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

func (c *lineConn) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open--; c.open == 0 {
		close(c.drained)
	}
}

// idle returns a channel that is closed once every request has been answered.
func (c *lineConn) idle() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.drained
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	resp, ok := message.(*jsonrpc.Response)
	if !ok {
		data, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return err
		}
		return c.respond(nil, func(buf []byte) []byte { return append(buf, data...) })
	}
	x := c.take(resp.ID)
	if x == nil {
		return fmt.Errorf("a response to no request, with id %v", resp.ID.Raw())
	}
	defer c.finish()
	if x.cancelled && resp.Error != nil {
		return c.respond(x.batch, nil) // MCP wants no answer to a cancelled request
	}
	return c.respond(x.batch, func(buf []byte) []byte {
		if resp.Error != nil {
			return appendError(buf, x.rawID, resp.Error)
		}
		buf = append(appendHead(buf, x.rawID), `"result":`...)
		if x.result != nil {
			return append(appendResult(buf, x.result, resp.Result), '}')
		}
		return append(append(buf, resp.Result...), '}')
	})
}

// respond writes what encode appends as one line, or, within a batch, keeps it
// until the batch is whole. A nil encode stands for no answer.
func (c *lineConn) respond(b *batch, encode func([]byte) []byte) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	line := c.buf[:0]
	switch {
	case b != nil:
		if encode != nil {
			b.responses = append(b.responses, encode(nil))
		}
		if b.missing--; b.missing > 0 || len(b.responses) == 0 {
			return nil
		}
		line = append(append(append(line, '['), bytes.Join(b.responses, []byte(","))...), ']')
	case encode != nil:
		line = encode(line)
	default:
		return nil
	}
	line = append(line, '\n')
	if cap(line) <= 256<<10 { // a rare large answer should not pin its memory
		c.buf = line
	}
	if err := context.Cause(c.broken); err != nil {
		return err
	}
	_, err := c.out.Write(line)
	if err != nil {
		c.breakOff(err)
	}
	return err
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
