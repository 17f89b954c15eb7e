package egress

import (
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func always() bool { return true }

// fetch returns what a port of the machine says, or the error.
func fetch(t *testing.T, address string) string {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err.Error()
	}
	return newWire(t, conn).rest()
}

func TestPublish(t *testing.T) {
	s := newSandbox(t, "", options{})
	serve(t, s.listenInside("127.0.0.1:3000"), says("four"))
	serve(t, s.listenInside("[::1]:3001"), says("six"))
	for port := range 3 {
		check.Must(t, s.Publish(3000+port, always))
	}
	for address, want := range map[string]string{
		"127.0.0.1:3000": "four", "[::1]:3000": "four", "127.0.0.1:3001": "six",
		"127.0.0.1:3002": "reset", remote + ":3000": "refused", "127.0.0.2:3000": "refused",
	} {
		if got := fetch(t, address); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", address, got, want)
		}
	}
	s.wantRefusals()
}

func TestPublishingStopsForGood(t *testing.T) {
	s := newSandbox(t, "", options{})
	serve(t, s.listenInside("127.0.0.1:3000"), says("served"))
	var first, second atomic.Bool
	first.Store(true)
	second.Store(true)
	check.Must(t, s.Publish(3000, first.Load))
	check.Must(t, s.Publish(3000, second.Load))
	first.Store(false)
	check.Equal(t, "under the second", fetch(t, "127.0.0.1:3000"), "served")
	second.Store(false)
	check.Equal(t, "served when not wanted", fetch(t, "127.0.0.1:3000") == "served", false)
	second.Store(true)
	check.Equal(t, "served when wanted again", fetch(t, "127.0.0.1:3000") == "served", false)

	check.Must(t, s.Publish(3000, second.Load))
	check.Equal(t, "published anew", fetch(t, "127.0.0.1:3000"), "served")
	second.Store(false)
	check.Eventually(t, "the port is freed with no connection", func() bool {
		l, err := net.Listen("tcp", "[::1]:3000")
		return err == nil && l.Close() == nil
	})
}

func TestAStaleAnswerDoesNotStopANewPublication(t *testing.T) {
	s := newSandbox(t, "", options{})
	serve(t, s.listenInside("127.0.0.1:3000"), says("served"))
	check.Must(t, s.Publish(3000, func() bool { return s.Publish(3000, always) != nil }))
	check.Equal(t, "response", fetch(t, "127.0.0.1:3000"), "served")
}

func TestPortsThatCannotBePublished(t *testing.T) {
	s := newSandbox(t, "localhost:6379", options{})
	listen(t, "127.0.0.1:3000")
	listen(t, "[::1]:3001")
	check.Equal(t, "taken", s.Publish(3000, always), error(syscall.EADDRINUSE))
	check.Equal(t, "taken on ::1", s.Publish(3001, always), error(syscall.EADDRINUSE))
	listen(t, "127.0.0.1:3001")
	for port, want := range map[int]string{6379: "localhost:6379", 0: "1 to 65535", 65536 + 3002: "1 to 65535"} {
		if err := s.Publish(port, always); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("port %d gave %v, which should say %q", port, err, want)
		}
	}
}
