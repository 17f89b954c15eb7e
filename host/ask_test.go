package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A user gives one answer to every question, and remembers them.
type user struct {
	answer host.Answer

	mu    sync.Mutex // guards asked
	asked []host.Question
}

func (u *user) ask(_ context.Context, q host.Question) (host.Answer, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.asked = append(u.asked, q)
	return u.answer, nil
}

// askingAboutTouch returns a plugin whose grant asks about touch, and denies it one file.
func askingAboutTouch(p host.Plugin) []host.Plugin {
	p.Grant.Ask = []string{"touch"}
	p.Grant.Deny = []string{"touch never"}
	return []host.Plugin{p}
}

func TestAnAskedCommandRunsAsItWasShown(t *testing.T) {
	t.Parallel()
	u := &user{answer: host.AnswerOnce}
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: func(ctx context.Context, q host.Question) (host.Answer, error) {
		defer clear(q.Env) // What a hook does to its question changes nothing.
		q.Env = map[string]string{"NAME": q.Env["NAME"]}
		return u.ask(ctx, q)
	}})
	hasFields(t, "a command under no rule", a.start("mkdir sub"), args{"exitCode": 0})
	refused(t, a.start("touch never"), abi.CodeDenied, "touch never")
	const line = `cat && touch "$NAME"`
	hasFields(t, "an asked one", a.start(line, args{"cwd": "sub", "env": args{"NAME": "made"}, "stdinContent": "in", "description": "why"}), args{"stdout": "in", "exitCode": 0})
	check.Equal(t, "its file is made", a.made("sub/made"), true)
	check.Equal(t, "the questions", u.asked, []host.Question{{
		ID: u.asked[0].ID, Client: "agent", Plugin: "shell", Tool: "shellStart", Workspace: a.dir,
		Command: line, Cwd: filepath.Join(a.dir, "sub"), Env: map[string]string{"NAME": "made"}, Stdin: "in", Description: "why",
	}})

	u.answer = host.AnswerNo
	refused(t, a.start("touch refused"), abi.CodeDenied, "the user said no")
	refused(t, a.start("touch long", args{"stdinContent": strings.Repeat("x", 8<<10)}), abi.CodeDenied, "too long to show")
	check.Equal(t, "a refused command ran", a.made("refused") || a.made("long"), false)
}

func TestAnAskedCommandTakesOnlyItsSessionsFolder(t *testing.T) {
	t.Parallel()
	u := &user{answer: host.AnswerOnce}
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: u.ask})
	a.inSession(`mkdir sub && cd sub && export A=old && function touch { echo other; }`)
	hasFields(t, "the asked command", a.inSession(`touch made; echo "[$A]"; export A=new; cd /`), args{"stdout": "[]\n", "cwd": a.dir + "/sub"})
	check.Equal(t, "the folder that was shown", u.asked[0].Cwd, a.dir+"/sub")
	check.Equal(t, "its file is made", a.made("sub/made"), true)
	hasFields(t, "the next", a.inSession(`echo $A $PWD`), args{"stdout": "old " + a.dir + "/sub\n"})
}

func TestAClosedGrantAsksAboutWhatAllowLacks(t *testing.T) {
	t.Parallel()
	u := &user{answer: host.AnswerOnce}
	grant := host.Grant{Allow: []string{"echo *"}, Ask: []string{"touch one", "echo secret"}, Unconfined: true}
	a := newAgent(t, host.Config{Plugins: []host.Plugin{{Name: host.BuiltinName, Grant: grant}}, Ask: u.ask})
	for _, line := range []string{"echo plain", "touch one", "echo secret word"} {
		hasFields(t, line, a.start(line), args{"exitCode": 0})
	}
	refused(t, a.start("touch one two"), abi.CodeDenied, "touch one two")
	check.Equal(t, "questions", len(u.asked), 2)
}

func TestWhoIsAsked(t *testing.T) {
	t.Parallel()
	var order []string
	passing := func(name string) host.AskFunc {
		return func(context.Context, host.Question) (host.Answer, error) {
			order = append(order, name)
			return "", host.ErrCannotAsk
		}
	}
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: passing("host")}).another("own", host.ClientOptions{Ask: passing("client")})
	result, err := a.Call(host.WithAsk(t.Context(), passing("call")), "shellStart", args{"command": "touch made"})
	check.Must(t, err)
	check.Equal(t, "the order", order, []string{"client", "host", "call"})
	id := a.host.Questions()[0].ID
	contains(t, result.Text(), `"code":"approval_needed"`, `"approvalId":"`+id+`"`, "shellhost approve "+id)
	check.Equal(t, "it ran", a.made("made"), false)
}

func TestAlwaysOutlastsTheHostUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	cfg := host.Config{Plugins: askingAboutTouch(host.Builtin()), Approvals: host.Approvals(filepath.Join(t.TempDir(), "kept.json"))}
	first := newAgent(t, cfg)
	check.Must(t, first.host.Answer(first.start("touch made").ApprovalID, host.AnswerAlways))
	check.Must(t, first.host.Close())

	second := newAgent(t, cfg)
	refused(t, second.start("touch made"), abi.CodeApprovalNeeded, "approve") // It has another workspace.
	check.Must(t, second.Close())
	a := second.another("agent", host.ClientOptions{Workspace: first.dir})
	for range 2 {
		hasFields(t, "in the same workspace", a.start("touch made", args{"description": "any"}), args{"exitCode": 0})
	}
	kept, err := cfg.Approvals.List()
	check.Must(t, err)
	check.Must(t, cfg.Approvals.Forget(kept[0].ID))
	refused(t, a.start("touch made"), abi.CodeApprovalNeeded, "approve")

	check.Must(t, os.WriteFile(string(cfg.Approvals), []byte("{"), 0o600))
	refused(t, a.start("touch made"), abi.CodeApprovalNeeded, string(cfg.Approvals))
}

func TestAPluginGetsPastSeveralQuestions(t *testing.T) {
	t.Parallel()
	steps := args{"steps": []args{{"start": args{"command": "echo x >>count"}}, {"start": args{"command": "touch a"}}, {"start": args{"command": "touch b"}}}}
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(relay("p")), Ask: (&user{answer: host.AnswerOnce}).ask})
	a.call("p-run", steps)
	count, _ := os.ReadFile(filepath.Join(a.dir, "count"))
	check.Equal(t, "what came before the questions", string(count), "x\n")
	check.Equal(t, "both ran", a.made("a") && a.made("b"), true)

	// By the operator's way the tool runs again from its start, so the first answer must last until the second is given.
	steps["stop"] = true
	a = newAgent(t, host.Config{Plugins: askingAboutTouch(relay("p"))})
	for _, next := range []string{"touch a", "touch b"} {
		r := a.call("p-run", steps)
		refused(t, r, abi.CodeApprovalNeeded, next)
		check.Must(t, a.host.Answer(r.ApprovalID, host.AnswerOnce))
	}
	check.Equal(t, "replies", len(a.call("p-run", steps).Replies), 3)
	refused(t, a.call("p-run", steps), abi.CodeApprovalNeeded, "touch a")
}

// A skippingClock is real time, plus what has been skipped.
type skippingClock struct {
	tracker.Clock
	skipped atomic.Int64
}

func (c *skippingClock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

func TestTheUsersTimeIsNotTheCalls(t *testing.T) {
	t.Parallel()
	plain := tracker.New("clock", tracker.Options{})
	defer plain.Close()
	clock := &skippingClock{Clock: tracker.Unstable.Clock(plain)}
	var a *agent
	a = newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Clock: clock, Ask: func(context.Context, host.Question) (host.Answer, error) {
		hasFields(t, "another call meanwhile", a.start("echo free"), args{"stdout": "free\n"})
		clock.skipped.Add(int64(5 * time.Minute))
		return host.AnswerOnce, nil
	}})
	hasFields(t, "the reply", a.start("touch made; echo done"), args{"stdout": "done\n", "callExpiring": nil})
}

func TestAQuestionEndsWithItsCallOrClient(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*agent, context.CancelFunc){
		"cancel": func(_ *agent, cancel context.CancelFunc) { cancel() },
		"close":  func(a *agent, _ context.CancelFunc) { check.Must(t, a.Close()) },
	} {
		release := make(chan struct{})
		a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: func(context.Context, host.Question) (host.Answer, error) {
			<-release // It ignores its context, and agrees too late.
			return host.AnswerOnce, nil
		}})
		ctx, cancel := context.WithCancel(t.Context())
		var call sync.WaitGroup
		call.Go(func() { _, _ = a.Call(ctx, "shellStart", args{"command": "touch made"}) })
		check.Eventually(t, "a question", func() bool { return len(a.host.Questions()) == 1 })
		end(a, cancel)
		call.Wait()
		close(release)
		cancel()
		check.Equal(t, name+": questions and shells", len(a.host.Questions())+len(a.Tracker().List()), 0)
	}
}

func TestUnconfined(t *testing.T) {
	t.Parallel()
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	outside := filepath.Join(t.TempDir(), "made")
	request := args{"unconfined": true, "stdinContent": "shown"}
	line := fmt.Sprintf(`cat >%s; echo "[$MY_TOKEN]"; exec sleep 300`, outside)
	u := &user{answer: host.AnswerAlways}
	confined := func(confine *host.Confine) *agent {
		plugin := host.Builtin()
		plugin.Grant.Confine = confine
		return newAgent(t, host.Config{Plugins: []host.Plugin{plugin}, Ask: u.ask, Environ: []string{"MY_TOKEN=secret"}})
	}
	hasFields(t, "where nothing is confined", confined(nil).start("true", request), args{"exitCode": 0})
	refused(t, confined(&host.Confine{}).start(line, request), abi.CodeDenied, "confine.ask")
	a := confined(&host.Confine{Ask: true})
	refused(t, a.start(line, request, args{"session": "s"}), abi.CodeInvalid, "session")
	check.Equal(t, "questions so far", len(u.asked), 0)
	refused(t, a.start(line, request), abi.CodeDenied, "only once")

	u.answer = host.AnswerOnce
	shell := a.start(line, request, args{"waitFor": `\]`, "timeout": patient})
	check.Equal(t, "its secrets", shell.Stdout, "[]\n")
	written, _ := os.ReadFile(outside)
	check.Equal(t, "what it wrote outside", string(written), "shown")
	refused(t, a.message(shell, args{"stdin": "more"}), abi.CodeDenied, "no input")
	hasFields(t, "the next command", a.start("echo >"+outside), args{"status": "error"})
}

func TestQuestionsAndAnswersAreAudited(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit")
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), AuditFile: path})
	check.Must(t, a.host.Answer(a.start("touch made").ApprovalID, host.AnswerOnce))
	a.start("touch made")
	text, err := os.ReadFile(path)
	check.Must(t, err)
	var got [][]any
	for _, line := range auditLines(t, string(text)) {
		got = append(got, []any{line["event"], line["answer"], line["by"]})
	}
	check.Equal(t, "the lines", got, [][]any{{"approval", "pending", nil}, {"refusal", nil, nil}, {"approval", "once", "operator"}, {"start", nil, nil}, {"exit", nil, nil}})
}
