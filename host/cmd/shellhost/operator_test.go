package main

import (
	"bufio"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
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
		byDigit[id[:1]] = id
		if !taken {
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

func TestRecentKeepsEveryLiveShell(t *testing.T) {
	t.Parallel()
	shells := make([]control.Shell, recentShells+5)
	for i := range shells {
		shells[i].PID = i
	}
	shells[0].Status = abi.StatusRunning
	shells[1].Background = 1
	if kept := recent(shells); len(kept) != recentShells+2 || kept[1].PID != 1 || kept[2].PID != 5 {
		t.Errorf("kept %+v", kept)
	}
}
