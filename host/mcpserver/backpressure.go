package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	// maxUnread is how many bytes of answers may wait for a client before its requests do.
	maxUnread = 8 << 20
	// requestCost is about what a request takes in memory besides its own bytes and its answer.
	requestCost = 64 << 10
	// maxUnanswered bounds the cost of the requests that stdio takes on at a time. It is above
	// the host's limit on a plugin's calls, so that a client at that limit can still cancel one.
	maxUnanswered = 4096 * requestCost
	// defaultStallTimeout is how long a peer may leave an answer unread.
	defaultStallTimeout = 30 * time.Second
)

// awaitRoom waits until a backlog of answers is within its limit.
func awaitRoom(ctx context.Context, backlog *gauge) error {
	for room := backlog.above(); room != nil; room = backlog.above() {
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// admit waits for room for an HTTP request, and refuses it if none comes.
func (e *endpoint) admit(w http.ResponseWriter, r *http.Request) bool {
	if e.backlog.above() == nil {
		return true
	}
	// The rest of the time is left for reading the request.
	ctx, cancel := context.WithTimeout(r.Context(), e.stallTimeout/3)
	defer cancel()
	if awaitRoom(ctx, &e.backlog) == nil {
		return true
	}
	w.Header().Set("Connection", "close")
	w.Header().Set("Retry-After", "1")
	writeFault(w, http.StatusTooManyRequests, nil, invalidRequest(
		fmt.Sprintf("this client has left more than %d MiB of answers unread; read them, or close their connections", maxUnread>>20)))
	return false
}
