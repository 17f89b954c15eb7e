package egress

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// maxQuery is ample for one question with EDNS options.
const maxQuery = 4096

// startStub serves UDP on every address. When the machine's resolv.conf is replaced, the mount over it goes for a moment,
// and a program that reads it then may keep to the machine's nameservers for as long as it runs.
func (g *Gateway) startStub() error {
	udp, err := g.inside.listenUDP(netip.AddrPortFrom(netip.IPv4Unspecified(), stubAddr.Port()),
		option(unix.IPPROTO_IP, unix.IP_PKTINFO, 1), option(unix.IPPROTO_IP, unix.IP_TRANSPARENT, 1))
	if err != nil {
		return err
	}
	g.inside.routeQueries(loopback4)
	g.spawn(func() { g.serveDatagrams(udp) })

	udp6, err := g.inside.listenUDP(netip.AddrPortFrom(netip.IPv6Unspecified(), stubAddr.Port()), option(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1),
		option(unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1), option(unix.IPPROTO_IPV6, unix.IPV6_TRANSPARENT, 1))
	if err == nil {
		g.inside.routeQueries(loopback6)
		g.spawn(func() { g.serveDatagrams(udp6) })
	} else if !lacksIPv6(err) {
		return err
	}
	return g.listen(stubAddr, destination{}, g.serveQueries)
}

func (g *Gateway) serveDatagrams(udp *net.UDPConn) {
	context.AfterFunc(g.ctx, func() { _ = udp.Close() })
	query := make([]byte, maxQuery)
	control := make([]byte, unix.CmsgSpace(unix.SizeofInet6Pktinfo))
	for {
		n, controlLen, _, from, err := udp.ReadMsgUDPAddrPort(query, control)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		resolve := g.resolveSearched
		if isForOwnAddr(control[:controlLen]) {
			resolve = g.resolve
		}
		if reply := answer(query[:n], resolve); reply != nil {
			// Passed back, the query's control message makes the reply come from the address that was asked.
			_, _, _ = udp.WriteMsgUDPAddrPort(reply, control[:controlLen], from)
		}
	}
}

func isForOwnAddr(control []byte) bool {
	messages, _ := unix.ParseSocketControlMessage(control)
	// The address that was asked is the last field of in_pktinfo.
	return len(messages) == 1 && messages[0].Header.Level == unix.IPPROTO_IP && bytes.HasSuffix(messages[0].Data, ownAddr.AsSlice())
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

var errNoSuchName = errors.New("there is no such name")

// resolveSearched is resolve for a program that has the machine's search list. The list and the user know a name
// as the program wrote it, so the stub denies each that the search has made, until the resolver tries that one.
func (g *Gateway) resolveSearched(name string) (netip.Addr, error) {
	domains := g.limits.resolvConf.searchList()
	stem, searched := cutDomain(name, domains)
	if _, spelledOut := g.allowed().portsOf(name); !searched || spelledOut {
		return g.resolve(name)
	}
	if _, twice := cutDomain(stem, domains); twice { // The program wrote the domain itself, and was denied that.
		return g.resolve(stem)
	}
	return netip.Addr{}, errNoSuchName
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
	if errors.Is(err, errNoSuchName) {
		return nil, dnsmessage.RCodeNameError
	} else if err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	return []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: 1},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}, dnsmessage.RCodeSuccess
}
