package scenario

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestRecord(t *testing.T) {
	const source = `plugin: {allow: ["*"]}
files: {sub/a: ""}
steps:
  # Output that is no text.
  - call: shellStart
    arguments: {command: printf '\377'; exit 3, cwd: sub}
    includes: {exitCode: 3}
  - call: shellStart
    arguments: {command: read name; echo $name in $PWD; read more, timeout: 0}
    includes: {status: running}
  - call: shellMessage
    arguments: {shellId: <shell2>, stdin: ann, waitFor: "in .*\n"}
    includes: {stdout: ""}
  - call: shellStart
    arguments: {argv: [sleep, "600"], timeout: 0}
    includes: {status: running}
  - call: shellMessage
    arguments: {shellId: <shell3>, terminate: true}
    includes: {signal: SIGTERM}
`
	path := write(t, source)
	failures, err := load(t, path).Record(t.Context(), "")
	wantPass(t, failures, err)

	recorded := load(t, path)
	var got [][]script.Action
	for _, step := range recorded.steps {
		for _, c := range step.commands {
			var actions []script.Action
			for _, a := range c.WrittenOut().Actions {
				a.Where = ""
				a.Reading = nil
				if a.Verb != script.Sleep { // the pace is the machine's
					actions = append(actions, a)
				}
			}
			got = append(got, actions)
		}
	}
	want := [][]script.Action{
		{{Verb: script.Stdout, Data: "\xff"}, {Verb: script.Exit, Number: 3}},
		{{Verb: script.Stdin, Data: "ann\n"}, {Verb: script.Stdout, Data: "ann in <workspace>\n"}, {Verb: script.Hang}},
		{{Verb: script.Signal, Signal: 15}, {Verb: script.Die, Signal: 15}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, part := range []string{"  # Output that is no text.\n", "cwd: sub\n", `{stdout: "ann in <workspace>\n"}`, "leftRunning: [<shell2>]\n"} {
		if !strings.Contains(string(recorded.source), part) {
			t.Errorf("no %q in\n%s", part, recorded.source)
		}
	}
}

// The recorder is a Spawn hook, but must do what a host without one would.
func TestRecordRunsNothingOfALineWithAMissingProgram(t *testing.T) {
	path := write(t, `plugin: {allow: [touch *, no-such-program], confine: false}
steps: [{call: shellStart, arguments: {command: touch made; no-such-program}, includes: {code: none}}]
`)
	workspace := t.TempDir()
	failures, err := load(t, path).Record(t.Context(), workspace)
	wantPass(t, failures, err)
	check.Equal(t, "the failure", load(t, path).steps[0].commands[0].Fail, "cannot run no-such-program: not found in PATH")
	made, err := os.ReadDir(workspace)
	check.Must(t, err)
	check.Equal(t, "the number of files made", len(made), 0)
}

// record records a scenario, replays the file, and returns its text.
func record(t *testing.T, source string) string {
	t.Helper()
	path := write(t, source)
	failures, err := load(t, path).Record(t.Context(), "")
	recorded := load(t, path)
	if err == nil && len(failures) == 0 {
		failures, err = recorded.Run(t.Context())
	}
	if err != nil || len(failures) > 0 {
		t.Fatalf("%v %v\n%s", failures, err, recorded.source)
	}
	return string(recorded.source)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

func TestRecordingsOfRacesPassTheirReplay(t *testing.T) {
	for name, steps := range map[string]string{
		"two streams against waitFor": `
- {call: shellStart, arguments: {command: 'echo a >&2 & echo ready; wait; echo b >&2', waitFor: ready}}
- {call: shellMessage, arguments: {shellId: <shell1>}}`,
		"output against a timeout": `
- {call: shellStart, arguments: {command: 'for i in $(seq 9); do echo $i; echo $i >&2; sleep 0.00$i; done', timeout: 20}}
- {call: shellMessage, arguments: {shellId: <shell1>}}
- {call: listShells}`,
		"pieces against maxOutput": `
- {call: shellStart, arguments: {command: 'seq 3000 >&2 & seq 3000; wait', maxOutput: 300, overflow: keep}}
- {call: shellMessage, arguments: {shellId: <shell1>, maxOutput: 300}}`,
		"an exit against input, a signal and killAfter": `
- {call: shellStart, arguments: {command: sleep 0.01, timeout: 10, killAfter: 20}}
- {call: shellMessage, arguments: {shellId: <shell1>, stdin: unread, signal: INT}}`,
		"two exits": `
- {call: shellStart, arguments: {command: sleep 0.04, timeout: 0}}
- {call: shellStart, arguments: {command: sleep 0.03, timeout: 0}}
- {call: shellMessage, arguments: {shellIds: [<shell1>, <shell2>]}}
- {call: listShells}`,
		"a reader that is never answered": `
- {call: shellStart, arguments: {command: 'printf "? "; read -t 0.03 a; trap "echo hit" INT; read b; read c'}}
- {wait: 30ms}
- {call: shellMessage, arguments: {shellId: <shell1>, signal: INT, timeout: 30}}`,
		"a terminal": `
- {call: shellStart, arguments: {command: 'cat; cat', tty: true, timeout: 5}}
- {call: shellMessage, arguments: {shellId: <shell1>, stdin: one, closeStdin: true, timeout: 20}}
- {call: shellMessage, arguments: {shellId: <shell1>, stdin: two, waitFor: two}}
- {call: shellMessage, arguments: {shellId: <shell1>, terminate: true, grace: 10}}`,
		"a path in two pieces": `
- {call: shellStart, arguments: {command: 'printf %s "${PWD:0:25}"; sleep 0.012; echo "${PWD:25}"; exec sleep 9', waitFor: '\n'}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for range 15 {
				record(t, "plugin: {allow: ['*']}\nsteps:"+steps+"\n")
			}
		})
	}
}

func TestARecordingHasWhatTheProgramDid(t *testing.T) {
	recorded := record(t, `plugin: {allow: ["*"]}
steps:
  - call: shellStart
    arguments: {command: 'echo a >&2; sleep 0.05; echo b; echo c >&2; exit 2'}
  - call: shellStart
    arguments: {command: 'read a; echo "$a$a"; read b', tty: true}
  - call: shellMessage
    arguments: {shellId: <shell2>, stdin: hi, waitFor: 'hi\n'}
    includes: {stdout: ""}
`)
	wantParts(t, recorded, "        stdout: \"b\\n\"\n        stderr: |\n          a\n          c\n        exit: 2\n", "waitingForInput: true", "echoes: true", "hihi")
	if strings.Contains(recorded, "hint") {
		t.Errorf("the words of a hint were recorded:\n%s", recorded)
	}
}

func TestRecordConfinesAsTheGrantSays(t *testing.T) {
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	recorded := record(t, `plugin: {allow: [touch *], confine: {ask: true}}
steps:
  - {call: shellStart, arguments: {command: touch a}, includes: {exitCode: 9}}
  - call: shellStart
    arguments: {command: touch b, unconfined: true}
    questions: [{run: touch b, unconfined: true, answer: once}]
    includes: {status: unknown}
`)
	wantParts(t, recorded, "{exitCode: 1}", "{status: completed}")
}

func TestRecordRunsNothingThatTheScenarioHasNotAgreedTo(t *testing.T) {
	const source = `plugin: {allow: ["*"], ask: [touch]}
steps:
  - call: shellStart
    arguments: {command: touch made}
  - call: shellStart
    arguments: {command: ls}
    questions: [{run: ls, answer: once}]
    includes: {stdout: unknown}
`
	recorded := record(t, source)
	wantParts(t, recorded, "answer: nobody", "code: approval_needed", "approvalId: <approval1>", `{stdout: ""}`)
	check.Equal(t, "the number of steps with questions", strings.Count(recorded, "questions:"), 1)
	wantParts(t, record(t, strings.Replace(recorded, "answer: nobody", "answer: once # by hand", 1)), "answer: once # by hand", `{stdout: "made\n"}`)
}

func TestARecordedCommandCanWriteWhereThePluginIsToldTo(t *testing.T) {
	for name, grant := range map[string]string{"open": `"*"`, "closed": "[tee *, cat *]"} {
		t.Run(name, func(t *testing.T) {
			if _, err := tracker.Unstable.ConfinementSupport(); err != nil && name == "closed" {
				t.Skip(err)
			}
			path := write(t, "plugin: {stdin: true, allow: "+grant+`}
steps:
  - call: folders
  - {call: start, arguments: {argv: [tee, <tmp>/note], stdinContent: kept}}
  - {call: start, arguments: {argv: [cat, <tmp>/note]}}
`)
			f, err := Load(path, "../../../testdata/notifier.wasm")
			check.Must(t, err)
			f.Setup.Host.CacheDir = cacheDir
			failures, err := f.Record(t.Context(), "")
			wantPass(t, failures, err)
			text, err := os.ReadFile(path)
			check.Must(t, err)
			wantParts(t, string(text), "tmp: <tmp>", "run: cat <tmp>/note\n        stdout: kept\n        exit: 0")
		})
	}
}
