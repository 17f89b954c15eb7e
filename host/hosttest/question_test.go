package hosttest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestAlwaysLastsForOneTestAndLeavesTheUsersFileAlone(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	// If this were read, a reply would warn that it is damaged.
	file := filepath.Join(state, "shellhost", "approvals.json")
	check.Must(t, os.Mkdir(filepath.Dir(file), 0o700))
	check.Must(t, os.WriteFile(file, []byte("damaged"), 0o600))
	workspace := t.TempDir()
	for range 2 {
		p := load(t, hosttest.Ask("push"), hosttest.Host(func(c *host.Config) { c.Workspace = workspace }))
		p.ExpectQuestion("push", host.AnswerAlways)
		for range 2 {
			p.Expect("push")
			p.Want(p.Call("shellStart", args{"command": "push"}),
				`{"shellId": "<any>", "mode": "sync", "status": "completed", "completed": true, "exitCode": 0, "stdout": "", "stderr": ""}`)
		}
	}
	kept, err := os.ReadFile(file)
	check.Must(t, err)
	check.Equal(t, "the user's file", string(kept), "damaged")
}

func TestUnconfinedFollowsTheGrant(t *testing.T) {
	confined := load(t, hosttest.Allow("ls"))
	confined.Want(confined.Call("shellStart", args{"command": "ls", "unconfined": true}), `{"code": "denied", "error": "<any>confine.ask<any>"}`)

	free := load(t, hosttest.Allow("*"))
	free.Expect("ls")
	check.Equal(t, "a start that was never confined is an error", free.Call("shellStart", args{"command": "ls", "unconfined": true}).IsError, false)
}

func TestNeedsAreAskedAbout(t *testing.T) {
	p := load(t, hosttest.Allow("*"), hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine = &host.Confine{Loopback: true, Ask: true} }))
	p.ExpectNeeds(abi.Needs{Network: []string{"localhost:<any>"}}, host.AnswerOnce)
	p.Expect("psql")
	got := p.Call("shellStart", args{"command": "psql", "needs": args{"write": ".", "network": "localhost:5432"}})
	check.Equal(t, "the start is an error", got.IsError, false)
}

func TestADestinationIsAskedAbout(t *testing.T) {
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	p := load(t, hosttest.Allow("*"), hosttest.Real(), hosttest.Plugin(func(p *host.Plugin) { p.Grant.Confine = &host.Confine{Loopback: true, Ask: true} }))
	p.ExpectDestination("service.invalid:443", host.AnswerNo)
	got := p.Call("shellStart", args{"command": "cat </dev/tcp/service.invalid/443; true"})
	p.Want(got, `{"shellId": "<shell1>", "mode": "sync", "status": "completed", "completed": true, "exitCode": 0, "stdout": "", "stderr": "<any>", "hint": "<any>The user said no<any>"}`)
}
