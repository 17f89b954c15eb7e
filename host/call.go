package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/tracker"
)

// Result is what a tool returned.
type Result struct {
	// Content is a JSON array of MCP content blocks. Nil stands for one block
	// that holds the JSON text of StructuredContent; Text reads either.
	Content json.RawMessage
	// StructuredContent is a JSON object, or nil.
	StructuredContent json.RawMessage
	// IsError means that the tool refused or failed. If the host did,
	// StructuredContent is an abi.Refusal.
	IsError bool
}

// Text returns the result's text blocks, one to a line.
func (r *Result) Text() string {
	if r.Content == nil {
		return string(r.StructuredContent)
	}
	var blocks []struct{ Type, Text string }
	_ = json.Unmarshal(r.Content, &blocks) // It was checked when the plugin returned it.
	var texts []string
	for _, block := range blocks {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// errOverrun stops a plugin that ignores callExpiring.
var errOverrun = errors.New("it went on calling host functions long after its maxWait; on callExpiring it must answer")

// A call is one tool call in flight, and serves its host functions. Only the
// goroutine that called Client.Call uses it.
type call struct {
	client *Client
	// plugin has the grant of the present host function, which a reload may have changed since the call began.
	plugin *binding
	source event.Source
	// running ends when the call is cancelled.
	running context.Context
	cancel  context.CancelCauseFunc

	// served counts the host functions that the plugin has called.
	served int
	// Only time in host functions counts towards maxWait. waitLeft is what was
	// left of it when the present host function began, at the time servingSince.
	waitLeft     time.Duration
	servingSince time.Time
	// waited is how the last wait ended, which bounds the read that follows it.
	waited tracker.Outcome

	// If the call fails, the shells in started are ended, and what is in reads is given back.
	started []*tracker.Shell
	reads   []read
	// releases end the holds that keep the call's shells from being forgotten.
	releases []func()
	// told has the jobs of whose exits the call's replies have told.
	told []*job

	// These belong to the present host function. The hint and the warning are for its reply.
	attending     []*attendant
	hint, warning string

	asking *approval.Call // nil until it is needed
	// pending is the latest refusal that left a question for the operator, and lastRefusal the latest of any kind.
	pending, lastRefusal *abi.Refusal
}

// A read is output that a call has taken, without its text.
type read struct {
	reader *tracker.Reader
	output tracker.Output
}

// Call calls a tool. Its arguments are nil, a json.RawMessage, or a value to
// marshal. A refusal or a plugin's failure is a Result, not an error.
//
// If ctx ends or the plugin fails, the shells that this call started are ended,
// and the output that it read counts as unread.
func (c *Client) Call(ctx context.Context, tool string, args any) (*Result, error) {
	raw, ok := args.(json.RawMessage)
	if !ok && args != nil {
		var err error
		if raw, err = marshal(args); err != nil {
			return nil, fmt.Errorf("cannot encode the arguments of %s: %w", tool, err)
		}
	}
	if !c.enter() {
		return nil, ErrClosed
	}
	defer c.calls.Done()
	began := time.Now()
	p, err := c.find(ctx, tool)
	if err != nil {
		return nil, err
	}
	defer p.calls.Done()
	call := &call{
		client: c, plugin: p, source: event.Source{Client: c.name, Plugin: p.Name, Tool: tool},
		waitLeft: cmp.Or(p.MaxWait, c.host.cfg.Limits.MaxWait),
	}
	defer call.release()
	result, end := call.run(ctx, raw)
	end.Took = time.Since(began)
	call.publish(end)
	if end.Outcome == event.Cancelled {
		return nil, cmp.Or(ctx.Err(), context.Cause(call.running))
	}
	return result, nil
}

// run calls the plugin. It returns no result if the call is cancelled.
func (c *call) run(ctx context.Context, args json.RawMessage) (*Result, event.Call) {
	args, refusal := checkArguments(args)
	if refusal != nil {
		return c.refuse(refusal)
	}
	running, cancel := context.WithCancelCause(ctx)
	c.running, c.cancel = running, cancel
	defer cancel(nil)
	defer context.AfterFunc(c.client.aborted, func() { cancel(ErrClosed) })()

	result, err := c.plugin.pool().Call(running, strings.TrimPrefix(c.source.Tool, c.plugin.prefix()), args, c.serve)
	switch err = cmp.Or(context.Cause(running), err); {
	case ctx.Err() != nil || errors.Is(err, ErrClosed) || errors.Is(err, approval.ErrAbandoned):
		c.undo()
		return nil, event.Call{Outcome: event.Cancelled}
	case err != nil:
		c.undo()
		for _, shell := range c.started {
			_ = shell.Terminate(ctx) // A survivor shows in the list.
		}
		return c.refuse(abi.Refuse(abi.CodePluginFailed, "plugin %s failed: %v", c.plugin.Name, err))
	case c.pending != nil && result.IsError && (c.lastRefusal == c.pending || result.Code() == abi.CodeApprovalNeeded):
		// A plugin needs no code for this: whatever it made of the refusal, its caller gets the id and the words.
		c.client.desk.Refund(c.asking)
		text, _ := marshal(c.pending)
		return &Result{StructuredContent: text, IsError: true}, event.Call{Outcome: event.Failed, Code: abi.CodeApprovalNeeded}
	case result.IsError:
		return (*Result)(result), event.Call{Outcome: event.Failed, Code: result.Code(), Alone: c.served == 0}
	}
	return (*Result)(result), event.Call{Outcome: event.OK, Alone: c.served == 0}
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
func (c *call) refuse(refusal *abi.Refusal) (*Result, event.Call) {
	c.publish(event.Refusal{Refusal: refusal})
	text, _ := marshal(refusal)
	return &Result{StructuredContent: text, IsError: true}, event.Call{Outcome: event.Failed, Code: refusal.Code}
}

func (c *call) publish(what any) { c.client.events.Publish(event.Event{Source: c.source, What: what}) }

// serve answers one host function.
func (c *call) serve(ctx context.Context, function string, request []byte) []byte {
	c.served++
	c.servingSince = c.client.tracker.Clock().Now()
	var reply any
	var refusal *abi.Refusal
	var subject event.Subject
	c.hint, c.warning = "", ""
	switch refusal = c.rebind(); {
	case refusal != nil:
	case request == nil:
		refusal = abi.Refuse(abi.CodeInvalid, "%s was given no request: its argument is not the offset of a block of Extism memory", function)
	case function == abi.FuncStart:
		reply, refusal = c.start(ctx, request, &subject)
	case function == abi.FuncMessage:
		reply, refusal = c.message(ctx, request, &subject)
	default:
		reply, refusal = c.list(request)
	}
	c.leave()
	if refusal == nil {
		c.publish(reply)
	} else if reply, c.lastRefusal = refusal, refusal; ctx.Err() == nil {
		subject.ShellID = cmp.Or(refusal.ShellID, subject.ShellID)
		c.publish(event.Refusal{Subject: subject, Refusal: refusal})
	}
	// Time in host functions is not compute time, so it needs a bound of its own.
	const overrun = 30 * time.Second
	c.waitLeft = c.remaining()
	if c.waitLeft < -overrun {
		c.cancel(errOverrun)
	}
	text, _ := marshal(reply) // The ABI's types always encode.
	return text
}

// rebind takes up the plugin's present grant.
func (c *call) rebind() *abi.Refusal {
	now := c.client.current().named(c.plugin.Name)
	if now == nil {
		return abi.Refuse(abi.CodeDenied, "%s may do no more: a reload has removed it", c.plugin.Name)
	}
	c.plugin = now
	return nil
}

// remaining returns how much longer the call may wait.
func (c *call) remaining() time.Duration {
	return c.waitLeft - c.client.tracker.Clock().Now().Sub(c.servingSince)
}

// hold keeps a shell readable for the rest of the call. Only the last few are
// held, or a plugin that runs command after command would defeat finishedShells.
func (c *call) hold(shell *tracker.Shell) {
	const most = 16
	c.releases = append(c.releases, shell.Hold())
	if len(c.releases) > most {
		c.releases[0]()
		c.releases = c.releases[1:]
	}
}

func (c *call) release() {
	for _, release := range c.releases {
		release()
	}
}

// undo takes back what a call did whose result nobody will get.
func (c *call) undo() {
	for _, shell := range c.started {
		if shell.Snapshot().Live() {
			c.publish(event.Signal{ShellID: shell.ID(), Signal: syscall.SIGTERM})
		}
		shell.Stop()
	}
	for _, read := range c.reads {
		read.reader.Unread(read.output)
	}
	c.untell()
}

// marshal is json.Marshal without its escaping of <, > and &, which models would pay for.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
