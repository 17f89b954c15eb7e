package hosttest_test

import (
	"testing"

	"github.com/shellhost/shellhost/host/hosttest"
)

// The example needs a test's t, so TestExample runs it.
var t *testing.T

func Example() {
	p := hosttest.Load(t, "../../plugins/shell/shell.wasm", hosttest.Allow("git status *"))
	p.Expect("git status --short").Stdout(" M go.mod\n").Exit(0)
	p.Want(p.Call("shellStart", map[string]any{"command": "git status --short"}), `{
		"shellId": "<shell1>", "mode": "sync", "status": "completed", "completed": true,
		"stdout": " M go.mod\n", "stderr": "", "exitCode": 0
	}`)
}

func TestExample(test *testing.T) {
	t = test
	Example()
}
