package mcpserver

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// mount serves a handler whose tokens are the keys of clients, on a server that is set up by prepare.
func mount(t *testing.T, clients *sync.Map, opts HandlerOptions, prepare func(*http.Server)) *site {
	server := httptest.NewUnstartedServer(NewHandler(func(r *http.Request) (*host.Client, error) {
		found, _ := clients.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		client, _ := found.(*host.Client)
		err, _ := found.(error)
		return client, err
	}, opts))
	prepare(server.Config)
	server.Start()
	t.Cleanup(server.Close)
	return &site{addr: server.Listener.Addr().String(), web: server.Client()}
}

func TestHandlerServesClientsThatComeAndGo(t *testing.T) {
	t.Parallel()
	h, clients := newHost(t, host.Limits{}), new(sync.Map)
	s := mount(t, clients, HandlerOptions{}, func(*http.Server) {})
	expect := func(what, token string, status int, headers ...string) {
		t.Helper()
		a, err := s.do(t.Context(), "/any/path", token, toolCall(1, "listShells", nil), headers...)
		if err != nil || a.status != status || strings.Contains(a.body, "secret") {
			t.Errorf("%s: got %d %q, %v; want %d", what, a.status, a.body, err, status)
		}
	}
	expect("before it is added", "ann", http.StatusUnauthorized)
	clients.Store("broken", errors.New("a secret of the embedder's"))
	expect("a failure to authenticate", "broken", http.StatusInternalServerError)

	ann := newClient(t, h, "ann")
	clients.Store("ann", ann)
	expect("once it is added", "ann", http.StatusOK)
	expect("a foreign Origin", "ann", http.StatusForbidden, "Origin", "https://other.test")
	expect("a foreign Host", "ann", http.StatusForbidden, "Host", "other.test")
	check.Must(t, ann.Close())
	expect("once it is closed", "ann", http.StatusServiceUnavailable)

	closed := weak.Make(ann)
	clients.Store("ann", newClient(t, h, "ann"))
	expect("its successor", "ann", http.StatusOK)
	check.Eventually(t, "the closed client is collected", func() bool { runtime.GC(); return closed.Value() == nil })
}

func TestHandlerBringsItsOwnTimeouts(t *testing.T) {
	t.Parallel()
	clients := new(sync.Map)
	clients.Store("ann", newClient(t, newHost(t, host.Limits{}), "ann"))
	s := mount(t, clients, HandlerOptions{StallTimeout: 900 * time.Millisecond}, func(server *http.Server) {
		next := server.Handler
		server.WriteTimeout = time.Millisecond
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Signature") != "" { // To check one, middleware reads the body first.
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
			}
			next.ServeHTTP(w, r)
		})
	})
	conn, err := net.Dial("tcp", s.addr)
	check.Must(t, err)
	defer conn.Close()
	check.Must(t, conn.SetDeadline(time.Now().Add(check.Patience)))
	_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\nContent-Length: 100\r\n\r\n{")
	check.Must(t, err)
	stream, err := s.web.Do(s.request(t.Context(), "/", "ann", "", sessionHeader, "any"))
	check.Must(t, err)
	defer stream.Body.Close()
	streamEnded := make(chan struct{})
	go func(body io.Reader) { _, _ = io.Copy(io.Discard, body); close(streamEnded) }(stream.Body)

	// In this revision a call would be cancelled if a deadline ended its request.
	params := object{"name": "shellStart", "arguments": object{"command": "sleep 1.3; echo late"}, "_meta": statelessMeta}
	m, err := s.try(t.Context(), "ann", request(1, methodCallTool, params),
		"Signature", "any", revisionHeader, firstStateless, "Mcp-Method", methodCallTool, "Mcp-Name", "shellStart")
	check.Must(t, err)
	check.Equal(t, "the output of a long call", m.reply().Stdout, "late\n")
	check.Equal(t, "a quiet stream has ended", isClosed(streamEnded), false)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check.Must(t, err)
	defer resp.Body.Close()
	check.Equal(t, "the status for a body that stalls", resp.StatusCode, http.StatusRequestTimeout)
}

func TestQuestionThatCannotBeFlushedGoesToTheOperator(t *testing.T) {
	t.Parallel()
	clients := new(sync.Map)
	clients.Store("agent", newClient(t, newAskingHost(t).Host, "agent"))
	s := &session{t: t, revision: lastHandshake, heard: make(chan []byte, 10), id: "." + string(wholeForms)}
	s.site = mount(t, clients, HandlerOptions{}, func(server *http.Server) {
		next := server.Handler
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(struct{ http.ResponseWriter }{w}, r) })
	})
	s.send(s.call(1, oneAsked, nil))
	s.question()
	check.Equal(t, "what follows the question", s.next().Method, methodCancelled)
	check.Equal(t, "the end of the call", s.next().ends(), "approval_needed")
}
