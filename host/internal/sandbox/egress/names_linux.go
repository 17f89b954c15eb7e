package egress

import (
	"errors"
	"net/netip"
	"sync"
)

// A nameTable gives names their addresses. An address never passes to another name, since a program may keep it for ever.
type nameTable struct {
	// mu guards everything here.
	mu     sync.Mutex
	byName map[string]netip.Addr
	names  []string // in the order of their addresses, from firstName on
	// Each kind is counted by itself, so that a flood of one leaves the others working.
	// Names that a rule spells out are not counted.
	wildcard, unlisted int
}

// firstName is the low half of the first name's address: 127.77.1.0.
const firstName = 256

// named turns an address that the stub gave out back into its name.
func (t *nameTable) named(d destination) destination {
	if !nameRange.Contains(d.addr) {
		return d
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	b := d.addr.As4()
	if i := int(b[2])<<8 + int(b[3]) - firstName; i >= 0 && i < len(t.names) {
		return destination{name: t.names[i], port: d.port}
	}
	return d
}

// lookUp returns a name's address. It reports a failure as a refusal.
func (g *Gateway) lookUp(name string) (netip.Addr, error) {
	ports, exact := g.allowed().portsOf(name)
	count, port := &g.names.wildcard, webPorts[len(webPorts)-1]
	var err error = errNotListed
	if len(ports) == 0 {
		count = &g.names.unlisted
	} else {
		port = ports[len(ports)-1]
		err = errors.New("the sandbox has looked up too many names; only its proxy reaches new ones")
	}
	if exact {
		count = new(int)
	}
	if addr := g.names.addressOf(name, count, g.limits.names); addr.IsValid() {
		return addr, nil
	}
	g.refuse(destination{name: name, port: port}, Origin{}, err)
	return netip.Addr{}, err
}

// addressOf returns a name's address. A new name is added to count, and gets none if that has reached most.
func (t *nameTable) addressOf(name string, count *int, most int) netip.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := firstName + len(t.names); !t.byName[name].IsValid() && *count < most && n <= 0xffff {
		t.byName[name] = netip.AddrFrom4([4]byte{127, 77, byte(n >> 8), byte(n)})
		t.names = append(t.names, name)
		*count++
	}
	return t.byName[name]
}
