package tracker_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func init() {
	// Like ssh-agent, it is not dumpable. It prints its pid and then sleeps.
	children["hidden"] = func() {
		signal.Ignore(syscall.SIGTERM)
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
		fmt.Println(os.Getpid())
		time.Sleep(2 * check.Patience)
	}
}

// apart runs the test again in a process of its own, behind the given command.
// It returns true in that process, where the test should go on.
func apart(t *testing.T, command ...string) bool {
	t.Helper()
	if os.Getenv("APART") != "" {
		return true
	}
	t.Parallel()
	// Another user must be able to run the binary, and to write beside it.
	dir, err := os.MkdirTemp("", "apart") //nolint:usetesting // t.TempDir is inside a private folder.
	check.Must(t, err)
	defer os.RemoveAll(dir)
	check.Must(t, os.Chmod(dir, 0o777))
	binary := filepath.Join(dir, "test")
	check.Must(t, exec.Command("install", self(t), binary).Run())

	command = append(command, binary, "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "APART=1", "TMPDIR="+dir, "GOCOVERDIR="+dir, "GOMAXPROCS=4")
	out, err := cmd.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Errorf("%v:\n%.5000s", err, out)
	}
	return false
}

var users atomic.Int32

// newUser returns a command that runs another as a user who has no other process.
func newUser(t *testing.T) []string {
	t.Helper()
	if os.Getenv("APART") == "" && os.Geteuid() != 0 {
		t.Skip("only root can become a user of the test's own")
	}
	check.Need(t, "setpriv")
	id := fmt.Sprint(50000 + (os.Getpid()*16+int(users.Add(1)))%10000)
	return []string{"setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups"}
}

func TestAStoppedSupervisorEndsItsShellWithTheHost(t *testing.T) {
	t.Parallel()
	b := newBench(t, tracker.Options{})
	host := exec.Command(self(t), "echo $PPID >> pids; exec "+sleeper)
	host.Dir = b.dir
	host.Env = []string{"CHILD=host"}
	check.Must(t, host.Start())
	pids := b.sleepers(2)
	supervisor, err := os.FindProcess(pids[0])
	check.Must(t, err)
	defer supervisor.Signal(syscall.SIGCONT) //nolint:errcheck // It is left only if the test fails.
	stopped := func(pid int) func() bool {
		return func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return strings.Contains(string(stat), ") T ")
		}
	}
	// The host is stopped first, so that it cannot be what resumes the supervisor.
	for _, pid := range []int{host.Process.Pid, supervisor.Pid} {
		check.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
		check.Eventually(t, "it to stop", stopped(pid))
	}
	check.Must(t, host.Process.Kill())
	_ = host.Wait()
	check.Eventually(t, "all to end", func() bool { return !slices.ContainsFunc(pids, running) })
}

func TestNothingSurvivesWhereProcessesAreHidden(t *testing.T) {
	hide := []string{"unshare", "--mount", "sh", "-c", `mount -t proc -o hidepid=2 proc /proc && exec "$@"`, "sh"}
	user := newUser(t)
	if os.Getenv("APART") == "" {
		if out, err := exec.Command(hide[0], append(hide[1:], "true")...).CombinedOutput(); err != nil {
			t.Skipf("cannot mount /proc in a namespace here: %v: %s", err, out)
		}
	}
	if !apart(t, append(hide, user...)...) {
		return
	}
	hidden := fmt.Sprintf("(CHILD=hidden setsid %s >> pids &)", self(t))
	all := hidden + ";" + escapees

	for name, end := range map[string]func(*tracker.Shell){
		"terminate": (*tracker.Shell).Stop,
		"SIGKILL":   func(sh *tracker.Shell) { sh.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, tracker.Options{})
			sh := b.line(all)
			pids := b.sleepers(9)
			end(sh)
			check.Equal(t, "error", b.wait(sh, tracker.Until{Background: true}).Err, nil)
			check.Equal(t, "survivors", slices.ContainsFunc(pids, exists), false)
		})
	}
	t.Run("all that is left is hidden", func(t *testing.T) {
		b := newBench(t, tracker.Options{})
		sh := b.line(hidden)
		pid := b.sleepers(1)[0]
		b.exit(sh)
		check.Equal(t, "seen in /proc", running(pid), false)
		check.Equal(t, "background", sh.Snapshot().Background, 1)
		check.Equal(t, "error", sh.Terminate(t.Context()), nil)
		check.Equal(t, "it survives", exists(pid), false)
	})
	t.Run("the host is killed", func(t *testing.T) {
		b := newBench(t, tracker.Options{})
		host := exec.Command(self(t), all)
		host.Dir = b.dir
		host.Env = []string{"CHILD=host"}
		check.Must(t, host.Start())
		pids := b.sleepers(9)
		check.Must(t, host.Process.Kill())
		_ = host.Wait()
		check.Eventually(t, "all to end", func() bool { return !slices.ContainsFunc(pids, exists) })
	})
	t.Run("the supervisor is killed", func(t *testing.T) {
		b := newBench(t, tracker.Options{})
		sh := b.line("(setsid " + sleeper + " &); read; kill -KILL $PPID; sleep 300")
		pids := b.sleepers(1)
		b.write(sh, "\n")
		b.exit(sh)
		check.Equal(t, "survivors", slices.ContainsFunc(pids, running), false)
	})
}

func TestAKernelWithoutSubreapersIsNamed(t *testing.T) {
	if !apart(t) {
		return
	}
	check.DenySubreapers(t)
	_, err := newBench(t, tracker.Options{}).Start(t.Context(), tracker.Command{Line: "true"})
	if err == nil || !strings.Contains(err.Error(), "no subreapers") {
		t.Errorf("got %v", err)
	}
}
