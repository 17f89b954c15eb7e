package host_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestAudit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	if err := os.WriteFile(path, []byte(`{"torn`), 0o644); err != nil {
		t.Fatal(err)
	}
	shell := host.Builtin()
	shell.Grant.Deny = []string{"rm"}
	a := newAgent(t, host.Config{Plugins: []host.Plugin{shell}, AuditFile: path})
	a.start("cat\nexit 3", args{"stdinContent": "private", "env": args{"X": "private"}})
	a.start("rm nothing")
	s := a.start("cat", args{"cwd": "/"})
	a.message(s, args{"stdin": "private"})
	a.message(s, args{"signal": "hup", "timeout": patient})
	check.Equal(t, "the operator's kill", a.Terminate(t.Context(), a.start("cat").ShellID), nil)

	text, _ := os.ReadFile(path)
	var got []string
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		var l struct {
			Time, Event, Client, Plugin, Tool, ShellID, Command, Cwd, Code, Signal string
			ExitCode                                                               json.Number
		}
		if err := json.Unmarshal([]byte(line), &l); err != nil || l.Time == "" || l.Client != "agent" || (l.ShellID == "") != (l.Event == "refusal") {
			t.Errorf("%s: %v", line, err)
		}
		fields := fmt.Sprintln(l.Event, l.Plugin, l.Tool, l.Command, strings.Replace(l.Cwd, a.dir, "work", 1), l.Code, l.ExitCode, l.Signal)
		got = append(got, strings.Join(strings.Fields(fields), " "))
	}
	want := `start shell shellStart cat exit 3 work
input shell shellStart
exit shell shellStart cat exit 3 work 3
refusal shell shellStart rm nothing denied
start shell shellStart cat /
input shell shellMessage
signal shell shellMessage SIGHUP
exit shell shellStart cat / SIGHUP
start shell shellStart cat work
signal SIGTERM
exit shell shellStart cat work SIGTERM`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
	info, _ := os.Stat(path)
	check.Equal(t, "mode", info.Mode(), 0o600)
	check.Equal(t, "leaks", strings.Contains(string(text), "private"), false)
}

func TestNothingStartsUnaudited(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	path := filepath.Join(dir, "audit.jsonl")
	_, err := host.New(t.Context(), host.Config{AuditFile: path})
	contains(t, fmt.Sprint(err), "audit", path)

	check.Equal(t, "making the folder", os.Mkdir(dir, 0o700), nil)
	a := newAgent(t, host.Config{AuditFile: path})
	s := a.start("sh")
	check.Equal(t, "removing the folder", os.RemoveAll(dir), nil)
	refused(t, a.start("touch made"), abi.CodeDenied, "audit")
	refused(t, a.message(s, args{"stdin": "touch made"}), abi.CodeDenied, "audit")
	check.Equal(t, "it can still be ended", a.message(s, args{"terminate": true}).Completed, true)
	check.Equal(t, "anything ran", a.made("made") || a.list(nil).Total != 1, false)

	// A file that was rotated away is made again.
	check.Equal(t, "making the folder", os.Mkdir(dir, 0o700), nil)
	a.start("echo again")
	text, _ := os.ReadFile(path)
	contains(t, string(text), "echo again")
}
