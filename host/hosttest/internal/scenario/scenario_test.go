package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// module passes its tools' arguments straight to the host functions.
const module = "../../../../plugins/shell/shell.wasm"

var cacheDir string

func TestMain(m *testing.M) {
	var err error
	if cacheDir, err = os.MkdirTemp("", "scenario-cache-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(cacheDir)
	m.Run()
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	check.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, path string) *File {
	t.Helper()
	f, err := Load(path, module)
	check.Must(t, err)
	f.Setup.Host.CacheDir = cacheDir
	return f
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func wantPass(t *testing.T, failures []script.Failure, err error) {
	t.Helper()
	if err != nil || len(failures) > 0 {
		t.Fatal(failures, err)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const command = "steps:\n- call: a\n  commands:\n  - run: b\n"
	const question = "steps:\n- call: a\n  questions:\n  - "
	for source, want := range map[string]string{
		"":                                                         "1: a scenario needs steps",
		"- call: a":                                                "1: a scenario must be keys with values",
		"version: 2\nacts: []":                                     "1: this scenario has version 2, and this shellhost reads up to 1",
		"steps:\n\t- call: a":                                      "2: YAML does not allow tabs",
		"steps:\n  call: a":                                        "2: steps must be a list",
		"steps:\n- call: a\n  reslut: {}":                          `3: unknown key "reslut" in a step; did you mean "result"?`,
		"steps:\n- result: {}":                                     "2: a step needs call",
		"steps:\n- call: a\n  arguments: [1]":                      "3: arguments must be keys with values",
		"steps:\n- wait: 5":                                        `2: "5" is not a duration`,
		"steps:\n- wait: 5s\n  call: a":                            "2: wait is a step of its own",
		"plugin:\n  alow: [a]\n" + command:                         `2: unknown key "alow"; did you mean "allow"?`,
		"plugin:\n  from: absent.yaml\n" + command:                 "2: cannot read the configuration",
		"plugin:\n  path: a.wasm\n" + command:                      "2: a scenario has no path",
		"files:\n  ../a: b\n" + command:                            `2: "../a" is not a relative path inside the workspace`,
		"real: true\n" + command:                                   "5: a scenario with real: true runs real programs",
		question + "{run: b}":                                      "4: a question needs the answer once, always, no or nobody",
		question + "{run: b, answer: yes}":                         `4: a question needs the answer once, always, no or nobody, not "yes"`,
		question + "{answer: once}":                                "4: a question needs either run",
		question + "{run: b, unconfined: true, answer: always}":    "4: an unconfined command can be allowed only once",
		question + "{destination: 'a:1', answer: once}":            "4: scripted processes connect to nothing",
		"real: true\n" + question + "{destination: a, answer: no}": "5: a destination is a host and a port",
		command + "    script: [{exit: 0, reading: true}]":         "5: reading goes with an action that blocks",
		command + "    exit: 256":                                  "5: exit must be a whole number from 0 to 255",
		command + "    stdout: {a: 1}":                             `5: unknown key "a" in bytes (put JSON text in quotes)`,
		command + "    stdout: {base64: '!'}":                      "5: illegal base64",
		command + "    stdout: {file: absent}":                     "5: open absent",
		command + "    ignore: [SIGFOO]":                           `5: "SIGFOO" is not a signal`,
		command + "    ignore: [kill]":                             "5: no process survives SIGKILL",
		command + "    script: [{exit: 0, sleep: 1s}]":             "5: an action has one key",
		command + "    script: [{hang: true}]\n    exit: 0":        "6: exit can never happen: it comes after hang",
	} {
		_, err := parse("s.yaml", []byte(source), module)
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml:"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q:\n got %v\nwant s.yaml:%s...", source, err, want)
		}
	}
}

const stale = `# Kept.
plugin: {allow: [greet]}
steps:
  - call: shellStart
    arguments: {command: greet}
    commands:
      - run: greet
        stdout: |
          hello
    includes:
      shellId: <any> # any will do
      # The greeting.
      stdout: goodbye # in English

  # This one is refused.
  - call: shellStart
    arguments: {command: other}
    includes: {code: denied}
  - call: listShells
    arguments: {status: running}
`

func TestUpdate(t *testing.T) {
	fresh := strings.NewReplacer(
		"goodbye", `"hello\n"`,
		"{code: denied}\n", "{code: denied}\n    isError: true\n",
		"{status: running}\n", "{status: running}\n    result: {processes: [], count: 0, total: 0}\n",
	).Replace(stale)
	for name, saveAs := range map[string]func(string) string{
		"unix":    func(s string) string { return s },
		"windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, saveAs(stale))
			failures, err := load(t, path).Run(t.Context())
			if err != nil || len(failures) != 2 || failures[0].Where != path+":4" || failures[1].Where != path+":16" ||
				!strings.Contains(failures[0].Message, "-stdout: goodbye\n+stdout: \"hello\\n\"") {
				t.Fatal(failures, err)
			}
			for _, wantChange := range []bool{true, false} {
				changed, failures, err := load(t, path).Update(t.Context())
				wantPass(t, failures, err)
				if changed != wantChange {
					t.Errorf("changed is %v", changed)
				}
				wantFile(t, path, saveAs(fresh))
			}
		})
	}
}

func TestUpdateKeepsAScenarioWithTheWrongCommand(t *testing.T) {
	source := strings.Replace(stale, "run: greet", "run: wave", 1)
	path := write(t, source)
	changed, failures, err := load(t, path).Update(t.Context())
	if err != nil || changed || len(failures) != 1 || failures[0].Where != path+":7" {
		t.Error(changed, failures, err)
	}
	wantFile(t, path, source)
}

func TestRealScenarioLeavesNothingBehind(t *testing.T) {
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	f := load(t, write(t, `{plugin: {allow: ["true"]}, real: true, steps: [{call: shellStart, arguments: {command: "true"}}]}`))
	f.Setup.Host.CacheDir = ""
	dir := t.TempDir()
	for _, name := range []string{"TMPDIR", "XDG_CACHE_HOME"} {
		t.Setenv(name, dir)
	}
	failures, err := f.Run(t.Context())
	wantPass(t, failures, err)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Error(left, err)
	}
}

// The manual's examples are the format's specification.
func TestScenariosInTheManualParse(t *testing.T) {
	var manual []byte
	for _, page := range []string{"testing.md", "scenarios.md"} {
		text, err := os.ReadFile("../../../../docs/" + page)
		check.Must(t, err)
		manual = append(manual, text...)
	}
	parsed := 0
	for _, block := range strings.Split(string(manual), "```yaml\n")[1:] {
		block, _, _ = strings.Cut(block, "```")
		if strings.Contains(block, "steps:") {
			// From there, ../shellhost.yaml exists.
			if _, err := parse("../../../../plugins/gotest/scenarios/example.yaml", []byte(block), module); err != nil {
				t.Error(err)
			}
			parsed++
		}
	}
	if parsed == 0 {
		t.Error("found no examples")
	}
}
