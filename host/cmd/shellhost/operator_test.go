package main

import (
	"bufio"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/control"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func (r *rig) sockets() []string {
	i := slices.IndexFunc(r.env, func(v string) bool { return strings.HasPrefix(v, control.DirEnv+"=") })
	paths, err := filepath.Glob(strings.TrimPrefix(r.env[i], control.DirEnv+"=") + "/*")
	check.Must(r, err)
	return paths
}

func TestOperatorSeesAndStopsShellsOfAllHosts(t *testing.T) {
	r := newRig(t)
	first, second := r.serveStdio(), r.serveStdio()
	cat, sleep := first.background("echo ready; cat"), second.background("sleep 600")
	check.Eventually(r, "both hosts are listed", func() bool { return len(r.shells()) == 2 })
	for _, row := range []string{cat[:8] + ` +stdio +shell +running .* echo ready; cat`, sleep[:8] + ` +stdio +shell +running +- +\w+ +sleep 600`} {
		if table := r.output("ps"); !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(table) {
			t.Errorf("no row %s in:\n%s", row, table)
		}
	}

	follow := r.start(r.program("shellhost", "logs", "-f", strings.ToUpper(cat[:8])))
	lines := bufio.NewReader(follow.stdout)
	if line, err := lines.ReadString('\n'); line != "ready\n" {
		t.Fatalf("logs -f began with %q, %v", line, err)
	}
	if reply := first.call("shellMessage", fields{"shellId": cat, "stdin": "more", "waitFor": "more\n"}); reply.Stdout != "ready\nmore\n" {
		t.Errorf("after logs, the agent got %+v", reply)
	}
	r.output("kill", cat[:8])
	if rest, err := io.ReadAll(lines); string(rest) != "more\n" || err != nil {
		t.Errorf("logs -f ended with %q, %v", rest, err)
	}
	check.Must(r, follow.cmd.Wait())
	if reply := first.call("shellMessage", fields{"shellId": cat}); reply.Status != abi.StatusTerminated {
		t.Errorf("after kill, the agent got %+v", reply)
	}

	check.Must(r, second.cmd.Process.Kill())
	_ = second.cmd.Wait() // reports the signal
	if shells, sockets := r.shells(), r.sockets(); len(shells) != 1 || len(sockets) != 1 {
		t.Errorf("after one host died, ps shows %+v and leaves %v", shells, sockets)
	}
}

func TestAmbiguousPrefixListsCandidates(t *testing.T) {
	r := newRig(t)
	s := r.serveStdio()
	byDigit := map[string]string{}
	for { // at most 17 times
		id := s.background("sleep 600")
		other, taken := byDigit[id[:1]]
		if byDigit[id[:1]] = id; !taken {
			continue
		}
		_, stderr, code := r.run("kill", id[:1])
		if code != exitFailure || !strings.Contains(stderr, id) || !strings.Contains(stderr, other) {
			t.Errorf("exit code %d, and:\n%s", code, stderr)
		}
		break
	}
	if slices.ContainsFunc(r.shells(), func(s control.Shell) bool { return !s.Live() }) {
		t.Error("a shell was killed")
	}
}

func TestNothingSteersTheOperatorsTerminal(t *testing.T) {
	r := newRig(t)
	const steering = "\x1b]0;title\a\x1b[31mred\u009b2J\u202e\b"
	id := r.serveStdio().call("shellStart", fields{"command": "printf '" + steering + "'"}).ShellID
	for _, args := range [][]string{{"ps"}, {"ps", "--json"}, {"logs", id}, {"__complete", "logs", ""}} {
		if out := r.output(args...); strings.ContainsAny(out, "\x1b\a\b\u009b\u202e") || !strings.Contains(out, "red") {
			t.Errorf("%v printed %q", args, out)
		}
	}
	if out := r.output("logs", "--raw", id); out != steering {
		t.Errorf("logs --raw printed %q", out)
	}
	if out := r.output("logs", "--stream", "stderr", id); out != "" {
		t.Errorf("logs --stream stderr printed %q", out)
	}
}

func TestPsFitsATerminalAndColoursIt(t *testing.T) {
	r := newRig(t, "TERM=xterm")
	r.serveStdio().background("sleep 600 # " + strings.Repeat("宽", 100))
	cmd := r.program("shellhost", "ps")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 70})
	check.Must(r, err)
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // ends in EIO
	check.Must(r, cmd.Wait())
	lines := strings.Split(strings.TrimSpace(string(out)), "\r\n")
	if len(lines) != 2 || ansi.StringWidth(lines[1]) > 70 || !strings.HasSuffix(lines[1], "宽…") || !strings.Contains(lines[1], "\x1b[32mrunning") {
		t.Errorf("got %q", lines)
	}
}

func TestShellTable(t *testing.T) {
	t.Parallel()
	now, three := time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC), 3
	shell := func(id, client string, status abi.Status, age time.Duration, command string, exit abi.Exit) control.Shell {
		start := now.Add(-age).Format(abi.TimeLayout)
		return control.Shell{Client: client, Process: abi.Process{ID: id, Plugin: "shell", Status: status, StartTime: start, Command: command, Exit: exit}}
	}
	shells := []control.Shell{
		shell("aaaaaaaa-1000", "continuous-integration", abi.StatusError, 50*time.Hour, "make\ntest", abi.Exit{ExitCode: &three}),
		shell("aaaaaaaa-2000", "ann", abi.StatusCompleted, 125*time.Second, "npm run dev --port 3000 &", abi.Exit{Background: 2}),
		shell("bbbbbbbb-1000", "ann", abi.StatusRunning, 8*time.Second, "python3", abi.Exit{}),
	}
	shells[2].WaitingForInput = true
	for width, want := range map[int]string{
		0: `
ID          CLIENT                  PLUGIN  STATUS        INPUT    AGE    COMMAND
aaaaaaaa-1  continuous-integration  shell   error (3)     -        2d02h  make\ntest
aaaaaaaa-2  ann                     shell   completed +2  -        2m05s  npm run dev --port 3000 &
bbbbbbbb-1  ann                     shell   running       waiting  8s     python3
`,
		80: `
ID          CLIENT      PLUGIN  STATUS        INPUT    AGE    COMMAND
aaaaaaaa-1  continuou…  shell   error (3)     -        2d02h  make\ntest
aaaaaaaa-2  ann         shell   completed +2  -        2m05s  npm run dev --por…
bbbbbbbb-1  ann         shell   running       waiting  8s     python3
`,
		36: `
ID          STATUS        COMMAND
aaaaaaaa-1  error (3)     make\ntest
aaaaaaaa-2  completed +2  npm run d…
bbbbbbbb-1  running       python3
`,
	} {
		if diff := cmp.Diff(want[1:], shellTable(shells, now, screen{width: width}, false)); diff != "" {
			t.Errorf("at width %d (-want +got):\n%s", width, diff)
		}
	}
}

func TestRecentKeepsEveryLiveShell(t *testing.T) {
	t.Parallel()
	shells := make([]control.Shell, recentShells+5)
	for i := range shells {
		shells[i].PID = i
	}
	shells[0].Status, shells[1].Background = abi.StatusRunning, 1
	if kept := recent(shells); len(kept) != recentShells+2 || kept[1].PID != 1 || kept[2].PID != 5 {
		t.Errorf("kept %+v", kept)
	}
}
