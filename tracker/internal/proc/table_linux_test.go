package proc

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestALeaderIsFoundThoughItWasReadBeforeItsSessionBegan(t *testing.T) {
	check.Need(t, "setsid")
	cmd := exec.Command("sh", "-c", "read line; exec setsid sleep 300")
	stdin, err := cmd.StdinPipe()
	check.Must(t, err)
	check.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	pid := cmd.Process.Pid
	count := func() int {
		tree, _ := members(scope{session: pid}, true)
		return len(tree)
	}
	check.Equal(t, "members before", count(), 0)

	check.Must(t, stdin.Close())
	check.Eventually(t, "its session", func() bool {
		session, _ := unix.Getsid(pid)
		return session == pid
	})
	check.Equal(t, "members afterwards", count(), 1)
}
