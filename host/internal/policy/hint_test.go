package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// hints checks that a hint contains want, or that both are empty.
func hints(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s: got the hint %q, want %q", what, got, want)
	}
}

func TestWithheldVariables(t *testing.T) {
	s := newSite(t, "", "x")
	const token = "0123456789abcdef0123"
	host := strings.Fields("HOME=/h DEMO_TOKEN=v PASS=v KEY=v NPM_TOKEN=v DEBUG=v DATABASE_URL=v TMPDIR=/t PAGER=less _=x ANN=" + token + " MY_COPY=" + token)
	opened := s.policy(t, Grant{Allow: open, PassEnv: []string{"NPM_*"}}, host...)
	closed := s.policy(t, Grant{Allow: []string{"x"}, PassEnv: []string{"NPM_*"}}, host...)
	for _, p := range []*Policy{opened, closed} {
		check.Equal(t, "withheld secrets", p.Withheld(), []string{"DEMO_TOKEN", "KEY", "PASS"})
	}
	req := &abi.StartRequest{Command: "x"}
	for _, c := range []struct{ output, open, closed string }{
		{"DEMO_TOKEN", "passEnv: [DEMO_TOKEN]", "passEnv: [DEMO_TOKEN]"},
		{"no DEMO_TOKEN, DATABASE_URL or DEMO_TOKEN.", "[DEMO_TOKEN]", "[DEMO_TOKEN, DATABASE_URL]"},
		{"KeyError: 'PASS'", "[PASS]", "[PASS]"},
		{"give ${DEBUG}", "", "[DEBUG]"},
		{"sh: KEY: parameter not set", "[KEY]", "[KEY]"},
		{"MY_COPY is wrong", "even by passEnv", "even by passEnv"},
		{"--- PASS: TestA\nset up\nPRIMARY KEY\nDEBUG started", "", ""},
		{"set MY_DEMO_TOKEN, DEMO_TOKENS, demo_token or the KEYBOARD", "", ""},
		{"set $HOME $PATH $TMPDIR $PAGER $NPM_TOKEN $_", "", ""},
	} {
		hints(t, c.output, opened.Hint(req, true, "", c.output), c.open)
		hints(t, c.output+" (closed)", closed.Hint(req, true, c.output, ""), c.closed)
		hints(t, c.output+" (success)", closed.Hint(req, false, c.output), "")
	}
	for _, req := range []*abi.StartRequest{{Command: "DEMO_TOKEN=a x"}, {Command: "x", Env: map[string]string{"DEMO_TOKEN": "a"}}} {
		hints(t, "the request sets it", opened.Hint(req, true, "bad DEMO_TOKEN"), "")
	}
}

func TestLiteralVariables(t *testing.T) {
	p := newSite(t, "").policy(t, Grant{Allow: open})
	for entry, want := range map[string]string{
		"PATH=bin:$PATH": "literal $PATH", "A=${PATH}": "session", "CFLAGS=$CFLAGS -g": "literal $CFLAGS", "PYTHONPATH=$HOME/lib": "literal $HOME",
		"A=$PATHS": "", "PASSWORD=a$b": "", "PATH=/bin": "",
	} {
		name, value, _ := strings.Cut(entry, "=")
		req := &abi.StartRequest{Command: "x", Env: map[string]string{name: value}}
		hints(t, entry, p.Hint(req, false), want)
		hints(t, entry+" (missing)", p.MissingHint(req), want)
	}
}

func TestProgramsInTheWorkspace(t *testing.T) {
	s := newSite(t, "", "both", "first", "plain", "bash")
	for _, name := range strings.Fields(".venv/bin/both .venv/bin/only .venv/bin/-dash .venv/bin/bash late/first web/node_modules/.bin/lint") {
		path := filepath.Join(s.workspace, name)
		check.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check.Must(t, os.WriteFile(path, nil, 0o755))
	}
	scope := Scope{
		Files: paths.Local{}, Workspace: s.workspace, Hooked: true,
		Environ: []string{"PATH=" + s.workspace + "/.venv/bin/:node_modules/.bin:" + s.bin + ":" + s.workspace + "/late"},
	}
	grant := Grant{Allow: strings.Fields("both only first plain lint absent -dash")}
	p, err := New(grant, scope)
	check.Must(t, err)
	for _, c := range []struct{ line, cwd, hint, missing string }{
		{"only", "", "binPath: [.venv/bin]", "only is in .venv/bin"},
		{"plain | both", "", "both is " + s.bin + "/both here, not the one in .venv/bin", ""},
		{"both; only", "", "both is", "only is in"},
		{"lint", "web", "binPath: [web/node_modules/.bin]", "binPath: [web/node_modules/.bin]"},
		{"first; plain; absent; lint", "", "", ""},
	} {
		req := &abi.StartRequest{Command: c.line, Cwd: c.cwd}
		hints(t, c.line, p.Hint(req, false), c.hint)
		hints(t, c.line+" (missing)", p.MissingHint(req), c.missing)
	}
	refused(t, p, abi.StartRequest{Command: "plain; -dash"}, abi.CodeSpawnFailed, "binPath: [.venv/bin]")

	grant.BinPath = []string{"./.venv/bin"}
	p, err = New(grant, scope)
	check.Must(t, err)
	cmd := start(t, p, abi.StartRequest{Command: "both"})
	check.Equal(t, "argv", cmd.Argv, []string{s.workspace + "/.venv/bin/both"})
	check.Equal(t, "PATH", environ.Get(cmd.Env, "PATH"), s.workspace+"/.venv/bin:"+s.bin)
	check.Equal(t, "the shell", cmd.Shell, s.bin+"/bash")
	hints(t, "with binPath", p.Hint(&abi.StartRequest{Command: "both; only"}, true), "")

	for _, bad := range []Grant{{Allow: open, BinPath: []string{"bin"}}, {BinPath: []string{"a:b"}}, {BinPath: []string{""}}} {
		if _, err := New(bad, scope); err == nil || !strings.Contains(err.Error(), "binPath") {
			t.Errorf("%+v: got %v, want an error about binPath", bad, err)
		}
	}
}
