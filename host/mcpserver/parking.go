package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/pace"
)

// From revision 2026-07-28 on, a question is the result of its request, and the client repeats
// the request with the answer. A plugin's call cannot run twice, so it is parked in between.

const (
	// maxParked and maxParkedBytes bound a client's parked calls and their arguments.
	maxParked      = 32
	maxParkedBytes = 32 << 20
	// inputKey names the question in inputRequests, and its answer in inputResponses.
	inputKey = "approval"
)

// A resumableCall is a tool call that can outlive its request. It runs as a coroutine: most
// calls never ask, and handing each to a goroutine and back would wake a thread twice.
//
// It belongs to one goroutine at a time: that of its present request, or whichever takes it out of parkedCalls.
type resumableCall struct {
	tool   string
	args   json.RawMessage
	cancel context.CancelFunc
	// next runs the call until it has a form to show, or else to its end, which sets result and err.
	next   func() (*shownForm, bool)
	result *host.Result
	err    error
	// support and progress are those of its latest request. The second is nil if that gave no token.
	support  formSupport
	progress *progressReporter

	// shown is what a parked call waits on. stopLapse cancels its lapse, and reports whether it was in time.
	shown     *shownForm
	stopLapse func() bool
}

type shownForm struct {
	form *mcp.ElicitParams
	// open ends when the question lapses, or its call is cancelled or its client closed.
	open context.Context
	// result and err are what the showFunc returns when the call goes on.
	result *mcp.ElicitResult
	err    error
}

func (s *server) newResumableCall(ctx context.Context, tool string, args json.RawMessage) *resumableCall {
	c := &resumableCall{tool: tool, args: args}
	ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	ctx = host.WithProgress(ctx, func(p host.Progress) { c.progress.add(p) })
	// There is no need of Pull's stop, as every call is run to its end.
	c.next, _ = iter.Pull(func(yield func(*shownForm) bool) {
		defer c.cancel()
		show := func(ctx context.Context, form *mcp.ElicitParams) (*mcp.ElicitResult, error) {
			if c.support == noForms { // A repeat declares its capabilities afresh.
				return nil, host.ErrCannotAsk
			}
			shown := &shownForm{form: form, open: ctx, err: context.Canceled}
			yield(shown)
			return shown.result, shown.err
		}
		ask := func(ctx context.Context, q host.Question) (host.Answer, error) {
			return s.askInForms(ctx, q, c.support, show)
		}
		c.result, c.err = s.client.Call(approval.Parking(host.WithAsk(ctx, ask)), tool, args)
	})
	return c
}

// abandon ends a call whose result nobody will get.
func (c *resumableCall) abandon() {
	c.cancel()
	for asks := true; asks; {
		_, asks = c.next()
	}
}

// advance runs a call for req, whose handler was given ctx, until it ends or is parked.
func (s *server) advance(ctx context.Context, req *mcp.CallToolRequest, call *resumableCall, progress *progressReporter) (mcp.Result, error) {
	call.support = formSupportInMeta(req.Params.Meta)
	call.progress = progress
	defer context.AfterFunc(ctx, call.cancel)()
	for {
		if ctx.Err() != nil {
			call.abandon()
			return nil, protocolError(ctx.Err())
		}
		shown, asks := call.next()
		if !asks {
			return s.respond(ctx, req, call.result, call.err)
		}
		state, ok := s.parked.park(call, shown)
		if !ok {
			shown.err = host.ErrCannotAsk
			continue
		}
		return &inputRequired{
			ResultType: "input_required", RequestState: state, InputRequests: mcp.InputRequestMap{inputKey: shown.form},
		}, nil
	}
}

// inputRequired is the result that asks. The SDK's own would have "content": null and no resultType.
type inputRequired struct {
	mcp.ResultBase
	ResultType    string              `json:"resultType"`
	RequestState  string              `json:"requestState"`
	InputRequests mcp.InputRequestMap `json:"inputRequests"`
}

var errNotParked = invalidParams("no call of this client waits under this requestState: it has been used, its question has lapsed, " +
	"or it was never given out; nothing was run, and to be asked again, send the call without requestState and inputResponses")

// resumeCall takes up the call that req repeats. If req is at fault, that call stays as it is.
func (s *server) resumeCall(ctx context.Context, req *mcp.CallToolRequest, args json.RawMessage, progress *progressReporter) (mcp.Result, error) {
	params := req.Params
	call := s.parked.find(params.RequestState)
	form, answered := params.InputResponses[inputKey].(*mcp.ElicitResult)
	switch {
	case call == nil:
		return nil, errNotParked
	case !isStateless(params.Meta):
		return nil, invalidParams("requestState needs revision " + firstStateless + " in the request's _meta")
	case params.Name != call.tool || !sameArguments(args, call.args):
		return nil, invalidParams("this requestState is for another tool or other arguments; nothing was run, so repeat the call exactly as it was")
	case !answered:
		return nil, invalidParams(fmt.Sprintf("inputResponses lacks the result of the form %q; nothing was run, so repeat the call with it", inputKey))
	case !s.parked.take(params.RequestState):
		return nil, errNotParked
	}
	pace.Leave(ctx) // The call would release only its first request's slot, and it may now wait for long.
	call.shown.result = form
	call.shown.err = nil
	return s.advance(ctx, req, call, progress)
}

// parkedCalls are one client's calls that wait for their repeat. The host ends each in time, by ending its question.
type parkedCalls struct {
	mu      sync.Mutex // guards what follows, and each parked call
	byState map[string]*resumableCall
	bytes   int
}

// park returns the requestState under which call now waits, unless there is no room.
// That is random, and means nothing but to this table, so it cannot be forged or serve another client.
func (p *parkedCalls) park(call *resumableCall, shown *shownForm) (state string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.byState) >= maxParked || p.bytes+len(call.args) > maxParkedBytes {
		return "", false
	}
	if p.byState == nil {
		p.byState = map[string]*resumableCall{}
	}
	state = rand.Text()
	p.byState[state] = call
	p.bytes += len(call.args)
	call.shown = shown
	call.stopLapse = context.AfterFunc(shown.open, func() {
		p.mu.Lock()
		p.remove(state)
		p.mu.Unlock()
		// The host cancels the call itself, after it has recorded why its question ended.
		shown.err = shown.open.Err()
		if _, asks := call.next(); asks {
			call.abandon()
		}
	})
	return state, true
}

// find returns a parked call, of which only the tool and arguments may be read until it is taken.
func (p *parkedCalls) find(state string) *resumableCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byState[state]
}

// take reports whether the call that was parked under state is now the caller's. It does so at most once.
func (p *parkedCalls) take(state string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call := p.byState[state]; call == nil || !call.stopLapse() {
		return false
	}
	p.remove(state)
	return true
}

// remove needs mu to be held.
func (p *parkedCalls) remove(state string) {
	p.bytes -= len(p.byState[state].args)
	delete(p.byState, state)
}
