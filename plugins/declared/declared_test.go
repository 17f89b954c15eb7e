package declared_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/plugins/declared"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// script has two tools that run their argument as a script, one with json: true.
const script = `
		tools:
			plain: {arguments: {s: {type: string}}, run: [sh, -c, 'eval "$1"', sh, "{s}"]}
			json: {arguments: {s: {type: string}}, run: [sh, -c, 'eval "$1"', sh, "{s}"], json: true}`

func running(script string) string {
	arguments, _ := json.Marshal(map[string]string{"s": script})
	return string(arguments)
}

func TestTheManualsExample(t *testing.T) {
	check.Need(t, "python3")
	manual, err := os.ReadFile("../../docs/making-tools.md")
	check.Must(t, err)
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(string(manual)) }
	r := serveFile(t, find("(?s)```yaml\n(.*?)```")[1], func(c *host.Config) { c.Plugins[1].Grant.Unconfined = runtime.GOOS != "linux" })
	r.write("count.py", find("(?s)```python\n(.*?)```")[1])
	r.write("verse.txt", find(`echo '(.*)' > verse.txt`)[1])
	call := find(`call --config tools.yaml (\S+) '(.*)'\n +(.*)`)
	check.Equal(t, "the result", strings.ReplaceAll(r.call(call[1], call[2]).Text(), " ", ""), call[3])
	contains(t, "a failure", r.ask(call[1], `{"path": "gone"}`).Error, "exited with code 1", "FileNotFoundError")
}

func TestListing(t *testing.T) {
	r := serve(t, `tools: {stop: {description: Halt., readOnly: true, arguments: {z: {type: string}, a: {type: integer}}, required: z, run: [echo, "{z}", "{a}"]}}`)
	tools, err := r.client.Tools(t.Context())
	check.Must(t, err)
	check.Equal(t, "the declared tool", tools[0], host.Tool{
		Name: "p-stop", Description: "Halt.", Annotations: json.RawMessage(`{"readOnlyHint":true}`),
		InputSchema: json.RawMessage(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer"}},"required":["z"],"additionalProperties":false}`),
	})
	check.Equal(t, "the others", []string{tools[1].Name, tools[2].Name}, []string{"p-resume", "p-stopShell"})
	check.Equal(t, "stop without z", r.ask("p-stop", `{"z": ""}`).Error, `argument "z" is required`)
	check.Equal(t, "stopShell of no shell", r.ask("p-stopShell", `{"shellId": "none"}`).Code, "not_found")
}

func TestTheResultIsTheShellsReply(t *testing.T) {
	r := serve(t, script)
	got := r.ask("p-plain", running("cat; echo out; echo err >&2; exit 3"))
	check.Equal(t, "the reply", got, answer{ShellID: got.ShellID, Status: "error", Stdout: "out\n", Stderr: "err\n", ExitCode: 3})

	long := r.ask("p-plain", running("seq 100000"))
	contains(t, "the hint", long.Hint, "p-resume")
	check.Equal(t, "matches in the omitted part", r.ask("p-resume", long.shell(`, "search": "^50000$"`)).MatchCount, 1)
	check.Equal(t, "the last line", r.ask("p-resume", long.shell(`, "offset": -7`)).Stdout, "100000\n")
}

func TestStdoutIsTheResult(t *testing.T) {
	r := serve(t, script)
	for _, c := range []struct{ script, object, text string }{
		{script: `echo '{"n": 123456789012345678901234567890.10}'; echo log >&2`, object: `{"n": 123456789012345678901234567890.10}`},
		{script: `read -r line || exit; echo "$line"`, object: running(`read -r line || exit; echo "$line"`)},
		{script: `true`, object: `{}`},
		{script: `echo '[1, 2]'`, text: "[1, 2]\n"},
		{script: `echo '"a b"'`, text: "a b"},
		{script: `echo '{}'; echo '{}'`, text: "{}\n{}\n"},
		{script: `printf 'a\033[1m\rb'`, text: "a\033[1m\rb"},
		{script: `printf '{"a":"'; yes é€ | head -n 500000 | tr -d '\n'; printf '"}'`, object: `{"a":"` + strings.Repeat("é€", 500000) + `"}`},
	} {
		got := r.call("p-json", running(c.script))
		check.Equal(t, "isError of "+c.script, got.IsError, false)
		check.Equal(t, "whether it is an object: "+c.script, got.StructuredContent != nil, c.object != "")
		if text := got.Text(); text != c.object+c.text {
			t.Errorf("the result of %s is %.200q", c.script, text)
		}
	}
}

func TestFailuresOfAScript(t *testing.T) {
	r := serve(t, script)
	for _, c := range []struct{ script, code, want string }{
		{`echo '{}'; echo broken >&2; exit 3`, "failed", "the command exited with code 3: broken"},
		{`seq 100000 >&2; exit 1`, "failed", "99999\n100000"},
		{`kill -SEGV $$`, "failed", "died of SIGSEGV"},
		{`printf '"\377"'`, "failed", "not UTF-8"},
		{`head -c 9000000 /dev/zero | tr '\0' x`, "limit", "9000000 bytes of stdout"},
	} {
		got := r.ask("p-json", running(c.script))
		check.Equal(t, "the code of "+c.script, got.Code, c.code)
		contains(t, "the error of "+c.script, got.Error, c.want)
		check.Equal(t, "whether it names its shell", got.ShellID != "", true)
	}
	small := serve(t, script, func(c *host.Config) { c.Limits.OutputPerStream = 64 << 10 })
	check.Equal(t, "the code past outputPerStream", small.ask("p-json", running("seq 100000")).Code, "output_lost")
	check.Equal(t, "a result beside lost stderr", small.call("p-json", running("seq 100000 >&2; echo 1")).Text(), "1\n")
}

const untilGo = "; until [ -e go ]; do sleep 0.02; done; "

func TestResume(t *testing.T) {
	r := serve(t, "maxWait: 100ms"+script)
	plain := r.ask("p-plain", running("echo first"+untilGo+"echo last"))
	check.Equal(t, "the code", plain.Code, "unfinished")
	contains(t, "the error", plain.Error, plain.ShellID, "p-resume", "p-stop")
	check.Equal(t, "the hint, which would name a host function", plain.Hint, "")
	check.Equal(t, "the code of the next call", r.ask("p-resume", plain.shell("")).Code, "unfinished")
	object := r.call("p-json", running(`printf '{"a":'`+untilGo+"echo '1}'"))
	failure := r.call("p-json", running("echo early >&2"+untilGo+"exit 2"))
	long := r.ask("p-plain", running("seq 50000"+untilGo+"seq 50001 100000"))

	// A reload keeps the shells, and each keeps its kind of result though its tool has gone.
	_, err := r.host.Reload(t.Context(), r.config(fileOf("tools: {other: {run: [echo, new]}}")).Plugins)
	check.Must(t, err)
	check.Equal(t, "the new tool", r.ask("p-other", "{}").Stdout, "new\n")
	r.write("go", "")
	for range 2 {
		check.Equal(t, "stdout", r.ask("p-resume", plain.shell("")).Stdout, "first\nlast\n")
	}
	check.Equal(t, "the script's result", r.await(object).Text(), `{"a":1}`)
	contains(t, "the script's failure", r.await(failure).Text(), "exited with code 2: early")

	var all strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&all, i+1)
	}
	long = r.ask("p-resume", long.shell(""))
	check.Equal(t, "the number of gaps", len(long.Omitted), 1)
	gap := long.Omitted[0]
	shown := regexp.MustCompile(`\n?\[\.\.\. .*\]\n`).Split(long.Stdout, -1)
	check.Equal(t, "the head and the tail", shown, []string{strings.TrimSuffix(all.String()[:gap.Offset], "\n"), all.String()[gap.Offset+gap.Bytes:]})
}

func TestStop(t *testing.T) {
	r := serve(t, "maxWait: 100ms"+script)
	shell := r.ask("p-json", running("echo begun; touch begun"+untilGo))
	check.Eventually(t, "it has begun", func() bool { _, err := os.Stat(filepath.Join(r.workspace, "begun")); return err == nil })
	check.Eventually(t, "it has ended", func() bool { return r.ask("p-stop", shell.shell("")).Status == "terminated" })
	check.Equal(t, "its output", r.ask("p-stop", shell.shell("")).Stdout, "begun\n")
	contains(t, "what resume says", r.ask("p-resume", shell.shell("")).Error, "was terminated")
}

func TestTheEntrysOtherKeysApply(t *testing.T) {
	t.Setenv("PASSED", "yes")
	t.Setenv("WITHHELD", "no")
	r := serve(t, `
		deny: [echo no]
		ask: [echo maybe]
		passEnv: [PASSED]
		binPath: [bin]
		tools:
			echo: {arguments: {a: }, run: [echo, "{a}"]}
			byPath: {run: [./bin/own]}
			byName: {run: [own]}
			missing: {run: [no-such-program]}`)
	r.write("bin/own", "#!/bin/sh\necho $PASSED$WITHHELD")
	check.Equal(t, "by path", r.ask("p-byPath", "{}").Stdout, "yes\n")
	check.Equal(t, "by name", r.ask("p-byName", "{}").Stdout, "yes\n")
	check.Equal(t, "a missing program", r.ask("p-missing", "{}").Code, "spawn_failed")
	check.Equal(t, "a denied value", r.ask("p-echo", `{"a": "no"}`).Code, "denied")
	asked := r.ask("p-echo", `{"a": "maybe"}`)
	check.Equal(t, "a value to ask about", asked.Code, "approval_needed")
	check.Equal(t, "whether it names the question", asked.ApprovalID != "", true)
}

func TestConfinedUnlessTheEntrySaysOtherwise(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("confinement needs Linux")
	}
	const tools = "tools: {t: {run: [touch, made], json: true}}"
	refused := serveFile(t, "plugins: {p: {"+tools+"}}").ask("p-t", "{}")
	check.Equal(t, "the code", refused.Code, "failed")
	contains(t, "the hint", refused.Hint, "made")
	check.Equal(t, "with write", serveFile(t, "plugins: {p: {confine: {write: [.]}, "+tools+"}}").call("p-t", "{}").Text(), "{}")
}

func TestTheModuleNamesNoFolderOfItsBuild(t *testing.T) {
	for _, path := range regexp.MustCompile(`[\w./-]+\.rs`).FindAll(declared.Wasm(), -1) {
		if regexp.MustCompile(`registry/|rustlib/|/plugins/`).Match(path) {
			t.Errorf("the module names %s", path)
		}
	}
}

// BenchmarkCall shows what a declared tool adds to a start of the same program.
func BenchmarkCall(b *testing.B) {
	r := serveFile(b, `plugins: {shell: {allow: ["true"], confine: false}, p: {confine: false, tools: {plain: {run: ["true"]}, json: {run: ["true"], json: true}}}}`)
	for tool, arguments := range map[string]string{"shellStart": `{"argv": ["true"]}`, "p-plain": "{}", "p-json": "{}"} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				if result := r.call(tool, arguments); result.IsError {
					b.Fatal(result.Text())
				}
			}
		})
	}
}
