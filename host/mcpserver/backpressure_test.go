package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/pace"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A hoarder is a client with one live shell, whose output it asks for again and again.
type hoarder struct {
	client *host.Client
	shell  *tracker.Shell
	calls  atomic.Int64 // that the host has served
}

func newHoarder(t *testing.T) *hoarder {
	t.Helper()
	h := &hoarder{client: newClient(t, newHost(t, host.Limits{}), "agent")}
	_, err := h.client.Call(t.Context(), "shellStart", object{"command": "seq 200000; sleep 600", "waitFor": "200000", "timeout": 50_000})
	check.Must(t, err)
	h.shell, _ = h.client.Tracker().Get(h.client.Tracker().List()[0].ID)
	h.client.Observe(func(e host.Event) {
		if e.Kind == host.EventCall {
			h.calls.Add(1)
		}
	})
	return h
}

// reread has an answer of more than 2 MiB, so that four fill the backlog.
func (h *hoarder) reread(id int) string {
	return toolCall(id, "shellMessage", object{"shellId": h.shell.ID(), "offset": 0, "maxOutput": abi.MaxOutput})
}

// A deafPeer is a hoarder on stdio that has filled its backlog.
type deafPeer struct {
	*hoarder
	conn    *lineConn
	answers *bufio.Reader
	wait    func() error
}

func newDeafPeer(t *testing.T, hostIn io.Reader, in io.Writer, stallTimeout time.Duration) *deafPeer {
	t.Helper()
	out, hostOut := io.Pipe()
	t.Cleanup(func() { out.Close() })
	p := &deafPeer{hoarder: newHoarder(t), conn: newLineConn(hostIn, hostOut, Options{}.logger()), answers: bufio.NewReader(out)}
	p.conn.stallTimeout = stallTimeout
	var err error
	_, wait := background(t, func(ctx context.Context) error {
		err = serveLines(ctx, p.client, p.conn, Options{})
		return nil
	})
	p.wait = func() error { check.Must(t, wait()); return err }
	fmt.Fprintln(in, hello)
	_, _ = p.answers.ReadString('\n')
	for id := 1; id <= 4; id++ {
		fmt.Fprintln(in, p.reread(id))
	}
	check.Eventually(t, "the backlog is full", func() bool { return p.conn.backlog.above() != nil })
	fmt.Fprintln(in) // The host may already be waiting for one more line.
	return p
}

func TestEndOfInputIsSeenWhileRequestsWait(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) (hostIn io.Reader, in io.Writer, end func() error){
		"pipe": func(t *testing.T) (io.Reader, io.Writer, func() error) {
			r, w, err := os.Pipe()
			check.Must(t, err)
			t.Cleanup(func() { r.Close() })
			return r, w, w.Close
		},
		"socket": func(t *testing.T) (io.Reader, io.Writer, func() error) {
			fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
			check.Must(t, err)
			r, w := os.NewFile(uintptr(fds[0]), "host"), os.NewFile(uintptr(fds[1]), "client")
			t.Cleanup(func() { r.Close(); w.Close() })
			return r, w, func() error { return syscall.Shutdown(fds[1], syscall.SHUT_WR) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hostIn, in, end := connect(t)
			p := newDeafPeer(t, hostIn, in, time.Hour)
			// This fills the room for reading ahead, so that only the kernel can tell of the end.
			_, err := io.WriteString(in, strings.Repeat(" ", maxAhead)+"\n"+p.reread(5)+"\n")
			check.Must(t, err)
			check.Must(t, end())
			check.Must(t, p.wait())
			check.Equal(t, "the shell's status", p.shell.Snapshot().Status, tracker.StatusTerminated)
			check.Equal(t, "the calls served", p.calls.Load(), 4)
		})
	}
}

func TestEndOfAPlainReaderIsSeenBehindRequestsAndFaults(t *testing.T) {
	t.Parallel()
	hostIn, in := io.Pipe()
	p := newDeafPeer(t, hostIn, in, time.Hour)
	fmt.Fprintln(in, "malformed")
	fmt.Fprint(in, strings.Repeat(p.reread(5)+"\n", 10_000))
	in.Close()
	check.Must(t, p.wait())
	check.Equal(t, "the shell's status", p.shell.Snapshot().Status, tracker.StatusTerminated)
	check.Equal(t, "the calls served", p.calls.Load(), 4)
}

func TestPeerThatOnlyWritesIsGivenUp(t *testing.T) {
	t.Parallel()
	hostIn, in := io.Pipe()
	defer in.Close()
	p := newDeafPeer(t, hostIn, in, time.Millisecond)
	go fmt.Fprint(in, strings.Repeat("\n", maxAhead))
	if err := p.wait(); !strings.Contains(fmt.Sprint(err), "it must read while it writes") {
		t.Errorf("got %v", err)
	}
	check.Equal(t, "the shell's status", p.shell.Snapshot().Status, tracker.StatusTerminated)
}

func TestWaitingRequestsAreAnsweredOnceThePeerReads(t *testing.T) {
	t.Parallel()
	hostIn, in := io.Pipe()
	defer in.Close()
	p := newDeafPeer(t, hostIn, in, time.Hour)
	const requests = 300
	for id := 5; id <= requests; id++ {
		fmt.Fprintln(in, toolCall(id, "listShells", nil))
	}
	check.Equal(t, "the calls served meanwhile", p.calls.Load(), 4)
	answered := map[string]bool{}
	for answers := json.NewDecoder(p.answers); len(answered) < requests; {
		var m message
		check.Must(t, answers.Decode(&m))
		if answered[string(m.ID)] || m.Error != nil || m.Result.IsError {
			t.Fatalf("id %s is answered twice, or with the error %v", m.ID, m.Error)
		}
		answered[string(m.ID)] = true
	}
}

// It runs alone, since under the race detector its one answer takes long enough without rivals.
func TestBatchLargerThanTheBacklogIsAnswered(t *testing.T) {
	h := newHoarder(t)
	p := servePipes(t, h.client)
	p.ask(hello)
	var calls []string
	for id := range maxBatch {
		calls = append(calls, toolCall(id, "listShells", nil))
		if id < 5 {
			calls[id] = h.reread(id)
		}
	}
	p.send("[" + strings.Join(calls, ",") + "]")
	var answers []message
	p.receiveInto(&answers)
	check.Equal(t, "the number of answers", len(answers), maxBatch)
	check.Equal(t, "the error of the next request", p.ask(request(1, "ping", nil)).Error, nil)
}

func TestBurstIsNotServedAllAtOnce(t *testing.T) {
	t.Parallel()
	const requests, waiting = 500, 8
	h := newHoarder(t)
	hostIn, in := io.Pipe()
	out, hostOut := io.Pipe()
	defer out.Close()
	defer in.Close()
	conn := newLineConn(hostIn, hostOut, Options{}.logger())
	conn.intake.gate = pace.NewGate(4, time.Hour)
	background(t, func(ctx context.Context) error { return serveLines(ctx, h.client, conn, Options{}) })
	fmt.Fprintln(in, hello)
	_, _ = bufio.NewReader(out).ReadString('\n')
	var burst strings.Builder
	for id := range requests {
		if id < waiting { // These must leave their places to others.
			fmt.Fprintln(&burst, toolCall(id+1, "shellMessage", object{"shellId": h.shell.ID(), "waitFor": "never", "timeout": 50_000}))
		} else {
			fmt.Fprintln(&burst, h.reread(id+1))
		}
	}
	go fmt.Fprint(in, burst.String())
	check.Eventually(t, "every call that was read waits for its shell or for room, or is answered", func() bool {
		const writing = 2 // The answer that is being written counts, and so does its request.
		return conn.backlog.above() != nil && conn.open.level() <= int(conn.intake.waiting.Load())+waiting+writing
	})
	if served := h.calls.Load(); served > 30 {
		t.Errorf("%d calls were served for a client that reads nothing", served)
	}
}

func TestBatchOfHugeAnswersIsRefusedInPart(t *testing.T) {
	t.Parallel()
	h := newHoarder(t)
	hostIn, in := io.Pipe()
	out, hostOut := io.Pipe()
	defer out.Close()
	defer in.Close()
	conn := newLineConn(hostIn, hostOut, Options{}.logger())
	background(t, func(ctx context.Context) error { return serveLines(ctx, h.client, conn, Options{}) })
	answers := bufio.NewReader(out)
	fmt.Fprintln(in, hello)
	_, _ = answers.ReadString('\n')
	// The backlog fills between the reading of the batch and its calls.
	conn.intake.inBatch = func(req mcp.Request) bool {
		conn.backlog.add(maxBatchBacklog + 1)
		return conn.inBatch(req)
	}
	fmt.Fprintln(in, "["+h.reread(1)+"]")
	if answer, _ := answers.ReadString('\n'); !strings.Contains(answer, errBatchTooLarge.Message) {
		t.Errorf("got %.200s", answer)
	}
	check.Equal(t, "the calls served", h.calls.Load(), 0)
}

func TestHTTPClientThatStopsReadingIsRefused(t *testing.T) {
	t.Parallel()
	h := newHoarder(t)
	e := newEndpoint(h.client, HandlerOptions{StallTimeout: time.Millisecond})
	idle, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	listener, server := unbuffered{idle, make(chan net.Conn)}, &http.Server{Handler: e}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	defer close(listener.conns)
	// post reads the answer's status, and leaves its body unread.
	post := func() (int, net.Conn) {
		peer, conn := net.Pipe()
		listener.conns <- conn
		body := h.reread(1)
		go fmt.Fprintf(peer, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		resp, err := http.ReadResponse(bufio.NewReader(peer), nil) //nolint:bodyclose // Closing it would read it.
		check.Must(t, err)
		t.Cleanup(func() { peer.Close() })
		return resp.StatusCode, peer
	}
	var last net.Conn
	for range 4 {
		var status int
		status, last = post()
		check.Equal(t, "the status while there is room", status, http.StatusOK)
	}
	status, _ := post()
	check.Equal(t, "the status without room", status, http.StatusTooManyRequests)
	check.Equal(t, "the calls served", h.calls.Load(), 4)

	last.Close()
	check.Eventually(t, "there is room", func() bool { return e.backlog.above() == nil })
	status, _ = post()
	check.Equal(t, "the status afterwards", status, http.StatusOK)
}
