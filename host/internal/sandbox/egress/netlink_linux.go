package egress

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

const loIndex = 1 // in every namespace

// claimFamilies gives lo a second address of each family. With AI_ADDRCONFIG,
// glibc looks up no address of a family for which it sees only 127.0.0.1 or ::1.
func (ns namespace) claimFamilies() error {
	// This fails where IPv6 is off, and then no program needs it.
	_ = ns.addAddress(netip.MustParseAddr("fd77:7f4d::1"))
	return ns.addAddress(ownAddr)
}

// routeAttempts sends to lo the connections that are meant for names, and those for addresses elsewhere.
func (ns namespace) routeAttempts() error {
	// Only TCP is routed, so that a datagram still fails at once. A kernel without routing
	// rules refuses this, and then a connection to an address that is not listed is seen only if it uses the proxy.
	const table = 77
	if ns.addRoute(netip.PrefixFrom(netip.IPv4Unspecified(), 0), table) == nil {
		// A rule's header is laid out as a route's.
		_ = ns.change(unix.RTM_NEWRULE, unix.RtMsg{Family: unix.AF_INET, Table: table, Type: unix.FR_ACT_TO_TBL}, attribute(unix.FRA_IP_PROTO, []byte{unix.IPPROTO_TCP}))
	}
	return ns.addRoute(nameRange, unix.RT_TABLE_LOCAL)
}

// routeQueries makes UDP port 53 lo's own, on every address of a loopback's family. A kernel without routing rules
// refuses that, and then only the loopback's addresses lead to the stub.
func (ns namespace) routeQueries(loopback netip.Addr) {
	const table = 53
	domain, _ := sockaddr(netip.AddrPortFrom(loopback, 0))
	family := uint8(domain)
	route := unix.RtMsg{Family: family, Table: table, Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL}
	if ns.change(unix.RTM_NEWROUTE, route, attribute(unix.RTA_PREFSRC, loopback.AsSlice()), attribute(unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, loIndex))) != nil {
		return
	}
	port := binary.NativeEndian.AppendUint16(nil, stubAddr.Port())
	_ = ns.change(unix.RTM_NEWRULE, unix.RtMsg{Family: family, Table: table, Type: unix.FR_ACT_TO_TBL},
		attribute(unix.FRA_IP_PROTO, []byte{unix.IPPROTO_UDP}), attribute(unix.FRA_DPORT_RANGE, slices.Concat(port, port)))
}

// addRoute sends packets for some IPv4 addresses to lo, without making those its own.
func (ns namespace) addRoute(to netip.Prefix, table uint8) error {
	err := ns.change(unix.RTM_NEWROUTE,
		unix.RtMsg{Family: unix.AF_INET, Dst_len: uint8(to.Bits()), Table: table, Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST},
		attribute(unix.RTA_DST, to.Addr().AsSlice()), attribute(unix.RTA_PREFSRC, loopback4.AsSlice()),
		attribute(unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, loIndex)))
	if err != nil {
		return fmt.Errorf("routing %s to lo: %w", to, err)
	}
	return nil
}

// addAddress adds one address to lo, unless it has it.
func (ns namespace) addAddress(addr netip.Addr) error {
	family, _ := sockaddr(netip.AddrPortFrom(addr, 0))
	err := ns.change(unix.RTM_NEWADDR,
		unix.IfAddrmsg{Family: uint8(family), Prefixlen: uint8(addr.BitLen()), Flags: unix.IFA_F_NODAD, Index: loIndex}, attribute(unix.IFA_LOCAL, addr.AsSlice()))
	if err != nil {
		return fmt.Errorf("adding %s to lo: %w", addr, err)
	}
	return nil
}

func attribute(kind uint16, value []byte) []byte {
	head, _ := binary.Append(nil, binary.NativeEndian, unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}) // Its size is fixed.
	return slices.Concat(head, value, make([]byte, -len(value)&3))
}

// change makes or replaces an address, a route or a rule.
func (ns namespace) change(kind uint16, parts ...any) error {
	fd, err := ns.socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = netlinkRequest(fd, kind, unix.NLM_F_ACK|unix.NLM_F_CREATE|unix.NLM_F_REPLACE, parts...)
	return err
}

// netlinkRequest sends the kernel a message, each part of which has a fixed size, and returns the body of its reply.
func netlinkRequest(fd int, kind, flags uint16, parts ...any) (body []byte, err error) {
	message, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{Type: kind, Flags: unix.NLM_F_REQUEST | flags})
	for _, part := range parts {
		if message, err = binary.Append(message, binary.NativeEndian, part); err != nil {
			return nil, err
		}
	}
	binary.NativeEndian.PutUint32(message, uint32(len(message)))
	// The kernel checks a request that names its receiver against the sender's
	// capabilities alone, and has answered by the time the call returns.
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	reply := make([]byte, 512)
	n, err := unix.Read(fd, reply)
	if err != nil {
		return nil, err
	}
	body = reply[unix.SizeofNlMsghdr:max(n, unix.SizeofNlMsghdr+4)]
	if code := int32(binary.NativeEndian.Uint32(body)); binary.NativeEndian.Uint16(reply[4:]) == unix.NLMSG_ERROR && code != 0 {
		return nil, unix.Errno(-code)
	}
	return body, nil
}
