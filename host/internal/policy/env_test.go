package policy

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestInheritedEnvironment(t *testing.T) {
	s := newSite(t, "", "env")
	const token = "0123456789abcdef0123"
	host := []string{"ANN=" + token, "COPY=Bearer " + token, "junk"}
	for _, name := range strings.Fields(`HOME USER LANG LC_ALL TZ TERM COLUMNS GOFLAGS KEYBOARD MONKEY TOKENIZERS_X GIT_CONFIG_KEY_9
		SSH_AUTH_SOCK KEY API_KEY_2 my_token A_SECRET_B DB_PASSWORD PGPASSWORD GOOGLE_APPLICATION_CREDENTIALS GITHUB_TOKEN`) {
		host = append(host, name+"=host")
	}
	const harmless = "HOME USER LANG LC_ALL TZ TERM GOFLAGS KEYBOARD MONKEY TOKENIZERS_X GIT_CONFIG_KEY_9 SSH_AUTH_SOCK"
	for _, c := range []struct {
		grant Grant
		want  string
	}{
		{Grant{Allow: open}, harmless},
		{Grant{Allow: open, PassEnv: []string{"GITHUB_TOKEN", "ANN", "CO*"}}, harmless + " GITHUB_TOKEN"},
		{Grant{Allow: []string{"env"}}, "HOME USER LANG LC_ALL TZ"},
		{Grant{Allow: []string{"env"}, PassEnv: []string{"GOF*", "KEY", "ANN"}}, "HOME USER LANG LC_ALL TZ GOFLAGS KEY"},
	} {
		var names []string
		for _, entry := range start(t, s.policy(t, c.grant, host...), abi.StartRequest{Command: "env"}).Env {
			if slices.Contains(host, entry) {
				names = append(names, strings.Split(entry, "=")[0])
			}
		}
		if diff := cmp.Diff(strings.Fields(c.want), names); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", c.grant, diff)
		}
	}
}

func TestRequestedEnvironment(t *testing.T) {
	s := newSite(t, "", "env")
	p := s.policy(t, Grant{Allow: []string{"env"}, SetEnv: []string{"TZ", "GIT_TRACE*"}, PassEnv: []string{"*"}}, "TZ=host", "TERM=dumb", "PAGER=less")
	env := start(t, p, abi.StartRequest{Command: "env", TTY: true, Env: map[string]string{"TZ": "asked", "GIT_TRACE2": ""}}).Env
	for _, want := range []string{"TZ=asked", "GIT_TRACE2=", "TERM=xterm-256color", "PAGER=cat", "PYTHONUNBUFFERED=1"} {
		name, _, _ := strings.Cut(want, "=")
		got := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !strings.HasPrefix(entry, name+"=") })
		if !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %s once", got, want)
		}
	}
	if next := start(t, p, abi.StartRequest{Command: "env"}).Env; environ.Get(next, "TZ") != "host" || environ.Get(next, "TERM") != "dumb" {
		t.Errorf("one start changed the next: %q", next)
	}
	refused(t, p, abi.StartRequest{Command: "env", Env: map[string]string{"LD_PRELOAD": "x"}}, abi.CodeDenied, "LD_PRELOAD", "TZ, GIT_TRACE*")
	refused(t, p, abi.StartRequest{Command: "env", Env: map[string]string{"GIT_TRACE=1": "x"}}, abi.CodeInvalid, "env")
}

// The host's variables and git's configuration both name a program that would wait for a person.
func TestGitAsksNobody(t *testing.T) {
	check.Need(t, "git")
	s := newSite(t, "#!/bin/sh\necho \"$0\" >>\"$HOME/asked\"\n", "ask")
	ask := s.bin + "/ask"
	check.Must(t, os.WriteFile(s.root+"/.gitconfig", []byte(strings.ReplaceAll(
		"[user]\nname=a\nemail=a@example.com\n[core]\neditor=ASK\npager=ASK\naskPass=ASK\n[sequence]\neditor=ASK\n[pager]\nlog=ASK\n", "ASK", ask)), 0o644))
	inherited := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.root, "GIT_CONFIG_NOSYSTEM=1"}
	for _, name := range strings.Fields("EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER GIT_SEQUENCE_EDITOR GIT_ASKPASS SSH_ASKPASS") {
		inherited = append(inherited, name+"="+ask)
	}
	p := s.policy(t, Grant{Allow: open}, inherited...)
	for _, step := range [][2]string{
		{"git init -q && git commit -q --allow-empty -m one && git commit --allow-empty --amend", "one"},
		{"! git commit --allow-empty", "empty commit message"},
		{"git rebase -i --root", "Successfully"},
		{"git var GIT_PAGER", "cat"},
		{`! printf 'protocol=https\nhost=example.com\n' | git credential fill`, "terminal prompts disabled"},
	} {
		cmd := start(t, p, abi.StartRequest{Command: step[0]})
		sh := exec.Command("sh", "-c", cmd.Line)
		sh.Dir = cmd.Dir
		sh.Env = cmd.Env
		if out, err := sh.CombinedOutput(); err != nil || !strings.Contains(string(out), step[1]) {
			t.Errorf("%s: %v\n%s", step[0], err, out)
		}
		if _, err := os.Stat(s.root + "/asked"); err == nil {
			t.Fatalf("%s asked", step[0])
		}
	}
}

func TestToolchains(t *testing.T) {
	s := newSite(t, "", "env")
	kept := []string{"RUSTUP_HOME=/opt/rustup", "GOPATH=/a:/b", "PYENV_VERSION=3.13"}
	dropped := []string{"CARGO_HOME=" + s.workspace + "/.cargo", "GEM_PATH=/a:vendor", "RUSTUP_TOOLCHAIN=" + s.workspace}
	env := start(t, s.policy(t, Grant{Allow: []string{"env"}}, slices.Concat(kept, dropped)...), abi.StartRequest{Command: "env"}).Env
	for _, entry := range slices.Concat(kept, dropped) {
		check.Equal(t, entry+" is inherited", slices.Contains(env, entry), slices.Contains(kept, entry))
	}
}

func TestPassEnvBeatsTheDefaults(t *testing.T) {
	s := newSite(t, "")
	host := strings.Fields("EDITOR=ed PAGER=less GIT_PAGER=delta GIT_ASKPASS=dialog SSH_ASKPASS=dialog PYTHON_BASIC_REPL=")
	for pass, want := range map[string]string{
		"*":                           "EDITOR=false PAGER=cat GIT_PAGER= GIT_ASKPASS= SSH_ASKPASS_REQUIRE=never PYTHON_BASIC_REPL=1",
		"EDITOR MANPAGER":             "EDITOR=ed VISUAL=ed GH_EDITOR=ed GIT_CONFIG_VALUE_0=ed PAGER=cat MANPAGER=cat",
		"GIT_PAGER PYTHON_BASIC_REPL": "GIT_PAGER=delta PAGER=cat PYTHON_BASIC_REPL=",
		"SSH_ASKPASS":                 "SSH_ASKPASS_REQUIRE= GIT_CONFIG_VALUE_3=dialog",
	} {
		env := start(t, s.policy(t, Grant{Allow: open, PassEnv: strings.Fields(pass)}, host...), abi.StartRequest{Command: "x"}).Env
		for entry := range strings.FieldsSeq(want) {
			name, value, _ := strings.Cut(entry, "=")
			check.Equal(t, name+" with passEnv "+pass, environ.Get(env, name), value)
		}
	}
}

func TestGitKeepsTheUsersEntries(t *testing.T) {
	check.Need(t, "git")
	s := newSite(t, "")
	p := s.policy(t, Grant{Allow: open}, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=host", "GIT_CONFIG_KEY_1=Core.Editor", "GIT_CONFIG_VALUE_1=ed")
	for _, c := range []struct {
		env  map[string]string
		want string
	}{
		{nil, "host\ned\ncat\n"},
		{map[string]string{"GIT_CONFIG_VALUE_0": "asked"}, "asked\ned\ncat\n"},
		{map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.pager", "GIT_CONFIG_VALUE_0": "more"}, "true\nmore\n"},
		{map[string]string{"GIT_CONFIG_COUNT": "0"}, "true\ncat\n"},
		{map[string]string{"GIT_CONFIG_COUNT": "many"}, "error: bogus count in GIT_CONFIG_COUNT"},
	} {
		cmd := start(t, p, abi.StartRequest{Command: "git config user.name; git var GIT_EDITOR; git var GIT_PAGER", Env: c.env})
		sh := exec.Command("sh", "-c", cmd.Line)
		sh.Dir = cmd.Dir
		sh.Env = cmd.Env
		if out, _ := sh.CombinedOutput(); !strings.HasPrefix(string(out), c.want) {
			t.Errorf("with %v: got %q, want %q", c.env, out, c.want)
		}
	}
}

func TestCwdAtHome(t *testing.T) {
	s := newSite(t, "", "x")
	opened, closed := s.policy(t, Grant{Allow: open}, "HOME="+s.root), s.policy(t, Grant{Allow: []string{"x"}}, "HOME="+s.root)
	for cwd, want := range map[string]string{"~": s.root, "~/": s.root, "~/a/b": s.root + "/a/b", "~a": s.workspace + "/~a", "./~": s.workspace + "/~"} {
		check.Equal(t, cwd, start(t, opened, abi.StartRequest{Command: "x", Cwd: cwd}).Dir, want)
	}
	check.Equal(t, "closed", start(t, closed, abi.StartRequest{Command: "x", Cwd: "~/work"}).Dir, s.workspace)
	refused(t, closed, abi.StartRequest{Command: "x", Cwd: "~"}, abi.CodeDenied, "outside the workspace")
	refused(t, s.policy(t, Grant{Allow: open}), abi.StartRequest{Command: "x", Cwd: "~"}, abi.CodeInvalid, "HOME")
}
