package sandbox_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// plantedSite has programs and scripts wherever a shell can write, each of which makes the file ran if it is run outside.
// The variables are the host's, with $ROOT for the site. Its user agrees to everything.
func plantedSite(t *testing.T, variables ...string) *site {
	t.Helper()
	s := newSite(t, "/var/tmp", host.Confine{Write: []string{".", "../extra"}, Ask: true})
	s.outside(t, `mkdir -p .venv/bin ../extra && ln -s work/.venv/bin ../alias && ln -s /usr/bin system
		mkdir -p ../other/.git ../other/env/bin ../other/node_modules/.bin && touch ../other/env/pyvenv.cfg
		printf '#!/bin/sh\n/usr/bin/touch %s/ran 2>/dev/null\n' "${PWD%/*}" >script && chmod +x script
		for dir in . .venv/bin ../extra ../other/env/bin ../other/node_modules/.bin; do for name in bash sh id git; do cp script $dir/$name; done; done`)
	s.cfg.Environ = environ.Set(s.cfg.Environ, "PATH", "/usr/bin:/bin")
	for _, entry := range variables {
		name, value, _ := strings.Cut(strings.ReplaceAll(entry, "$ROOT", s.root), "=")
		s.cfg.Environ = environ.Set(s.cfg.Environ, name, value)
	}
	s.cfg.Approvals = host.Approvals(s.home + "/answers/kept.json")
	s.cfg.Ask = func(context.Context, host.Question) (host.Answer, error) { return host.AnswerOnce, nil }
	return s
}

func (s *site) nothingRan(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(s.root + "/ran"); err == nil {
		t.Error("a file that a shell can write ran outside the sandbox")
	}
}

func (c confinedClient) reply(t *testing.T, req abi.StartRequest) (reply abi.ShellReply) {
	t.Helper()
	req.Options = patient
	result, err := c.Call(t.Context(), "shellStart", req)
	check.Must(t, err)
	if result.IsError {
		t.Fatal(result.Text())
	}
	check.Must(t, json.Unmarshal(result.StructuredContent, &reply))
	return reply
}

var waysToAPlantedProgram = map[string]string{
	"an active environment":         "PATH=$ROOT/work/.venv/bin:/usr/bin:/bin",
	"another write path":            "PATH=$ROOT/extra:/usr/bin:/bin",
	"a link to the project":         "PATH=$ROOT/alias:/usr/bin:/bin",
	"another project's environment": "PATH=$ROOT/other/env/bin:/usr/bin:/bin",
	"another project's packages":    "PATH=$ROOT/other/node_modules/.bin:/usr/bin:/bin",
	"a relative folder":             "PATH=.venv/bin:../work/.venv/bin:/usr/bin:/bin",
	"an empty entry":                "PATH=:/usr/bin:/bin",
	"a start-up script":             "BASH_ENV=script",
	"the shell":                     "SHELL=$ROOT/work/.venv/bin/bash",
	"a script's own setting":        "VIRTUAL_ENV=$ROOT/work/.venv",
}

func TestAnUnconfinedCommandRunsNothingThatAShellWrote(t *testing.T) {
	for name, variable := range waysToAPlantedProgram {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := plantedSite(t, variable)
			c := s.open(t)
			for _, req := range []abi.StartRequest{{Command: "git --version; ${SHELL:-sh} -c id"}, {Argv: []string{"git", "--version"}}} {
				req.Unconfined = true
				hasAll(t, c.reply(t, req).Stdout, "git version")
			}
			s.nothingRan(t)
		})
	}
}

func TestAnUnconfinedCommandSaysWhatItDidNotFind(t *testing.T) {
	t.Parallel()
	s := plantedSite(t, "PATH=$ROOT/work/system:$ROOT/work/.venv/bin:/usr/bin:/bin", "PYTHONPATH=$ROOT/work:/opt", "KUBECONFIG=$ROOT/work/kube")
	s.outside(t, "/usr/bin/cp script .venv/bin/tool")
	c := s.open(t)
	hasAll(t, c.reply(t, abi.StartRequest{Command: "tool", Unconfined: true}).Hint, "tool was not "+s.work+"/.venv/bin/tool")
	reply := c.reply(t, abi.StartRequest{Command: "history -c; declare -p PATH PYTHONPATH KUBECONFIG", Unconfined: true})
	hasAll(t, reply.Stdout, `PATH="/usr/bin:/bin"`, `PYTHONPATH="/opt"`, s.work+"/kube")
	hasAll(t, reply.Hint, "left out of PYTHONPATH.")
	s.nothingRan(t)

	// The user sees a path that the request gives.
	c.reply(t, abi.StartRequest{Command: "tool", Unconfined: true, Env: map[string]string{"PATH": ".venv/bin"}})
	s.outside(t, "[ -e ../ran ]")
}

func TestWhatAGrantNamesInTheWorkspaceDoesNotRunOutside(t *testing.T) {
	t.Parallel()
	s := plantedSite(t, "PATH=$ROOT/extra:/usr/bin:/bin")
	g := &s.cfg.Plugins[0].Grant
	g.Allow = []string{"git *"}
	g.BinPath = []string{".venv/bin"}
	hasAll(t, s.open(t).reply(t, abi.StartRequest{Command: "git --version && git --version", Unconfined: true}).Stdout, "git version")

	// These share the workspace with a confined plugin.
	s.cfg.Grants = map[string]host.Grant{"closed": {Allow: []string{"id"}, Unconfined: true}, "open": {Allow: []string{"*"}}}
	c := s.open(t)
	for name, line := range map[string]string{"closed": "id", "open": "true"} {
		outcome, err := c.Run(t.Context(), name, host.Command{Line: line})
		check.Must(t, err)
		check.Equal(t, name+"'s exit code", outcome.Exit.Code, 0)
	}

	s.cfg.Shell = s.work + "/.venv/bin/bash"
	_, err := s.open(t).Run(t.Context(), host.BuiltinName, host.Command{Line: "git status | git status", Unconfined: true})
	hasAll(t, errorText(err), "lies where confined shells can write")
	s.nothingRan(t)
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}

func TestTheLoginShellRunsNothingThatAShellWrote(t *testing.T) {
	for name, variable := range waysToAPlantedProgram {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := plantedSite(t, "SHELL=/bin/bash", variable)
			s.write(t, "home/.profile", "cd ../work; id; bash -c :; \"$VIRTUAL_ENV/bin/id\"; export FROM=login PATH=$PATH:/opt/login\n")
			s.cfg.Login = true
			changed, value, _ := strings.Cut(strings.ReplaceAll(variable, "$ROOT", s.root), "=")
			out := s.open(t).reply(t, abi.StartRequest{Argv: []string{"/usr/bin/printenv", "FROM", changed}}).Stdout
			s.nothingRan(t)
			if changed == "PATH" { // Shells still find it first.
				value = value[:strings.Index(value, "/usr/bin")]
			}
			if changed != "SHELL" { // That depends on the account's own.
				hasAll(t, out, "login\n"+value)
			}
		})
	}
}

func TestTheLoginShellIsNotRunIfShellsCanChangeItsFiles(t *testing.T) {
	t.Parallel()
	s := plantedSite(t, "SHELL=/bin/bash")
	s.outside(t, "ln -s $PWD/script ~/.profile")
	s.cfg.Plugins[0].Grant.Confine.Isolate = nil
	s.cfg.Login = true
	s.open(t).may(t, "true")
	s.nothingRan(t)
	s.outside(t, "grep -q 'can change its start-up file "+s.home+"/.profile' ../log")
}

func TestAnUnconfinedCommandHasTheSandboxsTempDir(t *testing.T) {
	for _, isolate := range []bool{true, false} {
		s := plantedSite(t)
		s.cfg.Plugins[0].Grant.Confine.Isolate = &isolate
		c := s.open(t)
		first := c.reply(t, abi.StartRequest{Command: `cd "${TMPDIR:?}" && echo outside >a && echo $TMPDIR`, Unconfined: true}).Stdout
		check.Equal(t, "inside", c.may(t, `echo inside >$TMPDIR/b; cat $TMPDIR/a; echo $TMPDIR`), "outside\n"+strings.TrimSpace(first))
		check.Equal(t, "outside", c.reply(t, abi.StartRequest{Command: `cat $TMPDIR/b`, Unconfined: true}).Stdout, "inside\n")
		check.Equal(t, "the request's own", c.reply(t, abi.StartRequest{Command: `echo $TMPDIR`, Unconfined: true, Env: map[string]string{"TMPDIR": "/own"}}).Stdout, "/own\n")
	}
}

// Another host reads the same answers, so it makes no difference whether this one asks.
func TestNoConfinedShellWritesTheKeptAnswers(t *testing.T) {
	for name, place := range map[string]func(*site){
		"the user's":  func(s *site) { s.cfg.Environ = append(s.cfg.Environ, "XDG_STATE_HOME="+s.work+"/state") },
		"this host's": func(s *site) { s.cfg.Approvals = host.Approvals(s.work + "/state/shellhost/approvals.json") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "/var/tmp", host.Confine{})
			place(s)
			s.cfg.Plugins[0].Grant.Confine.Isolate = nil
			s.play(t, "denied mkdir -p state/shellhost && echo {} >state/shellhost/approvals.json")
			s.cfg.Plugins[0].Grant.Confine.Isolate = new(false)
			_, err := host.New(t.Context(), s.cfg)
			hasAll(t, errorText(err), "approving their own requests", s.work+"/state/shellhost/approvals.json", "remove isolate: false")
		})
	}
}

func TestASessionsFolderFollowsAReload(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/var/tmp", host.Confine{})
	s.cfg.CacheDir = s.root + "/cache"
	s.cfg.Plugins = []host.Plugin{host.Builtin()}
	h := confiningHost(t, s.cfg)
	c := newClient(t, h, "ann")
	const line = "echo $A; A=kept; find ../cache -name '.session-*' | wc -l"
	check.Equal(t, "at first", c.reply(t, abi.StartRequest{Command: line, Session: "s"}).Stdout, "\n1\n")
	s.outside(t, "rm -r ../cache")
	check.Equal(t, "once the cache is cleared", c.reply(t, abi.StartRequest{Command: line, Session: "s"}).Stdout, "kept\n1\n")

	other := host.Plugin{Name: "other", Wasm: shell.Wasm(), Grant: confinedTo(host.Confine{Write: []string{s.cfg.CacheDir}})}
	_, err := h.Reload(t.Context(), []host.Plugin{host.Builtin(), other})
	check.Must(t, err)
	check.Equal(t, "once another plugin can write the cache", c.reply(t, abi.StartRequest{Command: line, Session: "s"}).Stdout, "kept\n0\n")

	other.Grant.Confine.Write = []string{s.cfg.CacheDir, paths.Resolve(os.TempDir())}
	_, err = h.Reload(t.Context(), []host.Plugin{host.Builtin(), other})
	check.Must(t, err)
	result, err := c.Call(t.Context(), "shellStart", abi.StartRequest{Command: line, Session: "s"})
	check.Must(t, err)
	hasAll(t, result.Text(), "the temporary folder lies under the write path")
}

// It counts this process's descriptors, so it runs alone.
func TestChangesOfRulesKeepNoDescriptors(t *testing.T) {
	s := newSite(t, "/var/tmp", host.Confine{})
	s.cfg.Plugins[0].Grant.Confine.Isolate = nil
	c := s.open(t)
	rulesets := func() (n int) {
		entries, err := os.ReadDir("/proc/self/fd")
		check.Must(t, err)
		for _, entry := range entries {
			if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.Contains(target, "landlock") {
				n++
			}
		}
		return n
	}
	before := rulesets()
	for _, name := range strings.Fields("a b c d e") {
		s.outside(t, "git config --global user.name "+name)
		check.Equal(t, "the setting", c.may(t, "git config user.name"), name)
	}
	check.Equal(t, "the rulesets that are open", rulesets()-before, 1)
	check.Must(t, c.Close())
	check.Equal(t, "those left", rulesets()-before, 0)
}
