package egress

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestNamesFollowTheSearchList(t *testing.T) {
	serve(t, listen(t, remote+":5432"), says("served"))
	s, asked := newAskingSandbox(t, "db:5432 db.prod:5432 cache."+searchDomain+":5432", options{zone: map[string][]string{
		"db": nil, "db." + searchDomain: {remote},
		"db.prod": nil, "db.prod." + searchDomain: {remote},
		"cache": nil, "cache." + searchDomain: {remote},
	}})
	for _, target := range []string{"db:5432", "db.prod:5432"} {
		check.Equal(t, target, s.open(target).rest(), "served")
		check.Equal(t, target+" by proxy", s.tunnel(target).rest(), "served")
	}
	// Only its long name is listed, and nothing is looked up to find that out.
	w := s.begin("cache:5432")
	asked.next(t, "cache:5432").answer <- Verdict{Allowed: true}
	check.Equal(t, "a short name that was asked about", w.rest(), "served")
}

func TestTheStubAnswersAProgramThatHasTheMachinesFile(t *testing.T) {
	check.Need(t, "getent")
	file := filepath.Join(t.TempDir(), "resolv.conf")
	check.Must(t, os.WriteFile(file, nil, 0o644))
	s := newSandbox(t, "db listed.a.test", options{limits: func(l *limits) { l.resolvConf.path = file }})
	var err error
	s.enter(func() { err = unix.Mount(file, "/etc/resolv.conf", "", unix.MS_BIND, "") })
	check.Must(t, err)
	for _, text := range []string{
		"",
		"nameserver 127.0.0.53\nsearch .\n",
		"# by DHCP\ndomain old.test\nsearch  a.test\tB.test.\nnameserver " + remote + "\n",
		"nameserver " + remote + "\nsearch ns.a.test a.test\noptions ndots:5\n",
		"nameserver ::1\ndomain a.test\n",
		"nameserver " + remote6 + "\n",
	} {
		check.Must(t, os.WriteFile(file, []byte(text), 0o644))
		for _, name := range []string{"db", "other", "example.test", "listed.a.test", "unlisted.a.test"} {
			out, _ := s.run("getent ahosts " + name)
			first, _, _ := strings.Cut(out, " ")
			addr, _ := netip.ParseAddr(first)
			check.Equal(t, name+" under "+text, s.names.named(destination{addr: addr}).name, name)
		}
	}
	s.wantLookUps()
}

func TestOnlyQueriesLeadToTheStub(t *testing.T) {
	s := newSandbox(t, "", options{})
	for _, addr := range []string{remote, remote6} {
		family, to := sockaddr(netip.AddrPortFrom(netip.MustParseAddr(addr), 123))
		fd, err := s.socket(family, unix.SOCK_DGRAM, 0)
		check.Must(t, err)
		check.Equal(t, "a datagram to another port of "+addr, unix.Sendto(fd, nil, 0, to), error(unix.ENETUNREACH))
		check.Must(t, unix.Close(fd))
	}
}

func TestALookUpOutlastsTheReplacingOfTheMachinesFile(t *testing.T) {
	serve(t, listen(t, remote+":443"), says("served"))
	file := filepath.Join(t.TempDir(), "resolv.conf")
	zone := map[string][]string{"vpn.test": nil, "none.test": nil}
	s := newSandbox(t, "*.test", options{zone: zone, limits: func(l *limits) { l.resolvConf = resolvConf{file, time.Second} }})
	check.Must(t, os.WriteFile(file, nil, 0o644))
	w := s.begin("vpn.test:443")
	check.Eventually(t, "the old nameserver denies the name", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		denied := len(s.lookUps) > 0
		if denied {
			check.Must(t, os.WriteFile(file, nil, 0o644))
			zone["vpn.test"] = []string{remote}
		}
		return denied
	})
	check.Equal(t, "a name that only the new one knows", w.rest(), "served")
	check.Equal(t, "a name that neither knows fails", s.fails("none.test:443"), true)
	s.wantRefusals("failed none.test:443 there is no such name")
}
