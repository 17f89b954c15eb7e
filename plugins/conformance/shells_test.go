package conformance

import (
	"encoding/base64"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func testLifeCycle(t *testing.T, k kit) {
	p := k.open(t)
	equal(t, p.ok("list", nil), object{"processes": []any{}, "count": 0, "total": 0})

	includes(t, p.ok("start", object{"argv": []string{"sh", "-c", "echo out; echo err >&2"}}), object{
		"mode": "sync", "status": "completed", "completed": true, "exitCode": 0, "stdout": "out\n", "stderr": "err\n",
	})
	includes(t, p.ok("start", object{"command": "exit 3"}), object{"status": "error", "exitCode": 3, "error": nil})

	asking := p.ok("start", object{"command": `read -r line; echo "got $line"`, "timeout": 0})
	includes(t, asking, object{"mode": "async", "status": "running", "completed": false, "exitCode": nil})
	includes(t, p.ok("message", object{"shellId": asking["shellId"], "stdin": "é"}), object{"stdout": "got é\n", "exitCode": 0})

	id := p.ok("start", object{"argv": []string{"sleep", "600"}, "timeout": 0})["shellId"]
	running := p.ok("list", object{"status": "running"})["processes"].([]any)
	if len(running) != 1 {
		t.Fatalf("running shells: %v, want one", running)
	}
	includes(t, running[0], object{"id": id, "status": "running", "command": "sleep 600", "plugin": "kit"})
	includes(t, p.ok("message", object{"shellId": id, "terminate": true}), object{
		"status": "terminated", "signaled": true, "signal": "SIGTERM", "exitCode": nil,
	})
	includes(t, p.ok("list", nil), object{"count": 4, "total": 4})
}

func testRefusals(t *testing.T, k kit) {
	p := k.open(t)
	for _, tool := range []string{"start", "run"} {
		p.refused(tool, nil, "invalid", "command")
		p.refused(tool, object{"command": "forbidden fruit"}, "denied", "forbidden")
		p.refused(tool, object{"command": strings.Repeat("x", 130<<10)}, "limit", "command")
		if got := p.refused(tool, object{"argv": "no-such-prögram"}, "spawn_failed", "no-such-prögram"); got["shellId"] == nil {
			t.Errorf("%s lost the refusal's shellId: %v", tool, got)
		}
	}
	p.refused("message", object{"shellId": "nobody"}, "not_found", "")
	p.refused("resume", object{"shellId": "nobody"}, "not_found", "")
}

func testText(t *testing.T, k kit) {
	p := k.open(t)
	const text = "é 日本語 😀 \"\\ \u2028 a\x00b\n"
	for format, want := range map[string]object{
		"raw":    {"stdout": text},
		"text":   {"stdout": strings.ReplaceAll(text, "\x00", "\uFFFD"), "binary": true},
		"base64": {"stdout": base64.StdEncoding.EncodeToString([]byte(text))},
	} {
		includes(t, p.ok("start", object{"command": "cat", "stdin": text, "format": format}), want)
	}
}

func testRun(t *testing.T, k kit) {
	p := k.open(t)
	out, errs := p.noise("out", 5<<20+1), p.noise("err", 1<<20+2)
	equal(t, p.ok("run", object{"command": "cat err >&2 & cat out; wait; exit 4"}), summary("error", 4, out, errs))
	equal(t, p.ok("run", object{"command": "cat"}), summary("completed", 0, "", ""))
	equal(t, p.ok("run", object{"command": "kill -KILL $$"}), summary("error", -1, "", ""))

	// Neither the request's timeout nor its format may cost any output.
	input := strings.Repeat("é\x00\r\x1b[0m😀\n", 100_000)
	equal(t, p.ok("run", object{"command": "cat", "stdin": input, "timeout": 0, "format": "text"}), summary("completed", 0, input, ""))
}

func testRunInLittleMemory(t *testing.T, k kit) {
	p := k.open(t, func(c *host.Config) { c.Plugins[0].Memory = 96 << 20 })
	out := p.noise("out", 12<<20)
	equal(t, p.ok("run", object{"command": "cat out"}), summary("completed", 0, out, ""))
}

func testResume(t *testing.T, k kit) {
	p := k.open(t, shortCalls)
	out := p.noise("out", 2<<20+5)
	id := p.refused("run", object{"command": "cat out; echo early >&2;" + gate + "echo late; exit 2"}, "unfinished", "")["shellId"]
	equal(t, p.refused("resume", object{"shellId": id}, "unfinished", "")["shellId"], id)
	p.finish(id)
	equal(t, p.ok("resume", object{"shellId": id}), summary("error", 2, out+"late\n", "early\n"))
}

func testGap(t *testing.T, k kit) {
	small := func(c *host.Config) { c.Limits.OutputPerStream = 64 << 10 }
	p := k.open(t, small)
	p.refused("run", object{"command": "head -c 3000000 /dev/zero; sleep 600"}, "output_lost", "outputPerStream")
	includes(t, p.ok("list", object{"status": "running"}), object{"count": 0})

	p = k.open(t, small, shortCalls)
	id := p.refused("run", object{"command": gate + "head -c 3000000 /dev/zero >&2"}, "unfinished", "")["shellId"]
	p.finish(id)
	p.refused("resume", object{"shellId": id}, "output_lost", "outputPerStream")
}

func shortCalls(c *host.Config) { c.Limits.MaxWait = 100 * time.Millisecond }

// gate pauses a command until finish.
const gate = "until [ -e open ]; do sleep 0.02; done;"

func (p plugin) finish(id any) {
	p.t.Helper()
	check.Must(p.t, os.WriteFile(filepath.Join(p.workspace, "open"), nil, 0o600))
	shell, ok := p.client.Tracker().Get(id.(string))
	if !ok {
		p.t.Fatalf("no shell %v", id)
	}
	<-shell.Done()
}

// noise writes a file of arbitrary bytes, and returns them.
func (p plugin) noise(name string, size int) string {
	p.t.Helper()
	data := make([]byte, size)
	_, err := rand.NewChaCha8([32]byte{name[0]}).Read(data)
	check.Must(p.t, err)
	check.Must(p.t, os.WriteFile(filepath.Join(p.workspace, name), data, 0o600))
	return string(data)
}

func summary(status string, exitCode int, stdout, stderr string) object {
	digest := func(data string) object {
		hash := fnv.New32a()
		hash.Write([]byte(data))
		return object{"bytes": len(data), "fnv": hash.Sum32()}
	}
	return object{"status": status, "exitCode": exitCode, "stdout": digest(stdout), "stderr": digest(stderr)}
}
