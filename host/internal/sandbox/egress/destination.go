package egress

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// A destination is a port of a name or of an address, in its one canonical spelling.
type destination struct {
	name string     // in lower case and without a final dot; empty if addr is set
	addr netip.Addr // never IPv4-mapped, and without a zone
	port uint16
}

func (d destination) host() string {
	if d.name != "" {
		return d.name
	}
	return d.addr.String()
}

func (d destination) String() string {
	return net.JoinHostPort(d.host(), strconv.Itoa(int(d.port)))
}

func destinationAt(at netip.AddrPort) destination {
	return destination{addr: at.Addr().Unmap().WithZone(""), port: at.Port()}
}

var (
	errBadName = errors.New("a host name is letters, digits, - and _ between single dots, as in example.com")
	errNumeric = errors.New("write an address in full, as in 10.0.0.5")
	errBadPort = errors.New("a port is one number from 1 to 65535")
)

// parseHost reads a name or an address that has no brackets.
func parseHost(host string) (destination, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return destinationAt(netip.AddrPortFrom(addr, 0)), nil
	}
	name, err := parseName(host)
	return destination{name: name}, err
}

// parseName returns the canonical spelling of a host name.
func parseName(name string) (string, error) {
	name = strings.TrimSuffix(name, ".")
	if len(name) > 253 {
		return "", errors.New("a host name has at most 253 characters")
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || strings.ContainsFunc(last, foreignToNames) {
			return "", errBadName
		}
	}
	// Resolvers and proxies take 127.1 and 0x7f000001 for addresses.
	hex, isHex := strings.CutPrefix(strings.ToLower(last), "0x")
	if strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		return "", errNumeric
	}
	return strings.ToLower(name), nil
}

func foreignToNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errBadPort
	}
	return uint16(port), nil
}

func isLocalhost(name string) bool {
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// nat64 is the prefix that a translator turns into the IPv4 address in its last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// specialKind names the kind of an address that no name may lead to unless the
// address itself is listed. It returns "" for any other.
func specialKind(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		addr, _ = netip.AddrFromSlice(addr.AsSlice()[12:])
	}
	switch {
	case addr.IsLoopback():
		return "a loopback address"
	case addr.IsLinkLocalUnicast():
		return "a link-local address"
	case addr.IsMulticast():
		return "a multicast address"
	case addr.IsUnspecified(), addr.Is4() && addr.As4()[0] == 0:
		return "an unspecified address"
	case !addr.IsGlobalUnicast():
		return "a broadcast address"
	}
	return ""
}
