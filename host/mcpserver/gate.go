package mcpserver

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
)

// gate decides whether an HTTP request comes in, and as whom.
type gate struct {
	hosts     []string
	keys      []key
	endpoints []*endpoint // by client name
}

// key is what one token opens.
type key struct {
	// digest stands for the token, so that comparing takes the same time whatever its length.
	digest [sha256.Size]byte
	// endpoint is nil for the metrics token.
	endpoint *endpoint
}

func newGate(clients map[string]*host.Client, opts HTTPOptions) (*gate, error) {
	if len(clients) == 0 {
		return nil, errors.New("serving HTTP needs at least one client with a token")
	}
	g := &gate{hosts: opts.Hosts}
	for token, client := range clients {
		if token == "" {
			return nil, fmt.Errorf("client %q has an empty token", client.Name())
		}
		if token == opts.MetricsToken {
			return nil, fmt.Errorf("client %q has the metrics token; give each its own", client.Name())
		}
		// A client has two tokens while one is being replaced.
		i := slices.IndexFunc(g.endpoints, func(e *endpoint) bool { return e.client == client })
		if i < 0 {
			i, g.endpoints = len(g.endpoints), append(g.endpoints, newEndpoint(client, opts))
		}
		g.keys = append(g.keys, key{sha256.Sum256([]byte(token)), g.endpoints[i]})
	}
	if opts.MetricsToken != "" {
		g.keys = append(g.keys, key{digest: sha256.Sum256([]byte(opts.MetricsToken))})
	}
	slices.SortFunc(g.endpoints, func(a, b *endpoint) int {
		return cmp.Compare(a.client.Name(), b.client.Name())
	})
	return g, nil
}

// guard lets through to serve only a request with a good Host, Origin and token.
func (g *gate) guard(serve func(http.ResponseWriter, *http.Request, *key)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.knownHost(r) {
			http.Error(w, fmt.Sprintf("this host does not answer to the name %q; its operator can allow it", r.Host), http.StatusForbidden)
			return
		}
		if !sameOrigin(r) {
			http.Error(w, "requests from another Origin are refused", http.StatusForbidden)
			return
		}
		k := g.lookUp(r)
		if k == nil {
			w.Header().Set("WWW-Authenticate", `Bearer realm="shellhost"`)
			http.Error(w, `the token is missing or wrong; send the header "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		serve(w, r, k)
	})
}

func (g *gate) serveMCP(w http.ResponseWriter, r *http.Request, k *key) {
	if k.endpoint == nil {
		http.Error(w, "this token only reads /metrics", http.StatusForbidden)
		return
	}
	k.endpoint.ServeHTTP(w, r)
}

func (g *gate) serveMetrics(w http.ResponseWriter, _ *http.Request, k *key) {
	visible := g.endpoints
	if k.endpoint != nil {
		visible = []*endpoint{k.endpoint}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	writeMetrics(w, visible)
}

// lookUp compares the request's token with every key, in constant time.
func (g *gate) lookUp(r *http.Request) *key {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	digest := sha256.Sum256([]byte(strings.TrimSpace(token)))
	var found *key
	for i := range g.keys {
		if subtle.ConstantTimeCompare(digest[:], g.keys[i].digest[:]) == 1 {
			found = &g.keys[i]
		}
	}
	return found
}

// knownHost guards against DNS rebinding, by which a web page reaches loopback
// under its own name, and so from what looks like the same origin.
func (g *gate) knownHost(r *http.Request) bool {
	name := hostname(r.Host)
	if isLoopback(name) || slices.ContainsFunc(g.hosts, func(h string) bool { return strings.EqualFold(hostname(h), name) }) {
		return true
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return ok && len(g.hosts) == 0 && !isLoopback(hostname(local.String()))
}

// sameOrigin is stricter than http.CrossOriginProtection, which passes any GET.
func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && strings.EqualFold(u.Host, r.Host)
}

func hostname(hostport string) string { return (&url.URL{Host: hostport}).Hostname() }

func isLoopback(name string) bool {
	addr, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && addr.IsLoopback()
}
