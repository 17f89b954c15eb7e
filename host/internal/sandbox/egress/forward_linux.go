package egress

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

var errNoResponse = errors.New("it gave no valid HTTP response")

// forward carries one plain request and its response, and returns whether the
// client may send another. httputil.ReverseProxy could not splice the bodies.
func (p *proxySession) forward(req *http.Request, to destination) bool {
	// The server may have closed a kept connection, so only a request that can be sent twice uses one.
	repeatable := req.Body == http.NoBody && (req.Method == http.MethodGet || req.Method == http.MethodHead)
	if p.server != nil && (p.server.to != to || !repeatable) {
		p.dropServer()
	}
	for {
		kept := p.server != nil
		if err := p.connect(req, to); err != nil {
			return p.refuse(to, err)
		}
		again, err := p.exchange(req)
		switch {
		case err == nil:
			return again
		case !kept || !errors.Is(err, errNoResponse):
			return p.refuse(to, err)
		}
		p.dropServer()
	}
}

// exchange returns an error only if the client can still be sent a response in the server's place.
func (p *proxySession) exchange(req *http.Request) (again bool, err error) {
	c, s := p.client, p.server
	if writeRequestHead(s.Conn, req, s) != nil {
		return false, errNoResponse
	}
	// The body is sent alongside, because a server may answer before it, or ask for it with 100.
	finishSending := p.sendBody(req)
	resp, err := p.finalResponse(req) //nolint:bodyclose // The body is read from the connection, which dropServer closes.
	if err != nil {
		finishSending()
		return false, err
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		if !finishSending() || !upgrades(req, s) {
			return false, errNoResponse
		}
		if writeResponseHead(c.Conn, resp) == nil {
			p.g.join(&c.stream, &s.stream)
		}
		return false, nil
	}
	resp.Close = resp.Close || req.Close || !req.ProtoAtLeast(1, 1)
	whole := writeResponseHead(c.Conn, resp) == nil &&
		s.copyBody(c.Conn, resp.Body, resp.ContentLength, resp.TransferEncoding, &resp.Trailer) == nil
	if !whole {
		reset(c.Conn)
	}
	sent := finishSending()
	if req.Body != http.NoBody || s.reader.Buffered() > 0 {
		p.dropServer()
	}
	return whole && sent && !resp.Close, nil
}

// finalResponse passes on interim responses, and returns the one that follows them.
func (p *proxySession) finalResponse(req *http.Request) (*http.Response, error) {
	for {
		resp, err := p.server.readResponse(req)
		switch {
		case err != nil:
			return nil, errNoResponse
		case resp.StatusCode == http.StatusProxyAuthRequired && p.server.proxy != nil:
			return nil, upstreamAnswered(resp.StatusCode)
		case resp.StatusCode >= 200 || resp.StatusCode == http.StatusSwitchingProtocols:
			return resp, nil
		}
		if err := writeResponseHead(p.client.Conn, resp); err != nil {
			return nil, err
		}
	}
}

// sendBody sends a request's body, and then watches the client, so that one that
// leaves does not leave its server connection open for ever. The function that it returns stops
// both, and reports whether the whole body was sent.
func (p *proxySession) sendBody(req *http.Request) (finish func() bool) {
	c, s := p.client, p.server
	result := make(chan bool)
	finished := make(chan struct{})
	go func() {
		// A request's trailer is dropped, so that no field reaches a proxy unchecked.
		err := c.copyBody(s.Conn, req.Body, req.ContentLength, req.TransferEncoding, new(http.Header))
		sent := err == nil
		if sent {
			_, err = c.reader.Peek(1)
		}
		switch {
		case sent && errors.Is(err, io.EOF):
			closeWrite(s.Conn)
			fallthrough
		case errors.Is(err, errWrite):
			stop := p.g.resetOnSilence(&c.stream, &s.stream)
			<-finished
			stop()
		case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
			c.cancel()
		}
		result <- sent
	}()
	return func() bool {
		setDeadlines := func(t time.Time) {
			_ = c.SetReadDeadline(t)
			_ = s.SetWriteDeadline(t)
		}
		close(finished)
		setDeadlines(time.Unix(1, 0))
		defer setDeadlines(time.Time{})
		return <-result
	}
}
