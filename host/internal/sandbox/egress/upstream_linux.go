package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// upstreams are the proxies that the host's environment names.
type upstreams struct {
	http, https upstream
	// unlessExempt returns nil for a URL that NO_PROXY covers.
	unlessExempt func(*url.URL) (*url.URL, error)
}

// An upstream is a proxy, or the reason that its variable cannot be used, or neither.
type upstream struct {
	url *url.URL
	err error
}

func upstreamsOf(env []string) upstreams {
	get := func(name string) string {
		return strings.TrimSpace(cmp.Or(environ.Get(env, name), environ.Get(env, strings.ToLower(name))))
	}
	parse := func(name string) upstream {
		value := get(name)
		if value == "" {
			return upstream{}
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		u, err := url.Parse(value)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			// The value may contain a password, so the error does not quote it.
			return upstream{err: fmt.Errorf("the host's %s is not an http:// or https:// URL", name)}
		}
		return upstream{url: u}
	}
	// The library is asked only about NO_PROXY, because it goes direct when it cannot parse a proxy.
	exemptions := httpproxy.Config{HTTPProxy: "http://proxy", NoProxy: get("NO_PROXY")}
	return upstreams{parse("HTTP_PROXY"), parse("HTTPS_PROXY"), exemptions.ProxyFunc()}
}

// choose returns the proxy for a destination, or nil if it is dialled directly.
// HTTP_PROXY is for plain requests and port 80, and HTTPS_PROXY for all else.
func (u upstreams) choose(to destination, plain bool) (*url.URL, error) {
	chosen := u.https
	if plain || to.port == 80 {
		chosen = u.http
	}
	if proxy, err := u.unlessExempt(&url.URL{Scheme: "http", Host: to.String()}); proxy == nil {
		return nil, err
	}
	return chosen.url, chosen.err
}

func (u upstreams) chosen(to destination, plain bool) bool {
	proxy, _ := u.choose(to, plain)
	return proxy != nil
}

// dialUpstream connects to a proxy and, unless plain is set, has it open a tunnel.
func (s *server) dialUpstream(ctx context.Context, proxy *url.URL, plain bool) (err error) {
	if proxy.Scheme == "https" {
		s.Conn, err = new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")))
	} else {
		s.Conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	}
	if err != nil {
		return fmt.Errorf("the upstream proxy could not be reached: %s", describe(err))
	}
	if plain {
		s.proxy = proxy
		return nil
	}
	stop := context.AfterFunc(ctx, func() { reset(s.Conn) })
	err = s.openTunnel(proxy)
	if !stop() {
		return errors.New("the upstream proxy did not answer in time")
	}
	if err != nil {
		_ = s.Close()
	}
	return err
}

func (s *server) openTunnel(proxy *url.URL) error {
	header := http.Header{"Host": {s.to.String()}}
	authorize(header, proxy)
	var resp *http.Response
	err := writeHead(s.Conn, "CONNECT "+s.to.String()+" HTTP/1.1", header)
	if err == nil {
		resp, err = s.readResponse(&http.Request{Method: http.MethodConnect}) //nolint:bodyclose // What follows the head is the tunnel.
	}
	switch {
	case err != nil:
		return errors.New("the upstream proxy gave no valid answer")
	case resp.StatusCode/100 != 2:
		return upstreamAnswered(resp.StatusCode)
	}
	return nil
}

func upstreamAnswered(status int) error { return fmt.Errorf("the upstream proxy answered %d", status) }

func authorize(header http.Header, proxy *url.URL) {
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
}
