//go:build deploy && linux

package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// processesIn returns those whose working folder is dir. An id that a shell could report would be its sandbox's own.
func processesIn(t *testing.T, dir string) (found []*os.Process) {
	want, err := os.Stat(dir)
	check.Must(t, err)
	entries, err := os.ReadDir("/proc")
	check.Must(t, err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, err := os.FindProcess(pid)
		check.Must(t, err)
		if cwd, err := os.Stat("/proc/" + entry.Name() + "/cwd"); err == nil && os.SameFile(cwd, want) {
			t.Cleanup(func() { _ = p.Kill() }) // It has a pidfd, so this cannot reach another process.
			found = append(found, p)
		} else {
			check.Must(t, p.Release())
		}
	}
	return found
}

func TestShellsEndWithTheConnection(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *box, *connection){
		"the client closes": func(t *testing.T, _ *box, c *connection) {
			check.Must(t, c.stdin.Close())
			check.Equal(t, "ssh's exit code", c.exitCode(t), 0)
		},
		"ssh is killed": func(t *testing.T, _ *box, c *connection) { check.Must(t, c.Process.Kill()) },
		"the link goes silent": func(t *testing.T, b *box, c *connection) {
			b.silent.Store(true)
			check.Equal(t, "ssh's exit code", c.exitCode(t), 255)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			c := b.connect(t, "cd project && exec ~/bin/shellhost serve --log-level warn")
			c.initialize(t, fields{})
			c.startShell(t, fields{"command": `trap '' HUP TERM; sleep 300 & setsid sh -c 'touch daemon.runs; exec sleep 300' &`})
			check.Equal(t, "status", parseReply(t, c.receive(t)).Status, abi.StatusCompleted)
			// This call stays in flight. Without --log-level its echo would keep sshd sending, and sshd probes only an idle link.
			c.startShell(t, fields{"command": "touch foreground.runs; for _ in {1..3000}; do echo tick; sleep 0.1; done", "timeout": 300_000, "showStdout": true})

			project := filepath.Join(b.home, "project")
			check.Eventually(t, "the shells run", func() bool {
				marks, _ := filepath.Glob(project + "/*.runs")
				return len(marks) == 2
			})
			processes := processesIn(t, project)
			if len(processes) < 4 {
				t.Fatalf("found %d processes, too few for the host, a background job, a daemon and a call in flight", len(processes))
			}
			end(t, b, c)
			for _, p := range processes {
				check.Eventually(t, fmt.Sprint("process ", p.Pid, " ends"), func() bool { return ended(p) })
			}
		})
	}
}

// ended takes a zombie for ended, as a container may have nothing that reaps orphans.
func ended(p *os.Process) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	return p.Signal(syscall.Signal(0)) != nil || strings.Contains(string(status), "State:\tZ")
}

func TestALoginThatIsNotInteractive(t *testing.T) {
	t.Parallel()
	// As Debian's does, this file returns early unless the shell is interactive.
	const bashrc = "case $- in *i*) ;; *) return;; esac\nPATH=~/bin:$PATH\n"
	connect := func(t *testing.T, bashrc, command string) (*box, *connection) {
		t.Parallel()
		b := newBox(t)
		write(t, b.home, ".bashrc", bashrc)
		write(t, b.home, ".profile", ". ~/.bashrc\n")
		return b, b.connect(t, command)
	}
	run := func(t *testing.T, c *connection, command string) string {
		c.initialize(t, fields{})
		c.startShell(t, fields{"command": command})
		return parseReply(t, c.receive(t)).Stdout
	}
	const where = `pwd; [[ $PATH == ~/bin:* ]] && echo "the user's PATH"`

	t.Run("starts at home, without the user's PATH", func(t *testing.T) {
		b, c := connect(t, bashrc, "bin/shellhost serve --sandbox=false")
		check.Equal(t, "stdout", run(t, c, where), b.home+"\n")
	})
	t.Run("is mended by the manual's flags", func(t *testing.T) {
		b, c := connect(t, bashrc, "bin/shellhost serve --workspace project --login --log-level warn")
		check.Equal(t, "stdout", run(t, c, where), b.home+"/project\nthe user's PATH\n")
	})
	t.Run("puts what a start-up file prints before the protocol", func(t *testing.T) {
		_, c := connect(t, "echo Welcome\n"+bashrc, "bin/shellhost serve --workspace project")
		check.Equal(t, "the first line", c.initialize(t, fields{}), "Welcome\n")
	})
}

func TestAQuestionCrossesTheConnection(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	write(t, b.home, "config.yaml", "plugins: {shell: {ask: [echo]}}")
	c := b.connect(t, "bin/shellhost serve --workspace project --config config.yaml")
	c.initialize(t, fields{"elicitation": fields{}})
	c.startShell(t, fields{"command": "echo agreed"})
	var question struct {
		ID     json.RawMessage
		Method string
	}
	check.Must(t, json.Unmarshal([]byte(c.receive(t)), &question))
	if question.Method != "elicitation/create" {
		t.Fatalf("the host did not ask, but sent %+v", question)
	}
	c.send(t, fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, "result": {"action": "accept", "content": {"answer": "once"}}}`, question.ID))
	check.Equal(t, "stdout", parseReply(t, c.receive(t)).Stdout, "agreed\n")
}
