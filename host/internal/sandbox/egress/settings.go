package egress

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// ResolvConf returns the /etc/resolv.conf of the namespace.
func ResolvConf() []byte {
	// The stub answers for every name, so a search domain, which the C library
	// would otherwise take from the host name, would always seem to match.
	// The host applies the machine's search list itself, once a name has been allowed.
	return fmt.Appendf(nil, "nameserver %s\nsearch .\noptions ndots:0\n", ownAddr)
}

// Hosts returns the /etc/hosts of the namespace, given the machine's. It keeps
// only the loopback entries, so that other names reach the stub, and adds
// localhost and the machine's host name.
func Hosts(machine []byte) []byte {
	hosts := []byte("127.0.0.1 localhost\n::1 localhost\n")
	missing := hostName()
	for line := range strings.Lines(string(machine)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		addr, err := netip.ParseAddr(fields[0])
		addr = addr.Unmap().WithZone("")
		if err != nil || !addr.IsLoopback() || nameRange.Contains(addr) {
			continue
		}
		names := slices.DeleteFunc(fields[1:], func(name string) bool { return name == "localhost" })
		if addr.Is4() && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, missing) }) {
			missing = ""
		}
		if len(names) > 0 {
			hosts = fmt.Appendf(hosts, "%s %s\n", addr, strings.Join(names, " "))
		}
	}
	if missing != "" {
		hosts = fmt.Appendf(hosts, "127.0.0.1 %s\n", missing)
	}
	return hosts
}

// hostName returns the machine's name, or "" if it has no usable one besides localhost.
func hostName() string {
	name, _ := os.Hostname()
	if name, err := parseName(name); err == nil && name != "localhost" {
		return name
	}
	return ""
}

// Environ returns the variables that send the shells' programs to the gateway.
// An empty value means that the variable must be removed.
func (*Gateway) Environ() map[string]string {
	proxy := "http://" + proxyAddr.String()
	direct := "localhost,.localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0"
	if name := hostName(); name != "" {
		direct += "," + name
	}
	env := map[string]string{}
	set := func(name, value string) { env[name], env[strings.ToUpper(name)] = value, value }
	set("http_proxy", proxy)
	set("https_proxy", proxy)
	set("no_proxy", direct)
	// These would win over the three above, and name a proxy that cannot be reached from inside.
	for _, name := range []string{
		"all_proxy", "ftp_proxy", "grpc_proxy", "no_grpc_proxy", "rsync_proxy", "socks_proxy", "ws_proxy", "wss_proxy",
		"npm_config_proxy", "npm_config_http_proxy", "npm_config_https_proxy", "npm_config_noproxy", "npm_config_no_proxy",
		"yarn_proxy", "yarn_http_proxy", "yarn_https_proxy", "pip_proxy", "cargo_http_proxy",
		"global_agent_http_proxy", "global_agent_https_proxy", "global_agent_no_proxy",
	} {
		set(name, "")
	}
	// These would override ResolvConf.
	env["LOCALDOMAIN"] = ""
	env["RES_OPTIONS"] = ""
	return env
}
