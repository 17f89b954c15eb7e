package main

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// TestSetup runs each script with $HOME in its own folder, and $BINARY as the path that setup should write.
func TestSetup(t *testing.T) {
	t.Parallel()
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	binary, err := exec.LookPath("shellhost")
	check.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/setup",
		Setup: func(env *testscript.Env) error {
			vars, err := isolation(env.Defer)
			env.Vars = append(append(env.Vars, vars...), "HOME="+env.WorkDir+"/home", "BINARY="+binary)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func TestMaxWaitFlag(t *testing.T) {
	r := newRig(t)
	var reply struct{ CallExpiring bool }
	out, _, _ := r.run("call", "--max-wait", "50ms", "shellStart", `{"command": "sleep 600", "timeout": 600000}`)
	check.Must(r, json.Unmarshal([]byte(out), &reply))
	check.Equal(r, "callExpiring", reply.CallExpiring, true)
}
