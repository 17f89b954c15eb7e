package mcpserver

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host"
)

// A gate is the authentication of ServeHTTP, by bearer token.
type gate struct {
	keys    []key
	clients []*metrics // by name
}

// key is what one token opens.
type key struct {
	// digest stands for the token, so that comparing takes the same time whatever its length.
	digest [sha256.Size]byte
	// owner has the token's client. It is nil for the metrics token.
	owner *metrics
}

func newGate(clients map[string]*host.Client, opts HTTPOptions) (*gate, error) {
	if len(clients) == 0 {
		return nil, errors.New("serving HTTP needs at least one client with a token")
	}
	g := &gate{}
	for token, client := range clients {
		if token == "" {
			return nil, fmt.Errorf("client %q has an empty token", client.Name())
		}
		if token == opts.MetricsToken {
			return nil, fmt.Errorf("client %q has the metrics token; give each its own", client.Name())
		}
		// A client has two tokens while one is being replaced.
		i := slices.IndexFunc(g.clients, func(m *metrics) bool { return m.client == client })
		if i < 0 {
			i = len(g.clients)
			g.clients = append(g.clients, newMetrics(client))
		}
		g.keys = append(g.keys, key{sha256.Sum256([]byte(token)), g.clients[i]})
	}
	if opts.MetricsToken != "" {
		g.keys = append(g.keys, key{digest: sha256.Sum256([]byte(opts.MetricsToken))})
	}
	slices.SortFunc(g.clients, func(a, b *metrics) int {
		return cmp.Compare(a.client.Name(), b.client.Name())
	})
	return g, nil
}

func (g *gate) authenticate(r *http.Request) (*host.Client, error) {
	switch k := g.lookUp(r); {
	case k == nil:
		return nil, errBadToken
	case k.owner == nil:
		return nil, &statusError{http.StatusForbidden, "this token only reads /metrics"}
	default:
		return k.owner.client, nil
	}
}

var errBadToken = &statusError{http.StatusUnauthorized, `the token is missing or wrong; send the header "Authorization: Bearer TOKEN"`}

func (g *gate) serveMetrics(w http.ResponseWriter, r *http.Request) {
	k := g.lookUp(r)
	if k == nil {
		errBadToken.write(w)
		return
	}
	visible := g.clients
	if k.owner != nil {
		visible = []*metrics{k.owner}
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
