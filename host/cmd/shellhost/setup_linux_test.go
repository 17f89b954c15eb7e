package main

import (
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestSetupWithoutNamespacesWritesNothing(t *testing.T) {
	check.Need(t, "unshare")
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	home := t.TempDir()
	r := newRig(t, "HOME="+home)
	// The limit is that of the new user namespace alone.
	cmd := r.program("unshare", "--map-root-user", "sh", "-c", "echo 0 >/proc/sys/user/max_mnt_namespaces && exec shellhost setup codex")
	out, _ := cmd.CombinedOutput()
	check.Equal(r, "the exit code", cmd.ProcessState.ExitCode(), exitFailure)
	for _, want := range []string{"nothing was written", "max_mnt_namespaces", "setup codex -- --confine", "setup codex -- --sandbox=false"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
	made, err := os.ReadDir(home)
	check.Must(r, err)
	check.Equal(r, "the files in the home folder", len(made), 0)
}
