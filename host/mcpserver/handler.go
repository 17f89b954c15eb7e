package mcpserver

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/shellhost/shellhost/host"
)

// HandlerOptions configure NewHandler.
type HandlerOptions struct {
	Options
	// Hosts lists the names, without ports, that a request's Host header may
	// have besides those of loopback. If it is empty, a request that arrives
	// from beyond loopback may have any. List the public name of a proxy on the same machine.
	Hosts []string
	// StallTimeout is how long a peer may take to send a request's body, or to take
	// one message of the answer. Zero means 30 seconds.
	StallTimeout time.Duration
}

// NewHandler returns a handler that serves MCP's streamable HTTP at whatever path it is mounted.
//
// It calls authenticate for each request, from many goroutines, to learn whose tools to serve.
// A nil client refuses the request with status 401. An error means that authenticate could not
// tell: it is logged, and the request gets status 500 without its text.
//
// Clients may come and go while it serves. The handler closes none; it forgets each once it is
// closed, and refuses it from then on with status 503. Calls and streams of notifications last
// until their client is closed, so close the clients or their host to let [http.Server.Shutdown] end.
//
// The handler refuses foreign Host and Origin headers, bounds bodies and unread answers, and drops a peer
// that stalls, in place of the server's ReadTimeout and WriteTimeout. Set the server's ReadHeaderTimeout.
// Middleware that wraps the ResponseWriter must give it the Unwrap method that [http.ResponseController] asks for.
func NewHandler(authenticate func(*http.Request) (*host.Client, error), opts HandlerOptions) http.Handler {
	if authenticate == nil {
		panic("mcpserver: NewHandler needs a function that authenticates requests")
	}
	return newHandler(authenticate, opts)
}

type handler struct {
	authenticate    func(*http.Request) (*host.Client, error)
	opts            HandlerOptions
	warnOfDeadlines sync.Once

	mu        sync.Mutex // guards endpoints, and is taken before the lock of a client's feed
	endpoints map[*host.Client]*endpoint
}

func newHandler(authenticate func(*http.Request) (*host.Client, error), opts HandlerOptions) *handler {
	opts.Hosts = slices.Clone(opts.Hosts)
	if opts.StallTimeout <= 0 {
		opts.StallTimeout = defaultStallTimeout
	}
	return &handler{authenticate: authenticate, opts: opts, endpoints: map[*host.Client]*endpoint{}}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.guard(h.serve)(w, r) }

func (h *handler) serve(w http.ResponseWriter, r *http.Request) {
	client, err := h.authenticate(r)
	refusal, refused := errors.AsType[*statusError](err)
	switch {
	case refused:
		refusal.write(w)
	case err != nil:
		h.opts.logger().Error("cannot authenticate an MCP request", "error", err)
		http.Error(w, "the request's credentials could not be checked; the server's log says why", http.StatusInternalServerError)
	case client == nil:
		errUnauthenticated.write(w)
	case isClosed(client.Done()):
		writeFault(w, http.StatusServiceUnavailable, nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: closedMessage})
	default:
		h.endpointOf(client).ServeHTTP(w, r)
	}
}

// endpointOf returns the client's endpoint, which is kept from its first request until it is closed.
func (h *handler) endpointOf(client *host.Client) *endpoint {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := h.endpoints[client]
	if e == nil {
		e = newEndpoint(client, h.opts)
		h.endpoints[client] = e
		go func() {
			<-client.Done()
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.endpoints, client)
		}()
	}
	return e
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// A statusError refuses an HTTP request.
type statusError struct {
	status  int
	message string
}

var errUnauthenticated = &statusError{http.StatusUnauthorized, "the request's credentials are missing or wrong"}

func (e *statusError) Error() string { return e.message }

func (e *statusError) write(w http.ResponseWriter) {
	// The embedder's middleware may have set a challenge of its own, as OAuth needs.
	if e.status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", `Bearer realm="shellhost"`)
	}
	http.Error(w, e.message, e.status)
}
