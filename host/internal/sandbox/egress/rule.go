package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/shellhost/shellhost/abi/phrase"
)

// A Rule allows some ports of a name, of the names below one, or of an address.
// The zero Rule allows nothing.
type Rule struct {
	to       destination // a port of 0 stands for webPorts
	wildcard bool        // it allows the names below to.name, and not that name
}

var webPorts = []uint16{80, 443}

// ParseRule reads an entry such as example.com, *.example.org, db.example.com:5432,
// localhost:6379, 10.0.0.5:5432 or [::1]:80. Without a port it means 80 and 443.
func ParseRule(s string) (Rule, error) {
	r, err := parseRule(strings.TrimSpace(s))
	if err != nil {
		return Rule{}, fmt.Errorf("%q is not a destination: %w", phrase.Clip(withoutCredentials(s), 100), err)
	}
	return r, nil
}

// withoutCredentials keeps the password of a pasted URL out of an error.
func withoutCredentials(s string) string {
	if at := strings.LastIndexByte(s, '@'); at >= 0 {
		return "..." + s[at:]
	}
	return s
}

func parseRule(s string) (r Rule, err error) {
	if _, err := netip.ParsePrefix(s); err == nil {
		return r, errors.New("ranges are not supported; list each address")
	}
	switch {
	case s == "":
		return r, errors.New("write a host, as in example.com or localhost:6379")
	case strings.ContainsAny(s, "/?#@"):
		return r, fmt.Errorf("write only the host and perhaps a port, as in %s", hostInURL(s))
	case strings.ContainsFunc(s, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }):
		return r, errors.New("give each host an entry of its own")
	}
	host, port, hasPort := splitPort(s)
	if host == "*" || host == "*." {
		return r, errors.New("list each host, or allow the whole network with network: inet")
	}
	if strings.Contains(host, "%") {
		return r, errors.New("write the address without a zone")
	}
	host, r.wildcard = strings.CutPrefix(host, "*.")
	if strings.Contains(host, "*") || strings.HasPrefix(host, ".") {
		return r, errors.New("the names below a domain are written as in *.example.org")
	}
	if utf8.ValidString(host) && strings.ContainsFunc(host, func(c rune) bool { return c > unicode.MaxASCII }) {
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return r, errBadName
		}
	}
	if r.to, err = parseHost(host); err != nil {
		return r, err
	}
	if hasPort {
		if r.to.port, err = parsePort(port); err != nil {
			return r, err
		}
	}
	return r, r.validate()
}

// validate refuses a well-formed rule that could not mean what it says.
func (r Rule) validate() error {
	switch addr := r.to.addr; {
	case r.wildcard && addr.IsValid():
		return errors.New("*. goes before a name, and not before an address")
	case isLocalhost(r.to.name) && (r.wildcard || r.to.name != "localhost"), addr.IsUnspecified():
		return errors.New("a port of the machine's loopback is written as in localhost:6379")
	case nameRange.Contains(addr):
		return fmt.Errorf("the sandbox keeps %s for itself; use another loopback address", nameRange)
	case r.loopback() && r.to.port == 0:
		return fmt.Errorf("name a port of the machine's loopback, as in %s; the sandbox's own loopback needs no entry",
			destination{r.to.name, addr, 6379})
	case addr.IsMulticast(), addr == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return errors.New("only TCP is carried, so write the address of one host")
	case addr.Is6() && addr.IsLinkLocalUnicast():
		return errors.New("a link-local IPv6 address cannot be reached; use another address of that host")
	}
	return nil
}

// splitPort takes the port, and the brackets of an IPv6 address, off a host.
func splitPort(s string) (host, port string, hasPort bool) {
	if rest, bracketed := strings.CutPrefix(s, "["); bracketed {
		host, rest, closed := strings.Cut(rest, "]")
		port, hasPort = strings.CutPrefix(rest, ":")
		if closed && strings.Contains(host, ":") && (hasPort || rest == "") {
			return host, port, hasPort
		}
		return s, "", false
	}
	if _, err := netip.ParseAddr(s); err == nil {
		return s, "", false
	}
	return strings.Cut(s, ":")
}

// hostInURL returns the rule that someone who wrote a URL or a path probably meant, or else an example.
func hostInURL(s string) string {
	if _, rest, found := strings.Cut(s, "://"); found {
		s = rest
	}
	s = s[strings.LastIndexByte(s, '@')+1:]
	if end := strings.IndexAny(s, "/?#"); end >= 0 {
		s = s[:end]
	}
	if r, err := parseRule(s); err == nil {
		return r.String()
	}
	return "example.com or localhost:6379"
}

// String returns the rule's canonical spelling, which ParseRule accepts.
func (r Rule) String() string {
	var text string
	switch {
	case r.to.port != 0:
		text = r.to.String()
	case r.to.addr.Is6():
		text = "[" + r.to.host() + "]"
	case r != Rule{}:
		text = r.to.host()
	}
	if r.wildcard {
		return "*." + text
	}
	return text
}

// LoopbackPorts returns the ports of the machine's loopback that the rule names, if any.
func (r Rule) LoopbackPorts() []int {
	if !r.loopback() {
		return nil
	}
	return []int{int(r.to.port)}
}

// Within reports whether some rules allow all that r does.
func (r Rule) Within(rules []Rule) bool {
	// No name has a *, so only a wildcard covers this one.
	hosts := []destination{{name: "*." + r.to.name}}
	if !r.wildcard {
		hosts[0] = r.to
	}
	for _, addr := range r.addrs() {
		hosts = append(hosts, destination{addr: addr})
	}
	for _, to := range hosts {
		for _, to.port = range r.ports() {
			if !list(rules).allows(to) {
				return false
			}
		}
	}
	return true
}

// Covers reports whether some rules allow a target, which is host:port as in a Refusal.
func Covers(rules []Rule, target string) bool {
	r, err := parseRule(target)
	return err == nil && list(rules).allows(r.to)
}

func (r Rule) loopback() bool { return r.to.name == "localhost" || r.to.addr.IsLoopback() }

func (r Rule) ports() []uint16 {
	if r.to.port == 0 {
		return webPorts
	}
	return []uint16{r.to.port}
}

// addrs returns the addresses that the rule lists literally.
func (r Rule) addrs() []netip.Addr {
	switch {
	case r.to.name == "localhost":
		return []netip.Addr{loopback4, loopback6}
	case r.to.addr.IsValid():
		return []netip.Addr{r.to.addr}
	}
	return nil
}

func (r Rule) coversHost(d destination) bool {
	switch {
	case d.name == "":
		return slices.Contains(r.addrs(), d.addr)
	case r.wildcard:
		return strings.HasSuffix(d.name, "."+r.to.name)
	}
	return d.name == r.to.name
}

// A list is the rules in force. It is never changed in place.
type list []Rule

func (l list) allows(d destination) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.coversHost(d) && slices.Contains(r.ports(), d.port) })
}

// portsOf returns the allowed ports of a name, and whether a rule spells that name out.
func (l list) portsOf(name string) (ports []uint16, exact bool) {
	for _, r := range l {
		if r.coversHost(destination{name: name}) {
			ports = append(ports, r.ports()...)
			exact = exact || !r.wildcard
		}
	}
	return ports, exact
}
