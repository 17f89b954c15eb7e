package host_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A networkedAgent has isolated shells, whose host reaches every name through a proxy on the loopback.
// Each server behind that proxy greets with its host:port, and then echoes.
type networkedAgent struct {
	*agent
	approvals host.Approvals

	mu      sync.Mutex // guards what follows
	reached []string
	asked   []host.Question
}

func confinedShell(confine host.Confine) []host.Plugin {
	confine.Loopback = true
	return []host.Plugin{{Name: host.BuiltinName, Grant: host.Grant{Allow: []string{"*"}, Confine: &confine}}}
}

// newNetworkedAgent leaves questions to the operator if ask is nil.
func newNetworkedAgent(t *testing.T, confine host.Confine, ask host.AskFunc) *networkedAgent {
	t.Parallel()
	return newSerialNetworkedAgent(t, confine, ask)
}

func newSerialNetworkedAgent(t testing.TB, confine host.Confine, ask host.AskFunc) *networkedAgent {
	check.Need(t, "bash", "curl")
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	a := &networkedAgent{}
	proxy := httptest.NewServer(http.HandlerFunc(a.serveProxy))
	t.Cleanup(proxy.Close)
	cfg := host.Config{
		Workspace: t.TempDir(), CacheDir: shared, Approvals: host.Approvals(filepath.Join(t.TempDir(), "approvals.json")), Plugins: confinedShell(confine),
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL},
	}
	if ask != nil {
		cfg.Ask = func(ctx context.Context, q host.Question) (host.Answer, error) {
			a.mu.Lock()
			a.asked = append(a.asked, q)
			a.mu.Unlock()
			return ask(ctx, q)
		}
	}
	h, err := host.New(t.Context(), cfg)
	check.Must(t, err)
	t.Cleanup(func() { check.Equal(t, "closing", h.Close(), nil) })
	a.agent = (&agent{t: t, host: h, dir: cfg.Workspace}).another("agent", host.ClientOptions{})
	a.approvals = cfg.Approvals
	return a
}

func (a *networkedAgent) serveProxy(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	a.reached = append(a.reached, r.Host)
	a.mu.Unlock()
	if r.Method != http.MethodConnect {
		fmt.Fprintln(w, r.Host)
	} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s\n", r.Host)
		_, _ = io.Copy(conn, io.LimitReader(conn, 1<<10))
	}
}

// history returns the destinations that were asked about, and those that were reached.
func (a *networkedAgent) history() (asked, reached []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, q := range a.asked {
		asked = append(asked, q.Destination)
	}
	return asked, slices.Clone(a.reached)
}

func (a *networkedAgent) finish(line string) reply {
	a.t.Helper()
	return a.start(line, args{"timeout": patient})
}

func (a *networkedAgent) reloadTo(plugins []host.Plugin) []host.StaleShell {
	a.t.Helper()
	stale, err := a.host.Reload(a.t.Context(), plugins)
	check.Must(a.t, err)
	return stale
}

// stayConnected starts a shell that prints what a server sends, until its connection ends.
// The command does not show the name, so a hint can come only from knowing whose connection it was.
func (a *networkedAgent) stayConnected(name string) reply {
	a.t.Helper()
	r := a.start("exec 3<>/dev/tcp/"+strings.ReplaceAll(name, ".", "''.")+"/5432; cat <&0 >&3 & cat <&3; status=$?; kill $!; exit $status", args{"waitFor": ":5432\n", "timeout": patient})
	check.Equal(a.t, "connected to "+name, r.Matched, true)
	return r
}

func (a *networkedAgent) wantCutOff(shell reply) reply {
	a.t.Helper()
	r := a.message(shell, args{"waitFor": "reset by peer", "timeout": patient})
	contains(a.t, r.Stderr, "reset by peer")
	return r
}

func greetingOf(name string) string { return "head -n1 </dev/tcp/" + name + "/5432" }

func allowingAllButBad(_ context.Context, q host.Question) (host.Answer, error) {
	if strings.HasPrefix(q.Destination, "bad") {
		return host.AnswerNo, nil
	}
	return host.AnswerOnce, nil
}

func TestAConnectionWaitsForTheUser(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true, Reach: []string{"listed.test"}}, allowingAllButBad)
	for i, c := range []struct{ line, stdout string }{
		{"curl -fsS proxied.test", "proxied.test\n"},
		{"curl -fsS --noproxy '*' direct.test", "direct.test\n"},
		{greetingOf("db.test"), "db.test:5432\n"},
		{greetingOf("192.0.2.1"), "192.0.2.1:5432\n"},
	} {
		hasFields(t, c.line, a.finish(c.line), args{"stdout": c.stdout, "hint": nil})
		hasFields(t, "again", a.finish(c.line+" && true"), args{"stdout": c.stdout, "hint": nil})
		a.mu.Lock()
		check.Equal(t, "the command that wants it", a.asked[i].Command, c.line)
		a.mu.Unlock()
	}
	hasFields(t, "a listed name", a.finish("curl -fsS listed.test"), args{"exitCode": 0})
	hasFields(t, "a closed port of its own", a.finish(greetingOf("127.0.0.1")), args{"exitCode": 1, "hint": nil})
	for _, line := range []string{"curl -fsS --retry 2 --retry-all-errors --retry-delay 1 bad.test", "echo >/dev/tcp/bad.test/22"} {
		r := a.finish(line)
		check.Equal(t, line, r.Status, abi.StatusError)
		contains(t, r.Hint, "bad.test:", "said no")
	}
	asked, reached := a.history()
	check.Equal(t, "questions", asked, []string{"proxied.test:80", "direct.test:80", "db.test:5432", "192.0.2.1:5432", "bad.test:80", "bad.test:22"})
	check.Equal(t, "bad.test was reached", strings.Contains(fmt.Sprint(reached), "bad.test"), false)
}

func TestOtherCallsGoOnWhileAConnectionWaits(t *testing.T) {
	answer := make(chan host.Answer)
	a := newNetworkedAgent(t, host.Confine{Ask: true, Reach: []string{"listed.test"}}, func(ctx context.Context, _ host.Question) (host.Answer, error) {
		select {
		case given := <-answer:
			return given, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	var calls sync.WaitGroup
	defer calls.Wait()
	for range 2 {
		calls.Go(func() {
			hasFields(t, "a waiting command", a.finish(greetingOf("db.test")), args{"stdout": "db.test:5432\n"})
		})
	}
	check.Eventually(t, "a question", func() bool { return len(a.host.Questions()) > 0 })
	hasFields(t, "another command", a.finish("curl -fsS listed.test"), args{"stdout": "listed.test\n", "hint": nil})
	_, reached := a.history()
	check.Equal(t, "reached before the answer", reached, []string{"listed.test"})
	answer <- host.AnswerOnce
	calls.Wait()
	asked, _ := a.history()
	check.Equal(t, "questions", asked, []string{"db.test:5432"})
}

func TestTheOperatorAllowsADestinationAndTakesItBack(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true}, nil)
	r := a.finish(greetingOf("db.test"))
	questions := a.host.Questions()
	if len(questions) != 1 {
		t.Fatalf("the questions are %v, after %+v", questions, r)
	}
	contains(t, r.Hint, "db.test:5432", questions[0].ID)
	check.Must(t, a.host.Answer(questions[0].ID, host.AnswerAlways))
	hasFields(t, "once it is allowed", a.finish(greetingOf("db.test")), args{"stdout": "db.test:5432\n"})

	kept, err := a.approvals.List()
	check.Must(t, err)
	check.Must(t, a.approvals.Forget(kept[0].ID))
	contains(t, a.finish(greetingOf("db.test")).Stderr, "Connection refused")
}

func TestANoLastsForTheClient(t *testing.T) {
	confine := host.Confine{Ask: true}
	a := newNetworkedAgent(t, confine, allowingAllButBad)
	for _, line := range []string{greetingOf("bad.test"), "curl -fsS --proxytunnel bad.test:5432"} {
		contains(t, a.finish(line).Hint, "said no", `needs: {network: ["bad.test:5432"]}`)
		confine.Hide = []string{".env"}
		a.reloadTo(confinedShell(confine))
	}
	asked, _ := a.history()
	check.Equal(t, "questions", asked, []string{"bad.test:5432"})

	a.another("other", host.ClientOptions{}).start(greetingOf("bad.test"), args{"timeout": patient})
	asked, _ = a.history()
	check.Equal(t, "questions, with another client's", len(asked), 2)
}

func TestTheOperatorsNoLastsToo(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true}, nil)
	a.finish(greetingOf("db.test"))
	check.Must(t, a.host.Answer(a.host.Questions()[0].ID, host.AnswerNo))
	for range 2 {
		contains(t, a.finish(greetingOf("db.test")).Hint, "said no")
	}
	check.Equal(t, "open questions", len(a.host.Questions()), 0)
}

func TestNoHintAsksForWhatHasBeenAllowedSince(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true}, nil)
	r := a.start(greetingOf("db.test")+"; echo waiting; read; "+greetingOf("db.test")+"; exit 1", args{"waitFor": "waiting\n", "timeout": patient})
	check.Must(t, a.host.Answer(a.host.Questions()[0].ID, host.AnswerOnce))
	r = a.message(r, args{"stdin": "go", "waitFor": "never", "timeout": patient})
	hasFields(t, "its second try", r, args{"stdout": "db.test:5432\n", "exitCode": 1})
	contains(t, r.Hint, "allows db.test:5432", "not yet allowed")
}

func TestAReloadChangesDestinationsUnderRunningShells(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true, Reach: []string{"kept.test:5432", "gone.test:5432"}}, allowingAllButBad)
	a.finish("echo shared >/tmp/file")
	kept, gone, answered := a.stayConnected("kept.test"), a.stayConnected("gone.test"), a.stayConnected("answered.test")
	wantOpen := func(shell reply) {
		t.Helper()
		hasFields(t, "an echo", a.message(shell, args{"stdin": "ping", "waitFor": "ping", "timeout": patient}), args{"matched": true})
	}

	next := host.Confine{Ask: true, Reach: []string{"kept.test:5432", "added.test:5432"}}
	check.Equal(t, "stale shells", len(a.reloadTo(confinedShell(next))), 0)
	contains(t, a.wantCutOff(gone).Hint, "gone.test:5432")
	wantOpen(kept)
	wantOpen(answered)
	hasFields(t, "a later start", a.finish("cat /tmp/file; "+greetingOf("added.test")), args{"stdout": "shared\nadded.test:5432\n"})

	next.Ask = false
	a.reloadTo(confinedShell(next))
	a.wantCutOff(answered)
	wantOpen(kept)
	contains(t, a.finish(greetingOf("gone.test")).Hint, "--allow-net gone.test:5432")
	asked, _ := a.history()
	check.Equal(t, "questions", asked, []string{"answered.test:5432"})
}

func TestShellsOfAReplacedSandboxFollowLaterReloads(t *testing.T) {
	confine := host.Confine{Ask: true, Reach: []string{"a.test:5432", "b.test:5432"}}
	a := newNetworkedAgent(t, confine, allowingAllButBad)
	a.finish("touch /tmp/file")
	first, second, answered := a.stayConnected("a.test"), a.stayConnected("b.test"), a.stayConnected("answered.test")

	confine.Hide = []string{".env"}
	check.Equal(t, "stale shells", len(a.reloadTo(confinedShell(confine))), 3)
	hasFields(t, "a later start", a.finish("[ ! -e /tmp/file ] && "+greetingOf("a.test")), args{"stdout": "a.test:5432\n"})

	confine.Reach = []string{"b.test:5432"}
	a.reloadTo(confinedShell(confine))
	a.wantCutOff(first)
	isRunning := func(r reply) bool {
		return slices.ContainsFunc(tracker.Unstable.Shells(a.Tracker()), func(s *tracker.Shell) bool { return s.ID() == r.ShellID && s.Snapshot().Live() })
	}
	check.Equal(t, "the others run", isRunning(second) && isRunning(answered), true)

	a.reloadTo([]host.Plugin{{Name: "other", Wasm: shell.Wasm()}})
	check.Eventually(t, "the shells of a plugin that is gone are cut off", func() bool { return !isRunning(second) && !isRunning(answered) })
}

func TestAPublishedPortFollowsReloads(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{}, nil)
	check.Need(t, "python3")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	check.Must(t, free.Close())
	port := free.Addr().(*net.TCPAddr).Port
	serve := func() reply {
		return a.start(fmt.Sprintf(`python3 -c "import socket; s = socket.create_server(('127.0.0.1', %d)); input()"`, port), args{"waitForPort": port, "timeout": patient})
	}
	isTaken := func() bool {
		l, err := net.Listen("tcp", free.Addr().String())
		return err != nil || l.Close() != nil
	}

	old := serve()
	a.reloadTo(confinedShell(host.Confine{Hide: []string{".env"}}))
	check.Equal(t, "the old sandbox still publishes it", isTaken(), true)
	a.message(old, args{"terminate": true})
	hasFields(t, "a server in the new sandbox", serve(), args{"matched": true, "hint": nil})
	check.Equal(t, "the new sandbox publishes it", isTaken(), true)
	a.reloadTo(confinedShell(host.Confine{Hide: []string{".env"}, Publish: []int{}}))
	check.Equal(t, "with nothing to publish", isTaken(), false)
}
