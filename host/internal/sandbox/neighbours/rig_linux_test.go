package neighbours_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/host/internal/sandbox/neighbours"
	"github.com/shellhost/shellhost/tracker/testdata/check"
	"golang.org/x/sys/unix"
)

// The namespaces that a place has besides those of users, mounts and pids.
const (
	onTheMachine = 0
	apart        = unix.CLONE_NEWIPC | unix.CLONE_NEWNET
)

// A place is a shell that is the first process of a PID namespace, so that all it starts ends with the test.
type place struct {
	t      testing.TB
	pid    int
	input  io.Writer
	output *bufio.Reader
}

var places atomic.Int32

func newPlace(t testing.TB, dir string, namespaces uintptr) *place {
	t.Helper()
	shell := exec.Command("sh")
	shell.Dir = dir
	shell.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | namespaces,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	input, err := shell.StdinPipe()
	check.Must(t, err)
	output, err := shell.StdoutPipe()
	check.Must(t, err)
	if err := shell.Start(); err != nil {
		check.Lack(t, fmt.Errorf("cannot make namespaces: %w", err))
	}
	t.Cleanup(func() {
		_ = shell.Process.Kill() // It may have ended.
		_ = shell.Wait()
	})
	p := &place{t, shell.Process.Pid, input, bufio.NewReader(output)}
	// No pid of one place is alive in another, where it would stop PostgreSQL by chance.
	if out, ok := p.try(fmt.Sprintf("echo %d >/proc/sys/kernel/ns_last_pid", places.Add(1)%30*1000)); !ok {
		check.Lack(t, fmt.Errorf("cannot choose pids: %s", out))
	}
	return p
}

func (p *place) try(script string) (output string, ok bool) {
	p.t.Helper()
	_, err := fmt.Fprintf(p.input, "{ %s\n} 2>&1 </dev/null; printf '\\0%%s\\n' $?\n", script)
	check.Must(p.t, err)
	output, err = p.output.ReadString(0)
	check.Must(p.t, err)
	status, err := p.output.ReadString('\n')
	check.Must(p.t, err)
	return strings.TrimSpace(strings.TrimSuffix(output, "\x00")), status == "0\n"
}

func (p *place) run(script string) string {
	p.t.Helper()
	output, ok := p.try(script)
	if !ok {
		p.t.Fatalf("%s failed:\n%s", script, output)
	}
	return output
}

// watch returns the Watch of a host whose sandbox is p.
func (p *place) watch() *neighbours.Watch {
	namespace := func(pid int) string {
		link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid))
		return link
	}
	own := namespace(p.pid)
	w := neighbours.New(func(pid int) bool { return namespace(pid) == own })
	p.t.Cleanup(w.Close)
	return w
}

// workspace returns a real path that is short enough for sockets, and that mountinfo has to escape.
func workspace(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "a b")
	check.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	check.Must(t, err)
	return dir
}
