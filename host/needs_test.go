package host_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A needyAgent has a sandbox that lacks ~/notes, ~/out, a server on the machine's loopback and DEMO_TOKEN.
type needyAgent struct {
	*agent
	*user
	cfg          host.Config
	home, server string
}

// newNeedyAgent leaves questions to the operator if answer is empty.
func newNeedyAgent(t *testing.T, answer host.Answer, change ...func(*host.Config)) *needyAgent {
	t.Parallel()
	check.Need(t, "bash", "curl")
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	t.Cleanup(server.Close)
	a := &needyAgent{user: &user{answer: answer}, home: t.TempDir(), server: strings.Replace(server.URL, "http://127.0.0.1", "localhost", 1)}
	for _, folder := range []string{"notes", "out", ".ssh"} {
		check.Must(t, os.Mkdir(filepath.Join(a.home, folder), 0o700))
	}
	check.Must(t, os.WriteFile(a.home+"/notes/a", []byte("hello"), 0o600))
	a.cfg = host.Config{
		Workspace: t.TempDir(), CacheDir: shared, Approvals: host.Approvals(filepath.Join(t.TempDir(), "approvals.json")),
		Plugins: confinedShell(host.Confine{Ask: true}), Secrets: []string{"HOST_TOKEN"},
		Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.home, "DEMO_TOKEN=dummy", "HOST_TOKEN=own"},
	}
	if answer != "" {
		a.cfg.Ask = a.ask
	}
	for _, f := range change {
		f(&a.cfg)
	}
	h, err := host.New(t.Context(), a.cfg)
	check.Must(t, err)
	t.Cleanup(func() { check.Equal(t, "closing", h.Close(), nil) })
	a.agent = (&agent{t: t, host: h, dir: a.cfg.Workspace}).another("agent", host.ClientOptions{})
	return a
}

func (a *needyAgent) everything() args {
	return args{"needs": args{"show": "~/notes", "write": "~/out", "network": a.server, "env": "DEMO_TOKEN"}}
}

// has returns what a command can use of all that the sandbox lacked.
func (a *needyAgent) has(more ...args) string {
	a.t.Helper()
	_ = os.Remove(a.home + "/out/b")
	r := a.start(`curl -s `+a.server+`; printf "$DEMO_TOKEN"; touch ~/out/b`, append(more, args{"timeout": patient})...)
	if _, err := os.Stat(a.home + "/out/b"); err == nil {
		r.Stdout += "+written"
	}
	return r.Stdout + string(r.Code)
}

const hasAll = "serveddummy+written"

func (a *needyAgent) reload(confine host.Confine) {
	a.t.Helper()
	_, err := a.host.Reload(a.t.Context(), confinedShell(confine))
	check.Must(a.t, err)
}

func TestOneQuestionCoversAllNeeds(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerNo)
	check.Equal(t, "at first", a.has(args{"session": "s"}), "")
	contains(t, a.start("echo DEMO_TOKEN is not set; exit 1").Hint, `needs: {"env": ["DEMO_TOKEN"]}`)
	check.Equal(t, "after a no", a.has(a.everything()), "denied")
	a.user.answer = host.AnswerOnce
	check.Equal(t, "after a yes", a.has(a.everything(), args{"session": "s"}), hasAll)
	check.Equal(t, "when they are named again", a.has(a.everything()), hasAll)
	check.Equal(t, "when they are not", a.has(), hasAll)
	hasFields(t, "what is shown", a.start("cat ~/notes/a; touch ~/notes/b"), args{"stdout": "hello", "status": "error"})
	check.Equal(t, "questions", len(a.asked), 2)
	first, _, _ := strings.Cut(a.asked[1].String(), "\n")
	check.Equal(t, "the first line", first, fmt.Sprintf(`Let the sandbox write "%s/out"; read "%[1]s/notes"; see the value of DEMO_TOKEN; connect to %s`, a.home, a.server))

	check.Must(t, a.Close())
	a.agent = a.another("agent", host.ClientOptions{})
	check.Equal(t, "in the next client", a.has(), "")
}

func TestNeedsGiveAURLItsPassword(t *testing.T) {
	const url = "postgres://me:dummy@db.invalid/app"
	a := newNeedyAgent(t, host.AnswerOnce, func(cfg *host.Config) { cfg.Environ = append(cfg.Environ, "DATABASE_URL="+url) })
	check.Equal(t, "it has the password at first", a.start("printf $DATABASE_URL").Stdout == url, false)
	hasFields(t, "with needs", a.start("printf $DATABASE_URL", args{"needs": args{"env": "DATABASE_URL"}}), args{"stdout": url})
}

func TestNeedsReachARunningShell(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	line := `read -r; curl -s ` + a.server + `; printf "$DEMO_TOKEN"; echo made >~/out/b`
	shell := a.start(line, args{"name": "job", "timeout": 0})
	hasFields(t, "a start of that name", a.start(line, a.everything(), args{"name": "job", "timeout": 0}), args{"reused": true})
	a.message(shell, args{"stdin": "go", "timeout": 0})
	running, _ := a.Tracker().Get(shell.ShellID)
	<-running.Done()
	hasFields(t, "the shell", a.message(shell, args{"offset": 0}), args{"stdout": "served", "exitCode": 0})
	check.Must(t, os.Remove(a.home+"/out/b"))
}

func TestNeedsThatAskNothing(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	granted := args{"needs": args{"show": ".", "write": ".", "env": []string{"PATH", "ABSENT"}}}
	hasFields(t, "what is granted", a.start("true", granted), args{"exitCode": 0})
	for naming, needs := range map[string]args{".ssh": {"show": "~/.ssh"}, "token of the host's own": {"env": "HOST_TOKEN"}, "as in a.test": {"network": "https://a.test/x"}} {
		refused(t, a.start("true", args{"needs": needs}), abi.CodeDenied, naming)
	}
	a.reload(host.Confine{})
	refused(t, a.start("true", a.everything()), abi.CodeDenied, "confine.ask")
	hasFields(t, "what is granted, without ask", a.start("true", granted), args{"exitCode": 0})

	under := func(confine *host.Confine) reply {
		a.cfg.Plugins[0].Grant.Confine = confine
		_, err := a.host.Reload(t.Context(), a.cfg.Plugins)
		check.Must(t, err)
		return a.start("curl -s "+a.server, args{"needs": args{"network": a.server}})
	}
	refused(t, under(&host.Confine{Ask: true}), abi.CodeDenied, "network: none")
	hasFields(t, "with the machine's network", under(&host.Confine{Ask: true, Network: true}), args{"stdout": "served"})
	under(nil)
	check.Equal(t, "without a confinement", a.has(a.everything()), "served+written")
	check.Equal(t, "questions", len(a.asked), 0)
}

func TestNeedsLastThroughReloadsThatStillAsk(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	a.has(a.everything())
	a.reload(host.Confine{Ask: true, Reach: []string{"a.test"}})
	check.Equal(t, "in the same sandbox", a.has(), hasAll)
	a.reload(host.Confine{Ask: true, Protect: []string{"kept"}})
	check.Equal(t, "in a new one", a.has(), hasAll)
	shell := a.start("cat", args{"timeout": 0})
	a.reload(host.Confine{Protect: []string{"kept"}})
	check.Equal(t, "without ask", a.has(), "")
	refused(t, a.message(shell, args{"stdin": "x"}), abi.CodeDenied, "a path from needs")
	a.reload(host.Confine{Ask: true})
	check.Equal(t, "with ask again", a.has(), "")
	a.has(a.everything())
	check.Equal(t, "questions", len(a.asked), 2)
}

func TestKeptNeedsAreAppliedWhenNamedUntilForgotten(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerAlways)
	a.has(a.everything())
	check.Must(t, a.Close())
	a.agent = a.another("agent", host.ClientOptions{})
	check.Equal(t, "unnamed", a.has(), "")
	check.Equal(t, "one of them", a.has(args{"needs": args{"env": "DEMO_TOKEN"}}), "dummy")
	check.Equal(t, "all", a.has(a.everything()), hasAll)
	check.Equal(t, "questions", len(a.asked), 1)

	shell := a.start("while curl -s "+a.server+"; do sleep 0.05; done", args{"waitFor": "served"})
	kept, err := a.cfg.Approvals.List()
	check.Must(t, err)
	check.Equal(t, "kept answers", len(kept), 4)
	for _, q := range kept {
		check.Must(t, a.cfg.Approvals.Forget(q.ID))
	}
	hasFields(t, "a running shell", a.message(shell, args{"timeout": patient}), args{"completed": true})
	a.reload(host.Confine{Ask: true})
	check.Equal(t, "once they are forgotten", a.has(), "")
}

func TestOneQuestionCoversNeedsAndAnAskedCommand(t *testing.T) {
	a := newNeedyAgent(t, "", func(cfg *host.Config) { cfg.Plugins = askingAboutTouch(cfg.Plugins[0]) })
	check.Equal(t, "with nobody to ask", a.has(a.everything()), "approval_needed")
	q := a.host.Questions()[0]
	first, _, _ := strings.Cut(q.String(), "\n")
	contains(t, first, "Let the sandbox write", "; and run: curl")
	check.Must(t, a.host.Answer(q.ID, host.AnswerOnce))
	check.Equal(t, "the repeat", a.has(a.everything()), hasAll)
	check.Equal(t, "the next", a.has(a.everything()), "approval_needed")
	check.Equal(t, "the needs in its question", a.host.Questions()[0].Needs, abi.Needs{})
}

func TestEqualNeedsAtOnceAreOneQuestion(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			hasFields(t, "a call", a.start(fmt.Sprint("printf $DEMO_TOKEN #", i), a.everything()), args{"stdout": "dummy"})
		})
	}
	calls.Wait()
	check.Equal(t, "questions", len(a.asked), 1)
}

func TestAnUnconfinedCommandHasOnlyTheVariablesThatItsQuestionShows(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	check.Equal(t, "with its needs", a.has(a.everything(), args{"unconfined": true}), hasAll)
	check.Equal(t, "the question's needs", a.asked[0].Needs, abi.Needs{Env: []string{"DEMO_TOKEN"}})
	contains(t, a.asked[0].String(), "Run OUTSIDE THE SANDBOX, and let it see the value of DEMO_TOKEN: curl")
	check.Equal(t, "the sandbox afterwards", a.has(), "")
	a.has(a.everything())
	check.Equal(t, "without needs", a.has(args{"unconfined": true}), "served+written")
}

func TestNothingRunsOutsideFromAFolderThatNeedsMadeWritable(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce, func(cfg *host.Config) {
		cfg.Environ = append(cfg.Environ, "PYTHONPATH="+strings.TrimPrefix(cfg.Environ[1], "HOME=")+"/out/lib")
	})
	hasFields(t, "outside, at first", a.start("printenv PYTHONPATH", args{"unconfined": true}), args{"exitCode": 0})
	hasFields(t, "the making", a.start("mkdir ~/out/lib", args{"needs": args{"write": "~/out"}}), args{"exitCode": 0})
	check.Must(t, a.Close())
	hasFields(t, "outside, for another client", a.another("other", host.ClientOptions{}).start("printenv PYTHONPATH", args{"unconfined": true}), args{"exitCode": 1})
}

func TestDenyingADestinationOverrulesNeeds(t *testing.T) {
	a := newNetworkedAgent(t, host.Confine{Ask: true}, nil)
	const line = "curl -sf http://a.test"
	a.start(line)
	connection := a.host.Questions()[0]
	needs := args{"needs": args{"network": "a.test"}}
	check.Must(t, a.host.Answer(a.start(line, needs).ApprovalID, host.AnswerOnce))
	hasFields(t, "with its needs", a.start(line, needs), args{"exitCode": 0})
	check.Must(t, a.host.Answer(connection.ID, host.AnswerNo))
	hasFields(t, "after the denial", a.start(line), args{"status": "error"})
	refused(t, a.start(line, needs), abi.CodeApprovalNeeded, "connect to a.test")
}

func TestNeedsAskAgainAboutARefusedDestinationOnly(t *testing.T) {
	u := &user{answer: host.AnswerNo}
	a := newNetworkedAgent(t, host.Confine{Ask: true}, u.ask)
	hasFields(t, "after a no", a.start("curl -sf http://a.test"), args{"status": "error"})
	u.answer = host.AnswerOnce
	hasFields(t, "with needs", a.start("curl -sf http://a.test", args{"needs": args{"network": "A.test"}}), args{"exitCode": 0})
	a.start("curl -sf http://b.test")
	hasFields(t, "what an answer has allowed", a.start("curl -sf http://b.test", args{"needs": args{"network": "b.test:80"}}), args{"exitCode": 0})
	check.Equal(t, "questions", len(u.asked), 3)
}

func TestAPortThatTheSandboxServesCannotBeGranted(t *testing.T) {
	a := newNeedyAgent(t, host.AnswerOnce)
	check.Need(t, "/usr/bin/python3")
	port := strings.TrimPrefix(a.server, "localhost:")
	shell := a.start("/usr/bin/python3 -um http.server -b 127.0.0.1 "+port, args{"waitFor": "Serving", "timeout": patient})
	hasFields(t, "the server", shell, args{"matched": true})
	refused(t, a.start("true", a.everything()), abi.CodeDenied, "stop it first")
	a.message(shell, args{"terminate": true})
	check.Equal(t, "once it has stopped", a.has(a.everything()), hasAll)
}

func TestRunAuditsItsNeedsAndGivesThemToAHook(t *testing.T) {
	var rules tracker.SandboxRules
	var env []string
	a := newNeedyAgent(t, host.AnswerOnce, func(cfg *host.Config) {
		cfg.AuditFile = filepath.Join(t.TempDir(), "audit")
		cfg.Spawn = func(_ context.Context, cmd tracker.Command) (tracker.Process, error) {
			rules = cmd.Confine.Rules()
			env = cmd.Env
			return nil, os.ErrInvalid
		}
	})
	needs := abi.Needs{Show: []string{a.home + "/notes"}, Write: []string{a.home + "/out"}, Network: []string{a.server}, Env: []string{"DEMO_TOKEN"}}
	_, err := a.Run(t.Context(), host.BuiltinName, host.Command{Line: "true", Needs: needs})
	contains(t, fmt.Sprint(err), os.ErrInvalid.Error())
	contains(t, fmt.Sprint(rules.Read), needs.Show...)
	contains(t, fmt.Sprint(rules.Write), needs.Write...)
	check.Equal(t, "the destinations", rules.Reach, needs.Network)
	contains(t, fmt.Sprint(env), "DEMO_TOKEN=dummy")
	text, err := os.ReadFile(a.cfg.AuditFile)
	check.Must(t, err)
	hasFields(t, "the answer's line", auditLines(t, string(text))[1], args{"event": "approval", "answer": "once", "needs": needs})
}
