package host_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// auditLines decodes an audit file. Times become "time", and shell ids their order of appearance.
func auditLines(t *testing.T, text string) (lines []args) {
	t.Helper()
	ids := map[any]int{}
	for text := range strings.Lines(text) {
		var line args
		check.Must(t, json.Unmarshal([]byte(text), &line))
		_, err := time.Parse(abi.TimeLayout, line["time"].(string))
		check.Must(t, err)
		line["time"] = "time"
		if id, ok := line["shellId"]; ok {
			ids[id] = cmp.Or(ids[id], len(ids)+1)
			line["shellId"] = ids[id]
		}
		lines = append(lines, line)
	}
	return lines
}

// The same calls made the released file. It must be kept whole, and be continued in its own format.
func TestAuditContinuesAReleasedFile(t *testing.T) {
	released, err := os.ReadFile("testdata/86af4b8/audit.jsonl")
	check.Must(t, err)
	path, before := filepath.Join(t.TempDir(), "audit.jsonl"), string(released)+`{"torn`
	check.Must(t, os.WriteFile(path, []byte(before), 0o644))
	shell := host.Builtin()
	shell.Grant.Deny = []string{"rm"}
	a := newAgent(t, host.Config{Plugins: []host.Plugin{shell}, AuditFile: path}).another("stdio", host.ClientOptions{Workspace: "/"})
	a.start("cat\nexit 3", args{"stdinContent": "private", "env": args{"X": "private"}})
	a.start("rm nothing")
	s := a.start("cat", args{"cwd": "/usr"})
	a.message(s, args{"stdin": "private"})
	a.message(s, args{"signal": "hup", "timeout": patient})
	check.Must(t, a.Terminate(t.Context(), a.start("cat").ShellID))

	text, err := os.ReadFile(path)
	check.Must(t, err)
	added, kept := strings.CutPrefix(string(text), before+"\n")
	check.Equal(t, "the earlier lines are kept", kept, true)
	check.Equal(t, "the new lines", auditLines(t, added), auditLines(t, string(released)))
	info, _ := os.Stat(path)
	check.Equal(t, "mode", info.Mode(), 0o600)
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

func TestAuditEndsAStartThatFailed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	newAgent(t, host.Config{AuditFile: path}).start("true", args{"cwd": "gone"})
	text, err := os.ReadFile(path)
	check.Must(t, err)
	lines := auditLines(t, string(text))
	check.Equal(t, "the number of lines", len(lines), 3)
	for i, want := range []args{{"event": "start"}, {"event": "exit", "status": "error", "exitCode": nil}, {"event": "refusal", "code": "spawn_failed"}} {
		want["shellId"] = 1
		hasFields(t, "a line", lines[i], want)
	}
}
