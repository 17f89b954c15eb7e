package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestWhichShellsServeSandboxes(t *testing.T) {
	needSandbox(t)
	r := newRig(t)
	machine, err := os.Readlink("/proc/self/ns/net")
	check.Must(r, err)
	for _, c := range []struct{ entry, flags, want string }{
		{"{}", "", "own network"},
		{"{}", "--allow-net example.com", "own network"},
		{"{}", "--sandbox --confine", "own network"},
		{"{confine: {network: inet}}", "", ""},
		{"{}", "--confine", ""},
		{"{confine: {isolate: false}}", "", ""},
		{"{}", "--sandbox=false", "writes outside"},
		{"{confine: false}", "", "writes outside"},
		{"{}, other: {confine: false, tools: {t: {description: t, run: [ls]}}}", "", "own network"},
	} {
		outside := t.TempDir() + "/made"
		r.put(r.dir+"/config.yaml", "plugins: {shell: "+c.entry+"}")
		s := r.serveExactly(append(strings.Fields(c.flags), "--config", "config.yaml")...)
		got := ""
		if network := s.call("shellStart", fields{"command": "touch " + outside + "; readlink /proc/self/ns/net"}).Stdout; network != machine+"\n" {
			got = "own network"
		}
		if _, err := os.Stat(outside); err == nil {
			got += "writes outside"
		}
		check.Equal(r, c.entry+" "+c.flags, got, c.want)
	}
	_, stderr, code := r.run("serve", "--config", "config.yaml")
	check.Equal(r, "the exit code", code, 0)
	r.contains("the log", stderr, "plugin other runs its commands outside the sandbox")
	_, stderr, code = r.run("serve", "--config", "config.yaml", "--sandbox")
	check.Equal(r, "the exit code under --sandbox", code, exitUsage)
	r.contains("the error", stderr, "plugin other has confine: false")
}

func TestServeSaysWhatToDoWhereTheSandboxCannotWork(t *testing.T) {
	needSandbox(t)
	check.Need(t, "unshare")
	r := newRig(t)
	refuses := func(cmd *exec.Cmd, parts ...string) {
		out, _ := cmd.CombinedOutput()
		check.Equal(r, "the exit code", cmd.ProcessState.ExitCode(), exitUsage)
		r.contains("the error", string(out), append(parts, "serve --sandbox=false")...)
	}
	for _, workspace := range []string{"~", "/", "/tmp"} {
		refuses(r.program("shellhost", "serve", "--workspace", workspace), "--workspace")
	}
	// The limit is that of the new user namespace alone.
	refuses(r.program("unshare", "--map-root-user", "sh", "-c", "echo 0 >/proc/sys/user/max_mnt_namespaces && exec shellhost serve"), "max_mnt_namespaces", "serve --confine")
}

func TestTheOperatorAnswersAndForgetsNeeds(t *testing.T) {
	needSandbox(t)
	r := newUser(t, "plugins: {shell: {}}")
	r.env = append(r.env, "DEMO_TOKEN=dummy")
	s := r.serveListening("--sandbox")
	request := fields{"command": "printf $DEMO_TOKEN", "needs": fields{"env": "DEMO_TOKEN"}}
	id := s.refusal("approval_needed", "shellStart", request).ApprovalID
	r.contains("the list", r.output("approvals"), id, "Let the sandbox see the value of DEMO_TOKEN")
	r.contains("the screen", r.approve(id, "--always").finish(confirm, "y\r", 0), "always: any command, until you take it back")
	check.Equal(r, "the output", s.call("shellStart", request).Stdout, "dummy")
	r.contains("what deny said", r.output("deny", r.output("approvals")[:12]), "see the value of DEMO_TOKEN")
	check.Equal(r, "the output afterwards", s.call("shellStart", fields{"command": request["command"]}).Stdout, "")
	s.refusal("approval_needed", "shellStart", request)
}
