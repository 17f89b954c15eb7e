package egress

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"
)

// maxQuery is ample for one question with EDNS options.
const maxQuery = 4096

func (g *Gateway) startStub() error {
	udp, err := g.inside.listenUDP(stubAddr)
	if err != nil {
		return err
	}
	context.AfterFunc(g.ctx, func() { _ = udp.Close() })
	g.spawn(func() {
		query := make([]byte, maxQuery)
		for {
			n, from, err := udp.ReadFrom(query)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if reply := answer(query[:n], g.resolve); reply != nil {
				_, _ = udp.WriteTo(reply, from)
			}
		}
	})
	return g.listen(stubAddr, destination{}, g.serveQueries)
}

// serveQueries answers over TCP. The client stays evictable throughout, since asking again costs it nothing.
func (g *Gateway) serveQueries(c *client) {
	for {
		g.awaitRequest(c)
		var size uint16
		if binary.Read(c.Conn, binary.BigEndian, &size) != nil || size > maxQuery {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(c.Conn, query); err != nil {
			return
		}
		reply := answer(query, g.resolve)
		if reply == nil {
			return
		}
		if _, err := c.Write(slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply)); err != nil {
			return
		}
	}
}

func (g *Gateway) resolve(name string) (netip.Addr, error) {
	if g.isInside(destination{name: name}) {
		return loopback4, nil
	}
	return g.lookUp(name)
}

// answer returns the reply to a query, or nil if it deserves none. Only a
// question for an IPv4 address is passed to resolve; others get an empty answer.
func answer(query []byte, resolve func(name string) (netip.Addr, error)) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired,
		Response: true, Authoritative: true, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case header.OpCode != 0:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case err != nil || !errors.Is(parser.SkipQuestion(), dnsmessage.ErrSectionDone):
		reply.RCode = dnsmessage.RCodeFormatError
	default:
		reply.Questions = []dnsmessage.Question{question}
		reply.Answers, reply.RCode = records(question, resolve)
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func records(q dnsmessage.Question, resolve func(string) (netip.Addr, error)) ([]dnsmessage.Resource, dnsmessage.RCode) {
	if q.Type != dnsmessage.TypeA || q.Class != dnsmessage.ClassINET {
		return nil, dnsmessage.RCodeSuccess
	}
	name, err := parseName(q.Name.String())
	if err != nil {
		return nil, dnsmessage.RCodeNameError
	}
	addr, err := resolve(name)
	if err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	return []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: 1},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}, dnsmessage.RCodeSuccess
}
