package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/proxy"
)

// dialSOCKS reaches a destination through a SOCKS5 proxy. As for curl, only socks5h leaves the name to the proxy.
func (g *Gateway) dialSOCKS(ctx context.Context, c *client, via *url.URL, to destination) (conn net.Conn, err error) {
	if via.Scheme == "socks5h" || to.name == "" {
		return g.openSOCKS(ctx, via, to)
	}
	var addrs []netip.Addr
	err = g.limits.resolvConf.follow(ctx, func() (err error) {
		addrs, err = net.DefaultResolver.LookupNetIP(ctx, "ip", to.name)
		return err
	})
	// The order is for the machine's own routes, and more proxies reach IPv4.
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	for _, addr := range addrs {
		at := netip.AddrPortFrom(addr, to.port)
		failure := g.vet(c, at)
		if failure == nil {
			conn, failure = g.openSOCKS(ctx, via, destinationAt(at))
		}
		if failure == nil {
			return conn, nil
		}
		if err == nil || isDenial(err) {
			err = failure
		}
	}
	return nil, err
}

func (g *Gateway) openSOCKS(ctx context.Context, via *url.URL, to destination) (net.Conn, error) {
	conn, err := g.reachProxy(ctx, via)
	if err != nil {
		return nil, err
	}
	var auth *proxy.Auth
	if via.User != nil {
		auth = &proxy.Auth{User: via.User.Username()}
		auth.Password, _ = via.User.Password()
	}
	socks, err := proxy.SOCKS5("tcp", via.Host, auth, openConn{conn})
	if err == nil {
		// What it returns only wraps conn, and could be neither spliced nor half closed.
		_, err = socks.(proxy.ContextDialer).DialContext(ctx, "tcp", to.String())
	}
	if err == nil {
		return conn, nil
	}
	_ = conn.Close()
	if ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errSilentProxy
	}
	if op, ok := errors.AsType[*net.OpError](err); ok { // Its text has the proxy's address.
		err = op.Err
	}
	return nil, fmt.Errorf("the upstream SOCKS proxy failed: %s", strings.TrimPrefix(describe(err), "unknown error "))
}

// An openConn is a dialer whose connection has been made already.
type openConn struct{ conn net.Conn }

func (o openConn) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func (o openConn) DialContext(context.Context, string, string) (net.Conn, error) { return o.conn, nil }
