package login

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// account makes a home with these files, and returns the environment that a desktop would give.
func account(t *testing.T, shell string, files map[string]string) (own []string, home string) {
	t.Helper()
	check.Need(t, shell)
	path, err := exec.LookPath(shell)
	check.Must(t, err)
	home = t.TempDir()
	for name, text := range files {
		check.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		check.Must(t, os.WriteFile(filepath.Join(home, name), []byte(text+"\n"), 0o644))
	}
	return []string{"SHELL=" + path, "HOME=" + home, "PATH=/usr/bin:/bin", "KEPT=a=b\nc", "GONE=1", "PWD=/desktop"}, home
}

func TestEachShell(t *testing.T) {
	const (
		profile = `echo welcome; read answer; set -C; unset GONE; export LOGIN=yes PATH="$HOME/tools:$PATH"`
		rc      = "\ncase $- in *i*) export INTERACTIVE=yes; esac; exec >/dev/null 2>&1"
	)
	for shell, files := range map[string]map[string]string{
		"sh":   {".profile": profile + rc},
		"bash": {".bash_profile": profile + "; . ~/.bashrc", ".bashrc": rc, ".bash_logout": "sleep 60"},
		"zsh":  {".zprofile": profile, ".zshrc": rc, ".zlogout": "sleep 60"},
		"fish": {".config/fish/config.fish": `echo welcome; read answer; set -e GONE; set -gx PATH ~/tools $PATH
			status is-login; and set -gx LOGIN yes; status is-interactive; and set -gx INTERACTIVE yes`},
		"tcsh": {".tcshrc": "echo welcome; set noclobber; unsetenv GONE; setenv LOGIN yes; setenv INTERACTIVE yes; setenv PATH ~/tools:$PATH"},
	} {
		t.Run(shell, func(t *testing.T) {
			own, home := account(t, shell, files)
			env, err := Environ(t.Context(), own, nil)
			check.Must(t, err)
			for name, want := range map[string]string{
				"LOGIN": "yes", "INTERACTIVE": "yes", "KEPT": "a=b\nc", "GONE": "", "PWD": "/desktop", "SHLVL": "", flag: "", end: "",
			} {
				check.Equal(t, name, environ.Get(env, name), want)
			}
			first, _, _ := strings.Cut(environ.Get(env, "PATH"), ":")
			check.Equal(t, "the first folder of PATH", first, home+"/tools")
		})
	}
}

func TestStartUpFilesThatMisbehave(t *testing.T) {
	for name, profile := range map[string]string{
		"floods its output":        "seq 300000; seq 300000 >&2",
		"prints in the background": "yes A=wrong &",
		"asks the terminal":        "read answer </dev/tty && exit",
		"closes descriptors":       "exec <&- >&- 2>&- 3>&-",
		"loses its PATH":           "PATH=/nowhere; env() { :; }; cd /",
		"heeds the flag":           `[ "$SHELLHOST_LOGIN" ] || exec tmux`,
	} {
		t.Run(name, func(t *testing.T) {
			long := strings.Repeat("x", 100_000) // It is more than fits in a pipe.
			own, _ := account(t, "bash", map[string]string{".profile": "export A=" + long + "\n" + profile})
			env, err := Environ(t.Context(), own, nil)
			check.Must(t, err)
			check.Equal(t, "A is whole", environ.Get(env, "A") == long, true)
		})
	}
}

func TestFailures(t *testing.T) {
	for profile, want := range map[string]string{
		"exec sh -c 'echo not a terminal >&2; exit 3'": `exited with code 3 ("not a terminal") during start-up; start-up files can skip`,
		"exec sh":                 "exited with code 0",
		"set -x; TOKEN=a exec sh": "code 0 during",
		"kill -9 $$":              "it ended",
	} {
		own, _ := account(t, "bash", map[string]string{".profile": profile})
		if env, err := Environ(t.Context(), own, nil); env != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and %v, want an error with %q", profile, env, err, want)
		}
	}
	if _, err := Environ(t.Context(), []string{"SHELL=/no/such/shell"}, nil); err == nil || !strings.Contains(err.Error(), "/no/such/shell") {
		t.Errorf("a missing shell gives %v", err)
	}
}

// daemon leaves its session and ignores SIGTERM. Its id is in ~/pid by the time that the next command runs.
const daemon = `(setsid sh -c 'trap "" TERM HUP; echo $$ >pid.new; mv pid.new pid; exec sleep 60' &); until [ -e pid ]; do sleep .01; done`

func daemonIsGone(t *testing.T, home string) {
	t.Helper()
	text, err := os.ReadFile(home + "/pid")
	check.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check.Must(t, err)
	check.Equal(t, "the daemon is gone", errors.Is(syscall.Kill(pid, 0), syscall.ESRCH), true)
}

func TestNothingIsLeftBehind(t *testing.T) {
	check.Need(t, "setsid")
	own, home := account(t, "bash", map[string]string{".profile": daemon})
	temp := filepath.Join(t.TempDir(), "it's here")
	check.Must(t, os.Mkdir(temp, 0o700))
	t.Setenv("TMPDIR", temp)
	_, err := Environ(t.Context(), own, nil)
	check.Must(t, err)
	daemonIsGone(t, home)
	check.Must(t, os.Remove(temp)) // It fails unless the folder is empty.
}

func TestAShellThatHangsIsEnded(t *testing.T) {
	check.Need(t, "setsid")
	own, home := account(t, "bash", map[string]string{".profile": daemon + "; sleep 60"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := Environ(ctx, own, nil)
		result <- err
	}()
	check.Eventually(t, "the daemon runs", func() bool {
		_, err := os.Stat(home + "/pid")
		return err == nil
	})
	cancel()
	check.Equal(t, "it was cancelled", errors.Is(<-result, context.Canceled), true)
	daemonIsGone(t, home)
}
