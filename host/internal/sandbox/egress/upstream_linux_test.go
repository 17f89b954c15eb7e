package egress

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"net/netip"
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
	serve(t, listen(t, "127.0.0.1:4"), socksProxy)
	for proxy, want := range map[string]string{
		"127.0.0.1:1":                     "the upstream proxy answered 407",
		"127.0.0.1:3":                     "the upstream proxy could not be reached: the connection was refused",
		"socks5h://127.0.0.1:3":           "the upstream proxy could not be reached: the connection was refused",
		"socks5h://127.0.0.1:4":           "the upstream SOCKS proxy failed: no acceptable authentication methods",
		"socks5h://me:secret@127.0.0.1:4": "the upstream SOCKS proxy failed: username/password authentication failed",
		"socks5h://localhost/run/socks":   "the host's HTTP_PROXY names a Unix socket, and shellhost reaches a proxy only over TCP",
		"socks4://127.0.0.1:1":            "the host's HTTP_PROXY names a kind of proxy that shellhost cannot use; it takes http://, https://, socks5:// and socks5h://",
		"http://me:%zz@proxy":             "the host's HTTP_PROXY is not a valid URL",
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

func TestTheVariablesChooseAsForCurl(t *testing.T) {
	for _, c := range []struct {
		env, target string
		how         manner
		want        string
	}{
		{"http_proxy=lower HTTP_PROXY=upper", "a.test:80", byAddress, "lower:80"},
		{"https_proxy=lower HTTPS_PROXY=upper", "a.test:443", byAddress, "lower:80"},
		{"https_proxy= HTTPS_PROXY=upper", "a.test:443", byTunnel, "upper:80"},
		{"all_proxy=lower ALL_PROXY=upper", "a.test:8080", byRequest, "lower:80"},
		{"ALL_PROXY=SOCKS5H://all", "a.test:443", byTunnel, "all:1080"},
		{"ALL_PROXY=all HTTP_PROXY=plain", "a.test:8080", byRequest, "plain:80"},
		{"ALL_PROXY=all http_proxy=plain", "a.test:443", byAddress, "all:80"},
		{"ALL_PROXY=all https_proxy=secure", "a.test:8443", byTunnel, "secure:80"},
		{"ALL_PROXY=all https_proxy=secure", "a.test:22", byAddress, "all:80"},
		{"https_proxy=secure", "a.test:22", byAddress, "secure:80"},
		{"https_proxy=secure", "a.test:80", byRequest, ""},
		{"ALL_PROXY=all no_proxy=b.test NO_PROXY=a.test", "a.test:443", byTunnel, "all:80"},
		{"ALL_PROXY=all no_proxy=.a.test", "a.test:443", byTunnel, ""},
		{"ALL_PROXY=all no_proxy=b.test\tA.test.", "x.a.test:443", byTunnel, ""},
		{"ALL_PROXY=all no_proxy=a.test,.", "nota.test:443", byTunnel, "all:80"},
		{"ALL_PROXY=all NO_PROXY=192.0.2.0/24", remote + ":443", byTunnel, ""},
		{"ALL_PROXY=all no_proxy=*", "a.test:443", byTunnel, ""},
	} {
		proxy, err := upstreamsOf(strings.Split(c.env, " ")).choose(rules(t, c.target)[0].to, c.how)
		check.Must(t, err)
		var got string
		if proxy != nil {
			got = proxy.Host
		}
		check.Equal(t, c.target+" with "+c.env, got, c.want)
	}
}

// socksProxy wants the user me and the password p@ss. It greets with the destination, and then echoes.
func socksProxy(w *wire) {
	next := func(n int) []byte {
		b := make([]byte, n)
		_, _ = io.ReadFull(w.in, b)
		return b
	}
	counted := func() string { return string(next(int(next(1)[0]))) }
	next(1)
	if !strings.Contains(counted(), "\x02") {
		w.send("\x05\xff")
		return
	}
	w.send("\x05\x02")
	next(1)
	if user, password := counted(), counted(); user != "me" || password != "p@ss" {
		w.send("\x01\x01")
		return
	}
	w.send("\x01\x00")
	var host any
	if kind := next(4)[3]; kind == 3 {
		host = counted()
	} else {
		host, _ = netip.AddrFromSlice(next(4 * int(kind)))
	}
	port := next(2)
	echo(w.send("\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00" + ok(fmt.Sprint(host, " ", int(port[0])<<8|int(port[1])))))
}

func TestASOCKSUpstream(t *testing.T) {
	serve(t, listen(t, "127.0.0.1:1080"), socksProxy)
	for scheme, host := range map[string]string{"socks5h": "a.test", "socks5": remote} {
		t.Run(scheme, func(t *testing.T) {
			s := newSandbox(t, "a.test home.test", options{
				env:  []string{"ALL_PROXY=" + scheme + "://me:p%40ss@127.0.0.1"},
				zone: map[string][]string{"a.test": {remote6, remote}, "home.test": {"127.0.0.1"}},
			})
			for _, w := range []*wire{s.open("a.test:443"), s.tunnel("a.test:443")} {
				check.Equal(t, "a tunnel", w.response(), "200 "+host+" 443")
				closeWrite(w.send("hi").Conn)
				check.Equal(t, "its bytes", w.rest(), "hi")
			}
			check.Equal(t, "a plain request", s.proxy().get("http://a.test/"), "200 "+host+" 80")
			check.Equal(t, "port 80 by name", s.open("a.test:80").response(), "200 "+host+" 80")
			if scheme == "socks5h" {
				s.wantLookUps()
				return
			}
			check.Equal(t, "a name that leads to the loopback fails", s.fails("home.test:443"), true)
			s.wantRefusals("blocked home.test:443 it resolves to 127.0.0.1, a loopback address")
		})
	}
}
