package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
)

// maxHead bounds the first line and the header of a request or a response.
const maxHead = 64 << 10

var errLongHead = fmt.Errorf("the head is longer than %d KiB", maxHead>>10)

// readHead runs read with a reader that returns io.EOF after maxHead bytes.
func readHead[T any](s *stream, read func(*bufio.Reader) (T, error)) (T, error) {
	s.budget = io.LimitedReader{R: s.Conn, N: maxHead}
	if s.reader == nil {
		s.reader = bufio.NewReader(&s.budget)
	}
	message, err := read(s.reader)
	if err != nil && s.budget.N == 0 {
		err = errLongHead
	}
	s.budget.N = untilEOF
	return message, err
}

func (s *stream) readRequest() (*http.Request, error) { return readHead(s, http.ReadRequest) }

func (s *stream) readResponse(req *http.Request) (*http.Response, error) {
	return readHead(s, func(r *bufio.Reader) (*http.Response, error) { return http.ReadResponse(r, req) })
}

// requestTarget returns the destination of a request to a proxy. It ignores the Host header.
func requestTarget(req *http.Request) (to destination, err error) {
	port := req.URL.Port()
	switch scheme := req.URL.Scheme; {
	case req.Method == http.MethodConnect:
	case scheme == "http":
		port = cmp.Or(port, "80")
	case scheme == "https":
		port = cmp.Or(port, "443")
	default:
		return to, errors.New("this is a proxy, which takes CONNECT and http:// URLs")
	}
	if to, err = parseHost(req.URL.Hostname()); err == nil {
		to.port, err = parsePort(port)
	}
	return to, err
}

// upgrades reports whether the request may turn its connection into a tunnel.
// An upstream proxy might itself take up another protocol, such as HTTP/2, and
// then accept requests that nobody has checked.
func upgrades(req *http.Request, s *server) bool {
	protocols := req.Header["Upgrade"]
	return len(protocols) == 1 && (s.proxy == nil || strings.EqualFold(protocols[0], "websocket"))
}

// writeRequestHead writes a request afresh from its parsed form, so that the
// server cannot read another host, or another length, than the gateway did.
func writeRequestHead(w io.Writer, req *http.Request, s *server) error {
	header := req.Header.Clone()
	header.Del("Proxy-Authorization")
	header.Del("Proxy-Connection")
	header.Del("Keep-Alive")
	host := strings.TrimSuffix(s.to.String(), ":80")
	header.Set("Host", host)
	switch {
	case !upgrades(req, s):
		header.Del("Upgrade")
		header.Del("Connection")
		// A proxy that overlooks a body must not take it for a further request.
		if req.Close || !req.ProtoAtLeast(1, 1) || s.proxy != nil && req.Body != http.NoBody {
			header.Set("Connection", "close")
		}
	case s.proxy != nil:
		header.Set("Connection", "Upgrade")
	}
	if len(req.TransferEncoding) > 0 {
		header.Set("Transfer-Encoding", "chunked")
	}
	target := req.URL.RequestURI()
	if s.proxy != nil {
		target = "http://" + host + target
		authorize(header, s.proxy)
	}
	return writeHead(w, req.Method+" "+target+" "+req.Proto, header)
}

func writeResponseHead(w io.Writer, resp *http.Response) error {
	if len(resp.TransferEncoding) > 0 {
		resp.Header.Set("Transfer-Encoding", "chunked")
	}
	for name := range resp.Trailer {
		resp.Header.Add("Trailer", name)
	}
	if resp.Close && resp.StatusCode >= 200 {
		resp.Header.Set("Connection", "close")
	}
	return writeHead(w, resp.Proto+" "+resp.Status, resp.Header)
}

func writeHead(w io.Writer, first string, header http.Header) error {
	head := bytes.NewBufferString(first + "\r\n")
	_ = header.Write(head)
	head.WriteString("\r\n")
	_, err := head.WriteTo(w)
	return err
}

// copyBody passes on the body of a message that was read from s. A length of -1
// means that it is chunked, or else that it lasts until the connection ends.
func (s *stream) copyBody(dst net.Conn, body io.Reader, length int64, encoding []string, trailer *http.Header) error {
	switch {
	case body == http.NoBody:
		return nil
	case slices.Contains(encoding, "chunked"):
		return s.copyChunks(dst, body, trailer)
	case length >= 0:
		return s.copyTo(dst, length)
	}
	if err := s.copyTo(dst, untilEOF); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *stream) copyChunks(dst net.Conn, body io.Reader, trailer *http.Header) error {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		n, err := body.Read(buffer[:])
		if n > 0 {
			chunk := net.Buffers{fmt.Appendf(nil, "%x\r\n", n), buffer[:n], []byte("\r\n")}
			if _, err := chunk.WriteTo(dst); err != nil {
				return errWrite
			}
			s.moved.Store(true)
		}
		if errors.Is(err, io.EOF) {
			return writeHead(dst, "0", *trailer)
		} else if err != nil {
			return err
		}
	}
}
