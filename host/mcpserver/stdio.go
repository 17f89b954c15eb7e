package mcpserver

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/shellhost/shellhost/host"
)

// lastCallsTime is how long calls may go on after the input has ended. It lets
// a script pipe requests in and read their results, and is short enough that
// the host is gone before an MCP client that closed its stdin resorts to signals.
const lastCallsTime = time.Second

// ServeStdio serves client's tools, one JSON-RPC message a line, until in ends,
// out is closed or ctx is done, none of which is an error. It then closes
// client and answers the calls in flight, after giving them a second to finish
// if it was in that ended. A malformed or oversized line is answered with an
// error, and serving goes on.
//
// While 8 MiB of answers wait to be read it takes no requests, but reads up to
// 16 MiB of them ahead to see whether in has ended. Beyond that it sees the end
// of a pipe or a Unix socket, and otherwise fails once out has stalled for 30 seconds.
//
// It closes neither in nor out, and may leave a goroutine blocked on either.
func ServeStdio(ctx context.Context, client *host.Client, in io.Reader, out io.Writer, opts Options) error {
	return serveLines(ctx, client, newLineConn(in, out, opts.logger()), opts)
}

func serveLines(ctx context.Context, client *host.Client, conn *lineConn, opts Options) error {
	t := &stdioTransport{conn: conn, client: client}
	s := newServer(client, opts, t)
	conn.questions = &s.questions
	s.sdk.AddReceivingMiddleware(conn.intake.middleware, allowFallback(s.sdk))
	// The session outlives ctx, to deliver the last answers.
	if _, err := s.sdk.Connect(context.WithoutCancel(ctx), conn, nil); err != nil {
		return errors.Join(err, client.Close())
	}
	defer conn.Close()

	select {
	case <-ctx.Done():
	case <-conn.broken.Done():
	case <-conn.ended:
		awaitLastCalls(ctx, client, conn)
	}
	err := client.Close()
	select {
	case <-conn.idle():
	case <-conn.broken.Done():
	case <-time.After(drainTime):
	}
	return errors.Join(conn.err(), err)
}

// awaitLastCalls waits until every request is answered, but for no longer than
// lastCallsTime from when the plugins are ready, unless they are only waiting for room in the backlog.
func awaitLastCalls(ctx context.Context, client *host.Client, conn *lineConn) {
	_, _ = client.Tools(ctx) // This only waits: the calls get the same error.
	for {
		select {
		case <-conn.idle():
		case <-conn.broken.Done():
		case <-ctx.Done():
		case <-time.After(lastCallsTime):
			if conn.isCatchingUp() {
				continue
			}
		}
		return
	}
}
