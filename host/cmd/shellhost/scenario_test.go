package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// TestAuthorScripts covers new, inspect and test. $MODULE is the built-in plugin's file.
func TestAuthorScripts(t *testing.T) {
	t.Parallel()
	module, err := filepath.Abs("../../../plugins/shell/shell.wasm")
	check.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/author",
		Setup: func(env *testscript.Env) error {
			vars, err := isolation(env.Defer)
			env.Vars = append(append(env.Vars, vars...), "MODULE="+module)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
