package sandbox_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// askingSite has a user who says yes to everything.
func askingSite(t *testing.T, confine host.Confine) *site {
	confine.Ask = true
	s := newSite(t, "/var/tmp", confine)
	s.cfg.Ask = func(context.Context, host.Question) (host.Answer, error) { return host.AnswerOnce, nil }
	workingIn("home/src/project")(s)
	s.write(t, "home/src/project/.env", "")
	return s
}

func TestRunningShellsStayGuardedUnderAWiderPath(t *testing.T) {
	for name, needs := range map[string]abi.Needs{"show": {Show: []string{"~/src"}}, "write": {Write: []string{"~/src"}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := askingSite(t, host.Confine{Hide: []string{".env"}})
			s.write(t, "home/src/other", "other\n")
			c := s.open(t)
			running := c.ask(t, "shellStart", abi.StartRequest{Command: "read; cat ~/src/other .env; touch made", Options: patient})
			c.ask(t, "shellStart", abi.StartRequest{Command: "true", Needs: &needs, Options: patient})
			s.outside(t, "cd ~/src/project && echo SECRET >new && mv new .env")
			reply := c.ask(t, "shellMessage", abi.MessageRequest{ShellID: running.ShellID, Stdin: "a", Options: patient})
			check.Equal(t, "its output", reply.Stdout+reply.Stderr, "other\ncat: .env: Permission denied\n")
			s.outside(t, "ls ~/src/project/made")
		})
	}
}

func TestPathsThatCannotBeAskedFor(t *testing.T) {
	t.Parallel()
	s := askingSite(t, host.Confine{Hide: []string{".env"}})
	s.outside(t, "cd ~/src && repo project && repo other && mkdir ~/.ssh $HOME/../bin && ln -s ~/.ssh project/link")
	listenOnMachine(t, "unix", s.root+"/socket")
	c := s.open(t)
	for _, refused := range []struct {
		needs abi.Needs
		why   string
	}{
		{abi.Needs{Show: []string{"~/.ssh/id"}}, "always hidden"},
		{abi.Needs{Show: []string{"link"}}, "always hidden"},
		{abi.Needs{Show: []string{".env"}}, "always hidden"},
		{abi.Needs{Show: []string{"~/.local/state/shellhost/sandboxes"}}, "belongs to sandboxes"},
		{abi.Needs{Show: []string{"/proc/1"}}, "has its own"},
		{abi.Needs{Show: []string{s.root + "/socket"}}, "is a socket"},
		{abi.Needs{Show: []string{"~/missing"}}, "does not exist"},
		{abi.Needs{Write: []string{"~"}}, "name a folder below it"},
		{abi.Needs{Write: []string{"/tmp"}}, "name a folder below it"},
		{abi.Needs{Write: []string{"~/.bashrc"}}, "start-up file"},
		{abi.Needs{Write: []string{".git/hooks"}}, "is protected"},
		{abi.Needs{Write: []string{".vscode"}}, "is protected"},
		{abi.Needs{Write: []string{"../other/.git"}}, "is protected"},
		{abi.Needs{Write: []string{s.root + "/bin/git"}}, "on PATH"},
	} {
		result, err := c.Call(t.Context(), "shellStart", abi.StartRequest{Command: "true", Needs: &refused.needs})
		check.Must(t, err)
		hasAll(t, result.Text(), `"denied"`, refused.why)
	}
	reply := c.ask(t, "shellStart", abi.StartRequest{
		Command: "touch ../other/f ~/out/f && echo a >~/report.txt && ! touch ../other/.git/hooks/pre-commit",
		Needs:   &abi.Needs{Write: []string{"../other", "~/out", "~/report.txt"}}, Options: patient,
	})
	check.Equal(t, "a start with paths that can", reply.Status, abi.StatusCompleted)
	s.outside(t, "ls ~/src/other/f ~/out/f && grep a ~/report.txt")
}

func TestHintsGiveNeedsThatWork(t *testing.T) {
	t.Parallel()
	s := askingSite(t, host.Confine{})
	s.outside(t, "cd ~ && repo src/project && mkdir notes docs && touch docs/a")
	c := s.open(t)
	for _, line := range []string{"cp a ~/notes/", "git clone -q . ../copy", "git worktree add -q --detach ../tree", "cat ~/docs/a", "echo >" + s.root + "/build.log"} {
		hint := c.ask(t, "shellStart", abi.StartRequest{Command: line, Options: patient}).Hint
		_, text, _ := strings.Cut(hint, "needs: ")
		var needs abi.Needs
		if err := json.NewDecoder(strings.NewReader(text)).Decode(&needs); err != nil {
			t.Errorf("%s has the hint %q", line, hint)
		} else if reply := c.ask(t, "shellStart", abi.StartRequest{Command: line, Needs: &needs, Options: patient}); reply.Status != abi.StatusCompleted || reply.Hint != "" {
			t.Errorf("%s with %+v: %+v", line, needs, reply)
		}
	}
	c.hints(t, map[string]string{"rm -r ~/.npm/_cacache": "emptied but not removed"})
}

func TestOnlyThePluginsOwnGrantShowsASecret(t *testing.T) {
	t.Parallel()
	s := askingSite(t, host.Confine{Show: []string{"../.."}})
	s.outside(t, "mkdir ~/.ssh && git config --global http.extraHeader SECRET")
	h := confiningHost(t, s.cfg)
	narrowed := func(path string) host.ClientOptions {
		return host.ClientOptions{Grants: map[string]host.Grant{"shell": confinedTo(host.Confine{Show: []string{path}})}}
	}
	_, err := h.Client("keys", narrowed(s.home+"/.ssh"))
	hasAll(t, errorText(err), "which the wider grant hides")
	c, err := h.Client("settings", narrowed(s.home+"/.gitconfig"))
	check.Must(t, err)
	const line = "grep name ~/.gitconfig && ! grep SECRET ~/.gitconfig"
	confinedClient{c}.may(t, line)
	reply := newClient(t, h, "ann").ask(t, "shellStart", abi.StartRequest{Command: line, Needs: &abi.Needs{Show: []string{"~/.gitconfig"}}, Options: patient})
	check.Equal(t, "with needs", reply.Status, abi.StatusCompleted)
}
