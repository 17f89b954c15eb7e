package host_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStart(t *testing.T) {
	a := newAgent(t, host.Config{})
	result, err := a.Call(t.Context(), "shellStart", args{"command": "echo ' <out> '; echo err >&2; exit 3"})
	check.Must(t, err)
	id := a.list(nil).Processes[0].ID
	check.Equal(t, "reply", result.Text(), `{"shellId":"`+id+`","mode":"sync","status":"error","completed":true,"stdout":" <out> \n","stderr":"err\n","exitCode":3}`)
	check.Equal(t, "isError", result.IsError, false)

	died := a.start("kill -KILL $$")
	check.Equal(t, "exit", died.Exit, abi.Exit{Signaled: true, Signal: "SIGKILL"})
	check.Equal(t, "no shell", a.call("shellStart", args{"argv": []string{"echo", "$HOME; *"}}).Stdout, "$HOME; *\n")
	check.Equal(t, "cwd and env", a.start(`echo "$X $PWD"`, args{"cwd": "/", "env": args{"X": "é"}}).Stdout, "é /\n")
	check.Equal(t, "input", a.start("cat", args{"stdinContent": `a\nb\\`}).Stdout, `a\nb\\`)
	check.Equal(t, "a line like an option", *a.start("--version").ExitCode, 127)
	now := a.start("echo early", args{"timeout": 0})
	check.Equal(t, "at once", now.ShellReply, abi.ShellReply{ShellID: now.ShellID, Mode: abi.ModeAsync, Status: abi.StatusRunning})
}

func TestSpawnFailureIsTheOnlyListedRefusal(t *testing.T) {
	a := newAgent(t, host.Config{})
	refused(t, a.start("touch made", args{"waitFor": "("}), abi.CodeInvalid, "waitFor")
	refused(t, a.start("touch made", args{"tty": true, "rows": 1000, "cols": 1000, "format": "screen"}), abi.CodeLimit, "rows")
	refused(t, a.start("touch made", args{"stdinContent": strings.Repeat("x", abi.MaxRequest)}), abi.CodeLimit, "8 MiB")
	refused(t, a.call("shellStart", json.RawMessage(`"touch made"`)), abi.CodeInvalid, "object")
	failed := a.start("touch made", args{"cwd": "gone"})
	refused(t, failed, abi.CodeSpawnFailed, "gone")

	list := a.list(nil)
	if len(list.Processes) != 1 || a.made("made") {
		t.Fatalf("got %+v", list.Processes)
	}
	hasFields(t, "entry", list.Processes[0], args{"id": failed.ShellID, "status": "error", "error": failed.Error})
}

func TestOutputArrivesOnce(t *testing.T) {
	a := newAgent(t, host.Config{})
	s := a.start("echo one; read; echo two; exit 4")
	check.Equal(t, "first", s.Stdout, "one\n")
	check.Equal(t, "second", a.message(s, args{"stdin": "\n"}).Stdout, "two\n")
	last := a.message(s, args{"signal": "int", "terminate": true, "closeStdin": true})
	hasFields(t, "third", last, args{"stdout": "", "status": "error", "exitCode": 4, "signaled": nil})
	refused(t, a.message(s, args{"stdin": "late"}), abi.CodeInvalid, "stdin")
	check.Equal(t, "still listed as running", a.list(args{"status": "running"}).Count, 0)
}

func TestParallelCallsLoseNothing(t *testing.T) {
	a := newAgent(t, host.Config{Limits: host.Limits{FinishedShells: 3}})
	var calls sync.WaitGroup
	for n := range 60 {
		calls.Go(func() {
			check.Equal(t, "output", a.start(fmt.Sprint("echo ", n), args{"timeout": patient}).Stdout, fmt.Sprintln(n))
		})
	}
	calls.Wait()
	check.Equal(t, "remembered", a.list(nil).Total, 3)
}

func TestMessageInput(t *testing.T) {
	a := newAgent(t, host.Config{})
	s := a.start("sort", args{"timeout": 0})
	a.message(s, args{"stdin": "pe", "newline": false, "timeout": 0})
	a.message(s, args{"stdin": "ar\n", "timeout": 0})
	refused(t, a.message(s, args{"stdin": "never", "signal": "SIGNOPE"}), abi.CodeInvalid, "signal")
	refused(t, a.message(s, args{"stdin": "never", "search": "["}), abi.CodeInvalid, "search")
	refused(t, a.message(s, args{"stdin": "never", "format": "screen"}), abi.CodeInvalid, "tty")
	refused(t, a.message(s, args{"stdin": "never", "rows": 5}), abi.CodeInvalid, "tty")
	check.Equal(t, "sorted", a.message(s, args{"stdin": "apple", "closeStdin": true}).Stdout, "apple\npear\n")

	deaf, half := a.start("sleep 300", args{"timeout": 0}), args{"stdin": strings.Repeat("x", 5<<20), "timeout": 0}
	check.Equal(t, "status", a.message(deaf, half).Status, abi.StatusRunning)
	refused(t, a.message(deaf, half), abi.CodeLimit, "8 MiB")
}

func TestSignalNames(t *testing.T) {
	a := newAgent(t, host.Config{})
	for _, name := range []any{"SIGUSR1", "usr1", "sigusr1", 9, "9"} {
		r := a.message(a.start("sleep 300", args{"timeout": 0}), args{"signal": name, "timeout": patient})
		if r.Status != abi.StatusTerminated || r.Signal != "SIGUSR1" && r.Signal != "SIGKILL" {
			t.Errorf("%v: got %+v", name, r.ShellReply)
		}
	}
}

func TestWaitRules(t *testing.T) {
	a := newAgent(t, host.Config{})
	long := args{"timeout": patient}
	s := a.start("sleep .1; echo news; sleep 300", args{"timeout": 0})
	check.Equal(t, "a bare look", a.message(s).Stdout, "news\n")
	check.Equal(t, "a timeout waits for the exit", a.message(a.start("echo a; sleep .1; echo b", args{"timeout": 0}), long).Stdout, "a\nb\n")

	s = a.start("(sleep .1; echo ready; sleep 300) &", long, args{"waitFor": "^ready$"})
	hasFields(t, "a pattern outlasts the shell", s, args{"matched": true, "completed": true})
	check.Equal(t, "it has background children", s.Background > 0, true)
	s = a.start("echo other", long, args{"waitFor": "ready"})
	hasFields(t, "but not its children", s, args{"matched": nil, "completed": true})
	check.Equal(t, "a pattern outranks a prompt", a.start("(sleep .2; echo late) & read", long, args{"waitFor": "late"}).Matched, true)

	s = a.start("seq 1000; sleep 300", long, args{"overflow": "keep", "maxOutput": 100})
	check.Equal(t, "the size of a full reply", len(s.Stdout), 100)
	check.Equal(t, "more", s.More, true)
	s = a.start("sleep 300", long, args{"killAfter": 20})
	hasFields(t, "killAfter", s, args{"status": "terminated", "timedOut": true})
}

func TestLongOutputIsCutButKept(t *testing.T) {
	a := newAgent(t, host.Config{})
	s := a.start("seq 100000 | tee all; seq 5 >&2")
	all, _ := os.ReadFile(filepath.Join(a.dir, "all"))
	cut := s.Omitted[0]
	marker := strings.TrimSuffix(strings.TrimPrefix(s.Stdout, string(all[:cut.Offset])), string(all[cut.Offset+cut.Bytes:]))
	check.Equal(t, "marker", marker, fmt.Sprintf("[... %d bytes omitted; use search, or offset %d ...]\n", cut.Bytes, cut.Offset))
	if size := len(s.Stdout) + len(s.Stderr); size > abi.DefaultMaxOutput || size < abi.DefaultMaxOutput-100 || s.Stderr != "1\n2\n3\n4\n5\n" {
		t.Errorf("got %d bytes, and %q", size, s.Stderr)
	}

	found := a.message(s, args{"search": "^(4|54321)$", "context": 1})
	check.Equal(t, "matchCount", *found.MatchCount, 3)
	check.Equal(t, "matches", found.Matches[1:], []abi.Match{
		{Stream: abi.Stdout, Line: 54321, Offset: 314814, Text: "54320\n54321\n54322"},
		{Stream: abi.Stderr, Line: 4, Offset: 6, Text: "3\n4\n5"},
	})
	check.Equal(t, "one stream", *a.message(s, args{"search": "^4$", "stream": "stderr"}).MatchCount, 1)
	if none := a.message(s, args{"search": "absent"}); *none.MatchCount != 0 || none.Matches == nil {
		t.Errorf("got %+v", none.ShellReply)
	}
	again := a.message(s, args{"offset": found.Matches[1].Offset, "maxOutput": 66})
	hasFields(t, "re-read", again, args{"stdout": string(all[314814:314880]), "nextOffset": 314880, "more": true})
	check.Equal(t, "from the end", a.message(s, args{"offset": -4, "stream": "stderr"}).Stderr, "4\n5\n")
}

func TestLookingMovesNoPlace(t *testing.T) {
	a := newAgent(t, host.Config{})
	s := a.start("echo unread", args{"timeout": 0})
	a.message(s, args{"offset": 0, "timeout": patient})
	a.message(s, args{"search": "unread"})
	check.Equal(t, "listed", *a.list(args{"verbose": true}).Processes[0].Stdout, "unread\n")
	check.Equal(t, "read", a.message(s).Stdout, "unread\n")
}

func TestExactOutputInPieces(t *testing.T) {
	a := newAgent(t, host.Config{})
	data := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	check.Must(t, os.WriteFile(filepath.Join(a.dir, "data"), data, 0o600))
	exact := args{"format": "base64", "overflow": "keep", "maxOutput": 50_001}
	var got []byte
	for r := a.start("cat data", exact); ; r = a.message(r, exact) {
		got, _ = base64.StdEncoding.AppendDecode(got, []byte(r.Stdout))
		if r.Completed && !r.More {
			break
		}
	}
	check.Equal(t, "output", string(got), string(data))
}

func TestLimits(t *testing.T) {
	a := newAgent(t, host.Config{Limits: host.Limits{RunningShells: 1, OutputPerStream: 800}})
	s := a.start("seq 1000")
	check.Equal(t, "the gap", s.Omitted, []abi.Range{{Stream: abi.Stdout, Offset: 100, Bytes: 3093}})
	contains(t, s.Stdout, "not all retained")
	a.start("sleep 300", args{"timeout": 0})
	refused(t, a.start("true"), abi.CodeLimit, "runningShells")
}

func TestAnUnusableTempDirIsReported(t *testing.T) {
	a := newAgent(t, host.Config{})
	t.Setenv("TMPDIR", filepath.Join(a.dir, "gone"))
	s := a.start("seq 500000")
	contains(t, s.Stdout, "1\n2\n", "temporary folder", "\n500000\n")
	contains(t, s.Warning, "gone")
}

func TestList(t *testing.T) {
	a := newAgent(t, host.Config{})
	check.Equal(t, "empty is not null", a.list(nil).Processes != nil, true)
	live := a.start("sleep 300 #"+strings.Repeat("é", 500), args{"timeout": 0, "description": "naps"})
	for range 5 {
		a.start("seq 50000")
	}
	newest := a.start("echo short")

	list := a.list(args{"limit": 2})
	first := list.Processes[0]
	hasFields(t, "the list", list, args{"count": 2, "total": 7})
	check.Equal(t, "chosen", []string{first.ID, list.Processes[1].ID}, []string{live.ShellID, newest.ShellID})
	if len(first.Command) > 500 || !strings.HasSuffix(first.Command, "é...") || first.Description != "naps" || first.Plugin != "shell" || first.EndTime != "" || first.Stdout != nil {
		t.Errorf("got %+v", first)
	}

	total := 0
	for _, p := range a.list(args{"verbose": true, "status": "completed"}).Processes {
		total += len(*p.Stdout)
		if *p.Stdout != "short\n" {
			contains(t, *p.Stdout, "1\n2\n", "\n50000\n")
		}
	}
	if total > 64<<10 || total < 60<<10 {
		t.Errorf("the entries have %d bytes", total)
	}
}
