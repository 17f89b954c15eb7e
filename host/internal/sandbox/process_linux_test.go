package sandbox_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestIsolatedProcesses(t *testing.T) {
	atEachSite(t, host.Confine{Loopback: true}, func(t *testing.T, s *site) {
		check.Need(t, "ipcmk", "script")
		h := confiningHost(t, s.cfg)
		ann, bob := newClient(t, h, "ann"), newClient(t, h, "bob")
		check.Equal(t, "user and group", ann.may(t, "echo $(id -u) $(id -g)"), fmt.Sprint(os.Getuid(), os.Getgid()))

		sets := strings.Fields(ann.may(t, `awk '/^Cap(Inh|Prm|Eff|Amb)/ { print $2 }' /proc/self/status`))
		var allowed uint64
		if os.Getuid() == 0 {
			allowed = 0x4fb // What root needs for files and users.
		}
		check.Equal(t, "the number of sets of capabilities", len(sets), 4)
		for _, set := range sets {
			if kept, err := strconv.ParseUint(set, 16, 64); err != nil || kept&^allowed != 0 {
				t.Errorf("a shell has the capabilities %s", set)
			}
		}

		key := ann.may(t, `ipcmk -Q >/dev/null && awk 'NR > 1 { print $1 }' /proc/sysvipc/msg`)
		ann.may(t, "grep -we "+key+" /proc/sysvipc/msg")
		bob.may(t, "! grep -we "+key+" /proc/sysvipc/msg")
		s.outside(t, "! grep -we "+key+" /proc/sysvipc/msg")

		reply := ann.ask(t, "shellStart", abi.StartRequest{Command: "tty >/dev/stderr; read a; script -qc tty /dev/null; echo got $a", TTY: true, Options: patient})
		check.Equal(t, "the terminal", strings.TrimSpace(reply.Stdout), "/dev/pts/0")
		check.Equal(t, "waitingForInput", reply.WaitingForInput, true)
		check.Equal(t, "another client's terminals", bob.may(t, "ls /dev/pts"), "ptmx")
		options := patient
		options.WaitFor = "got y"
		reply = ann.ask(t, "shellMessage", abi.MessageRequest{ShellID: reply.ShellID, Stdin: "y", Options: options})
		if !reply.Matched || !strings.Contains(reply.Stdout, "/dev/pts/1") {
			t.Errorf("after input: %+v", reply)
		}
	})
}

func TestIsolatedSockets(t *testing.T) {
	atEachSite(t, host.Confine{}, func(t *testing.T, s *site) {
		check.Need(t, "perl")
		c := s.open(t)
		connect := func(path string) string {
			return `perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => $ARGV[0]) or die $!' ` + path
		}
		temp := c.may(t, "echo $TMPDIR")
		for _, path := range []string{s.work + "/socket", s.home + "/socket", temp + "/socket"} {
			listenOnMachine(t, "unix", path)
			s.outside(t, connect(path))
			c.may(t, "ln -sf "+path+" $TMPDIR/link && ! "+connect(path)+" && ! "+connect("$TMPDIR/link"))
		}
		options := patient
		options.WaitFor = "ready"
		const own = "$TMPDIR/s /dev/shm/s /tmp/s ~/s /run/s s"
		c.ask(t, "shellStart", abi.StartRequest{Options: options,
			Command: `perl -MIO::Socket::UNIX -e '@s = map { IO::Socket::UNIX->new(Local => $_, Listen => 5) } @ARGV; print STDERR "ready\n"; sleep 300' ` + own})
		c.may(t, "for s in "+own+"; do "+connect("$s")+" || exit; done")
	})
}

func TestShellsSeeEachOtherAndNoOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{Loopback: true})
	h := confiningHost(t, s.cfg)
	ann, bob := newClient(t, h, "ann"), newClient(t, h, "bob")
	reader := ann.ask(t, "shellStart", abi.StartRequest{Command: "echo $$; exec cat", Options: patient})
	pid := strings.TrimSpace(reader.Stdout)
	result, err := ann.Call(t.Context(), "listShells", map[string]any{})
	check.Must(t, err)
	hasAll(t, result.Text(), `"pid":`+pid+",")
	outer := ann.Tracker().List()[0].PID
	check.Equal(t, "its ids on the machine and inside", s.outside(t, fmt.Sprintf("awk '/^NSpid/ { print $(NF-1), $NF }' /proc/%d/status", outer)), fmt.Sprint(outer, " ", pid))

	ann.may(t, "echo name >/proc/self/comm && readlink /proc/"+pid+"/fd/0 && grep -qx cat /proc/"+pid+"/comm")
	bob.may(t, "! grep -qx cat /proc/[0-9]*/comm && ! grep -qa 'test[.]timeout' /proc/[0-9]*/cmdline")
	// None of these ends the sandbox, or the other shell.
	ann.may(t, "for signal in TERM INT HUP QUIT ABRT SEGV KILL STOP; do kill -$signal 1; done; ! kill -0 -1")
	ann.may(t, "kill "+pid)
	reply := ann.ask(t, "shellMessage", abi.MessageRequest{ShellID: reader.ShellID, Options: patient})
	check.Equal(t, "the signal that ended it", reply.Signal, "SIGTERM")
}

func TestAShellThatKillsItsSupervisorLeavesNothing(t *testing.T) {
	t.Parallel()
	c := newSite(t, "/var/tmp", host.Confine{Loopback: true}).open(t)
	other := c.escape(t)
	reply := c.ask(t, "shellStart", abi.StartRequest{Command: "(setsid sleep 301 >/dev/null 2>&1 &); setsid sleep 301 & kill -9 $PPID; exec sleep 301", Options: patient})
	hasAll(t, reply.Warning, "its supervisor was killed")
	c.may(t, "! grep -qa 'sleep.30[1]' /proc/[0-9]*/cmdline")
	check.Equal(t, "another shell's process has ended", hasEnded(other), false)
}
