package scenario

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestLimits(t *testing.T) {
	const steps = "\nsteps: [{call: a}]"
	for path, want := range map[string]string{
		write(t, "steps: [{call: a, commands: [{run: <any> "+strings.Repeat("$(", 400_000)+"}]}]"): "past the limit on nesting",
		write(t, "steps: [{call: a, commands: [{run: "+strings.Repeat("a ", 600_000)+"}]}]"):       "past the limit of 1 MiB",
		"/dev/zero": "over 32 MiB, the limit for a scenario",
		write(t, "files: {a: &z {file: /dev/zero}, b: *z, c: {file: /dev//zero}}"+steps):                                      "over 64 MiB, the limit for a scenario's fixture",
		write(t, "plugin: {from: /dev/zero}"+steps):                                                                           "over 1 MiB, the limit for a configuration",
		write(t, "files: {a: &a {text: x, repeat: 1000000000}, b: *a}"+steps):                                                 "more than 1 GiB",
		write(t, "steps: [{call: a, commands: [&c {run: b, stdout: {text: x, repeat: 1000000000}}, *c]}]"):                    "more than 1 GiB",
		write(t, "description: &a "+strings.Repeat("x", 100_000)+"\nplugin: {allow: ["+strings.Repeat("*a, ", 50)+"]}"+steps): "past the limit of 4 MiB",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Load(path, module)
		runtime.ReadMemStats(&after)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 400 {
			t.Errorf("%s: the refusal allocated %d MiB", want, mib)
		}
	}
}

func TestMistakesAreToldUpToALimit(t *testing.T) {
	_, err := Load(write(t, "steps: ["+strings.Repeat("{}, ", 1000)+"]"), module)
	check.Equal(t, "the number of mistakes", strings.Count(fmt.Sprint(err), "a step needs call"), maxErrors)
}

func TestRepeatedContent(t *testing.T) {
	for _, source := range []string{
		`plugin: {allow: ["*"]}
steps:
  - call: shellStart
    arguments: {command: a}
    commands: [{run: a, stdout: {text: ab, repeat: 3}, stderr: {text: ab, repeat: 0}}]
    includes: {stdout: ababab, stderr: ""}`,
		`plugin: {allow: ["*"]}
real: true
files: {a: {text: ab, repeat: 3}, b: {text: c, repeat: 0}}
steps: [{call: shellStart, arguments: {command: cat a b}, includes: {stdout: ababab}}]`,
	} {
		failures, err := load(t, write(t, source)).Run(t.Context())
		wantPass(t, failures, err)
	}
}
