package egress

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A resolvConf is the machine's /etc/resolv.conf, which a VPN or a DHCP client may replace at any time.
type resolvConf struct {
	path string
	// lag is how long the host's own look-ups may go on using the file that was there before.
	lag time.Duration
}

// Go's resolver looks at the file once in five seconds.
var machineResolvConf = resolvConf{"/etc/resolv.conf", 5*time.Second + 100*time.Millisecond}

// follow calls try, which looks a name up, and calls it again if that may have failed for want of the newest file.
func (r resolvConf) follow(ctx context.Context, try func() error) error {
	for {
		began := time.Now()
		err := try()
		if !errors.As(err, new(*net.DNSError)) || !r.mayBeUnread(began) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(r.lag / 10):
		}
	}
}

// mayBeUnread reports whether the file, or the link to it, has changed too late for a look-up that began at some time.
func (r resolvConf) mayBeUnread(began time.Time) bool {
	for _, stat := range []func(string, *unix.Stat_t) error{unix.Stat, unix.Lstat} {
		var file unix.Stat_t
		if stat(r.path, &file) != nil {
			continue
		}
		// A time in the future is from before the clock was set back.
		if changed := time.Unix(file.Ctim.Unix()); changed.After(began.Add(-r.lag)) && changed.Before(time.Now()) {
			return true
		}
	}
	return false
}

// searchList returns the domains that a resolver appends to names.
func (r resolvConf) searchList() (domains []string) {
	text, _ := os.ReadFile(r.path)
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] != "search" && fields[0] != "domain" {
			continue
		}
		domains = nil // The last line counts.
		for _, field := range fields[1:] {
			if domain, err := parseName(field); err == nil {
				domains = append(domains, domain)
			}
		}
	}
	return domains
}

// cutDomain takes the longest of some domains off a name.
func cutDomain(name string, domains []string) (stem string, found bool) {
	stem = name
	for _, domain := range domains {
		if rest, ok := strings.CutSuffix(name, "."+domain); ok && len(rest) < len(stem) {
			stem = rest
		}
	}
	return stem, stem != name
}
