package egress

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func rules(t testing.TB, text string) (all list) {
	t.Helper()
	for field := range strings.FieldsSeq(text) {
		r, err := ParseRule(field)
		check.Must(t, err)
		all = append(all, r)
	}
	return all
}

var goodRules = map[string]string{
	"example.com": "example.com", " Example.COM. ": "example.com", "*.Example.org": "*.example.org",
	"db.example.com.:05432": "db.example.com:5432", "LOCALHOST:6379": "localhost:6379", "10.0.0.5": "10.0.0.5",
	"[::1]:80": "[::1]:80", "2001:DB8::1": "[2001:db8::1]", "[::ffff:10.0.0.5]:1": "10.0.0.5:1",
	"*.bücher.example:8443": "*.xn--bcher-kva.example:8443", "my_db": "my_db", "169.254.0.9:80": "169.254.0.9:80",
}

// badRules has a part of the mend that each error must give.
var badRules = map[string]string{
	"": "example.com", "https://Reg.example:8443/npm": "as in reg.example:8443", "a.example/path": "as in a.example",
	"https://me:hunter2@a.example/": "as in a.example", "http://localhost:3000": "as in localhost:3000",
	"*": "network: inet", "*:443": "network: inet", "*example.org": "*.example.org", ".example.org": "*.example.org",
	"a.*.org": "*.example.org", "localhost": "localhost:6379", "127.0.0.1": "127.0.0.1:6379", "::1": "[::1]:6379",
	"app.localhost:80": "localhost:6379", "0.0.0.0:80": "localhost:6379", "a.example:0": "1 to 65535",
	"a.example:65536": "1 to 65535", "a.example:": "1 to 65535", "a.example:https": "1 to 65535", "a.example:*": "1 to 65535",
	"a.example:+80": "1 to 65535", "10.0.0.0/8": "each address", "a.example,b.example": "entry of its own",
	"127.1:80": "in full", "0x7f000001": "in full", "010.0.0.5": "in full", "a..example": "single dots", "[a.example]": "single dots",
	"*.10.0.0.5": "before a name", "[fe80::1%eth0]:80": "zone", "127.77.0.1:53": "keeps 127.77.0.0/16", "224.0.0.1": "one host",
	strings.Repeat("a.", 130) + "a": "253",
}

func TestParseRule(t *testing.T) {
	for text, want := range goodRules {
		r, err := ParseRule(text)
		check.Must(t, err)
		check.Equal(t, text, r.String(), want)
	}
	for text, mend := range badRules {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), mend) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, which should say %q", text, err, mend)
		}
	}
}

func TestLoopbackPorts(t *testing.T) {
	var ports []int
	for _, r := range append(rules(t, "localhost:1 127.0.0.2:2 [::1]:3 a.test:4 10.0.0.5:5"), Rule{}) {
		ports = append(ports, r.LoopbackPorts()...)
	}
	check.Equal(t, "ports", ports, []int{1, 2, 3})
}

func TestWhatAListAllows(t *testing.T) {
	l := append(rules(t, "a.test *.wild.test db.test:5432 localhost:6379 10.0.0.5:22"), Rule{})
	for target, want := range map[string]bool{
		"a.test:80": true, "A.test.:443": true, "a.test:8080": false, "sub.a.test:80": false, "xa.test:80": false,
		"x.wild.test:443": true, "x.y.wild.test:80": true, "wild.test:80": false, "notwild.test:80": false, "x.wild.test.evil:80": false,
		"db.test:5432": true, "db.test:443": false, "127.0.0.1:6379": true, "[::1]:6379": true, "127.0.0.2:6379": false,
		"10.0.0.5:22": true, "[::ffff:10.0.0.5]:22": true, "10.0.0.5:80": false,
	} {
		host, port, _ := splitPort(target)
		to, err := parseHost(host)
		check.Must(t, err)
		to.port, _ = parsePort(port)
		check.Equal(t, target, l.allows(to), want)
	}
}

func TestSpecialAddresses(t *testing.T) {
	for kind, addrs := range map[string]string{
		"a loopback address":     "127.0.0.1 127.77.1.0 ::1 ::1%lo ::ffff:127.0.0.1 64:ff9b::7f00:1",
		"a link-local address":   "169.254.0.9 ::ffff:169.254.0.9 fe80::1 fe80::1%eth0 64:ff9b::a9fe:9",
		"an unspecified address": "0.0.0.0 0.1.2.3 :: ::%lo ::ffff:0.0.0.0",
		"a multicast address":    "224.0.0.1 ff02::1%lo ::ffff:239.1.1.1",
		"a broadcast address":    "255.255.255.255",
		"":                       "192.0.2.1 10.0.0.5 2001:db8::1 fd00::1 64:ff9b::c000:201",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			check.Equal(t, addr, specialKind(netip.MustParseAddr(addr)), kind)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seeds := range []map[string]string{goodRules, badRules} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRule(text); err == nil {
			if again, err := ParseRule(r.String()); again != r {
				t.Errorf("%q is printed as %q, which is read as %q (%v)", text, r, again, err)
			}
		}
	})
}
