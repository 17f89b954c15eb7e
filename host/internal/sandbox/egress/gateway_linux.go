package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// limits bound the host's resources that the programs in one namespace can use.
type limits struct {
	connections    int           // of all kinds
	perDestination int           // so that one flood leaves room for other destinations
	attempts       int           // SYNs that are being decided on
	pending        int           // connections that wait for Config.Ask, accepted or not
	names          int           // given an address: this many under a wildcard, and this many that are not listed
	listeners      int           // for connections that have just been let in
	listening      time.Duration // how long such a listener is kept
	connecting     time.Duration // how long a program is left in connect while Config.Ask decides
	request        time.Duration // for a whole request head or query, or between two
	dial           time.Duration // for the look-up, the connection and the upstream proxy's answer
	firstByte      time.Duration // how long to wait for a refused client to send something before it is reset
	halfClosed     time.Duration // of silence, once one direction has ended
	resolvConf     resolvConf    // whose lag bounds how long a failed look-up is tried again
}

var defaultLimits = limits{
	connections: 1024, perDestination: 512, attempts: 1024, pending: 256, names: 16384, listeners: 1024,
	listening: time.Second, connecting: 90 * time.Second,
	request: time.Minute, dial: 30 * time.Second, firstByte: 2 * time.Second, halfClosed: 5 * time.Minute,
	resolvConf: machineResolvConf,
}

// A Gateway carries the connections that leave one namespace, and those to its
// published ports. Its methods are safe for concurrent use.
//
// Its locks are taken in this order: policyMu or listenersMu, then poller.mu, then mu.
type Gateway struct {
	ask      func(context.Context, string, Origin) Verdict
	answered func(string) (Verdict, bool)
	inside   namespace
	refused  func(Refusal)
	owner    func(Origin) any
	upstream upstreams
	hostName string
	limits   limits

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	poller     *poller
	names      nameTable
	sockets    socketTable
	raw        int // the socket of watchAttempts, which the poller owns

	// listenersMu guards listeners, and each of them.
	listenersMu sync.Mutex
	listeners   map[netip.AddrPort]*listener

	// policyMu orders calls to SetPolicy, and guards listed, which has the listeners on listed addresses.
	policyMu sync.Mutex
	listed   []netip.AddrPort

	// mu guards the fields below, and orders each new goroutine before Close's wait.
	mu        sync.Mutex
	policy    Policy
	attempts  map[ends]bool
	pending   map[*pendingConn]struct{}
	clients   map[*client]struct{}
	dialled   map[destination]int        // how many connections each destination has
	unsettled map[chan struct{}]struct{} // what Settle waits for
	published map[uint16]*publication
}

// Open starts a gateway. Call it before any program runs in the namespace, so that its ports are free.
func Open(cfg Config) (*Gateway, error) { return open(cfg, defaultLimits) }

func open(cfg Config, limits limits) (*Gateway, error) {
	if cfg.Socket == nil {
		return nil, errors.New("egress: Config.Socket is nil")
	}
	poller, err := newPoller()
	if err != nil {
		return nil, fmt.Errorf("cannot open the sandbox's network: %w", err)
	}
	g := &Gateway{
		ask: cfg.Ask, answered: cfg.Answered, inside: cfg.Socket, refused: cfg.Refused, owner: cfg.Owner,
		upstream: upstreamsOf(cfg.Environ), hostName: hostName(), limits: limits,
		poller: poller, names: nameTable{byName: map[string]netip.Addr{}},
		listeners: map[netip.AddrPort]*listener{}, attempts: map[ends]bool{},
		pending: map[*pendingConn]struct{}{}, clients: map[*client]struct{}{}, dialled: map[destination]int{},
		unsettled: map[chan struct{}]struct{}{}, published: map[uint16]*publication{},
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	setPolicy := func() error { return g.SetPolicy(cfg.Policy) }
	for _, start := range []func() error{g.inside.claimFamilies, g.inside.routeAttempts, g.startStub, g.startProxy, g.openSocketTable, g.watchAttempts, setPolicy} {
		if err := start(); err != nil {
			_ = g.Close()
			return nil, fmt.Errorf("cannot open the sandbox's network: %w", err)
		}
	}
	g.spawn(poller.run)
	return g, nil
}

func lacksIPv6(err error) bool {
	return errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EADDRNOTAVAIL)
}

// Close ends every listener, connection and goroutine. It waits for calls to Refused and Ask that have begun.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.cancel()
	for _, p := range g.published {
		g.unpublish(p)
	}
	g.mu.Unlock()
	g.poller.close()
	g.goroutines.Wait()
	g.sockets.close()
	pipes.closeIdle()
	return nil
}

// spawn runs f in a goroutine that Close waits for. It returns false if the gateway is closed.
func (g *Gateway) spawn(f func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.goroutines.Go(f)
	return true
}
