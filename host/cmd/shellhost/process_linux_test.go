package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestShellCannotReadItsHostsEnvironment(t *testing.T) {
	r := newRig(t)
	cmd := r.program("shellhost", "serve", "--sandbox=false")
	if os.Geteuid() == 0 { // whose capabilities would let it inspect any process
		check.Need(t, "setpriv")
		cmd = r.program("setpriv", "--bounding-set=-all", "--inh-caps=-all", "shellhost", "serve", "--sandbox=false")
	}
	s := r.start(cmd).shakeHands()
	reply := s.call("shellStart", fields{"command": fmt.Sprintf("LC_ALL=C cat /proc/%d/environ", s.cmd.Process.Pid)})
	if reply.Stdout != "" || !strings.Contains(reply.Stderr, "Permission denied") {
		t.Errorf("a shell read its host's environment: %+v", reply)
	}
}

func TestPsShowsWhatWaitsForInput(t *testing.T) {
	r := newRig(t)
	s := r.serveStdio()
	s.background("sleep 600")
	cat := s.background("cat")
	check.Eventually(r, "ps shows that cat waits", func() bool { return strings.Contains(r.output("ps"), "waiting") })
	for _, shell := range r.shells() {
		if shell.WaitingForInput != (shell.ID == cat) {
			t.Errorf("ps --json shows %+v", shell)
		}
	}
}

func TestAsPID1(t *testing.T) {
	r := newRig(t)
	namespace := []string{"--user", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if out, err := r.program("unshare", append(namespace, "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a PID namespace here: %v: %s", err, out)
	}
	// The cat is a child of PID 1 that the host did not start. It exits when the fifo is opened.
	check.Must(r, syscall.Mkfifo(filepath.Join(r.dir, "fifo"), 0o600))
	s := r.start(r.program("unshare", append(namespace, "sh", "-c", "cat fifo & echo $! >orphan; exec shellhost serve --sandbox=false")...)).shakeHands()
	defer s.stdin.Close()

	// A zombie keeps its folder in /proc.
	reply := s.call("shellStart", fields{"command": `: >fifo; while [ -e /proc/$(cat orphan) ]; do sleep 0.01; done; exit 7`, "timeout": 50_000})
	if reply.ExitCode == nil || *reply.ExitCode != 7 {
		t.Fatalf("waiting for the orphan to be reaped: %+v", reply)
	}
	if reply := s.call("shellStart", fields{"command": "kill -TERM 1; sleep 600", "timeout": 50_000}); reply.Status != abi.StatusTerminated {
		t.Errorf("after SIGTERM to PID 1: %+v", reply)
	}
	check.Must(r, s.cmd.Wait())
}

func TestThreadsReserveNoArenasUnderALimitOnAddressSpace(t *testing.T) {
	check.Need(t, "prlimit")
	r := newRig(t)
	// The race detector itself needs terabytes.
	s := r.start(r.program("prlimit", fmt.Sprint("--as=", int64(1)<<50), "shellhost", "serve", "--sandbox=false")).shakeHands()
	reply := s.call("shellStart", fields{"command": "echo ${MALLOC_ARENA_MAX-unset}", "timeout": 50_000})
	check.Equal(t, "the variable in a shell", reply.Stdout, "unset\n")

	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", s.cmd.Process.Pid))
	if errors.Is(err, fs.ErrPermission) {
		return // The host hides from all but root.
	}
	check.Must(t, err)
	// An arena is 64 MiB, aligned to that, of which glibc has opened the first 132 KiB.
	check.Equal(t, "arenas", regexp.MustCompile(`[048c]000000-\w+[048c]021000 rw-p`).FindAllString(string(maps), -1), nil)
}
