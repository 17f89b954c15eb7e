// Package egress is the only way out of a network namespace that has just lo.
//
// A Gateway runs in the host process, and listens on sockets that were made
// inside the namespace. A program reaches it in one of three ways:
//
//   - through an HTTP proxy, which Gateway.Environ names;
//   - by name: a DNS stub, which forwards no query, gives each name an address
//     of its own in 127.77/16, where the gateway is a transparent proxy on any port;
//   - by address: any IPv4 address elsewhere, or a listed one such as localhost:6379.
//
// Each way ends in the same decision, which is made at the connection. Only
// after it does the host look the name up. It never terminates TLS.
package egress

import (
	"context"
	"net/netip"
)

// Config describes a Gateway.
type Config struct {
	// Policy is in force until SetPolicy.
	Policy Policy
	// Ask decides on each connection to a destination that is not listed, if Policy.Ask is set. The
	// connection waits meanwhile. Calls may overlap, and each must return soon after ctx has ended,
	// which it does when the program stops waiting, the policy settles the matter, or the gateway closes.
	Ask func(ctx context.Context, target string, from Origin) Verdict
	// Answered, if set, comes before Ask, and returns an answer that has been given already. It must not block.
	Answered func(target string) (_ Verdict, ok bool)
	// Environ is the host's environment, whose http_proxy, https_proxy, all_proxy
	// and no_proxy, in either case, choose an upstream proxy.
	Environ []string
	// Socket makes a blocking, close-on-exec socket inside the namespace, whose lo
	// must be up. The gateway owns the descriptor, and needs every capability over
	// that namespace. It may be called by several goroutines at once.
	Socket func(domain, typ, proto int) (fd int, err error)
	// Refused, if set, is called for each refusal, with no lock held, before the program learns of it.
	// Calls may overlap. It must not call Settle or Close, which wait for it.
	Refused func(Refusal)
	// Owner, if set, tells SetPolicy whose connection it is about to close, for the Refusal.
	Owner func(from Origin) any
}

// An Origin identifies the program's socket of a connection. It is zero if no process has that any more.
type Origin struct {
	Inode uint64
	// Port is the socket's own. It is set in place of Inode on a kernel that cannot look for sockets.
	Port int
}

// A Policy says what may be reached. The zero Policy refuses everything.
type Policy struct {
	Allow []Rule
	// Ask sends destinations that Allow lacks to Config.Ask, except loopback, link-local and other special addresses.
	Ask bool
}

// A Verdict is the answer to a question about a destination.
type Verdict struct {
	Allowed bool
	// Advice and Owner are only passed on, in the Refusal.
	Advice string
	Owner  any
}

// A Refusal is a destination that a program did not reach.
type Refusal struct {
	// Target is host:port, and is safe to print.
	Target string
	// Reason is empty if the target is simply not listed. Otherwise it is a clause
	// such as "it resolves to 127.0.0.1, a loopback address", and safe to print.
	Reason string
	// Failed means that the target was allowed, but could not be reached.
	Failed bool
	// Advice and Owner are those of the Verdict, if there was one. Owner may also come from Config.Owner.
	Advice string
	Owner  any
	// GaveUp means that the program stopped waiting for the Verdict.
	GaveUp bool
	// From is also zero if a look-up failed, since there was no connection yet.
	From Origin
}

var (
	// nameRange contains the addresses that the stub gives to names.
	nameRange = netip.MustParsePrefix("127.77.0.0/16")
	// ownAddr is the one address in nameRange that stands for no name.
	ownAddr  = netip.AddrFrom4([4]byte{127, 77, 0, 1})
	stubAddr = netip.AddrPortFrom(ownAddr, 53)
	// A listener here keeps a server from taking the same port on all addresses,
	// so the port is an unassigned one below 1024.
	proxyAddr = netip.AddrPortFrom(ownAddr, 977)

	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
)
