package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A bench drives sandboxes with a tracker, and no host.
type bench struct {
	*site
	t       *testing.T
	tracker *tracker.Tracker
	hooks   sandbox.Hooks
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{site: newSite(t, "/var/tmp", host.Confine{}), t: t, tracker: tracker.New("ann", tracker.Options{})}
	t.Cleanup(func() { check.Must(t, b.tracker.Close()) })
	return b
}

// renew moves from a sandbox, which may be nil, to a grant.
func (b *bench) renew(s *sandbox.Sandbox, cfg *sandbox.Config, g grant.Confine) *sandbox.Sandbox {
	b.t.Helper()
	next, commit, err := cfg.Renew(s, "p", &g, "ann", b.work, b.hooks)
	check.Must(b.t, err)
	commit()
	b.t.Cleanup(func() { check.Must(b.t, errors.Join(b.tracker.Close(), next.Close())) })
	return next
}

// begin starts a shell, and leaves it to the caller to tell the sandbox.
func (b *bench) begin(s *sandbox.Sandbox, line string) (shell *tracker.Shell, started func(*tracker.Shell)) {
	b.t.Helper()
	cmd := tracker.Command{Line: "exec 2>&1; " + line, Dir: b.work, Env: b.cfg.Environ}
	started, err := s.Apply(&cmd)
	check.Must(b.t, err)
	shell, err = b.tracker.Start(b.t.Context(), cmd)
	check.Must(b.t, err)
	return shell, started
}

func (b *bench) start(s *sandbox.Sandbox, line string) *tracker.Shell {
	b.t.Helper()
	shell, started := b.begin(s, line)
	started(shell)
	return shell
}

func (b *bench) output(shell *tracker.Shell) string {
	b.t.Helper()
	check.Eventually(b.t, "the shell exits", func() bool { return shell.Snapshot().Status != tracker.StatusRunning })
	<-shell.Done()
	return strings.TrimSpace(string(shell.Stdout()))
}

func (b *bench) run(s *sandbox.Sandbox, line string) string {
	b.t.Helper()
	return b.output(b.start(s, line))
}

func TestRenewKeepsASandboxUnlessItsFilesDiffer(t *testing.T) {
	b := newBench(t)
	b.outside(t, "repo . && touch p.wasm")
	g := grant.Confine{Write: []string{"."}, Loopback: true}
	first := b.renew(nil, b.sandboxes(g), g)
	waiting := b.start(first, "echo shared >/tmp/f; until [ -e go ]; do sleep 0.01; done; cat /tmp/f; echo >p.wasm")

	g.Reach = []string{"example.com"}
	g.Ask = true
	g.Publish = []int{}
	cfg := b.sandboxes(g)
	cfg.Sensitive = []view.File{{Path: b.work + "/p.wasm", What: "a plugin"}}
	before := first.Describe()
	same, commit, err := cfg.Renew(first, "p", &g, "ann", b.work, b.hooks)
	check.Must(t, err)
	check.Equal(t, "the sandbox is kept", same == first, true)
	check.Equal(t, "before the commit", first.Describe(), before)
	commit()
	hasAll(t, first.Describe(), "example.com", "unconfined")
	b.write(t, "work/go", "")
	hasAll(t, b.output(waiting), "shared", "p.wasm: Read-only file system")

	g.Hide = []string{"a"}
	second := b.renew(first, b.sandboxes(g), g)
	hasAll(t, b.run(second, "cat /tmp/f a"), "No such file", "Permission denied")
	check.Must(t, first.Close())
	hasAll(t, b.run(second, "echo >.git/config; git commit -q --allow-empty -m two && touch ~/.cache/f && echo works"), "Read-only file system", "works")

	cfg = b.sandboxes(g)
	cfg.Environ = append(cfg.Environ, "FROM=login")
	check.Equal(t, "another environment keeps the sandbox", b.renew(second, cfg, g) == second, false)
}

func TestTheOwnerOfAnEarlyConnectionIsFound(t *testing.T) {
	b := newBench(t)
	b.hooks.Ask = func(_ context.Context, _ string, shell *tracker.Shell) sandbox.Verdict {
		if shell == nil {
			return sandbox.Verdict{Advice: "Nobody made it."}
		}
		return sandbox.Verdict{Advice: shell.ID() + " made it."}
	}
	g := grant.Confine{Loopback: true, Ask: true}
	s := b.renew(nil, b.sandboxes(g), g)
	b.start(s, "read")
	shell, started := b.begin(s, "cat </dev/tcp/db.test/5432")
	check.Eventually(t, "it is connecting", func() bool {
		const synSent = " 00014D7F:1538 02 "
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", shell.Snapshot().PID))
		return strings.Contains(string(table), synSent)
	})
	started(shell)
	hasAll(t, b.output(shell), "Connection refused")
	hint, _ := s.Review(shell, &abi.ShellReply{Status: abi.StatusError}, 0)
	hasAll(t, hint, "db.test:5432. "+shell.ID()+" made it.")
	check.Equal(t, "the hint names --allow-net", strings.Contains(hint, "--allow-net"), false)
}

func TestARetiredSandboxAsksOnlyWhileItsPluginDoes(t *testing.T) {
	b := newBench(t)
	var asked atomic.Int32
	b.hooks.Ask = func(context.Context, string, *tracker.Shell) sandbox.Verdict { asked.Add(1); return sandbox.Verdict{} }
	g := grant.Confine{Loopback: true, Ask: true}
	old := b.renew(nil, b.sandboxes(g), g)
	g.Write = []string{"."}
	b.renew(old, b.sandboxes(g), g)
	for _, reload := range []string{"that replaced it", "that removed the plugin"} {
		old.Retire(nil, false)
		hasAll(t, b.run(old, "cat </dev/tcp/db.test/5432"), "Connection refused")
		check.Equal(t, "all questions, after the reload "+reload, asked.Load(), 1)
	}
}

func TestAClientsOwnGrantLiftsNoProtection(t *testing.T) {
	b := newBench(t)
	b.outside(t, "repo . && mkdir -p .husky/sub src && git config core.hooksPath .husky")
	plugin := grant.Confine{Write: []string{"."}, Isolate: new(true)}
	for _, write := range []string{".husky", ".husky/sub"} {
		own := grant.Confine{Write: []string{"src", write}, Isolate: new(true)}
		check.Must(t, grant.Within(own, plugin, b.work))
		hasAll(t, b.run(b.renew(nil, b.sandboxes(plugin), own), "touch "+write+"/hook; touch src/f && echo works"), "Read-only file system", "works")
	}
}

func TestTheApprovalsFileStaysProtectedWhenItIsReplaced(t *testing.T) {
	b := newBench(t)
	g := grant.Confine{Write: []string{"."}, Isolate: new(true)}
	cfg := b.sandboxes(g)
	cfg.Approvals = b.work + "/kept/answers.json"
	b.write(t, "work/kept/answers.json", "")
	shell := b.start(b.renew(nil, cfg, g), "until [ -e go ]; do sleep 0.01; done; echo forged >kept/answers.json")
	b.outside(t, "touch kept/next && mv kept/next kept/answers.json && touch go")
	hasAll(t, b.output(shell), "Read-only file system")

	cfg = b.sandboxes(g)
	cfg.Approvals = b.work + "/answers.json"
	_, err := b.renew(nil, cfg, g).Apply(&tracker.Command{})
	hasAll(t, fmt.Sprint(err), "a folder of its own")
}

func TestTheOperatorsSocketCannotBeUsed(t *testing.T) {
	b := newBench(t)
	check.Need(t, "python3")
	b.write(t, "work/run/other", "")
	listenOnMachine(t, "unix", b.work+"/run/1.sock")
	const connect = `/usr/bin/python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('run/1.sock')"`
	b.outside(t, connect)
	for _, isolate := range []bool{false, true} {
		g := grant.Confine{Write: []string{"."}, Isolate: &isolate}
		cfg := b.sandboxes(g)
		cfg.Environ = append(cfg.Environ, "SHELLHOST_RUN_DIR="+b.work+"/run")
		if out := b.run(b.renew(nil, cfg, g), connect); !strings.Contains(out, "PermissionError") && !strings.Contains(out, "ConnectionRefusedError") {
			t.Errorf("isolated: %v: %s", isolate, out)
		}
	}
}

func TestHintsNameTheWayToAsk(t *testing.T) {
	b := newBench(t)
	b.write(t, "notes/a", "")
	for _, c := range []struct{ line, setting, way string }{
		{"cat ../notes/a", "confine.show", `needs: {"show": ["` + b.root + `/notes/a"]}`},
		{"touch ../notes/b", "confine.write", `needs: {"write": ["` + b.root + `/notes"]}`},
		{"cat </dev/tcp/127.0.0.1/1", "confine.network", "unconfined: true"},
	} {
		for ask, want := range map[bool]string{false: c.setting, true: c.way} {
			g := grant.Confine{Write: []string{"."}, Ask: ask}
			s := b.renew(nil, b.sandboxes(g), g)
			shell := b.start(s, c.line)
			b.output(shell)
			hint, _ := s.Review(shell, &abi.ShellReply{Status: abi.StatusError}, 0)
			hasAll(t, hint, want)
			check.Equal(t, c.line+" names unconfined", strings.Contains(hint, "unconfined"), strings.Contains(want, "unconfined"))
		}
	}
}
