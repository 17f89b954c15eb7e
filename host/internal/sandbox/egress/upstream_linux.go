package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpproxy"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// A manner is how a program has asked for its destination.
type manner int

const (
	byAddress manner = iota // it connected, and knows of no proxy
	byTunnel                // it sent CONNECT
	byRequest               // it sent a plain HTTP request, which an upstream HTTP proxy takes without a tunnel
)

// upstreams are the proxies that the host's environment names.
type upstreams struct {
	http, https, all upstream
	// unlessExempt returns nil for a URL that no_proxy covers.
	unlessExempt func(*url.URL) (*url.URL, error)
}

// An upstream is a proxy, or the reason that its variable cannot be used, or neither.
type upstream struct {
	url *url.URL
	err error
}

// proxyPorts has the default port of each kind of proxy that can be used.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func upstreamsOf(env []string) upstreams {
	// As for curl, the lower case wins. curl ignores HTTP_PROXY for the sake of CGI scripts, but here that would bypass a proxy.
	get := func(name string) (spelling, value string) {
		if value := strings.TrimSpace(environ.Get(env, name)); value != "" {
			return name, value
		}
		name = strings.ToUpper(name)
		return name, strings.TrimSpace(environ.Get(env, name))
	}
	_, exempt := get("no_proxy")
	hosts := strings.FieldsFunc(exempt, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	for i, host := range hosts {
		hosts[i] = strings.Trim(host, ".") // For curl, .example.com covers example.com too.
	}
	// The library is asked only about no_proxy, because it goes direct when it cannot parse a proxy.
	exemptions := httpproxy.Config{HTTPProxy: "http://proxy", NoProxy: strings.Join(hosts, ",")}
	return upstreams{
		http: parseUpstream(get("http_proxy")), https: parseUpstream(get("https_proxy")), all: parseUpstream(get("all_proxy")),
		unlessExempt: exemptions.ProxyFunc(),
	}
}

// parseUpstream never quotes the value in an error, since it may contain a password.
func parseUpstream(name, value string) upstream {
	if value == "" {
		return upstream{}
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	u, err := url.Parse(value)
	switch {
	case err != nil || u.Hostname() == "":
		return upstream{err: fmt.Errorf("the host's %s is not a valid URL", name)}
	case proxyPorts[u.Scheme] == "":
		return upstream{err: fmt.Errorf("the host's %s names a kind of proxy that shellhost cannot use; it takes http://, https://, socks5:// and socks5h://", name)}
	case isSOCKS(u) && strings.Trim(u.Path, "/") != "":
		return upstream{err: fmt.Errorf("the host's %s names a Unix socket, and shellhost reaches a proxy only over TCP", name)}
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), proxyPorts[u.Scheme]))
	return upstream{url: u}
}

func isSOCKS(proxy *url.URL) bool { return strings.HasPrefix(proxy.Scheme, "socks") }

// choose returns the proxy for a destination, or nil if it is dialled directly.
func (u upstreams) choose(to destination, how manner) (*url.URL, error) {
	var chosen upstream
	switch {
	case how == byRequest || to.port == 80:
		chosen = cmp.Or(u.http, u.all)
	case how == byTunnel || to.port == 443:
		chosen = cmp.Or(u.https, u.all)
	default: // It is probably not the web's.
		chosen = cmp.Or(u.all, u.https)
	}
	if proxy, err := u.unlessExempt(&url.URL{Scheme: "http", Host: to.String()}); proxy == nil {
		return nil, err
	}
	return chosen.url, chosen.err
}

// readsRequests reports whether plain requests for a destination go to an HTTP proxy.
func (u upstreams) readsRequests(to destination) bool {
	proxy, _ := u.choose(to, byRequest)
	return proxy != nil && !isSOCKS(proxy)
}
