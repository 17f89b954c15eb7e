package egress

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

func (g *Gateway) startProxy() error {
	return g.listen(proxyAddr, destination{}, func(c *client) { g.serveHTTP(c, destination{}) })
}

// A proxySession is a client that speaks HTTP, and the server that it used last.
type proxySession struct {
	g      *Gateway
	client *client
	server *server
}

// serveHTTP decides on each request of a connection, and forwards it. If only is
// set, the client connected straight to that server's address, and all requests go there.
func (g *Gateway) serveHTTP(c *client, only destination) {
	if only != (destination{}) {
		if err := g.decide(c, only); err != nil {
			g.turnAway(c, only, err)
			return
		}
	}
	p := &proxySession{g: g, client: c}
	for p.serveRequest(only) {
	}
	p.dropServer()
	// Closing with input unread would send a reset, which can overtake the last response.
	closeWrite(c.Conn)
	g.awaitRequest(c)
	_ = c.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(io.Discard, c.Conn, 16<<20)
}

// serveRequest returns whether the connection can take another request.
func (p *proxySession) serveRequest(to destination) bool {
	received := p.g.awaitRequest(p.client)
	req, err := p.client.readRequest()
	switch {
	case errors.Is(err, io.EOF), errors.As(err, new(*net.OpError)):
		return false
	case errors.Is(err, errLongHead):
		return p.reply(http.StatusRequestHeaderFieldsTooLarge, "The sandbox refused this request: "+err.Error())
	case err != nil || req.ProtoMajor != 1:
		return p.reply(http.StatusBadRequest, "The sandbox's proxy takes only well-formed HTTP/1")
	}
	received()

	tunnel := req.Method == http.MethodConnect
	switch {
	case tunnel && to != destination{}:
		err = errors.New("this is not a proxy")
	case !tunnel && !strings.HasPrefix(req.URL.RequestURI(), "/"):
		err = errors.New("its path does not begin with /")
	case to == destination{}:
		to, err = requestTarget(req)
		to = p.g.names.named(to)
	}
	if err != nil {
		return p.reply(http.StatusBadRequest, "The sandbox refused this request: "+err.Error())
	}
	if !tunnel {
		return p.forward(req, to)
	}
	p.dropServer()
	if err := p.connect(req, to); err != nil {
		return p.refuse(to, err)
	}
	if _, err := io.WriteString(p.client.Conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		p.g.join(&p.client.stream, &p.server.stream)
	}
	return false
}

// connect decides on a request, and dials its destination unless the session has a server.
func (p *proxySession) connect(req *http.Request, to destination) (err error) {
	how := byRequest
	if req.Method == http.MethodConnect {
		how = byTunnel
	}
	inside := p.g.isInside(to)
	if !inside {
		if err := p.g.decide(p.client, to); err != nil {
			return err
		}
	}
	switch {
	case how == byRequest && req.URL.Scheme == "https":
		return errors.New("the program asked the proxy to open TLS, and must use CONNECT or no proxy instead")
	case req.Method == http.MethodTrace && p.g.upstream.readsRequests(to):
		return denial("TRACE would show the upstream proxy's credentials")
	case p.server != nil:
	case inside:
		err = p.connectInside(to)
	default:
		p.server, err = p.g.dial(p.client, to, how)
	}
	return err
}

// connectInside gives a program that ignores no_proxy what it would have reached
// without the proxy: the private loopback, where listed ports lead on to the machine's.
func (p *proxySession) connectInside(to destination) (err error) {
	addrs := []netip.Addr{loopback4, loopback6}
	if to.addr.IsLoopback() {
		addrs = []netip.Addr{to.addr}
	}
	if nameRange.Contains(to.addr) {
		return errNotListed
	}
	if p.server, err = p.g.dialInside(p.client, to, addrs...); err != nil && !p.g.allowed().allows(to) {
		return errNotListed
	}
	return err
}

func (p *proxySession) dropServer() {
	if p.server != nil {
		p.server.close()
		p.server = nil
	}
}

// refuse reports a refusal and then explains it to the client. It returns false, as reply does.
func (p *proxySession) refuse(to destination, cause error) bool {
	if p.client.ctx.Err() != nil && !isDenial(cause) {
		return false // The client left or was cut off, and the destination is not at fault.
	}
	r := p.g.refuse(to, p.g.sockets.origin(p.client.ends), cause)
	p.client.settle()
	switch {
	case r.Failed:
		return p.reply(http.StatusBadGateway, fmt.Sprintf("The sandbox allows %s, but %s", r.Target, r.Reason))
	case r.Reason != "":
		return p.reply(http.StatusForbidden, fmt.Sprintf("The sandbox refused %s: %s", r.Target, r.Reason))
	case r.Advice != "":
		return p.reply(http.StatusForbidden, fmt.Sprintf("The sandbox refused %s: it is not in the network list, and the user has not allowed it", r.Target))
	default:
		return p.reply(http.StatusForbidden, fmt.Sprintf("The sandbox refused %s: it is not in the network list", r.Target))
	}
}

// reply sends the gateway's own response. It returns false, since the connection ends with it.
func (p *proxySession) reply(status int, sentence string) bool {
	_ = p.client.SetWriteDeadline(time.Now().Add(p.g.limits.request))
	_, _ = fmt.Fprintf(p.client.Conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s.\n",
		status, http.StatusText(status), len(sentence)+2, sentence)
	return false
}
