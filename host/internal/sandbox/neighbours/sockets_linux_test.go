package neighbours_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker/testdata/check"
	"golang.org/x/sys/unix"
)

const serverVariable = "NEIGHBOURS_TEST_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) == "" {
		os.Exit(m.Run())
	}
	if err := serve(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Println(err)
	}
}

// serve serves a socket, closes its output to say so, and waits to be killed.
func serve(network, name string, then []string) error {
	kind := map[string]int{"unix": unix.SOCK_STREAM, "unixgram": unix.SOCK_DGRAM, "unixpacket": unix.SOCK_SEQPACKET}[network]
	fd, err := unix.Socket(unix.AF_UNIX, kind, 0)
	if err != nil {
		return err
	}
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		return err
	}
	_ = unix.Listen(fd, 1) // A datagram socket does not.
	if _, err := net.Dial(network, name); err != nil {
		return err
	}
	for _, folder := range then {
		if err := os.Chdir(folder); err != nil {
			return err
		}
	}
	fmt.Print(os.Getpid())
	os.Stdout.Close()
	for {
		_ = unix.Pause() // The runtime's own signals end it.
	}
}

// serve starts a server, and returns its pid in the place.
func (p *place) serve(arguments string) string {
	p.t.Helper()
	self, err := os.Executable()
	check.Must(p.t, err)
	pid := p.run(fmt.Sprintf(`echo "$(%s=1 '%s' %s 2>/dev/null &)"`, serverVariable, self, arguments))
	if pid == "" || strings.Trim(pid, "0123456789") != "" {
		p.t.Fatalf("cannot serve %s: %s", arguments, pid)
	}
	return pid
}

func within(dir string) func(string) bool {
	return func(path string) bool { return paths.Within(dir, path) }
}

func TestSocketsServedOutsideAreFound(t *testing.T) {
	cases := []struct{ name, before, server, after, want string }{
		{"stream", ":", `unix "$PWD/s"`, ":", "s"},
		{"datagram", ":", `unixgram "$PWD/s"`, ":", "s"},
		{"packet", ":", `unixpacket "$PWD/s"`, ":", "s"},
		{"relative", "mkdir a b; cd a", "unix ../b/s", ":", "b/s"},
		{"relative, by a daemon that has left", ":", "unix s /", ":", "s"},
		{"through a link", `mkdir -p a/b; ln -s "$PWD/a/b" link`, `unix "$PWD/link/../s"`, ":", "a/s"},
		{"through a mount", "mkdir volume run; mount --bind volume run", `unix "$PWD/run/s"`, ":", "volume/s"},
		{"under a temporary name", ":", `unix "$PWD/s.tmp"`, "ln s.tmp s; rm s.tmp", "s"},
	}
	for where, namespaces := range map[string]uintptr{"on the machine": onTheMachine, "in another network": apart} {
		for _, c := range cases {
			t.Run(where+"/"+c.name, func(t *testing.T) {
				dir := workspace(t)
				inside := newPlace(t, dir, apart)
				w := inside.watch()
				check.Equal(t, "at first", w.Sockets(within(dir)), nil)
				outside := newPlace(t, dir, namespaces)
				outside.run(c.before)
				pid := outside.serve(c.server)
				outside.run(c.after)
				want := []string{dir + "/" + c.want}
				check.Equal(t, "out of view", w.Sockets(within(dir+"/other")), nil)
				check.Equal(t, "in view", w.Sockets(within(dir)), want)
				check.Equal(t, "by a new host", inside.watch().Sockets(within(dir)), want)
				outside.run("kill -9 " + pid)
				check.Eventually(t, "it is forgotten", func() bool { return w.Sockets(within(dir)) == nil })
			})
		}
	}
}

func TestTheSandboxsOwnSocketsAreLeftOut(t *testing.T) {
	for name, namespaces := range map[string]uintptr{"the machine's network": onTheMachine, "its own network": apart} {
		t.Run(name, func(t *testing.T) {
			dir := workspace(t)
			inside := newPlace(t, dir, namespaces)
			outside := newPlace(t, dir, onTheMachine)
			w := inside.watch()
			inside.serve(`unix "$PWD/own"`)
			inside.serve("unixgram relative")
			outside.serve(`unix "$PWD/s"`)
			check.Equal(t, "sockets", w.Sockets(within(dir)), []string{dir + "/s"})

			outside.run("rm s")
			inside.serve(`unix "$PWD/s"`)
			check.Equal(t, "once its own has taken the name", w.Sockets(within(dir)), nil)
			check.Equal(t, "by a new host", inside.watch().Sockets(within(dir)), nil)
		})
	}
}

func TestASocketIsFollowedWhenItMoves(t *testing.T) {
	dir := workspace(t)
	inside := newPlace(t, dir, apart)
	w := inside.watch()
	inside.run("mkdir a")
	newPlace(t, dir, onTheMachine).serve(`unix "$PWD/a/s"`)
	check.Equal(t, "at first", w.Sockets(within(dir)), []string{dir + "/a/s"})
	inside.run("mv a b; ln -s b a")
	check.Equal(t, "after its folder moved", w.Sockets(within(dir)), []string{dir + "/b/s"})
	inside.run("ln b/s b/t; rm b/s")
	check.Equal(t, "under another name", w.Sockets(within(dir)), []string{dir + "/b/t"})
}

// BenchmarkIdle makes both calls while nothing changes. Each socket on the machine adds to the second.
func BenchmarkIdle(b *testing.B) {
	dir := workspace(b)
	w := newPlace(b, dir, apart).watch()
	newPlace(b, dir, onTheMachine).serve(`unix "$PWD/s"`)
	b.Run("PidFiles", func(b *testing.B) {
		for b.Loop() {
			w.PidFiles([]string{dir})
		}
	})
	sockets := func(b *testing.B) {
		for b.Loop() {
			w.Sockets(within(dir))
		}
	}
	b.Run("Sockets", sockets)
	for range 250 {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		check.Must(b, err)
		defer unix.Close(pair[0])
		defer unix.Close(pair[1])
	}
	b.Run("Sockets among 500 more", sockets)
}
