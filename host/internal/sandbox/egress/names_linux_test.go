package egress

import (
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestTheStubAsksNobody(t *testing.T) {
	s := newSandbox(t, "good.test", options{})
	for _, network := range []string{"udp", "tcp"} {
		for _, c := range [][2]string{{"good.test", "127.77.1.0"}, {"bad.test", "127.77.1.1"}, {"GOOD.test", "127.77.1.0"}, {"app.localhost", "127.0.0.1"}} {
			addrs, err := s.resolve(network, c[0])
			check.Must(t, err)
			check.Equal(t, c[0]+" over "+network, fmt.Sprint(addrs), "["+c[1]+"]")
		}
	}
	s.wantLookUps()
	s.wantRefusals()
}

func TestEachNameReachesItsOwnServer(t *testing.T) {
	serve(t, listen(t, remote+":443"), says("four"))
	serve(t, listen(t, "["+remote6+"]:443"), says("six"))
	serve(t, listen(t, remote+":5432"), says("db"))
	s := newSandbox(t, "*.wild.test db.test:5432", options{zone: map[string][]string{"b.wild.test": {remote6}}})
	check.Equal(t, "a", s.open("a.wild.test:443").rest(), "four")
	check.Equal(t, "b", s.open("b.wild.test:443").rest(), "six")
	check.Equal(t, "db", s.open("db.test:5432").rest(), "db")
	s.wantRefusals()
	for _, target := range []string{"wild.test:443", "db.test:443", "a.wild.test:5432", "bad.test:22"} {
		check.Equal(t, target+" fails", s.fails(target), true)
		s.wantRefusals("blocked " + target)
	}
	s.wantLookUps("a.wild.test", "b.wild.test", "db.test")
}

func TestAServerOnAllAddressesIsNotTakenForAName(t *testing.T) {
	s := newSandbox(t, "db.test:5432 web.test:8443", options{})
	l := s.listenInside("0.0.0.0:5432")
	for _, target := range []string{"db.test:5432", "web.test:5432", remote + ":5432"} {
		_, err := s.tryDial(target)
		check.Equal(t, target, err, error(syscall.ECONNREFUSED))
	}
	s.wantRefusals("failed db.test:5432 a server in the sandbox has port 5432 on all addresses; bind it to 127.0.0.1",
		"blocked web.test:5432", "blocked "+remote+":5432")

	check.Must(t, l.Close())
	serve(t, listen(t, remote+":5432"), says("db"))
	check.Equal(t, "once the port is free", s.open("db.test:5432").rest(), "db")
	check.Eventually(t, "the gateway frees the port", func() bool { return !s.poller.listensOn(s.locate("db.test:5432")) })
	check.Must(t, s.listenInside("0.0.0.0:5432").Close())
}

func TestListenersAreBounded(t *testing.T) {
	serve(t, listen(t, remote+":443"), says("served"))
	s := newSandbox(t, "*.test", options{limits: func(l *limits) {
		l.listeners = 2
		l.listening = 300 * time.Millisecond
	}})
	wires := []*wire{s.begin("a.test:443"), s.begin("b.test:443"), s.begin("c.test:443")}
	for _, w := range wires {
		check.Equal(t, "each in its turn", w.rest(), "served")
		s.listenersMu.Lock()
		check.Equal(t, "at most two listeners", len(s.listeners) <= 2, true)
		s.listenersMu.Unlock()
	}
}

func TestNamesAreBounded(t *testing.T) {
	serve(t, listen(t, remote+":443"), says("served"))
	s := newSandbox(t, "exact.test late.test *.wild.test", options{limits: func(l *limits) { l.names = 20 }})
	exact, first := s.addressOf("exact.test"), s.addressOf("first.wild.test")
	owners := map[netip.Addr]string{}
	for _, domain := range []string{"bad.test", "wild.test"} {
		for i := range 30 {
			name := fmt.Sprintf("n%d.%s", i, domain)
			if addrs, err := s.resolve("udp", name); err == nil {
				check.Equal(t, "the earlier owner of the address of "+name, owners[addrs[0]], "")
				owners[addrs[0]] = name
			}
		}
	}
	check.Equal(t, "names with addresses", len(owners), 20+19)
	s.taken()

	check.Equal(t, "a kept address", s.open(exact+":443").rest(), "served")
	check.Equal(t, "a name that is spelt out", s.open("late.test:443").rest(), "served")
	check.Equal(t, "an early name of a wildcard's", s.open(first+":443").rest(), "served")
	s.wantLookUps("exact.test", "late.test", "first.wild.test")
}

func FuzzAnswer(f *testing.F) {
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA, dnsmessage.TypeTXT} {
		for _, name := range []string{"Good.test.", "a\x1b.test.", "."} {
			query := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}}}
			packed, err := query.Pack()
			check.Must(f, err)
			f.Add(packed)
			f.Add(packed[:14])
		}
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		var asked []string
		packed := answer(query, func(name string) (netip.Addr, error) { asked = append(asked, name); return ownAddr, nil })
		if packed == nil {
			check.Equal(t, "names resolved for no reply", asked, nil)
			return
		}
		var reply dnsmessage.Message
		check.Must(t, reply.Unpack(packed))
		check.Equal(t, "id", packed[:2], query[:2])
		check.Equal(t, "answers", len(reply.Answers), len(asked))
		check.Equal(t, "the reply to a reply", answer(packed, nil), nil)
		for _, name := range asked {
			check.Equal(t, "type", reply.Questions[0].Type, dnsmessage.TypeA)
			check.Equal(t, "name", name+".", printable(strings.ToLower(reply.Questions[0].Name.String())))
		}
	})
}

func FuzzParseSYN(f *testing.F) {
	f.Add([]byte("\x45...........\x7f\x00\x00\x01\x7f\x4d\x01\x00\x80\x00\x00\x16........\x50\x02......"))
	f.Add([]byte("\x4f......................."))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if s, ok := parseSYN(packet); ok {
			check.Equal(t, "destination", s.at.Addr().AsSlice(), packet[16:20])
			again, _ := parseSYN(s.repeated())
			answer, _ := parseSYN(s.refusal())
			check.Equal(t, "the ends are kept", again.ends == s.ends && answer.ends == ends{from: s.at, at: s.from}, true)
		}
	})
}
