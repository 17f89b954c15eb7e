package sidebyside

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const gigabyte = "head -c 1000000000 /dev/zero"

// versus times work and its floor in turns, and reports their medians. Run it with -benchtime 1x.
func versus(b *testing.B, rounds int, work, floor func()) {
	versusAfter(b, rounds, func() {}, work, floor)
}

// versusAfter begins each round with prepare, which is not timed.
func versusAfter(b *testing.B, rounds int, prepare, work, floor func()) {
	var times [2][]time.Duration
	for b.Loop() {
		for range rounds {
			prepare()
			for i, f := range []func(){work, floor} {
				began := time.Now()
				f()
				times[i] = append(times[i], time.Since(began))
			}
		}
	}
	ours, theirs := median(times[0]), median(times[1])
	b.ReportMetric(ours, "ns/op")
	b.ReportMetric(theirs, "floor-ns")
	b.ReportMetric(ours/theirs, "x-floor")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

func (c contender) rounds(n int) int {
	if c.slow {
		return 1
	}
	return n
}

// spawner returns a function that runs a program as cheaply as Go can.
func spawner(b *testing.B, argv ...string) func() {
	path, err := exec.LookPath(argv[0])
	check.Must(b, err)
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	check.Must(b, err)
	b.Cleanup(func() { _ = null.Close() })
	attr := &syscall.ProcAttr{Dir: scratch, Env: environment(), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}}
	return func() {
		pid, err := syscall.ForkExec(path, argv, attr)
		check.Must(b, err)
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil || status != 0 {
			b.Fatalf("%q: %v, status %d", argv, err, status)
		}
	}
}

// warm returns a shellhost that has loaded its plugin, and so filled the cache.
func warm(b *testing.B, flags ...string) contender {
	c := shellhost(b, nil, flags...)
	c.run("true")
	return c
}

func BenchmarkTrue(b *testing.B) {
	forEach(b, func(b *testing.B, start func() contender) {
		ping, c, spawn := pinger(b), start(), spawner(b, "bash", "-c", "true")
		versus(b, 500, func() { c.run("true") }, func() { spawn(); ping() })
	})
}

func BenchmarkLineThroughCat(b *testing.B) {
	forEach(b, func(b *testing.B, start func() contender) {
		ping, c := pinger(b), start()
		versus(b, c.rounds(1000), c.begin("cat"), ping)
	})
}

func BenchmarkFullReply(b *testing.B) {
	forEach(b, func(b *testing.B, start func() contender) {
		c := start()
		versus(b, 200, func() { c.run("seq 20000") }, spawner(b, "bash", "-c", "seq 20000 >/dev/null"))
	})
}

func BenchmarkGigabyte(b *testing.B) {
	forEach(b, func(b *testing.B, start func() contender) {
		c := start()
		c.run("true")
		versus(b, c.rounds(7), func() { c.run(gigabyte) }, spawner(b, "bash", "-c", gigabyte+" | cat >/dev/null"))
		b.ReportMetric(c.mebibytes("VmHWM"), "peak-MiB")
	})
}

func BenchmarkStartUp(b *testing.B) {
	check.Need(b, "node")
	forEach(b, func(b *testing.B, start func() contender) {
		first := start()
		first.run("true")
		versus(b, 9, func() { start().run("true") }, spawner(b, "node", "-e", "0"))
		time.Sleep(time.Second) // to let it settle
		b.ReportMetric(first.mebibytes("VmRSS"), "idle-MiB")
	})
}

func BenchmarkColdStart(b *testing.B) {
	check.Need(b, "node")
	binary()
	versus(b, 9, func() { shellhost(b, []string{"XDG_CACHE_HOME=" + b.TempDir()}).run("true") }, spawner(b, "node", "-e", "0"))
}

// BenchmarkLargePlugin times initialize on an empty cache, with a Go plugin to compile. The floor waits for its tools.
func BenchmarkLargePlugin(b *testing.B) {
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", scratch+"/large.wasm", "../../../../../plugins/gotest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	check.Must(b, build.Run())
	argv := []string{binary(), "serve", "--sandbox=false", "--config", write(b, "large.yaml", "plugins: {large: {path: large.wasm}}")}
	var s *server
	versus(b, 3, func() { s = launch(b, []string{"XDG_CACHE_HOME=" + b.TempDir()}, argv...).initialize() }, func() { s.call("tools/list", object{}) })
}

func BenchmarkWaitingCalls(b *testing.B) {
	const calls = 200
	for b.Loop() {
		c := warm(b)
		time.Sleep(time.Second) // to let it settle
		idle := c.mebibytes("VmRSS")
		for range calls {
			c.send("tools/call", object{"name": "shellStart", "arguments": object{"command": "sleep 600", "timeout": 50000}})
		}
		check.Eventually(b, "every call waits", func() bool { children, _ := family(c.cmd.Process.Pid); return len(children) >= calls })
		b.ReportMetric((c.mebibytes("VmRSS")-idle)/calls, "MiB-each")
	}
}

// crowded returns a shellhost with 1,000 idle shells.
func crowded(b *testing.B) contender {
	c := warm(b, "--config", write(b, "crowded.yaml", "limits: {runningShells: 2000}"))
	for range 1000 {
		c.begin("sleep 600")
	}
	return c
}

func BenchmarkBesideAThousandShells(b *testing.B) {
	busy, empty := crowded(b), warm(b)
	versus(b, 500, func() { busy.run("true") }, func() { empty.run("true") })
}

func BenchmarkSearch(b *testing.B) {
	c := warm(b)
	c.run("{ seq -f 'request %.0f served without any trouble at all' 2000000 | head -c 67108850; echo FAILED here; } > text")
	id := shellID(c.tool("shellStart", object{"command": "cat text"}, `"exitCode":0`))
	// grep stops at the first match if its output is /dev/null.
	grep := exec.Command("grep", "-c", "FAILED", "text")
	versus(b, 21, func() { c.tool("shellMessage", object{"shellId": id, "search": "FAILED"}, `"matchCount":1`) }, func() {
		out, err := (&exec.Cmd{Path: grep.Path, Args: grep.Args, Dir: scratch, Env: environment()}).Output()
		check.Must(b, err)
		c.expect(out, "1\n")
	})
}

// BenchmarkTrueInASession has for its floor the same command in none.
func BenchmarkTrueInASession(b *testing.B) {
	c := warm(b)
	inSession := func(line, want string) {
		c.tool("shellStart", object{"command": line, "session": "s", "timeout": 50000}, want)
	}
	inSession("export A=kept", `"exitCode":0`)
	versus(b, 500, func() { inSession("true", `"exitCode":0`) }, func() { c.run("true") })
	inSession("echo $A", `"stdout":"kept\n"`)
}
