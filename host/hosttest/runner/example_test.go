package runner_test

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/shellhost/shellhost/host/hosttest/runner"
)

func ExampleRun() {
	const module, scenario = "../../../plugins/shell/shell.wasm", "../testdata/scenarios/server.yaml"
	err := runner.Run(context.Background(), module, []string{scenario}, runner.Options{}, func(r runner.Result) {
		fmt.Println(r.Verdict, filepath.Base(r.Path), r.Failures)
	})
	fmt.Println(err)
	// Output:
	// ok server.yaml []
	// <nil>
}
