package tracker_test

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// escapees starts eight sleepers, each getting away in another manner.
var escapees = strings.ReplaceAll(` S & nohup S >/dev/null 2>&1 & (setsid S &); (env -i setsid S </dev/null >/dev/null 2>&1 &);
	(trap '' TERM HUP; setsid S &); sh -c 'echo $$ >> pids; kill -STOP $$' & (set -m; S &); S`, " S", " "+sleeper)

// running is false of zombies, for where init must reap them.
func running(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestNoDescendantSurvives(t *testing.T) {
	for name, end := range map[string]func(*bench, *tracker.Shell) error{
		"terminate": func(b *bench, sh *tracker.Shell) error { return sh.Terminate(b.t.Context()) },
		"cleanup":   func(b *bench, _ *tracker.Shell) error { return b.Cleanup() },
		"SIGKILL": func(b *bench, sh *tracker.Shell) error {
			sh.Signal(syscall.SIGKILL)
			b.wait(sh, tracker.Until{Background: true})
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, other := newBench(t, tracker.Options{}), newBench(t, tracker.Options{})
			other.line(sleeper)
			sh := b.line(escapees)
			pids, bystanders := b.sleepers(8), other.sleepers(1)
			check.Equal(t, "error", end(b, sh), nil)
			check.Equal(t, "survivors or zombies", slices.ContainsFunc(pids, exists), false)
			check.Equal(t, "the bystander runs", running(bystanders[0]), true)
		})
	}
}

func TestNoDescendantSurvivesTheHost(t *testing.T) {
	t.Parallel()
	b := newBench(t, tracker.Options{})
	host := exec.Command(self(t), escapees)
	host.Dir = b.dir
	host.Env = []string{"CHILD=host"}
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check.Must(t, host.Start())
	pids := b.sleepers(8)
	_ = syscall.Kill(-host.Process.Pid, syscall.SIGKILL)
	_ = host.Wait()
	check.Eventually(t, "all to end", func() bool { return !slices.ContainsFunc(pids, exists) })
}

func TestATreeThatKeepsForkingIsEnded(t *testing.T) {
	t.Parallel()
	b := newBench(t, tracker.Options{})
	// Each generation starts the next in a new session and exits. It stops by itself too.
	sh := b.line(`echo 'trap "" TERM; [ $1 = 20 ] && echo hopping; [ $1 -lt 20000 ] && exec setsid -f sh hop $(($1 + 1)); echo outran' > hop; sh hop 0`)
	b.await(sh, "hopping")
	check.Equal(t, "error", sh.Terminate(t.Context()), nil)
	check.Equal(t, "output", string(sh.Stdout()), "hopping\n")
}

func TestBackgroundChildrenStayTracked(t *testing.T) {
	bothWays(t, func(t *testing.T, b *bench) {
		sh := b.line(`mkfifo go; (read < go; echo later; exec ` + sleeper + `) & echo now`)
		got := b.exit(sh)
		check.Equal(t, "output", b.read(sh), "now\n")
		check.Equal(t, "background", got.Background, 1)
		check.Equal(t, "listed as running", len(b.List(tracker.StatusRunning)), 1)
		b.line("echo > go")
		b.await(sh, "later")
		pids := b.sleepers(1)
		check.Equal(t, "error", sh.Terminate(t.Context()), nil)
		if got := sh.Snapshot(); got.Status != tracker.StatusCompleted || got.Live() || running(pids[0]) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestKillAfterReachesBackgroundChildren(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.start(tracker.Command{Line: "setsid sleep 300 &", KillAfter: 200 * time.Millisecond})
	check.Equal(t, "timed out", b.wait(sh, tracker.Until{Background: true}).TimedOut, true)
}

func TestChildrenStartClean(t *testing.T) {
	// This host has a stray descriptor, ignores signals, and has a terminal.
	const report = `ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; { : </dev/tty; } 2>/dev/null || echo no terminal; :`
	b := newBench(t, tracker.Options{})
	sh := b.start(tracker.Command{
		Argv: []string{"bash", "-c", `exec 7</dev/null; trap '' HUP INT QUIT TSTP PIPE RTMIN; CHILD=host exec "$0" "$1"`, self(t), report},
		TTY:  true,
	})
	b.exit(sh)
	check.Equal(t, "report", b.read(sh), "0\n1\n2\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\nno terminal\n")
}

func TestSupervisorSurvivesSignalsAndIsReused(t *testing.T) {
	b := newBench(t, tracker.Options{})
	var parents []int
	for _, line := range []string{
		"read; for n in $(seq 64); do [ $n = 9 ] || [ $n = 19 ] || kill -$n $PPID; done; echo $PPID",
		"kill -STOP $PPID; echo $PPID",
		"echo $PPID",
	} {
		sh := b.start(tracker.Command{Line: line, Input: []byte("\n")})
		check.Equal(t, "status", b.exit(sh).Status, tracker.StatusCompleted)
		parents = append(parents, number(t, sh.Stdout()))
	}
	check.Equal(t, "supervisors", len(slices.Compact(parents)), 1)
}

func TestASupervisorThatDiesIsNoticed(t *testing.T) {
	b := newBench(t, tracker.Options{})
	sh := b.line(sleeper + " & (setsid " + sleeper + " &); read; kill -KILL $PPID; sleep 300")
	pids := b.sleepers(2)
	b.write(sh, "\n")
	if got := b.exit(sh); got.Status != tracker.StatusError || got.Exit != nil || !strings.Contains(got.Err.Error(), "supervisor") {
		t.Errorf("got %+v", got)
	}
	check.Equal(t, "survivors", slices.ContainsFunc(append(pids, sh.Snapshot().PID), running), false)

	// One that dies while idle costs nothing.
	sh = b.line("echo $PPID")
	b.exit(sh)
	idle := number(t, sh.Stdout())
	_ = syscall.Kill(idle, syscall.SIGKILL)
	check.Eventually(t, "it to die", func() bool { return !running(idle) })
	check.Equal(t, "status", b.exit(b.line("true")).Status, tracker.StatusCompleted)
}

func TestNoDescriptorIsLeaked(t *testing.T) {
	count := func() int {
		fds, _ := os.ReadDir("/proc/self/fd")
		return len(fds)
	}
	burst := func() {
		b := newBench(t, tracker.Options{FinishedShells: 2})
		for i, line := range slices.Repeat([]string{"seq 30000", "sleep 300 &", "true"}, 10) {
			b.exit(b.start(tracker.Command{Line: line, TTY: i%2 == 0}))
			_, _ = b.Start(t.Context(), tracker.Command{Line: line, TTY: i%2 == 0, Dir: "/gone"})
		}
		check.Equal(t, "close", b.Close(), nil)
	}
	burst()
	before := count()
	burst()
	check.Equal(t, "descriptors", count(), before)
}
