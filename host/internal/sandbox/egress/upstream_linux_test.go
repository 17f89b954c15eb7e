package egress

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// mirrorProxy tells a client what it was asked: in a response, or as a tunnel's first bytes.
func mirrorProxy(w *wire) {
	for head := w.head(); head != ""; head = w.head() {
		if strings.HasPrefix(head, "CONNECT") {
			echo(w.send("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n" + head))
			return
		}
		w.send(ok(head))
	}
}

func TestUpstreamProxies(t *testing.T) {
	// The system's roots are read once, and nothing else here needs them.
	secure := httptest.NewTLSServer(nil)
	secure.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	check.Must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", roots)
	serve(t, listen(t, "127.0.0.1:3128"), mirrorProxy)
	serve(t, tls.NewListener(listen(t, "127.0.0.1:3129"), secure.TLS), mirrorProxy)
	serve(t, listen(t, remote+":443"), says("direct"))
	serve(t, listen(t, "127.0.0.1:6001"), says("direct"))

	for scheme, proxy := range map[string]string{"http": "me:p%40ss@127.0.0.1:3128", "https": "https://me:p%40ss@127.0.0.1:3129"} {
		t.Run(scheme, func(t *testing.T) {
			const credentials = "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n"
			s := newSandbox(t, "a.test near.test localhost:6001", options{env: []string{"http_proxy=" + proxy, "HTTPS_PROXY=" + proxy, "no_proxy=near.test"}})
			for _, w := range []*wire{s.open("a.test:443"), s.tunnel("a.test:443")} {
				check.Equal(t, "a tunnel", w.head(), "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n"+credentials)
				closeWrite(w.send("hi").Conn)
				check.Equal(t, "its bytes", w.rest(), "hi")
			}
			const want = "200 GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\n" + credentials
			check.Equal(t, "by proxy", s.proxy().get("http://a.test/x"), want)
			w := s.open("a.test:80")
			check.Equal(t, "by name", w.send("GET /x HTTP/1.1\r\nHost: bad.test\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n").response(), want)
			check.Equal(t, "a name's connection keeps to that name", w.get("http://bad.test/x"), want)
			check.Equal(t, "and is no proxy", w.send("CONNECT bad.test:443 HTTP/1.1\r\n\r\n").response()[:3], "400")
			check.Equal(t, "TRACE", s.proxy().send("TRACE http://a.test/ HTTP/1.1\r\n\r\n").response()[:3], "403")
			s.taken()

			check.Equal(t, "under no_proxy", s.open("near.test:443").rest(), "direct")
			check.Equal(t, "loopback", s.open("127.0.0.1:6001").rest(), "direct")
			check.Equal(t, "an unlisted name fails", s.fails("bad.test:80"), true)
			s.wantRefusals("blocked bad.test:80")
			s.wantLookUps("near.test")
		})
	}
}

func TestAFailingUpstreamIsNeverBypassed(t *testing.T) {
	serve(t, listen(t, "127.0.0.1:1"), func(w *wire) { w.head(); w.send("HTTP/1.1 407 \x1b[2J\r\n\r\n") })
	serve(t, listen(t, "127.0.0.1:2"), func(w *wire) { w.rest() })
	for proxy, want := range map[string]string{
		"127.0.0.1:1":          "the upstream proxy answered 407",
		"127.0.0.1:3":          "the upstream proxy could not be reached: the connection was refused",
		"socks5://127.0.0.1:1": "the host's HTTP_PROXY is not an http:// or https:// URL",
		"http://me:%zz@proxy":  "the host's HTTP_PROXY is not an http:// or https:// URL",
	} {
		s := newSandbox(t, "a.test", options{env: []string{"HTTP_PROXY=" + proxy}})
		for _, request := range []string{"GET http://a.test/", "CONNECT a.test:80"} {
			check.Equal(t, request, s.proxy().send(request+" HTTP/1.1\r\n\r\n").response(), "502 The sandbox allows a.test:80, but "+want+".\n")
			s.wantRefusals("failed a.test:80 " + want)
		}
		s.wantLookUps()
	}
	s := newSandbox(t, "a.test", options{env: []string{"HTTPS_PROXY=127.0.0.1:2"}, limits: func(l *limits) { l.dial = 50 * time.Millisecond }})
	check.Equal(t, "it fails", s.fails("a.test:443"), true)
	if got := s.taken(); len(got) != 1 || !strings.Contains(got[0], "the upstream proxy") || !strings.Contains(got[0], "time") {
		t.Errorf("a silent proxy gave %q", got)
	}
}
