package egress

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestEachRequestOfAConnectionIsChecked(t *testing.T) {
	var connections atomic.Int32
	serve(t, listen(t, remote+":80"), func(w *wire) { connections.Add(1); mirror(w) })
	s := newSandbox(t, "a.test b.test", options{})
	w := s.proxy().send("GET http://me:pw@A.test./x%2Fy?q HTTP/1.1\r\nHost: bad.test\r\nProxy-Authorization: x\r\nAccept: */*\r\n\r\n" +
		"GET http://a.test HTTP/1.1\r\n\r\nGET http://b.test/ HTTP/1.1\r\n\r\nGET http://bad.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
	check.Equal(t, "first", w.response(), "200 GET /x%2Fy?q HTTP/1.1\r\nAccept: */*\r\nHost: a.test\r\n\r\n")
	check.Equal(t, "second", w.response(), "200 GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
	check.Equal(t, "third", w.response(), "200 GET / HTTP/1.1\r\nHost: b.test\r\n\r\n")
	check.Equal(t, "fourth", w.response(), "403 The sandbox refused bad.test:80: it is not in the network list.\n")
	check.Equal(t, "connections to the server", connections.Load(), 2)
	s.wantRefusals("blocked bad.test:80")
	s.wantLookUps("a.test", "b.test")
}

func TestTheProxySaysWhy(t *testing.T) {
	serve(t, listen(t, "127.0.0.1:6001"), mirror)
	s := newSandbox(t, "*.test", options{zone: map[string][]string{"home.test": {"127.0.0.1"}}})
	for _, c := range []struct{ request, response, refusal string }{
		{"CONNECT a.test:22", "403 The sandbox refused a.test:22: it is not", "blocked a.test:22"},
		{"CONNECT home.test:443", "403 The sandbox refused home.test:443: it resolves to 127.0.0.1, a loopback address.", "blocked home.test:443 it resolves"},
		{"CONNECT a.test:443", "502 The sandbox allows a.test:443, but the connection was refused.", "failed a.test:443"},
		{"CONNECT [2001:DB8::1%25lo]:443", "403", "blocked [2001:db8::1]:443"},
		{"CONNECT " + proxyAddr.String(), "403", "blocked " + proxyAddr.String()},
		{"CONNECT " + s.addressOf("a.example") + ":443", "403", "blocked a.example:443"},
		{"GET http://localhost:6001/", "403", "blocked localhost:6001"},
		{"GET http://0.0.0.0:6001/", "403", "blocked 0.0.0.0:6001"},
		{"GET https://a.test/", "502 The sandbox allows a.test:443, but the program asked the proxy to open TLS", "failed a.test:443"},
		{"GET http://2130706433/", "400", ""},
		{"GET http://%E2%80%AE.test/", "400", ""},
		{"CONNECT a.test", "400", ""},
		{"GET ftp://a.test/", "400", ""},
		{"GET /", "400", ""},
		{"\x16\x03\x01", "400", ""},
		{"GET http://a.test/" + strings.Repeat("x", maxHead), "431", ""},
	} {
		response := s.proxy().send(c.request + " HTTP/1.1\r\n\r\n").response()
		refusal := strings.Join(s.taken(), "; ")
		if !strings.HasPrefix(response, c.response) || !strings.HasPrefix(refusal, c.refusal) || c.refusal == "" && refusal != "" {
			t.Errorf("%.50q got the response %q and the refusal %q; want %q and %q", c.request, response, refusal, c.response, c.refusal)
		}
	}
}

func TestLocalhostThroughTheProxyIsTheSandboxsOwn(t *testing.T) {
	serve(t, listen(t, "127.0.0.1:3000"), says("the machine's"))
	s := newSandbox(t, "", options{})
	serve(t, s.listenInside("[::1]:3000"), says("its own"))
	check.Equal(t, "server", s.tunnel("localhost:3000").rest(), "its own")
}

func TestBytesSentWithCONNECTAreKept(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	w := newSandbox(t, "a.test", options{}).proxy().send("CONNECT a.test:443 HTTP/1.0\r\n\r\nearly\n")
	w.head()
	check.Equal(t, "echo", w.line(), "early\n")
}

func TestBodies(t *testing.T) {
	web := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/sized" {
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		} else {
			w.Header().Set("Trailer", "Sum")
			defer w.Header().Set("Sum", "7")
		}
		_, _ = w.Write(body)
	})}
	l := listen(t, remote+":80")
	go func() { _ = web.Serve(l) }()
	defer web.Close()
	w, big := newSandbox(t, "a.test", options{}).proxy(), strings.Repeat("0123456789", 300_000)

	w.send(fmt.Sprintf("POST http://a.test/sized HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(big)))
	check.Equal(t, "interim", w.head(), "HTTP/1.1 100 Continue\r\n\r\n")
	check.Equal(t, "the sized body is whole", w.send(big).response() == "200 "+big, true)

	w.send(fmt.Sprintf("PUT http://a.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(big), big))
	resp, err := http.ReadResponse(w.in, nil)
	check.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check.Must(t, err)
	check.Equal(t, "the chunked body is whole", string(body) == big, true)
	check.Equal(t, "trailer", resp.Trailer.Get("Sum"), "7")

	w.send("HEAD http://a.test/ HTTP/1.1\r\n\r\n").head()
	check.Equal(t, "after HEAD", w.get("http://a.test/sized"), "200 ")
}

func TestHowResponsesEnd(t *testing.T) {
	serve(t, listen(t, remote+":80"), func(w *wire) {
		w.send(map[string]string{
			"/closed": ok("once"), "/open": "HTTP/1.0 200 OK\r\n\r\nto the end", "/junk": "SSH-2.0\r\n",
			"/short": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", "/early": "HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n",
			"/unasked": "HTTP/1.1 101 Switching\r\n\r\n",
		}[strings.Fields(w.head())[1]])
	})
	s := newSandbox(t, "a.test", options{})
	w := s.proxy()
	for range 3 {
		check.Equal(t, "from a server that drops kept connections", w.get("http://a.test/closed"), "200 once")
	}
	check.Equal(t, "with no length", w.get("http://a.test/open"), "200 to the end")
	check.Equal(t, "a cut is a reset", s.proxy().send("GET http://a.test/short HTTP/1.1\r\n\r\n").isReset(), true)
	check.Equal(t, "before the body", s.proxy().send("PUT http://a.test/early HTTP/1.1\r\nContent-Length: 9\r\n\r\n").response(), "413 ")
	for _, path := range []string{"junk", "unasked"} {
		check.Equal(t, path, s.proxy().get("http://a.test/"+path), "502 The sandbox allows a.test:80, but it gave no valid HTTP response.\n")
	}
}

func TestWebSockets(t *testing.T) {
	serve(t, listen(t, remote+":80"), func(w *wire) {
		if strings.Contains(w.head(), "Upgrade: websocket") {
			echo(w.send("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\nhello\n"))
		}
	})
	w := newSandbox(t, "a.test", options{}).proxy().send("GET http://a.test/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	check.Equal(t, "head", w.head(), "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n")
	check.Equal(t, "greeting", w.line(), "hello\n")
	check.Equal(t, "echo", w.send("hi\n").line(), "hi\n")
}

// A recording is a connection that only plays back bytes.
type recording struct {
	net.Conn
	bytes *bytes.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.bytes.Read(p) }

// What is sent to an upstream proxy must be one request, for the destination that was checked.
func FuzzRequest(f *testing.F) {
	f.Add([]byte("GET http://a.test:81/x?y HTTP/1.1\r\nHost: b.test\r\nUpgrade: websocket\r\n\r\n"))
	f.Add([]byte("POST http://u@[::1]//b.test HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\n0\r\n\r\n"))
	f.Add([]byte("PUT http://a.test HTTP/1.0\r\nContent-Length: 3\r\nTransfer-Encoding : chunked\r\nX: a\r\n b\r\n\r\nabc"))
	f.Add([]byte("CONNECT a.test:443 HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		req, err := (&stream{Conn: recording{bytes: bytes.NewReader(input)}}).readRequest()
		if err != nil || req.ProtoMajor != 1 {
			return
		}
		to, err := requestTarget(req)
		if err != nil {
			return
		}
		check.Equal(t, "target", to.String(), printable(to.String()))
		if req.Method == http.MethodConnect || !strings.HasPrefix(req.URL.RequestURI(), "/") {
			return
		}
		var sent bytes.Buffer
		check.Must(t, writeRequestHead(&sent, req, &server{to: to, proxy: new(url.URL)}))
		reader := bufio.NewReader(&sent)
		again, err := http.ReadRequest(reader)
		check.Must(t, err)
		got, err := requestTarget(again)
		check.Must(t, err)
		check.Equal(t, "destination", got.String(), to.String())
		check.Equal(t, "length", again.ContentLength, req.ContentLength)
		check.Equal(t, "bytes after the head", reader.Buffered()+sent.Len(), 0)
	})
}
