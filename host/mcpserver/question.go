package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/host"
)

const (
	methodElicit = "elicitation/create"
	// questionPrefix begins the id of each request that asks a question.
	questionPrefix = "question-"
)

// openQuestions are the elicitation/create requests that one client has yet to answer.
// Each belongs to a call of an AskFunc, so the host's limit on open questions bounds them.
type openQuestions struct {
	mu   sync.Mutex // guards byID, and no other lock is taken while it is held
	byID map[string]chan *jsonrpc.Response
}

// An asker puts one call's questions to its client by elicitation/create.
type asker struct {
	server     *server
	support    formSupport
	peer       peer
	cancelCall context.CancelFunc
	asking     sync.Mutex // held while a question is open, and taken before any other lock
}

func (a *asker) ask(ctx context.Context, q host.Question) (host.Answer, error) {
	a.asking.Lock()
	defer a.asking.Unlock()
	return a.server.askInForms(ctx, q, a.support, a.show)
}

func (a *asker) show(ctx context.Context, form *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	var response *jsonrpc.Response
	if ctx.Err() == nil && !isClosed(a.peer.gone()) {
		response = a.elicit(ctx, form)
	}
	switch {
	case a.peer.isCancelled(): // An answer must not overtake the cancellation that was sent before it.
		a.cancelCall()
		return nil, context.Canceled
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case response == nil || response.Error != nil:
		return nil, host.ErrCannotAsk
	}
	var result mcp.ElicitResult
	if json.Unmarshal(response.Result, &result) != nil {
		return nil, errBadForm
	}
	return &result, nil
}

// elicit returns the client's response to a form, or nil if none can come or is wanted any more.
func (a *asker) elicit(ctx context.Context, form *mcp.ElicitParams) *jsonrpc.Response {
	// Agents that share a token share their open questions, so only the one that is asked may know the id.
	id := questionPrefix + rand.Text()
	responses := make(chan *jsonrpc.Response, 1)
	a.server.questions.open(id, responses)
	if a.peer.send(encodeRequest(id, methodElicit, form)) == nil {
		select {
		case response := <-responses:
			return response
		case <-a.peer.gone():
		case <-ctx.Done():
		}
	}
	if a.server.questions.take(id) == nil {
		return <-responses // It came at the last moment, as just before the end of stdin.
	}
	withdrawal := &mcp.CancelledParams{RequestID: id, Reason: "the question is no longer open"}
	_ = a.peer.send(encodeRequest("", methodCancelled, withdrawal)) // If that fails, nobody is looking at the form.
	return nil
}

// wait lets a question be withdrawn before its call is answered, which over HTTP closes the stream. The host does not wait for that.
func (a *asker) wait() {
	a.asking.Lock()
	defer a.asking.Unlock()
}

func (o *openQuestions) open(id string, responses chan *jsonrpc.Response) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byID == nil {
		o.byID = map[string]chan *jsonrpc.Response{}
	}
	o.byID[id] = responses
}

// take closes a question, and returns where its response goes, or nil if it was not open.
func (o *openQuestions) take(id string) chan *jsonrpc.Response {
	o.mu.Lock()
	defer o.mu.Unlock()
	responses := o.byID[id]
	delete(o.byID, id)
	return responses
}

func (o *openQuestions) anyOpen() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.byID) > 0
}

// settle passes on message if it is the response to an open question.
func (o *openQuestions) settle(message jsonrpc.Message) {
	if response, ok := message.(*jsonrpc.Response); ok {
		id, _ := response.ID.Raw().(string)
		if responses := o.take(id); responses != nil {
			responses <- response
		}
	}
}
