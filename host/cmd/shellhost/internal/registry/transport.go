package registry

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"
)

// quietTime is how long a connection may carry nothing. It is a variable for the tests.
var quietTime = 30 * time.Second

// connect returns the client for a registry, and whether that speaks plain HTTP.
func connect(ctx context.Context, server string) (client *http.Client, plain bool, err error) {
	secure := newTransport(nil)
	secure.Proxy = http.ProxyFromEnvironment
	g := guard{secure: secure}
	base := url.URL{Scheme: "http", Host: server, Path: "/v2/"}
	if !isLoopback(base.Hostname()) {
		return &http.Client{Transport: g}, false, nil
	}
	// A name such as localhost could resolve to anything, so the address is checked too.
	g.plain = newTransport(func(_, address string, _ syscall.RawConn) error {
		if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
			return errPlain(address)
		}
		return nil
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.String(), nil)
	if err != nil {
		return nil, false, err
	}
	// A server that speaks TLS answers this with 400, or hangs up.
	response, err := g.RoundTrip(request)
	if err == nil {
		plain = response.StatusCode != http.StatusBadRequest
		response.Body.Close()
	} else if os.IsTimeout(err) {
		return nil, false, fmt.Errorf("the registry does not answer: %w", err)
	}
	return &http.Client{Transport: g}, plain, nil
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func errPlain(server string) error {
	return fmt.Errorf("plain HTTP is used only on loopback, and not for %s", server)
}

// A guard sees every request, so also those that follow a redirect or fetch a token.
type guard struct {
	// plain is nil unless the registry itself is on loopback.
	secure, plain http.RoundTripper
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case request.URL.Scheme == "https":
		return g.secure.RoundTrip(request)
	case g.plain != nil && isLoopback(request.URL.Hostname()):
		return g.plain.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, errPlain(request.URL.Host)
}

func newTransport(control func(network, address string, c syscall.RawConn) error) *http.Transport {
	dialer := net.Dialer{Timeout: quietTime, Control: control}
	return &http.Transport{
		// A request that times out on a used connection would be sent, and waited for, again.
		DisableKeepAlives:  true,
		DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatient{conn, dialer.Timeout}, nil
		},
	}
}

// An impatient connection has an idle timeout: it fails once it has carried nothing, either way, for a while.
type impatient struct {
	net.Conn
	patience time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience)) // If it is closed, Read says so.
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}
