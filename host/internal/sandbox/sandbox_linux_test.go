package sandbox_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A confinedClient is a client whose shells a test expects the kernel to confine.
type confinedClient struct{ *host.Client }

func confiningHost(t testing.TB, cfg host.Config) *host.Host {
	t.Helper()
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

// confinesSignals reports whether Landlock alone can. That was the last part to come, in Linux 6.12.
func confinesSignals() bool {
	lacking, _ := tracker.Unstable.ConfinementSupport()
	return len(lacking) == 0
}

func newClient(t testing.TB, h *host.Host, name string) confinedClient {
	t.Helper()
	c, err := h.Client(name, host.ClientOptions{})
	check.Must(t, err)
	return confinedClient{c}
}

// finish starts a shell and returns its status and all its output once it has ended.
func (c confinedClient) finish(t testing.TB, req abi.StartRequest) (abi.Status, string) {
	t.Helper()
	tool, args, out := "shellStart", any(req), ""
	for {
		result, err := c.Call(t.Context(), tool, args)
		check.Must(t, err)
		var reply abi.ShellReply
		if err := json.Unmarshal(result.StructuredContent, &reply); err != nil || result.IsError {
			t.Fatalf("%s: %v: %s", req.Command, err, result.Text())
		}
		out += reply.Stdout + reply.Stderr
		if reply.Completed {
			return reply.Status, out
		}
		tool = "shellMessage"
		args = abi.MessageRequest{ShellID: reply.ShellID}
	}
}

func (c confinedClient) may(t testing.TB, line string) string {
	t.Helper()
	status, out := c.finish(t, abi.StartRequest{Command: line})
	if status != abi.StatusCompleted {
		t.Errorf("%s: %s: %s", line, status, out)
	}
	return strings.TrimSpace(out)
}

// mayNot insists on the kernel's reason, so that a mistyped line cannot pass.
func (c confinedClient) mayNot(t testing.TB, lines ...string) {
	t.Helper()
	for _, line := range lines {
		status, out := c.finish(t, abi.StartRequest{Command: line})
		if status != abi.StatusError || !strings.Contains(out, "Permission denied") && !strings.Contains(out, "not permitted") {
			t.Errorf("%s was not denied: %s: %.200s", line, status, out)
		}
	}
}

func TestRealWorkRunsConfined(t *testing.T) {
	t.Parallel()
	e := newFolders(t)
	for name, text := range map[string]string{
		"home/.gitconfig":      "[user]\nname = a\nemail = a@example.com\n",
		"home/.npmrc":          "update-notifier=false\n",
		"work/go/go.mod":       "module m\n\ngo 1.22\n",
		"work/go/m.go":         "package main\n\nfunc main() { println(6 * 7) }\n",
		"work/go/m_test.go":    "package main\n\nimport \"testing\"\n\nfunc TestTemp(t *testing.T) { t.TempDir() }\n",
		"work/pool.py":         "import multiprocessing as m, sys\nif __name__ == '__main__':\n  a, b = m.Pipe()\n  a.send(m.get_context(sys.argv[1]).Pool(2).map(abs, [-1, -2]))\n  print(b.recv())\n",
		"work/js/package.json": `{"scripts": {"go": "node main.js"}}`,
		"work/js/main.js":      "if (process.send) process.send('from the child', () => process.exit()); else require('child_process').fork(__filename).on('message', m => console.log(m))",
	} {
		e.write(t, name, text)
	}
	c := newClient(t, confiningHost(t, e.config(confinedTo(host.Confine{}))), "ann")
	for _, work := range []struct {
		name, needs, line, want string
		tty                     bool
	}{
		{name: "git", needs: "git", line: "git init -q repo && cd repo && touch f && git add f && git commit -qm one && git gc -q && git log", want: "one"},
		{name: "go", needs: "go", line: "cd go && go build && ./m && go test -vet=off", want: "PASS"},
		{name: "python", needs: "python3", line: "python3 pool.py fork && python3 pool.py spawn", want: "[1, 2]\n[1, 2]"},
		{name: "npm", needs: "npm", line: "cd js && npm run go", want: "from the child"},
		{name: "terminal", needs: "stty", line: "stty -echo </dev/tty && stty size >/dev/tty && echo again >$(tty)", want: "40 160\nagain", tty: true},
		{name: "new terminal", needs: "python3", line: `python3 -c "import pty; pty.spawn('tty')" </dev/null`, want: "/dev/pts/"},
		{name: "bash", needs: "bash", line: "cat <(echo a) - <<E\n$(seq 20000)\nE", want: "20000"},
	} {
		t.Run(work.name, func(t *testing.T) {
			t.Parallel()
			check.Need(t, work.needs)
			if status, out := c.finish(t, abi.StartRequest{Command: work.line, TTY: work.tty}); status != abi.StatusCompleted || !strings.Contains(out, work.want) {
				t.Errorf("%s: %s", status, out)
			}
		})
	}
}

func TestConfinementIsEnforced(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash")
	e := newFolders(t)
	for _, name := range []string{"home/.ssh/id", "home/.config/gh/hosts.yml", "home/.config/other", "private/note", "work/out/f"} {
		e.write(t, name, "text")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer listener.Close()
	connect := ": >/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
	newHost := func(t *testing.T, g host.Grant) *host.Host { return confiningHost(t, e.config(g)) }

	t.Run("open grant", func(t *testing.T) {
		c := newClient(t, newHost(t, confinedTo(host.Confine{Hide: []string{"../private"}})), "ann")
		c.may(t, "touch made && cat out/f /etc/passwd && ls . /usr")
		c.mayNot(t, "cat ~/.profile", "cat ~/.config/other", "ls ~", "touch ../made", "touch ~/.profile2", "cat ~/.ssh/id", "cat ~/.config/gh/hosts.yml", "cat ../private/note", connect,
			fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), "touch "+e.cache+"/planted")

		sibling := c.may(t, "sleep 60 >/dev/null 2>&1 & echo $!")
		c.mayNot(t, "cat /proc/"+sibling+"/environ")
		if confinesSignals() {
			c.mayNot(t, "kill "+sibling, "kill -0 $PPID", fmt.Sprint("kill -0 ", os.Getpid()))
		}
	})
	t.Run("network", func(t *testing.T) {
		newClient(t, newHost(t, confinedTo(host.Confine{Network: true})), "ann").may(t, connect)
	})
	t.Run("closed grant", func(t *testing.T) {
		grant := host.Grant{Allow: []string{"touch *", "mktemp"}}
		c := newClient(t, newHost(t, grant), "ann")
		c.may(t, "mktemp")
		c.mayNot(t, "touch closed", "touch out/closed", "mktemp && touch closed")

		grant.Confine = &host.Confine{Write: []string{"out"}}
		c = newClient(t, newHost(t, grant), "ann")
		c.may(t, "touch out/closed")
		c.mayNot(t, "touch closed")

		grant.Confine = nil
		grant.Unconfined = true
		newClient(t, newHost(t, grant), "ann").may(t, "touch ../closed")
	})
	t.Run("private folders", func(t *testing.T) {
		const all = `"$TMPDIR" "$XDG_CACHE_HOME" "$GOCACHE" "$npm_config_cache"`
		h := newHost(t, confinedTo(host.Confine{}))
		cay, bob := newClient(t, h, "cay"), newClient(t, h, "../bob")
		bob.may(t, "true") // Its rules are older than cay's folders.
		files := strings.Fields(cay.may(t, `[ -z "$(find `+all+` -mindepth 1)" ] && for d in `+all+`; do echo a >$d/f; echo $d/f; done`))
		if len(files) != 4 {
			t.Fatalf("got %q", files)
		}
		for _, file := range files {
			bob.mayNot(t, "cat "+file, "rm "+file)
		}
		if _, out := cay.finish(t, abi.StartRequest{Command: "echo $GOCACHE", Env: map[string]string{"GOCACHE": "/asked"}}); out != "/asked\n" {
			t.Errorf("the request's GOCACHE became %q", out)
		}

		cay.may(t, `mkdir -p $TMPDIR/a/b && chmod 0 $TMPDIR/a`)
		check.Must(t, h.Close())
		if _, err := os.Stat(filepath.Dir(files[0])); err == nil {
			t.Error("TMPDIR outlives its client")
		}
		cay = newClient(t, newHost(t, confinedTo(host.Confine{})), "cay")
		cay.may(t, `cat $XDG_CACHE_HOME/f $GOCACHE/f $npm_config_cache/f && [ ! -e $TMPDIR/f ]`)

		check.Must(t, os.RemoveAll(e.cache+"/confined"))
		cay.may(t, `for d in `+all+`; do touch $d/f || exit; done`)
	})
}

func TestConfinementWithAnExposedCache(t *testing.T) {
	t.Parallel()
	e := newFolders(t)
	e.cache = e.work + "/.cache"
	c := newClient(t, confiningHost(t, e.config(confinedTo(host.Confine{}))), "ann")
	cache := c.may(t, "touch $GOCACHE/f $TMPDIR/f && echo $GOCACHE")
	check.Must(t, c.Close())
	for _, path := range []string{e.cache, cache} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s exists", path)
		}
	}
}

// BenchmarkConfinedStart runs the same line by turns under an open grant and
// under a closed, confined one, and reports what the second costs against the first.
func BenchmarkConfinedStart(b *testing.B) {
	for _, c := range []struct {
		name, line string
		entries    int // in the home directory
	}{
		{"program", "uname", 50},
		{"pipeline", "uname | cat", 50},
		{"builtin", "true", 50},
		{"crowdedHome", "uname | cat", 1000},
	} {
		b.Run(c.name, func(b *testing.B) {
			e := newFolders(b)
			for i := range c.entries {
				e.write(b, fmt.Sprint("home/", i), "")
			}
			clients := []confinedClient{
				newClient(b, confiningHost(b, e.config(host.Builtin().Grant)), "open"),
				newClient(b, confiningHost(b, e.config(host.Grant{Allow: []string{"uname", "cat", "true"}})), "closed"),
			}
			var took [2]time.Duration
			round := func() {
				for i, client := range clients {
					began := time.Now()
					client.may(b, c.line)
					took[i] += time.Since(began)
				}
			}
			round()
			clear(took[:])
			for b.Loop() {
				round()
			}
			b.ReportMetric(float64(took[1].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(took[1])/float64(took[0]), "x-open")
		})
	}
}
