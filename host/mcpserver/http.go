package mcpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/shellhost/shellhost/host"
)

// HTTPOptions configure ServeHTTP.
type HTTPOptions struct {
	Options
	// Hosts lists the names, without ports, that a request's Host header may
	// have besides those of loopback. If it is empty, a request that arrives
	// from beyond loopback may have any.
	Hosts []string
	// MetricsToken, unless empty, reads every client's metrics and can call no
	// tool. A client's own token reads only its own.
	MetricsToken string
	// StallTimeout is how long a peer may take to send a request, or to take
	// one message of the answer. Its headers get a third. Zero means 30 seconds.
	StallTimeout time.Duration
}

// ServeHTTP serves MCP at /mcp, Prometheus metrics at /metrics and a liveness
// check at /healthz. A request's bearer token picks its client from clients.
// For TLS, pass a listener from [crypto/tls.NewListener].
//
// When ctx is done it closes the listener and the clients, answers the calls in
// flight and returns nil.
func ServeHTTP(ctx context.Context, listener net.Listener, clients map[string]*host.Client, opts HTTPOptions) error {
	g, err := newGate(clients, opts)
	if err != nil {
		listener.Close()
		return err
	}
	for _, m := range g.clients {
		defer m.client.Observe(m.observe)()
	}
	h := newHandler(g.authenticate, HandlerOptions{Options: opts.Options, Hosts: opts.Hosts, StallTimeout: opts.StallTimeout})
	mux := http.NewServeMux()
	mux.Handle("/mcp", h)
	mux.Handle("GET /metrics", h.guard(g.serveMetrics))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: h.opts.StallTimeout / 3,
		ReadTimeout:       h.opts.StallTimeout,
		WriteTimeout:      h.opts.StallTimeout, // The handler lifts this, as a call may take longer.
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(opts.logger().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return errors.Join(err, shutDown(server, g.clients))
}

// shutDown stops listening, ends every client's shells, and gives the answers
// that this brings some time to leave.
func shutDown(server *http.Server, clients []*metrics) error {
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	var serving, closing sync.WaitGroup
	serving.Go(func() {
		if server.Shutdown(patience) != nil {
			server.Close()
		}
	})
	errs := make([]error, len(clients))
	for i, m := range clients {
		closing.Go(func() { errs[i] = m.client.Close() })
	}
	closing.Wait()
	defer time.AfterFunc(drainTime, giveUp).Stop()
	serving.Wait()
	return errors.Join(errs...)
}
