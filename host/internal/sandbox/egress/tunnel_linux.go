package egress

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// reachProxy connects to an upstream proxy.
func (g *Gateway) reachProxy(ctx context.Context, proxy *url.URL) (conn net.Conn, err error) {
	dial := new(net.Dialer).DialContext
	if proxy.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	err = g.limits.resolvConf.follow(ctx, func() (err error) {
		conn, err = dial(ctx, "tcp", proxy.Host)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy could not be reached: %s", describe(err))
	}
	return conn, nil
}

var errSilentProxy = errors.New("the upstream proxy did not answer in time")

// dialHTTPProxy connects a server to an HTTP proxy and, unless that is to read requests, has it open a tunnel.
func (g *Gateway) dialHTTPProxy(ctx context.Context, s *server, proxy *url.URL, how manner) (err error) {
	if s.Conn, err = g.reachProxy(ctx, proxy); err != nil {
		return err
	}
	if how == byRequest {
		s.proxy = proxy
		return nil
	}
	stop := context.AfterFunc(ctx, func() { reset(s.Conn) })
	err = s.openTunnel(proxy)
	if !stop() {
		return errSilentProxy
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
