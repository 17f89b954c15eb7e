package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestGate(t *testing.T) {
	t.Parallel()
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{Hosts: []string{"agents.test"}, MetricsToken: "scraper"}, "ann")
	start, started := toolCall(1, "shellStart", object{"command": "true"}), 0
	for _, test := range []struct {
		name, path, token, body string
		headers                 []string
		status                  int
	}{
		{"good token", "/mcp", "ann", start, nil, 200},
		{"no token", "/mcp", "", start, nil, 401},
		{"prefix of a token", "/mcp", "an", start, nil, 401},
		{"empty token", "/mcp", "", start, []string{"Authorization", "Bearer "}, 401},
		{"other scheme", "/mcp", "", start, []string{"Authorization", "Basic ann"}, 401},
		{"scheme in lower case", "/mcp", "", start, []string{"Authorization", "bearer ann"}, 200},
		{"metrics token", "/mcp", "scraper", start, nil, 403},
		{"foreign origin", "/mcp", "ann", start, []string{"Origin", "https://other.test"}, 403},
		{"opaque origin", "/mcp", "ann", start, []string{"Origin", "null"}, 403},
		{"own origin", "/mcp", "ann", start, []string{"Origin", "http://" + s.addr}, 200},
		{"foreign host", "/mcp", "ann", start, []string{"Host", "other.test", "Origin", "http://other.test"}, 403},
		{"allowed host", "/mcp", "ann", start, []string{"Host", "Agents.test:443"}, 200},
		{"loopback by name", "/mcp", "ann", start, []string{"Host", "localhost"}, 200},
		{"malformed JSON", "/mcp", "ann", `{"jsonrpc":`, nil, 400},
		{"huge body", "/mcp", "ann", strings.Repeat(" ", maxMessage) + start, nil, 413},
		{"event stream", "/mcp", "ann", "", nil, 405},
		{"metrics with no token", "/metrics", "", "", nil, 401},
		{"metrics from a foreign origin", "/metrics", "ann", "", []string{"Origin", "https://other.test"}, 403},
		{"health", "/healthz", "", "", []string{"Host", "pod.test"}, 200},
	} {
		a, err := s.do(t.Context(), test.path, test.token, test.body, test.headers...)
		if err != nil || a.status != test.status || a.body == "" {
			t.Errorf("%s: got %d %.100q, %v; want %d", test.name, a.status, a.body, err, test.status)
		}
		if test.body == start && test.status == 200 {
			started++
		}
	}
	if got := len(s.clients["ann"].Tracker().List()); got != started {
		t.Errorf("%d shells started, want %d", got, started)
	}
}

func TestNoTokenNoStart(t *testing.T) {
	t.Parallel()
	ann := newClient(t, newHost(t, host.Limits{}), "ann")
	for want, clients := range map[string]map[string]*host.Client{"at least one": nil, "empty token": {"": ann}, "metrics token": {"scraper": ann}} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check.Must(t, err)
		if err := ServeHTTP(t.Context(), listener, clients, HTTPOptions{MetricsToken: "scraper"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShellsBelongToTokens(t *testing.T) {
	t.Parallel()
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{}, "ann", "bob")
	cat := s.call(t, "ann", "shellStart", object{"command": "cat", "timeout": 0})
	s.web.CloseIdleConnections()
	write := object{"shellId": cat.ShellID, "stdin": "mine", "waitFor": "mine\n"}
	if r := s.call(t, "bob", "shellMessage", write); r.Code != abi.CodeNotFound {
		t.Errorf("bob got %+v", r)
	}
	if r := s.call(t, "ann", "shellMessage", write); r.Stdout != "mine\n" {
		t.Errorf("ann got %+v", r)
	}
}

func TestDroppedRequest(t *testing.T) {
	t.Parallel()
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{}, "new", "old")
	ctx, drop := context.WithCancel(t.Context())
	params := object{"name": "shellStart", "arguments": object{"command": "sleep 600", "timeout": 600_000}, "_meta": statelessMeta}
	s.begin(ctx, "new", request(1, methodCallTool, params), "MCP-Protocol-Version", firstStateless, "Mcp-Method", methodCallTool, "Mcp-Name", "shellStart")
	s.begin(ctx, "old", longCall, "MCP-Protocol-Version", "2025-06-18")
	awaitShells(t, s.clients["new"], tracker.StatusRunning, 1)
	awaitShells(t, s.clients["old"], tracker.StatusRunning, 1)
	drop()
	awaitShells(t, s.clients["new"], tracker.StatusTerminated, 1)
	if r := s.call(t, "old", "listShells", object{"status": "running"}); r.Count != 1 {
		t.Errorf("an earlier revision's shell did not run on: %+v", r)
	}
}

func TestCancelNotificationReachesOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{}, "ann", "bob")
	post := func(token, body string, headers ...string) answer {
		a, err := s.do(t.Context(), "/mcp", token, body, headers...)
		check.Must(t, err)
		return a
	}
	first, second := post("ann", hello).header.Get(sessionHeader), post("ann", hello).header.Get(sessionHeader)
	cancelled := s.begin(t.Context(), "ann", longCall, sessionHeader, first)
	spared := []func() (message, error){
		s.begin(t.Context(), "ann", longCall, sessionHeader, second),
		s.begin(t.Context(), "ann", longCall),
		s.begin(t.Context(), "ann", longCall),
	}
	awaitShells(t, s.clients["ann"], tracker.StatusRunning, 4)
	post("bob", cancellation(1), sessionHeader, second)
	post("ann", cancellation(1)) // ambiguous
	post("ann", cancellation(1), sessionHeader, first)
	if m, err := cancelled(); err != nil || m.Error == nil || !strings.Contains(m.Error.Message, "cancelled") {
		t.Errorf("the cancelled call got %+v, %v", m, err)
	}
	awaitShells(t, s.clients["ann"], tracker.StatusTerminated, 1)

	// The others last until the host stops, which answers them.
	s.stop()
	for _, await := range spared {
		if m, err := await(); err != nil || m.reply().Status != abi.StatusTerminated {
			t.Errorf("another call got %+v, %v", m, err)
		}
	}
	check.Must(t, s.wait())
}

func TestStalledPeers(t *testing.T) {
	t.Parallel()
	const stall = 900 * time.Millisecond
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{StallTimeout: stall}, "ann")
	dial := func(text string) net.Conn {
		conn, err := net.Dial("tcp", s.addr)
		check.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		check.Must(t, conn.SetDeadline(time.Now().Add(check.Patience)))
		_, err = io.WriteString(conn, text)
		check.Must(t, err)
		return conn
	}
	head := "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\n"
	inHeaders, inBody := dial(head), dial(head+"Content-Length: 100\r\n\r\n{")

	// A call that waits for longer than that is not a stall.
	if r := s.call(t, "ann", "shellStart", object{"command": fmt.Sprintf("sleep %g; echo late", 1.5*stall.Seconds())}); r.Stdout != "late\n" {
		t.Errorf("meanwhile, a call got %+v", r)
	}
	if _, err := io.ReadAll(inHeaders); err != nil {
		t.Errorf("a peer that stalled in its headers was not dropped: %v", err)
	}
	resp, err := http.ReadResponse(bufio.NewReader(inBody), nil)
	check.Must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusRequestTimeout {
		t.Errorf("a peer that stalled in its body got %s", resp.Status)
	}
}

// unbuffered is a listener whose connections buffer no bytes, as if their buffers were full.
type unbuffered struct {
	net.Listener
	conns chan net.Conn
}

func (l unbuffered) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return l.Listener.Accept()
}

func TestPeerThatStopsReadingIsDropped(t *testing.T) {
	t.Parallel()
	idle, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	listener, clients := unbuffered{idle, make(chan net.Conn)}, map[string]*host.Client{"ann": newClient(t, newHost(t, host.Limits{}), "ann")}
	defer close(listener.conns)
	background(t, func(ctx context.Context) error {
		return ServeHTTP(ctx, listener, clients, HTTPOptions{StallTimeout: time.Second})
	})
	for _, body := range []string{toolCall(1, "listShells", nil), "malformed"} {
		peer, conn := net.Pipe()
		listener.conns <- conn
		check.Must(t, peer.SetDeadline(time.Now().Add(check.Patience)))
		_, err := fmt.Fprintf(peer, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\nAccept: */*\r\n"+
			"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		check.Must(t, err)
		// A write ends only when the host reads it or hangs up.
		if _, err := io.WriteString(peer, "more than the one byte that it reads ahead"); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	s := serveSite(t, newHost(t, host.Limits{}), HTTPOptions{MetricsToken: "scraper"}, "ann", "bob")
	s.call(t, "ann", "shellStart", object{"command": "true"})
	s.call(t, "ann", "shellStart", object{"command": "sleep 600", "timeout": 0})
	s.call(t, "ann", "shellStart", nil)
	s.call(t, "bob", "listShells", nil)
	_, err := s.try(t.Context(), "ann", toolCall(1, "invented", nil))
	check.Must(t, err)

	all, err := s.do(t.Context(), "/metrics", "scraper", "")
	check.Must(t, err)
	for _, line := range []string{
		`# TYPE shellhost_call_duration_seconds histogram`,
		`shellhost_shells{client="ann",status="running"} 1`,
		`shellhost_shells{client="ann",status="completed"} 1`,
		`shellhost_shells{client="bob",status="running"} 0`,
		`shellhost_calls_total{client="ann",tool="shellStart",outcome="ok"} 2`,
		`shellhost_calls_total{client="ann",tool="shellStart",outcome="error"} 1`,
		`shellhost_refusals_total{client="ann",code="invalid"} 1`,
		`shellhost_call_duration_seconds_bucket{client="ann",tool="shellStart",le="60"} 3`,
		`shellhost_call_duration_seconds_bucket{client="ann",tool="shellStart",le="+Inf"} 3`,
		`shellhost_call_duration_seconds_count{client="bob",tool="listShells"} 1`,
	} {
		if !strings.Contains(all.body, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	if strings.Contains(all.body, "invented") {
		t.Error("an unknown tool made a series")
	}
	own, err := s.do(t.Context(), "/metrics", "bob", "")
	if err != nil || strings.Contains(own.body, `"ann"`) || !strings.Contains(own.body, `"bob"`) {
		t.Errorf("bob's token read:\n%s%v", own.body, err)
	}
}
