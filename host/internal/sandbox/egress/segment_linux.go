package egress

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// A syn is the first segment of an IPv4 connection.
type syn struct {
	ends
	header []byte // TCP's, with its options
}

// ends are the two ends of a connection: the program's, and the one that it connects to.
type ends struct{ from, at netip.AddrPort }

const (
	ipHeader, tcpHeader = 20, 20 // without options
	longestHeaders      = 60 + 60

	// Offsets in TCP's header, and the flags.
	tcpSequence, tcpAck, tcpLength, tcpFlags, tcpChecksum = 4, 8, 12, 13, 16
	flagSYN, flagRST, flagACK                             = 0x02, 0x04, 0x10

	// ownMark is on the packets that the gateway writes itself, and a filter loads it from markOffset.
	ownMark    = 77
	markOffset = 0xfffff000 + 20 // SKF_AD_OFF + SKF_AD_MARK
)

// attemptFilter passes each SYN that a program sends to a name's address or to one outside 127/8.
var attemptFilter = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: markOffset},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: ownMark, Jt: 11},
	{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH}, // X is the length of the IP header.
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: tcpFlags},
	{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: flagSYN | flagACK},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: flagSYN, Jf: 7},
	{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16}, // the destination
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 127<<24 | 77<<16 | 1, Jt: 5},
	{Code: unix.BPF_ALU | unix.BPF_RSH | unix.BPF_K, K: 16},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 127<<8 | 77, Jt: 2},
	{Code: unix.BPF_ALU | unix.BPF_RSH | unix.BPF_K, K: 8},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 127, Jt: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: longestHeaders},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
}

// repeatedFilter drops each SYN to a listener, except those that the gateway has repeated. Its offsets begin at TCP's header.
var repeatedFilter = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: tcpFlags},
	{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: flagSYN, Jf: 2},
	{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: markOffset},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: ownMark, Jf: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: math.MaxUint32},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
}

func filtered(filter []unix.SockFilter) func(fd int) error {
	return func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	}
}

// parseSYN reads the start of an IPv4 packet that carries TCP.
func parseSYN(packet []byte) (s syn, ok bool) {
	if len(packet) < ipHeader || len(packet) < int(packet[0]&15)*4+tcpHeader {
		return s, false
	}
	tcp := packet[int(packet[0]&15)*4:]
	length := int(tcp[tcpLength]>>4) * 4
	if length < tcpHeader || length > len(tcp) {
		return s, false
	}
	s.from = netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[12:])), binary.BigEndian.Uint16(tcp))
	s.at = netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[16:])), binary.BigEndian.Uint16(tcp[2:]))
	s.header = slices.Clone(tcp[:length])
	return s, true
}

// repeated returns the packet again. Any data that it had is left for the program to send again.
func (s syn) repeated() []byte { return packet(s.from, s.at, s.header) }

// refusal returns the packet with which a closed port answers.
func (s syn) refusal() []byte {
	header := make([]byte, tcpHeader)
	binary.BigEndian.PutUint32(header[tcpAck:], binary.BigEndian.Uint32(s.header[tcpSequence:])+1)
	header[tcpLength] = tcpHeader / 4 << 4
	header[tcpFlags] = flagRST | flagACK
	return packet(s.at, s.from, header)
}

// packet gives a TCP header its ports, its checksum and an IP header, whose own length and checksum the kernel fills in.
func packet(src, dst netip.AddrPort, header []byte) []byte {
	const version4, timeToLive = 0x45, 64
	p := slices.Concat([]byte{0: version4, 8: timeToLive, 9: unix.IPPROTO_TCP, 11: 0}, src.Addr().AsSlice(), dst.Addr().AsSlice(), header)
	tcp := p[ipHeader:]
	binary.BigEndian.PutUint16(tcp, src.Port())
	binary.BigEndian.PutUint16(tcp[2:], dst.Port())
	binary.BigEndian.PutUint16(tcp[tcpChecksum:], 0)
	sum := unix.IPPROTO_TCP + len(tcp)
	for word := range slices.Chunk(p[12:], 2) { // The two addresses count too.
		sum += int(binary.BigEndian.Uint16(word))
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	binary.BigEndian.PutUint16(tcp[tcpChecksum:], ^uint16(sum))
	return p
}
