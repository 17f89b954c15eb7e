package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const fromShell = "inside one of shellhost's shells"

func TestNoShellOfAnyHostAnswersOrReloads(t *testing.T) {
	r := newUser(t, askTouch)
	asker, other := r.serveStdio(), r.serveStdio()
	id := asker.question("touch one").ApprovalID
	r.configure("plugins: {shell: {}}")
	for _, s := range []*served{asker, other} {
		shell := s.call("shellStart", fields{"command": "shellhost approve " + id, "tty": true, "waitFor": "y/N"})
		reply := s.call("shellMessage", fields{"shellId": shell.ShellID, "stdin": "y", "waitFor": "terminal of your own"})
		r.contains("what approve said", reply.Stdout, fromShell)
		r.contains("what reload said", s.call("shellStart", fields{"command": "shellhost reload"}).Stderr, fromShell)

		// This one waits until the shell that began it has gone.
		out := filepath.Join(t.TempDir(), "out")
		s.background(`(setsid sh -c "while kill -0 $$; do sleep 0.01; done; shellhost deny ` + id + `" >` + out + ` 2>&1 &)`)
		check.Eventually(r, "the orphan is refused", func() bool {
			said, _ := os.ReadFile(out)
			return strings.Contains(string(said), fromShell)
		})
	}
	check.Equal(r, "the open question", asker.question("touch one").ApprovalID, id)
}

func needSandbox(t *testing.T) {
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
}

func TestAnUnconfinedCommandIsNeverAlways(t *testing.T) {
	needSandbox(t)
	r := newUser(t, "")
	s, request := r.serveStdio("--sandbox"), fields{"command": "true", "unconfined": true}
	id := s.refusal(abi.CodeApprovalNeeded, "shellStart", request).ApprovalID
	r.contains("the screen", r.approve(id, "--always").finish("", "", exitFailure), "only once")
	r.contains("the screen", r.approve(id).finish(confirm, "y\r", 0), "OUTSIDE THE SANDBOX")
	check.Equal(r, "the status", s.call("shellStart", request).Status, abi.StatusCompleted)

	call := r.program("shellhost", "call", "--sandbox", "shellStart", `{"command": "true", "unconfined": true}`)
	r.onTerminal(call).finish("[no/once] ", "always\rno\r", exitFailure)
}

// keepConfigInWorkspace makes the default file's folder a link to the workspace's folder dotfiles.
func (r *rig) keepConfigInWorkspace() {
	folder := filepath.Dir(r.configFile())
	check.Must(r, errors.Join(os.Mkdir(r.dir+"/dotfiles", 0o700), os.Mkdir(filepath.Dir(folder), 0o700), os.Symlink(r.dir+"/dotfiles", folder)))
}

func TestTheSandboxIsEnforcedOnAReload(t *testing.T) {
	needSandbox(t)
	r := newUser(t, "")
	r.keepConfigInWorkspace()
	s := r.serveListening("--sandbox")
	s.runs("touch made")
	check.Equal(r, "whether the workspace is writable", r.made("made"), true)
	s.runs("! echo {} >dotfiles/config.yaml")
	r.configure("plugins: {shell: {confine: false}}")
	r.fails("--sandbox applies to every plugin", "reload")
	s.runs("! echo {} >dotfiles/config.yaml")
}

func TestAnAbsentDefaultFileUnderAWritePathIsWarnedOf(t *testing.T) {
	needSandbox(t)
	r := newUser(t, "")
	r.keepConfigInWorkspace()
	r.serveListening("--confine")
	for _, args := range [][]string{{"tools", "--confine"}, {"reload"}} {
		_, stderr, _ := r.run(args...)
		r.contains("the warnings of "+args[0], stderr, "the configuration lies under a write path", r.configFile())
	}
}
