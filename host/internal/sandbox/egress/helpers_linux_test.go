package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// resolve asks the stub for a name, over "udp" or "tcp".
func (s *sandbox) resolve(network, name string) ([]netip.Addr, error) {
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (conn net.Conn, err error) {
		s.enter(func() { conn, err = net.Dial(network, stubAddr.String()) })
		return conn, err
	}}
	return resolver.LookupNetIP(s.t.Context(), "ip", name+".")
}

func (s *sandbox) addressOf(name string) string {
	s.t.Helper()
	addrs, err := s.resolve("udp", name)
	check.Must(s.t, err)
	return addrs[0].String()
}

func (s *sandbox) locate(target string) netip.AddrPort {
	s.t.Helper()
	if _, err := netip.ParseAddrPort(target); err != nil {
		name, port, _ := strings.Cut(target, ":")
		target = s.addressOf(name) + ":" + port
	}
	return netip.MustParseAddrPort(target)
}

// begin starts to connect from inside, and does not wait. A read or a write waits for the outcome.
func (s *sandbox) begin(target string) *wire {
	s.t.Helper()
	family, sa := sockaddr(s.locate(target))
	fd, err := s.inside.socket(family, unix.SOCK_STREAM, 0)
	check.Must(s.t, err)
	file := os.NewFile(uintptr(fd), "tcp")
	defer file.Close()
	check.Equal(s.t, "connect", unix.Connect(fd, sa), error(unix.EINPROGRESS))
	conn, err := net.FileConn(file)
	check.Must(s.t, err)
	return newWire(s.t, conn)
}

// tryDial connects from inside, as a program that knows nothing of proxies.
func (s *sandbox) tryDial(target string) (*wire, error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), check.Patience)
	defer cancel()
	conn, err := s.inside.dial(ctx, s.locate(target))
	if err != nil {
		return nil, err
	}
	return newWire(s.t, conn), nil
}

func (s *sandbox) open(target string) *wire {
	s.t.Helper()
	w, err := s.tryDial(target)
	check.Must(s.t, err)
	return w
}

// fails reports whether a connection fails, at once or at its first read.
func (s *sandbox) fails(target string) bool {
	w, err := s.tryDial(target)
	return err != nil || w.isReset()
}

func (s *sandbox) proxy() *wire { return s.open(proxyAddr.String()) }

func (s *sandbox) tunnel(target string) *wire {
	s.t.Helper()
	w := s.proxy().send("CONNECT " + target + " HTTP/1.1\r\n\r\n")
	check.Equal(s.t, "the answer to CONNECT", w.head(), "HTTP/1.1 200 Connection established\r\n\r\n")
	return w
}

func (s *sandbox) listenInside(address string) (l net.Listener) {
	s.t.Helper()
	var err error
	s.enter(func() { l, err = net.Listen("tcp", address) })
	check.Must(s.t, err)
	return l
}

// taken settles, and then returns and forgets the refusals, one line for each.
func (s *sandbox) taken() (lines []string) {
	s.Settle(check.Patience)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.refusals {
		lines = append(lines, strings.TrimSpace(map[bool]string{false: "blocked ", true: "failed "}[r.Failed]+r.Target+" "+r.Reason))
	}
	s.refusals = nil
	return lines
}

func (s *sandbox) wantRefusals(want ...string) {
	s.t.Helper()
	check.Equal(s.t, "refusals", s.taken(), want)
}

func (s *sandbox) wantLookUps(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	check.Equal(s.t, "the machine's look-ups", s.lookUps, want)
}

func (s *sandbox) awaitClients(n int) {
	s.t.Helper()
	check.Eventually(s.t, fmt.Sprint(n, " clients"), func() bool {
		s.Gateway.mu.Lock()
		defer s.Gateway.mu.Unlock()
		return len(s.clients) == n
	})
}

// A wire is one end of a connection. Its failures show in what it returns, so servers may use it too.
type wire struct {
	net.Conn
	in *bufio.Reader
}

func newWire(t testing.TB, conn net.Conn) *wire {
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(check.Patience))
	return &wire{conn, bufio.NewReader(conn)}
}

func (w *wire) send(text string) *wire {
	_, _ = io.WriteString(w, text)
	return w
}

func (w *wire) inode() uint64 {
	var stat unix.Stat_t
	_ = rawTCP(w.Conn).Control(func(fd uintptr) { _ = unix.Fstat(int(fd), &stat) })
	return stat.Ino
}

func (w *wire) line() string {
	line, _ := w.in.ReadString('\n')
	return line
}

func (w *wire) head() (head string) {
	for {
		line := w.line()
		head += line
		if strings.TrimSpace(line) == "" {
			return head
		}
	}
}

func (w *wire) rest() string {
	text, err := io.ReadAll(w.in)
	if err != nil {
		return fmt.Sprintf("%s<%v>", text, err)
	}
	return string(text)
}

func (w *wire) isReset() bool { return strings.HasSuffix(w.rest(), "connection reset by peer>") }

// response returns the next one's status code and body.
func (w *wire) response() string {
	resp, err := http.ReadResponse(w.in, nil)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func (w *wire) get(url string) string { return w.send("GET " + url + " HTTP/1.1\r\n\r\n").response() }

// listen listens on the machine.
func listen(t testing.TB, address string) net.Listener {
	t.Helper()
	if noNamespaces != nil {
		check.Lack(t, noNamespaces)
	}
	l, err := net.Listen("tcp", address)
	check.Must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// serve handles each connection until the test ends.
func serve(t testing.TB, l net.Listener, handle func(*wire)) {
	var handlers sync.WaitGroup
	t.Cleanup(func() { _ = l.Close(); handlers.Wait() })
	handlers.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			handlers.Go(func() { defer conn.Close(); handle(&wire{conn, bufio.NewReader(conn)}) })
		}
	})
}

func says(text string) func(*wire) { return func(w *wire) { w.send(text) } }

func echo(w *wire) { _, _ = io.Copy(w.Conn, w.in) }

func ok(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// mirror answers each request with its head.
func mirror(w *wire) {
	for head := w.head(); head != ""; head = w.head() {
		w.send(ok(head))
	}
}
