package egress

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestRealPrograms(t *testing.T) {
	check.Need(t, "curl", "getent")
	serve(t, listen(t, remote+":80"), func(w *wire) { w.head(); w.send(ok("served")) })
	s := newSandbox(t, "good.test ["+remote6+"]", options{})
	for _, flags := range []string{"", "--noproxy '*'", "--proxytunnel", "--http1.0"} {
		out, _ := s.run("curl -fsS good.test " + flags)
		check.Equal(t, "curl "+flags, out, "served")
		for _, target := range []string{"bad.test:80", "good.test:8080"} {
			_, passed := s.run("curl -fsS " + target + " " + flags)
			check.Equal(t, "curl passes with "+flags, passed, false)
			s.wantRefusals("blocked " + target)
		}
	}
	// These pass AI_ADDRCONFIG.
	for _, database := range []string{"ahosts", "ahostsv4"} {
		if out, _ := s.run("getent " + database + " good.test"); !strings.HasPrefix(out, "127.77.1.0 ") {
			t.Errorf("getent %s printed %q", database, out)
		}
	}
}

func TestListedAddresses(t *testing.T) {
	for _, address := range []string{"127.0.0.1:6001", "[::1]:6002", "127.0.0.1:6003", "[::1]:6004", remote + ":5432", "[" + remote6 + "]:443"} {
		serve(t, listen(t, address), says(address))
	}
	s := newSandbox(t, "localhost:6001 127.0.0.1:6001 localhost:6002 127.0.0.1:6004 "+remote+":5432 "+remote6, options{})
	for target, want := range map[string]string{
		"127.0.0.1:6001": "127.0.0.1:6001", "[::1]:6001": "127.0.0.1:6001", "127.0.0.1:6002": "[::1]:6002",
		remote + ":5432": remote + ":5432", "[" + remote6 + "]:443": "[" + remote6 + "]:443",
	} {
		check.Equal(t, target, s.open(target).rest(), want)
		check.Equal(t, target+" by proxy", s.tunnel(target).rest(), want)
	}
	for _, target := range []string{"127.0.0.1:6003", "127.0.0.1:6004", remote + ":22"} {
		check.Equal(t, target+" fails", s.fails(target), true)
		s.Settle(check.Patience)
	}
	s.wantRefusals("failed 127.0.0.1:6004 the connection was refused", "blocked "+remote+":22")
}

func TestANameMayNotLeadToTheMachine(t *testing.T) {
	serve(t, listen(t, ":443"), says("served"))
	serve(t, listen(t, "127.0.0.1:6001"), says("listed"))
	s := newSandbox(t, "*.test *.test:6001 localhost:6001", options{zone: map[string][]string{
		"four.test": {"127.0.0.1"}, "six.test": {"::1"}, "mapped.test": {"::ffff:127.0.0.2"}, "zero.test": {"0.0.0.0"},
		"mixed.test": {"127.0.0.1", remote}, "none.test": nil,
	}})
	for name, want := range map[string]string{
		"four.test": "127.0.0.1, a loopback", "six.test": "::1, a loopback", "mapped.test": "127.0.0.2, a loopback", "zero.test": "0.0.0.0, an unspecified",
	} {
		check.Equal(t, name+" fails", s.fails(name+":443"), true)
		s.wantRefusals("blocked " + name + ":443 it resolves to " + want + " address")
	}
	check.Equal(t, "a name with one good address", s.open("mixed.test:443").rest(), "served")
	check.Equal(t, "a listed address", s.open("four.test:6001").rest(), "listed")
	check.Equal(t, "mixed.test:6001 is listed", s.open("mixed.test:6001").rest(), "listed")
	s.fails("none.test:443")
	s.fails("shut.test:80")
	s.wantRefusals("failed none.test:443 there is no such name", "failed shut.test:80 the connection was refused")
	s.fails("mixed.test:80")
	if got := s.taken(); len(got) != 1 || !strings.HasPrefix(got[0], "failed mixed.test:80") {
		t.Errorf("a name whose good address is down gave %q", got)
	}
}

func TestRefusedComesBeforeTheProgramHears(t *testing.T) {
	heard, resume := make(chan Refusal), make(chan struct{})
	s := newSandbox(t, "", options{refused: func(r Refusal) { heard <- r; <-resume }})
	for _, connect := range []func() *wire{
		func() *wire { return s.begin("bad.test:443") },
		func() *wire { return s.proxy().send("CONNECT bad.test:443 HTTP/1.1\r\n\r\n") },
	} {
		w := connect()
		check.Equal(t, "From", (<-heard).From, Origin{Inode: w.inode()})
		_ = w.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		_, err := w.Read(make([]byte, 1))
		check.Equal(t, "reading meanwhile", err, os.ErrDeadlineExceeded)
		resume <- struct{}{}
	}
}

func TestSettleMissesNothing(t *testing.T) {
	s := newSandbox(t, "", options{refused: func(Refusal) { time.Sleep(time.Millisecond) }})
	addr := s.addressOf("bad.test")
	for range 50 {
		_ = s.begin(addr + ":22").Close()
		s.wantRefusals("blocked bad.test:22")
	}
}

func TestSettleGivesUpOnARefusalThatIsStuck(t *testing.T) {
	resume := make(chan struct{})
	s := newSandbox(t, "", options{refused: func(Refusal) { <-resume }})
	s.begin("bad.test:22")
	s.Settle(time.Millisecond)
	close(resume)
	s.wantRefusals("blocked bad.test:22")
}

func TestWithoutSockDiagAnOriginIsAPort(t *testing.T) {
	s := newSandbox(t, "", options{})
	s.sockets.close()
	w := s.beginTunnel("bad.test:22")
	w.line()
	check.Equal(t, "From", s.lastRefusal().From, Origin{Port: int(netip.MustParseAddrPort(w.LocalAddr().String()).Port())})
}

func TestHalfClosesAndResetsArePassedOn(t *testing.T) {
	serve(t, listen(t, remote+":1"), func(w *wire) { w.send("got " + w.rest()) })
	heard := make(chan string, 1)
	serve(t, listen(t, remote+":2"), func(w *wire) { closeWrite(w.send("done").Conn); heard <- w.rest() })
	serve(t, listen(t, remote+":3"), func(w *wire) { w.line(); reset(w.Conn) })
	s := newSandbox(t, "a.test:1 a.test:2 a.test:3", options{})
	for _, connect := range []func(string) *wire{s.open, s.tunnel} {
		w := connect("a.test:1").send("all")
		closeWrite(w.Conn)
		check.Equal(t, "after the client's end", w.rest(), "got all")

		w = connect("a.test:2")
		check.Equal(t, "the server's part", w.rest(), "done")
		closeWrite(w.send("late").Conn)
		check.Equal(t, "after the server's end", <-heard, "late")

		check.Equal(t, "a reset arrives as one", connect("a.test:3").send("\n").isReset(), true)
	}
	s.awaitClients(0)
}

func TestBytesArriveWholeWhenPipesRunOut(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	s := newSandbox(t, "a.test", options{})
	data := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var transfers sync.WaitGroup
	start := make(chan struct{})
	for range maxPipes + 2 {
		w := s.tunnel("a.test:443")
		transfers.Go(func() { _, _ = w.Write(data); closeWrite(w.Conn) })
		transfers.Go(func() {
			<-start
			piece := make([]byte, 1<<20)
			for at := 0; at < len(data); at += len(piece) {
				if _, err := io.ReadFull(w.in, piece); err != nil || !bytes.Equal(piece, data[at:at+len(piece)]) {
					t.Errorf("the MiB at %d differs (%v)", at, err)
					return
				}
			}
		})
	}
	check.Eventually(t, "every pipe is in use", func() bool { return pipesInUse() == maxPipes })
	close(start)
	transfers.Wait()
}

func TestAnUrgentByteDoesNotEndATunnel(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	w := newSandbox(t, "a.test", options{}).open("a.test:443").send("before ")
	check.Must(t, rawTCP(w.Conn).Control(func(fd uintptr) { check.Must(t, syscall.Sendto(int(fd), []byte("!"), syscall.MSG_OOB, nil)) }))
	closeWrite(w.send("after").Conn)
	check.Equal(t, "echo", w.rest(), "before after")
}

func pipesInUse() int {
	pipes.mu.Lock()
	defer pipes.mu.Unlock()
	return pipes.open - len(pipes.idle)
}

func TestAnIdleTunnelUsesNoPipe(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	w := newSandbox(t, "a.test", options{}).open("a.test:443")
	check.Equal(t, "echo", w.send("hi\n").line(), "hi\n")
	check.Eventually(t, "no pipe is in use", func() bool { return pipesInUse() == 0 })
}

func TestSilentConnectionsMakeWay(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	s := newSandbox(t, "*.test", options{limits: func(l *limits) {
		l.connections = 4
		l.perDestination = 3
	}})
	working := s.tunnel("a.test:443")
	for range 20 {
		s.proxy().send("GET http://a.te")
		s.open(stubAddr.String())
	}
	for range 2 {
		check.Equal(t, "a new connection", s.open("a.test:443").send("hi\n").line(), "hi\n")
	}
	_, err := s.tryDial("a.test:443")
	check.Equal(t, "one more to the same place", err, error(syscall.ECONNREFUSED))
	s.wantRefusals("failed a.test:443 the sandbox already has 3 connections to it")
	check.Equal(t, "another place", s.open("b.test:443").send("hi\n").line(), "hi\n")
	check.Equal(t, "one more of all fails", s.fails("c.test:443"), true)
	s.wantRefusals("failed c.test:443 the sandbox already has 4 connections open")
	check.Equal(t, "one more to the proxy fails", s.fails(proxyAddr.String()), true)
	check.Eventually(t, "that is reported", func() bool {
		return slices.Contains(s.taken(), "failed 127.77.0.1:977 the sandbox already has 4 connections open")
	})
	check.Equal(t, "the first connection", working.send("hi\n").line(), "hi\n")
}

func TestSilenceIsBoundedInTime(t *testing.T) {
	serve(t, listen(t, remote+":80"), func(*wire) { <-t.Context().Done() })
	s := newSandbox(t, "a.test", options{limits: func(l *limits) {
		l.request = 200 * time.Millisecond
		l.halfClosed = 20 * time.Millisecond
	}})
	s.proxy().send("GET http://a.te")
	s.open(stubAddr.String()).send("\x00\x20")
	_ = s.open("a.test:80").Close()
	_ = s.proxy().send("GET http://a.test/ HTTP/1.1\r\n\r\n").Close()
	s.Settle(check.Patience)
	s.awaitClients(0)
}

func descriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	check.Must(t, err)
	return len(entries)
}

func TestCloseEndsEverything(t *testing.T) {
	serve(t, listen(t, remote+":443"), echo)
	before := descriptors(t)
	t.Run("open and close", func(t *testing.T) {
		s := newSandbox(t, "a.test localhost:6001", options{})
		check.Must(t, s.Publish(3000, func() bool { return true }))
		wires := []*wire{s.proxy(), s.open("a.test:443"), s.tunnel("a.test:443")}
		check.Equal(t, "echo", wires[1].send("hi\n").line(), "hi\n")
		check.Must(t, s.Close())
		for _, w := range wires {
			check.Equal(t, "the connection is reset", w.isReset(), true)
		}
		for _, target := range []string{"127.0.0.1:6001", proxyAddr.String(), stubAddr.String()} {
			_, err := s.tryDial(target)
			check.Equal(t, target, err, error(syscall.ECONNREFUSED))
		}
		listen(t, "127.0.0.1:3000")
		check.Equal(t, "publishing", s.Publish(3001, func() bool { return true }), net.ErrClosed)
		s.wantRefusals()
	})
	check.Eventually(t, "every descriptor is closed", func() bool { return descriptors(t) <= before })
}

func TestOpenFailsWholeIfAnySocketDoes(t *testing.T) {
	s := newSandbox(t, "", options{})
	check.Must(t, s.Close())
	before, broken := descriptors(t), errors.New("the holder is gone")
	for failing := int32(1); ; failing++ {
		if slices.Contains([]int32{1, 3, 4, 7, 8, 10, 11}, failing) { // These are for what some kernels lack.
			continue
		}
		var made atomic.Int32
		g, err := Open(Config{Policy: Policy{Allow: rules(t, "localhost:6001 10.0.0.5")}, Socket: func(domain, typ, proto int) (int, error) {
			if made.Add(1) == failing {
				return -1, broken
			}
			return s.socket(domain, typ, proto)
		}})
		if made.Load() < failing {
			check.Must(t, err)
			check.Equal(t, "it listens", g.poller.listensOn(netip.MustParseAddrPort("127.0.0.1:6001")), true)
			check.Must(t, g.Close())
			break
		}
		check.Equal(t, "error", err, broken)
	}
	check.Eventually(t, "every descriptor is closed", func() bool { return descriptors(t) <= before })
}
