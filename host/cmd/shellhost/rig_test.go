package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// rig runs the command as real processes that see only each other.
type rig struct {
	*testing.T
	dir string
	env []string
}

func newRig(t *testing.T, env ...string) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir()}
	vars, err := isolation(t.Cleanup)
	check.Must(r, err)
	r.env = append(append(vars, "PATH="+os.Getenv("PATH")), env...)
	return r
}

func (r *rig) program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), check.Patience)
	r.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = r.dir
	cmd.Env = r.env
	return cmd
}

// run runs shellhost to its end.
func (r *rig) run(args ...string) (stdout, stderr string, code int) {
	r.Helper()
	var out, errOut bytes.Buffer
	cmd := r.program("shellhost", args...)
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	err := cmd.Run()
	if cmd.ProcessState == nil {
		r.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// output runs shellhost, which must succeed.
func (r *rig) output(args ...string) string {
	r.Helper()
	stdout, stderr, code := r.run(args...)
	if code != 0 {
		r.Fatalf("shellhost %s exited with %d: %s", strings.Join(args, " "), code, stderr)
	}
	return stdout
}

func (r *rig) shells() (shells []control.Shell) {
	r.Helper()
	check.Must(r, json.Unmarshal([]byte(r.output("ps", "--json")), &shells))
	return shells
}

// served is a running shellhost serve. Its stderr is a pipe that only the test may read.
type served struct {
	*rig
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
	replies        *json.Decoder
	heard          []string // the methods of its notifications
}

func (r *rig) start(cmd *exec.Cmd) *served {
	r.Helper()
	s := &served{rig: r, cmd: cmd}
	var errs [3]error
	s.stdin, errs[0] = cmd.StdinPipe()
	s.stdout, errs[1] = cmd.StdoutPipe()
	s.stderr, errs[2] = cmd.StderrPipe()
	check.Must(r, errors.Join(errs[:]...))
	check.Must(r, cmd.Start())
	s.replies = json.NewDecoder(s.stdout)
	r.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // the test may have ended it already
		_ = cmd.Wait()
	})
	return s
}

// serveStdio starts a host that is sandboxed only if the flags say so, since not every machine can be.
func (r *rig) serveStdio(flags ...string) *served {
	r.Helper()
	return r.serveExactly(append([]string{"--sandbox=false"}, flags...)...)
}

func (r *rig) serveExactly(flags ...string) *served {
	r.Helper()
	return r.start(r.program("shellhost", append([]string{"serve"}, flags...)...)).shakeHands()
}

// serveHTTP starts a host on a free port of loopback, and returns its URL.
func (r *rig) serveHTTP(flags ...string) (*served, string) {
	r.Helper()
	s := r.start(r.program("shellhost", append([]string{"serve", "--sandbox=false", "--http", "127.0.0.1:0"}, flags...)...))
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(s.stderr, &log)); lines.Scan(); {
		if url := regexp.MustCompile(`https?://\S+/mcp`).FindString(lines.Text()); url != "" {
			return s, url
		}
	}
	r.Fatalf("the host logged no URL:\n%s", &log)
	return nil, ""
}

type fields = map[string]any

func (s *served) send(method string, params fields) {
	s.Helper()
	check.Must(s, json.NewEncoder(s.stdin).Encode(fields{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

// result reads up to the next response, and notes the notifications before it.
func (s *served) result(into any) {
	s.Helper()
	for {
		var m struct {
			Method string
			Error  any
			Result json.RawMessage
		}
		check.Must(s, s.replies.Decode(&m))
		if m.Error != nil {
			s.Fatal(m.Error)
		} else if m.Method == "" {
			check.Must(s, json.Unmarshal(m.Result, into))
			return
		}
		s.heard = append(s.heard, m.Method)
	}
}

func (s *served) receive() abi.ShellReply {
	s.Helper()
	var result struct{ StructuredContent abi.ShellReply }
	s.result(&result)
	return result.StructuredContent
}

func (s *served) shakeHands() *served {
	s.Helper()
	s.send("initialize", fields{"protocolVersion": "2025-06-18", "capabilities": fields{}, "clientInfo": fields{"name": "test", "version": "1"}})
	s.receive()
	return s
}

func (s *served) call(tool string, arguments fields) abi.ShellReply {
	s.Helper()
	s.send("tools/call", fields{"name": tool, "arguments": arguments})
	return s.receive()
}

// background starts a shell without waiting for it, and returns its id.
func (s *served) background(command string) string {
	s.Helper()
	return s.call("shellStart", fields{"command": command, "timeout": 0}).ShellID
}
