package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func shellWith(grant host.Grant) []host.Plugin {
	return []host.Plugin{{Name: host.BuiltinName, Grant: grant}}
}

func narrowed(grant host.Grant) host.ClientOptions {
	return host.ClientOptions{Grants: map[string]host.Grant{host.BuiltinName: grant}}
}

func TestANarrowerGrantKeepsThePluginsRules(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin())})
	sub := a.another("sub", narrowed(host.Grant{Allow: []string{"echo *", "touch *"}, Unconfined: true}))
	hasFields(t, "what it allows", sub.start("echo hi"), args{"stdout": "hi\n"})
	refused(t, sub.start("id"), abi.CodeDenied, "echo *")
	refused(t, sub.start("touch never"), abi.CodeDenied, "touch never")
	refused(t, sub.start("touch made"), abi.CodeApprovalNeeded, "touch made")
	refused(t, a.another("less", narrowed(host.Grant{Allow: []string{"echo *"}, Unconfined: true})).start("touch made"), abi.CodeDenied, "touch made")
	hasFields(t, "the other client", a.start("id"), args{"exitCode": 0})

	_, err := a.host.Reload(t.Context(), shellWith(host.Grant{Allow: []string{"echo *"}, Unconfined: true}))
	contains(t, fmt.Sprint(err), "client sub", "touch *")
	hasFields(t, "after the reload that failed", a.start("id"), args{"exitCode": 0})
}

func TestAWiderGrantIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	outer := host.Grant{Allow: []string{"git log *", "ls"}, Ask: []string{"git push"}, SetEnv: []string{"CI"}, Confine: &host.Confine{Write: []string{"out"}}}
	a := newAgent(t, host.Config{Plugins: shellWith(outer)})
	ls := []string{"ls"}
	a.another("within", narrowed(host.Grant{Allow: []string{"git log -1 *"}, Ask: ls, SetEnv: []string{"CI"}, Confine: &host.Confine{Write: []string{"out/sub"}}}))
	for name, wider := range map[string]host.Grant{
		"open":       {Allow: []string{"*"}},
		"a prefix":   {Allow: []string{"git *"}},
		"more words": {Allow: []string{"ls *"}},
		"unasked":    {Allow: []string{"git push"}},
		"ask":        {Ask: []string{"rm *"}},
		"stdin":      {Allow: ls, Stdin: true},
		"setEnv":     {Allow: ls, SetEnv: []string{"CI*"}},
		"passEnv":    {Allow: ls, PassEnv: []string{"MY_TOKEN"}},
		"binPath":    {Allow: ls, BinPath: []string{"bin"}},
		"allShells":  {Allow: ls, AllShells: true},
		"unconfined": {Allow: ls, Unconfined: true},
		"write":      {Allow: ls, Confine: &host.Confine{Write: []string{"."}}},
		"network":    {Allow: ls, Confine: &host.Confine{Network: true}},
		"reach":      {Allow: ls, Confine: &host.Confine{Reach: []string{"a.test"}}},
		"show":       {Allow: ls, Confine: &host.Confine{Show: []string{"~/.ssh"}}},
		"may ask":    {Allow: ls, Confine: &host.Confine{Ask: true}},
	} {
		_, err := a.host.Client(name, narrowed(wider))
		contains(t, fmt.Sprint(name, ": ", err), "must be within the plugin's")
	}
	_, err := a.host.Client("typo", host.ClientOptions{Grants: map[string]host.Grant{"shel": {}}})
	contains(t, fmt.Sprint(err), `no plugin is named "shel"`)
}

func TestAReloadKeepsShellsAndMarksTheStale(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{})
	a.inSession("A=kept")
	kept, denied, asked := a.start("cat"), a.start("tr a b", args{"name": "tr"}), a.start("sed s/a/b/")
	next := host.Builtin()
	next.Grant.Deny = []string{"tr"}
	next.Grant.Ask = []string{"sed"}
	stale, err := a.host.Reload(t.Context(), []host.Plugin{next, relay("p")})
	check.Must(t, err)
	check.Equal(t, "stale shells", len(stale), 2)
	for _, shell := range []reply{denied, asked} {
		refused(t, a.message(shell, args{"stdin": "a"}), abi.CodeDenied, "reload")
		hasFields(t, "reading it", a.message(shell, args{"timeout": 0}), args{"status": "running"})
	}
	refused(t, a.start("tr a b", args{"name": "tr"}), abi.CodeDenied, "tr")
	hasFields(t, "another shell", a.message(kept, args{"stdin": "a"}), args{"stdout": "a\n"})
	hasFields(t, "the session", a.inSession("echo $A"), args{"stdout": "kept\n"})
	check.Equal(t, "the new plugin's replies", len(a.call("p-run", args{"steps": []args{{}}}).Replies), 1)

	_, err = a.host.Reload(t.Context(), []host.Plugin{host.Builtin(), {Name: "bad", Wasm: []byte("text")}})
	contains(t, fmt.Sprint(err), "plugin bad")
	refused(t, a.start("tr a b"), abi.CodeDenied, "tr")
}

func TestACallInFlightOutlastsAReloadUnderTheNewGrant(t *testing.T) {
	t.Parallel()
	a := newAgent(t, host.Config{Plugins: []host.Plugin{relay("p")}})
	var call sync.WaitGroup
	call.Go(func() {
		r := a.call("p-run", args{"steps": []args{{"start": args{"command": "cat; echo done", "waitFor": "done", "timeout": patient}}, {"start": args{"command": "touch never"}}}})
		check.Equal(t, "the wait that was under way", r.Replies[0].Stdout, "done\n")
		refused(t, r.Replies[1], abi.CodeDenied, "touch never")
	})
	check.Eventually(t, "a shell", func() bool { return len(tracker.Unstable.Shells(a.Tracker())) == 1 })
	_, err := a.host.Reload(t.Context(), askingAboutTouch(relay("p")))
	check.Must(t, err)
	tracker.Unstable.Shells(a.Tracker())[0].CloseStdin()
	call.Wait()
}

func TestAnAnswerDoesNotBeatALaterDeny(t *testing.T) {
	t.Parallel()
	var a *agent
	a = newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), Ask: func(ctx context.Context, _ host.Question) (host.Answer, error) {
		_, err := a.host.Reload(ctx, shellWith(host.Grant{Allow: []string{"*"}, Deny: []string{"touch"}}))
		return host.AnswerOnce, err
	}})
	refused(t, a.start("touch made"), abi.CodeDenied, "touch")
	check.Equal(t, "it ran", a.made("made"), false)
}

func TestLoginGivesShellsItsEnvironmentButNoSecret(t *testing.T) {
	t.Parallel()
	check.Need(t, "bash")
	home := t.TempDir()
	check.Must(t, os.WriteFile(filepath.Join(home, ".bash_profile"), []byte("echo noise; export FROM_PROFILE=yes MY_TOKEN=secret\n"), 0o600))
	for shell, stdout := range map[string]string{"/bin/bash": "yes/\n", "/bin/false": "/\n"} {
		a := newAgent(t, host.Config{Login: true, Environ: []string{"SHELL=" + shell, "HOME=" + home}})
		hasFields(t, shell, a.start("echo $FROM_PROFILE/$MY_TOKEN"), args{"stdout": stdout})
	}
}
