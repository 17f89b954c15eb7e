// Package call runs one tool call: it calls the plugin, serves its three
// host functions, start, message and list, and makes their replies.
package call

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/tracker"
)

// Tool is what one call needs.
type Tool struct {
	// Source has the tool's full name, and Name is the one that its plugin knows.
	Source event.Source
	Name   string
	// Builtin means that its plugin is the built-in one.
	Builtin bool
	// MaxWait bounds the time that it spends in host functions.
	MaxWait time.Duration

	Pool     *wasm.Pool
	Launcher *launch.Launcher
	// Ways are how the user can be asked.
	Ways []approval.Way
	// Aborted ends when the client is closed and the call has had its time to end.
	Aborted context.Context
}

// errOverrun stops a plugin that ignores callExpiring.
var errOverrun = errors.New("it went on calling host functions long after its maxWait; on callExpiring it must answer")

// A call is one tool call in flight. Only the goroutine that called Run uses it.
type call struct {
	*launch.Caller
	tool    Tool
	tracker *tracker.Tracker
	// running ends when the call is cancelled.
	running context.Context
	cancel  context.CancelCauseFunc

	// served counts the host functions that the plugin has called.
	served int
	// Only time in host functions counts towards MaxWait. waitLeft is what was
	// left of it when the present host function began, at the time servingSince.
	waitLeft     time.Duration
	servingSince time.Time
	// waited is how the last wait ended, which bounds the read that follows it.
	waited tracker.Outcome
	// reads has the output to give back if the call fails.
	reads       []read
	lastRefusal *abi.Refusal
}

// A read is output that a call has taken, without its text.
type read struct {
	reader *tracker.Reader
	output tracker.Output
}

// Run calls a tool. A refusal or the plugin's failure is a result. It returns an error only if the call is cancelled.
func Run(ctx context.Context, tool Tool, args json.RawMessage) (*wasm.Result, error) {
	began := time.Now()
	c := &call{tool: tool, tracker: tool.Launcher.Tracker, waitLeft: tool.MaxWait}
	c.running, c.cancel = context.WithCancelCause(ctx)
	defer c.cancel(nil)
	defer context.AfterFunc(tool.Aborted, func() { c.cancel(context.Cause(tool.Aborted)) })()
	c.Caller = tool.Launcher.NewCaller(tool.Source, tool.Ways, c.cancel)
	defer c.Close()

	result, end := c.run(ctx, args)
	end.Took = time.Since(began)
	c.Publish(end)
	if end.Outcome == event.Cancelled {
		return nil, cmp.Or(ctx.Err(), context.Cause(c.running))
	}
	return result, nil
}

// run calls the plugin. It returns no result if the call is cancelled.
func (c *call) run(ctx context.Context, args json.RawMessage) (*wasm.Result, event.Call) {
	args, refusal := checkArguments(args)
	if refusal != nil {
		return c.refuse(refusal)
	}
	result, err := c.tool.Pool.Call(c.running, c.tool.Name, args, c.serve)
	err = cmp.Or(context.Cause(c.running), err)
	aborted := err != nil && errors.Is(err, context.Cause(c.tool.Aborted))
	switch {
	case ctx.Err() != nil || aborted || errors.Is(err, approval.ErrAbandoned):
		c.undo()
		return nil, event.Call{Outcome: event.Cancelled}
	case err != nil:
		for _, shell := range c.undo() {
			_ = shell.Terminate(ctx) // A survivor shows in the list.
		}
		return c.refuse(abi.Refuse(abi.CodePluginFailed, "plugin %s failed: %v", c.Source.Plugin, err))
	case c.Pending != nil && result.IsError && (c.lastRefusal == c.Pending || result.Code() == abi.CodeApprovalNeeded):
		// The caller gets the approval's id and message whatever the plugin returned, so plugins need no code for this.
		c.Refund()
		return resultOf(c.Pending), event.Call{Outcome: event.Failed, Code: abi.CodeApprovalNeeded}
	case result.IsError:
		return result, event.Call{Outcome: event.Failed, Code: result.Code(), Alone: c.served == 0}
	}
	return result, event.Call{Outcome: event.OK, Alone: c.served == 0}
}

func checkArguments(raw json.RawMessage) (json.RawMessage, *abi.Refusal) {
	raw = bytes.TrimSpace(raw)
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return nil, nil
	case len(raw) > abi.MaxRequest:
		return nil, abi.Refuse(abi.CodeLimit, "the arguments have %d bytes, past the limit of 8 MiB for a request; send them in parts", len(raw))
	case raw[0] != '{' || !json.Valid(raw):
		return nil, abi.Refuse(abi.CodeInvalid, "the arguments must be a JSON object, not %s", phrase.Clip(string(raw), 60))
	}
	return raw, nil
}

// refuse ends a call that the plugin did not answer.
func (c *call) refuse(refusal *abi.Refusal) (*wasm.Result, event.Call) {
	c.Publish(event.Refusal{Refusal: refusal})
	return resultOf(refusal), event.Call{Outcome: event.Failed, Code: refusal.Code}
}

func resultOf(refusal *abi.Refusal) *wasm.Result {
	text, _ := Marshal(refusal) // The ABI's types always encode.
	return &wasm.Result{StructuredContent: text, IsError: true}
}

// serve answers one host function.
func (c *call) serve(ctx context.Context, function string, request []byte) []byte {
	c.served++
	c.servingSince = c.Now()
	c.Hint = ""
	c.Warning = ""
	var subject event.Subject
	reply, refusal := c.dispatch(ctx, function, request, &subject)
	c.Leave()
	if refusal == nil {
		c.Publish(reply)
	} else {
		reply = refusal
		c.lastRefusal = refusal
		if ctx.Err() == nil {
			subject.ShellID = cmp.Or(refusal.ShellID, subject.ShellID)
			c.Publish(event.Refusal{Subject: subject, Refusal: refusal})
		}
	}
	// Time in host functions is not compute time, so it needs a bound of its own.
	const overrun = 30 * time.Second
	c.waitLeft = c.remaining()
	if c.waitLeft < -overrun {
		c.cancel(errOverrun)
	}
	text, _ := Marshal(reply) // The ABI's types always encode.
	return text
}

// dispatch fills in subject, for the event of a refusal.
func (c *call) dispatch(ctx context.Context, function string, request []byte, subject *event.Subject) (any, *abi.Refusal) {
	switch refusal := c.Rebind(); {
	case refusal != nil:
		return nil, refusal
	case request == nil:
		return nil, abi.Refuse(abi.CodeInvalid, "%s was given no request: its argument is not the offset of a block of Extism memory", function)
	case function == abi.FuncStart:
		return c.start(ctx, request, subject)
	case function == abi.FuncMessage:
		return c.message(ctx, request, subject)
	}
	return c.list(request)
}

// remaining returns how much longer the call may wait.
func (c *call) remaining() time.Duration { return c.waitLeft - c.Now().Sub(c.servingSince) }

// undo takes back what a call did whose result nobody will get, and returns the shells that it has begun to end.
func (c *call) undo() []*tracker.Shell {
	for _, read := range c.reads {
		tracker.Unstable.Unread(read.reader, read.output)
	}
	return c.Undo()
}

// Marshal is json.Marshal without its escaping of <, > and &, which models would pay for.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
