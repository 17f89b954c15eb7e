package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// newUser is newRig with a default configuration file, unless its text is empty, and kept answers of its own.
func newUser(t *testing.T, config string, env ...string) *rig {
	r := newRig(t, env...)
	own := t.TempDir()
	r.env = append(r.env, "XDG_CONFIG_HOME="+own+"/config", "XDG_STATE_HOME="+own+"/state")
	if config != "" {
		r.configure(config)
	}
	return r
}

// getenv returns the value that the rig's processes get.
func (r *rig) getenv(name string) (value string) {
	for _, entry := range r.env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (r *rig) configFile() string { return filepath.Join(r.getenv("XDG_CONFIG_HOME"), configName) }

func (r *rig) configure(text string) { r.put(r.configFile(), text) }

func (r *rig) put(path, text string) {
	r.Helper()
	check.Must(r, os.MkdirAll(filepath.Dir(path), 0o700))
	check.Must(r, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) made(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return err == nil
}

func (r *rig) contains(what, text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// fails runs shellhost, which must exit with 1 and say why.
func (r *rig) fails(why string, args ...string) (stdout string) {
	r.Helper()
	stdout, stderr, code := r.run(args...)
	check.Equal(r, "the exit code of "+args[0], code, exitFailure)
	r.contains("the error of "+args[0], stderr, why)
	return stdout
}

func (r *rig) approvals() (entries []struct{ ID, State, Command string }) {
	r.Helper()
	check.Must(r, json.Unmarshal([]byte(r.output("approvals", "--json")), &entries))
	return entries
}

// serveListening is serveStdio, but also waits for the operator's socket, which a host makes in the background.
func (r *rig) serveListening(flags ...string) *served {
	r.Helper()
	before := len(r.sockets())
	s := r.serveStdio(flags...)
	check.Eventually(r, "the host listens", func() bool { return len(r.sockets()) > before })
	return s
}

// refusal calls a tool, which must refuse with a code.
func (s *served) refusal(code abi.Code, tool string, arguments fields) abi.Refusal {
	s.Helper()
	var result struct{ StructuredContent abi.Refusal }
	s.send("tools/call", fields{"name": tool, "arguments": arguments})
	s.result(&result)
	if result.StructuredContent.Code != code {
		s.Fatalf("%v got %+v, want the code %s", arguments, result.StructuredContent, code)
	}
	return result.StructuredContent
}

// question has a command refused for want of approval.
func (s *served) question(command string) abi.Refusal {
	s.Helper()
	return s.refusal(abi.CodeApprovalNeeded, "shellStart", fields{"command": command})
}

// runs runs a command, which must succeed.
func (s *served) runs(command string) {
	s.Helper()
	if reply := s.call("shellStart", fields{"command": command}); reply.Status != abi.StatusCompleted {
		s.Fatalf("%s got %+v", command, reply)
	}
}

// A transcript is what a stream has brought so far.
type transcript struct {
	*rig
	ended chan struct{}
	mu    sync.Mutex // guards text
	text  strings.Builder
}

func (r *rig) record(stream io.Reader) *transcript {
	t := &transcript{rig: r, ended: make(chan struct{})}
	go func() {
		defer close(t.ended)
		_, _ = io.Copy(t, stream) // A terminal ends in EIO.
	}()
	return t
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// await waits until a text has come n times.
func (t *transcript) await(n int, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(t.String())
		}
	}()
	check.Eventually(t, "it says "+text, func() bool { return strings.Count(t.String(), text) >= n })
}

// A console is a command on a terminal of its own.
type console struct {
	*transcript
	cmd      *exec.Cmd
	keyboard *os.File
}

func (r *rig) onTerminal(cmd *exec.Cmd) *console {
	r.Helper()
	terminal, err := pty.Start(cmd)
	check.Must(r, err)
	r.Cleanup(func() { terminal.Close() })
	return &console{r.record(terminal), cmd, terminal}
}

func (c *console) press(keys string) {
	c.Helper()
	_, err := c.keyboard.WriteString(keys)
	check.Must(c, err)
}

// finish types keys at a prompt, unless that is empty, and returns all that was shown by the time of the exit.
func (c *console) finish(prompt, keys string, code int) string {
	c.Helper()
	if prompt != "" {
		c.await(1, prompt)
		c.press(keys)
	}
	_ = c.cmd.Wait() // The exit code tells.
	<-c.ended
	if c.cmd.ProcessState.ExitCode() != code {
		c.Fatalf("%v ended with %v, want %d:\n%s", c.cmd.Args, c.cmd.ProcessState, code, c)
	}
	return c.String()
}

func (r *rig) approve(args ...string) *console {
	r.Helper()
	return r.onTerminal(r.program("shellhost", append([]string{"approve"}, args...)...))
}
