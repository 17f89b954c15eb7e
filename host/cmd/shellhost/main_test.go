package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
)

// sharedHome is every test's HOME, so that the built-in plugin is compiled once.
var sharedHome string

// TestMain puts this binary on PATH as shellhost, for scripts and Go tests alike.
func TestMain(m *testing.M) {
	testscript.Main(withHome{m}, map[string]func(){"shellhost": main})
}

type withHome struct{ *testing.M }

func (m withHome) Run() int {
	var err error
	if sharedHome, err = os.MkdirTemp("", "shellhost-home-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedHome)
	return m.M.Run()
}

var warmCache = sync.OnceValue(func() error {
	cmd := exec.Command("shellhost", "tools")
	cmd.Env = []string{"HOME=" + sharedHome, control.DirEnv + "=" + filepath.Join(sharedHome, "run")}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// isolation returns the variables that keep a test's hosts to themselves. The
// folder of sockets is not under t.TempDir, whose name may be too long for one.
func isolation(cleanup func(func())) ([]string, error) {
	dir, err := os.MkdirTemp("/tmp", "shellhost-test-")
	if err != nil {
		return nil, err
	}
	cleanup(func() { os.RemoveAll(dir) })
	// The race detector would otherwise add a second to each exit.
	return []string{"HOME=" + sharedHome, control.DirEnv + "=" + dir, "GORACE=atexit_sleep_ms=0"}, warmCache()
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			vars, err := isolation(env.Defer)
			env.Vars = append(env.Vars, vars...)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command "exits CODE PROGRAM ARG...".
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}
