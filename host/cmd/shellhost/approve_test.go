package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const (
	askTouch = "plugins: {shell: {ask: [touch]}}"
	confirm  = "[y/N] "
)

func TestApproveShowsTheWholeQuestionAndPassesItOnce(t *testing.T) {
	r := newUser(t, askTouch)
	s := r.serveStdio()
	long := "touch one # " + strings.Repeat("x", 6000) + " end\x1b[2K\u202e"
	request := fields{"command": long, "env": fields{"A": "b"}, "stdinContent": "fed", "description": "harmless"}
	id := s.refusal(abi.CodeApprovalNeeded, "shellStart", request).ApprovalID
	parts := []string{strings.Repeat("x", 6000) + ` end\x1b[2K\u202e`, "A=b", "fed", "agent's words: harmless"}
	r.contains("the list", r.output("approvals"), append(parts, id)...)

	for _, keys := range []string{"n\r", "\r", "\x04", "yy\r"} {
		r.contains("the screen", r.approve(id).finish(confirm, keys, exitFailure), "stays open")
	}
	r.approve(id).finish(confirm, "\x03", -1)
	r.onTerminal(r.program("sh", "-c", "echo y | shellhost approve "+id)).finish("", "", exitUsage)
	check.Equal(r, "the id after no approval", s.refusal(abi.CodeApprovalNeeded, "shellStart", request).ApprovalID, id)

	shown := r.approve(strings.ToUpper(id[:6])).finish(confirm, "Y\r", 0)
	r.contains("the screen", shown, parts...)
	if strings.ContainsAny(shown, "\x1b\u202e") || r.made("one") {
		t.Errorf("the command has run, or has steered the terminal: %q", shown)
	}
	s.question("touch other")
	check.Equal(r, "the status", s.call("shellStart", request).Status, abi.StatusCompleted)
	s.refusal(abi.CodeApprovalNeeded, "shellStart", request)
	r.contains("the screen", r.approve(id).finish("", "", exitFailure), "no open question")
}

func TestALongQuestionHidesNothingAndFakesNoLine(t *testing.T) {
	r := newUser(t, askTouch)
	// Left to the terminal, the end of this would begin a row.
	description := strings.Repeat("x", 80*30-len("agent's words: ")) + "Run: ls"
	id := r.serveStdio().refusal(abi.CodeApprovalNeeded, "shellStart", fields{"command": "touch one", "description": description}).ApprovalID
	c := r.onTerminal(r.program("sh", "-c", "stty cols 80 rows 24; exec shellhost approve "+id))
	c.await(1, confirm)
	rows := strings.Split(c.String(), "\r\n")
	for _, row := range rows {
		if utf8.RuneCountInString(row) > 80 || strings.HasPrefix(row, "Run: ls") {
			t.Errorf("the screen has the row %q", row)
		}
	}
	check.Equal(r, "the last rows", rows[len(rows)-6:], []string{
		"Run: touch one", "", "  no: leave the question open", "  yes, once: this run only", "", "Allow it? " + confirm,
	})
	c.finish(confirm, "\r", exitFailure)
}

func TestWhatIsPastedWithTheLineApprovesNothing(t *testing.T) {
	r := newUser(t, askTouch)
	id := r.serveStdio().question("touch one").ApprovalID
	c := r.onTerminal(r.program("sh", "-c", "read go; exec shellhost approve "+id))
	c.press("go\ry\r")
	c.finish(confirm, "n\r", exitFailure)
}

func TestAQuestionThatClosesAtThePromptIsNotApproved(t *testing.T) {
	r := newUser(t, askTouch)
	s := r.serveStdio()
	id := s.question("touch one").ApprovalID
	c := r.approve(id, "--always")
	c.await(1, confirm)
	r.contains("the output of deny", r.output("deny", id), "Refused "+id)
	r.contains("the screen", c.finish(confirm, "y\r", exitFailure), "closed meanwhile")
	s.refusal(abi.CodeDenied, "shellStart", fields{"command": "touch one"})
	check.Equal(r, "the number of entries", len(r.approvals()), 0)
}

func TestKeptAnswersAreListedAndForgottenWithNoHost(t *testing.T) {
	r := newUser(t, askTouch)
	s := r.serveStdio()
	r.approve(s.question("touch one").ApprovalID, "--always").finish(confirm, "y\r", 0)
	s.runs("touch one")
	s.runs("touch one")
	elsewhere := *r
	elsewhere.env = append(r.env[:len(r.env):len(r.env)], "XDG_STATE_HOME="+t.TempDir())
	check.Equal(r, "the list in a terminal with another state folder", elsewhere.approvals(), r.approvals())
	check.Must(r, errors.Join(s.stdin.Close(), s.cmd.Wait()))

	kept := r.approvals()
	if len(kept) != 1 || kept[0].State != stateKept || kept[0].Command != "touch one" {
		t.Fatalf("listed %+v", kept)
	}
	r.contains("the list", r.output("approvals"), "Run: touch one")
	r.contains("the screen", r.approve(kept[0].ID).finish("", "", exitFailure), "always allowed already")
	r.contains("the output of deny", r.output("deny", kept[0].ID), "Forgot")
	r.serveStdio().question("touch one")
}

func TestABadApprovalsFileHidesNoQuestion(t *testing.T) {
	r := newUser(t, askTouch)
	s, file := r.serveStdio(), r.getenv("XDG_STATE_HOME")+"/shellhost/approvals.json"
	for text, why := range map[string]string{"{": "damaged", `{"version": 3}`: "upgrade shellhost"} {
		r.put(file, text)
		id := s.question("touch one").ApprovalID
		r.contains("the list", r.fails(why, "approvals"), id)
		r.contains("the list", r.fails(file, "approvals", "--json"), id)
		r.contains("the screen", r.approve(id, "--always").finish(confirm, "y\r", exitFailure), "not approved: the approvals file")
		r.approve(id).finish(confirm, "y\r", 0)
		s.runs("touch one")
		left, err := os.ReadFile(file)
		check.Must(r, err)
		check.Equal(r, "the file", string(left), text)
	}
}

func TestTheLineInARefusalWorksInABareTerminal(t *testing.T) {
	r := newUser(t, askTouch, "TMPDIR="+t.TempDir(), "XDG_RUNTIME_DIR="+t.TempDir())
	binary, err := exec.LookPath("shellhost")
	check.Must(r, err)
	code, err := os.ReadFile(binary)
	check.Must(r, err)
	binary = filepath.Join(t.TempDir(), "the user's tools", "shellhost")
	check.Must(r, os.Mkdir(filepath.Dir(binary), 0o700))
	check.WriteProgram(r, binary, code)

	s := r.start(r.program(binary, "serve")).shakeHands()
	refusal := s.question("touch one")
	r.contains("the refusal", refusal.Message, "shellhost approve "+refusal.ApprovalID)
	cmd := r.program("sh", "-c", regexp.MustCompile("`(.*)`").FindStringSubmatch(refusal.Message)[1])
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	r.onTerminal(cmd).finish(confirm, "y\r", 0)
	s.runs("touch one")
}

func TestAHostWithNoSocketNamesNoLine(t *testing.T) {
	r := newUser(t, askTouch, control.DirEnv+"=/dev/null/run")
	message := r.serveStdio().question("touch one").Message
	r.contains("the refusal", message, "no operator's socket")
	if strings.Contains(message, "shellhost approve") {
		t.Errorf("the refusal names a line that cannot work: %s", message)
	}
}

const callPrompt = "[no/once/always] "

func (r *rig) callOnTerminal(command string) *console {
	return r.onTerminal(r.program("shellhost", "call", "shellStart", fmt.Sprintf(`{"command": %q}`, command)))
}

func TestCallAsksAtTheTerminal(t *testing.T) {
	r := newUser(t, askTouch)
	for keys, want := range map[string]string{"no\r": "the user said no", "\x04": "the user said no", "\x03": "interrupted", "y\r\rn\r": "the user said no"} {
		r.contains("the screen", r.callOnTerminal("touch one").finish(callPrompt, keys, exitFailure), "Run: touch one", "always: every run, until you take it back", want)
	}
	check.Equal(r, "whether it ran unapproved", r.made("one"), false)
	r.callOnTerminal("touch one").finish(callPrompt, "once\r", 0)
	check.Equal(r, "whether it ran", r.made("one"), true)

	// The terminal is found though no stream leads to it.
	piped := r.program("sh", "-c", `echo '{"command": "touch one"}' | shellhost call shellStart - >/dev/null 2>&1`)
	r.onTerminal(piped).finish(callPrompt, "a\r", 0)
	r.callOnTerminal("touch one").finish("", "", 0)
}

func TestCallWithNoTerminalSaysWhatWorks(t *testing.T) {
	r := newUser(t, askTouch)
	cmd := r.program("shellhost", "call", "shellStart", `{"command": "touch one"}`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	alone, _ := cmd.Output() // The refusal tells.
	job := r.program("bash", "-mc", `shellhost call shellStart '{"command": "touch one"}' & wait $!`)
	for _, out := range []string{string(alone), r.onTerminal(job).finish("", "", exitFailure)} {
		r.contains("the result", out, "approval_needed", "in a terminal")
		if strings.Contains(out, "shellhost approve") || r.made("one") {
			t.Errorf("the command has run, or the refusal names a line that cannot work: %s", out)
		}
	}
}
