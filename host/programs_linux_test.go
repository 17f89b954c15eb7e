package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// These tests drive real interactive programs. No step sleeps or names a
// pattern: each returns because the program is seen to wait for input.

var terminal = args{"tty": true, "timeout": patient}

func (a *agent) answer(shell reply, input string, more ...args) string {
	a.t.Helper()
	r := a.message(shell, with(more, "stdin", input), args{"timeout": patient})
	if !r.WaitingForInput && !r.Completed {
		a.t.Fatalf("after %q it neither waits nor has ended: %+v", input, r.ShellReply)
	}
	return r.Stdout
}

func TestInterpreters(t *testing.T) {
	for _, c := range []struct{ program, line, input string }{
		{"python3", "python3 -qi", "import time; time.sleep(.3); print(6 * 7)"},
		{"node", "node -i", "void setTimeout(() => console.log(6 * 7), 500)"},
		{"bash", "bash --norc -i", "sleep .3; echo $((6 * 7))"},
	} {
		t.Run(c.program, func(t *testing.T) {
			check.Need(t, c.program)
			a := newAgent(t, host.Config{})
			for _, tty := range []bool{false, true} {
				s := a.start(c.line, args{"tty": tty, "timeout": patient})
				check.Equal(t, "waiting", s.WaitingForInput, true)
				contains(t, a.answer(s, c.input), "42\n")
				check.Equal(t, "status", a.message(s, args{"closeStdin": true, "timeout": patient}).Status, abi.StatusCompleted)
			}
		})
	}
}

func TestPasswordPrompt(t *testing.T) {
	check.Need(t, "python3")
	a := newAgent(t, host.Config{})
	s := a.start(`python3 -c 'import getpass; print(getpass.getpass()[::-1])' </dev/null`, terminal)
	check.Equal(t, "prompt", s.Stdout, "Password: ")
	check.Equal(t, "answer, with no echo", a.answer(s, "drawer"), "\nreward\n")
}

func TestLess(t *testing.T) {
	check.Need(t, "less")
	a := newAgent(t, host.Config{})
	screen, keys := args{"format": "screen"}, args{"newline": false}
	s := a.start("seq 100 | LESS= less", terminal, screen, args{"rows": 4})
	check.Equal(t, "first page", s.Stdout, "1\n2\n3\n:\n")
	check.Equal(t, "last page", a.answer(s, "G", screen, keys), "98\n99\n100\n(END)\n")
	check.Equal(t, "resized", strings.Count(a.message(s, screen, args{"rows": 6, "timeout": patient}).Stdout, "\n"), 6)
	a.answer(s, "q", keys)
	check.Equal(t, "status", a.message(s).Status, abi.StatusCompleted)
}

func TestVim(t *testing.T) {
	check.Need(t, "vim")
	a := newAgent(t, host.Config{})
	s := a.start("vim -u NONE -n note", terminal)
	contains(t, a.answer(s, "ihello, 世界", args{"format": "screen", "newline": false}), "hello, 世界\n~")
	a.answer(s, "\x1b:wq")
	text, _ := os.ReadFile(filepath.Join(a.dir, "note"))
	check.Equal(t, "file", string(text), "hello, 世界\n")
}

func TestGitNeverWaitsOnAPagerOrEditor(t *testing.T) {
	check.Need(t, "git")
	a := newAgent(t, host.Config{})
	const commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty"
	a.start("git init -q; for i in 1 2 3; do "+commit+" -m m; done", terminal)
	check.Equal(t, "log", a.start("git log", terminal, args{"rows": 3}).Status, abi.StatusCompleted)
	check.Equal(t, "commit", a.start(commit, terminal).Status, abi.StatusError)
}
