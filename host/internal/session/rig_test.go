package session

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A rig runs lines in one session, as the host would.
type rig struct {
	t *testing.T
	*Set
	shell, cache string
	env          []string
	own          map[string]string // for the next line only
}

type result struct {
	Stdout, Stderr string
	Exit           tracker.Exit
	Cwd, Warning   string
}

func newRig(t *testing.T, shell string, env ...string) *rig {
	t.Helper()
	check.Need(t, shell)
	path, err := exec.LookPath(shell)
	check.Must(t, err)
	workspace, err := filepath.EvalSymlinks(t.TempDir())
	check.Must(t, err)
	r := &rig{t: t, shell: path, cache: filepath.Join(t.TempDir(), "it's a $cache `x` 100%"), env: append(env, "PATH=/usr/bin:/bin", "LANG=C.UTF-8")}
	r.Set = NewSet(workspace)
	check.Must(t, os.Mkdir(r.cache, 0o700))
	return r
}

func (r *rig) command(line string) tracker.Command {
	dir := cmp.Or(r.Dir("s"), r.workspace)
	cmd := tracker.Command{Line: line, Shell: r.shell, Dir: dir, Env: append(slices.Clone(r.env), "PWD="+dir)}
	for name, value := range r.own {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (r *rig) spawn(cmd tracker.Command) (got result) {
	r.t.Helper()
	var stdout, stderr strings.Builder
	c := exec.CommandContext(context.Background(), cmd.Shell, "-c", cmd.Line)
	c.Args[0] = filepath.Base(cmd.Shell)
	c.Dir = cmd.Dir
	c.Env = cmd.Env
	c.Stdout = &stdout
	c.Stderr = &stderr
	err := c.Run()
	if c.ProcessState == nil {
		r.t.Fatal(err)
	}
	if status := c.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		got.Exit.Signal = status.Signal()
	} else {
		got.Exit.Code = status.ExitStatus()
	}
	got.Stdout, got.Stderr = stdout.String(), stderr.String()
	return got
}

// begin returns the function that runs the line to its end.
func (r *rig) begin(line string) func() result {
	r.t.Helper()
	cmd := r.command(line)
	run, err := r.Begin("s", &cmd, r.own, r.folder())
	check.Must(r.t, err)
	r.own = nil
	return func() result {
		got := r.spawn(cmd)
		got.Cwd, got.Warning = run.End(tracker.Snapshot{Exit: &got.Exit})
		return got
	}
}

func (r *rig) run(line string) result { return r.begin(line)() }

// prints fails unless the line succeeds, with that output and no warning.
func (r *rig) prints(line, stdout string) {
	r.t.Helper()
	got := r.run(line)
	check.Equal(r.t, line, got, result{Stdout: stdout, Cwd: got.Cwd})
}

func (r *rig) folder() Folder { return Folder{Outside: r.cache, Inside: r.cache} }
