package sidebyside

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// repository returns a new git repository. It is not in /tmp, which sandboxes treat apart.
func repository(b *testing.B) string {
	root, err := os.MkdirTemp("/var/tmp", "sidebyside-")
	check.Must(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(root) })
	dir := filepath.Join(root, "project")
	check.Must(b, exec.Command("git", "init", "-q", dir).Run())
	return dir
}

// checkSandbox fails unless a line that run starts can write in dir but not beside it, and has a network of its own.
func checkSandbox(b *testing.B, dir string, run func(line string)) {
	network, err := os.Readlink("/proc/self/ns/net")
	check.Must(b, err)
	run(fmt.Sprintf(`touch inside && ! touch ../beside && n=$(readlink /proc/self/ns/net) && [ "$n" != '%s' ]`, network))
	check.Must(b, os.Remove(filepath.Join(dir, "inside")))
}

// sandboxRuntime returns functions that run a line through Anthropic's sandbox-runtime, and from the same process without it.
func sandboxRuntime(b *testing.B, peers, dir string) (sandboxed, unconfined func(line string)) {
	script, err := filepath.Abs("testdata/sandbox-runtime.mjs")
	check.Must(b, err)
	s := launchIn(b, dir, nil, filepath.Join(peers, "node/bin/node"), script, peers)
	runner := func(sandboxed bool) func(string) {
		return func(line string) {
			s.expect(s.call("run", object{"line": line, "sandboxed": sandboxed}), `"exitCode":0`)
		}
	}
	return runner(true), runner(false)
}

// BenchmarkSandboxedTrue has for its floor the same tool with its sandbox off.
func BenchmarkSandboxedTrue(b *testing.B) {
	compare := func(name string, rounds int, start func(b *testing.B, dir string) (sandboxed, unconfined func(string))) {
		b.Run(name, func(b *testing.B) {
			dir := repository(b)
			sandboxed, unconfined := start(b, dir)
			checkSandbox(b, dir, sandboxed)
			unconfined("touch ../beside")
			versus(b, rounds, func() { sandboxed("true") }, func() { unconfined("true") })
		})
	}
	compare("shellhost", 500, func(b *testing.B, dir string) (_, _ func(string)) {
		return warm(b, "--workspace", dir, "--sandbox").run, warm(b, "--workspace", dir).run
	})
	if peers := findPeers(b); peers != "" {
		compare("codex", 100, func(b *testing.B, dir string) (_, _ func(string)) {
			return codex(b, peers, dir, "workspaceWrite").run, codex(b, peers, dir, "dangerFullAccess").run
		})
		compare("sandbox-runtime", 100, func(b *testing.B, dir string) (_, _ func(string)) { return sandboxRuntime(b, peers, dir) })
	}
}

// BenchmarkSandboxedStartUp times a new host up to its first sandboxed result, for a user who has settings and stores.
func BenchmarkSandboxedStartUp(b *testing.B) {
	check.Need(b, "node")
	home := filepath.Dir(repository(b))
	check.Must(b, os.CopyFS(home, fstest.MapFS{
		".gitconfig":             {Data: []byte("[user]\nname = a\nemail = a@example.com\n")},
		".npmrc":                 {Data: []byte("update-notifier=false\n")},
		".cache/go-build/README": {},
		".cache/pip/selfcheck":   {},
		".cargo/registry/index":  {},
		".npm/_cacache/index":    {},
		"go/pkg/mod/cache/lock":  {},
	}))
	start := func(b *testing.B, dir string) contender {
		c := shellhost(b, []string{"HOME=" + home}, "--workspace", dir, "--sandbox")
		c.run("true")
		return c
	}
	for _, workspace := range []string{"known", "new"} {
		b.Run(workspace+"-workspace", func(b *testing.B) {
			dir := repository(b)
			c := start(b, dir)
			checkSandbox(b, dir, c.run)
			prepare := func() {
				c.close()
				if workspace == "new" {
					dir = repository(b)
				}
			}
			versusAfter(b, 21, prepare, func() { c = start(b, dir) }, spawner(b, "node", "-e", "0"))
		})
	}
}

// fileServer returns the URL of a proxy that answers the request in each tunnel itself, with
// size bytes. It sends at most rate of them in a second, unless that is 0.
func fileServer(b *testing.B, size, rate int) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	answer := func(conn *net.TCPConn) {
		defer conn.Close()
		if raw, err := conn.SyscallConn(); err == nil && rate > 0 {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_MAX_PACING_RATE, rate) })
		}
		in, piece := bufio.NewReader(conn), make([]byte, 1<<20)
		for _, header := range []string{"", fmt.Sprintf("Content-Length: %d\r\n", size)} {
			if _, err := http.ReadRequest(in); err != nil {
				return
			}
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s\r\n", header)
		}
		for range size / len(piece) {
			_, _ = conn.Write(piece) // curl fails if any is missing.
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn.(*net.TCPConn))
		}
	}()
	return "http://" + listener.Addr().String()
}

// BenchmarkSandboxedDownload has curl fetch through a tunnel, as it does for HTTPS. The floor's curl connects straight to the server.
func BenchmarkSandboxedDownload(b *testing.B) {
	check.Need(b, "curl")
	for _, link := range []struct {
		name       string
		size, rate int
	}{{"100Mbit", 8 << 20, 12.5e6}, {"1Gbit", 64 << 20, 125e6}, {"loopback", 1 << 30, 0}} {
		b.Run(link.name, func(b *testing.B) {
			const line = "curl -fsS --proxytunnel -o /dev/null http://files.test/"
			dir, env := repository(b), []string{"http_proxy=" + fileServer(b, link.size, link.rate)}
			env = append(env, "https"+env[0][len("http"):])
			sandboxed, direct := shellhost(b, env, "--workspace", dir, "--sandbox", "--allow-net", "files.test"), shellhost(b, env, "--workspace", dir)
			checkSandbox(b, dir, sandboxed.run)
			direct.run("true")
			versus(b, 7, func() { sandboxed.run(line) }, func() { direct.run(line) })
		})
	}
}

// BenchmarkFirstSandboxedBuild compiles and links a small web server whose dependencies the user has
// built before. Each sandboxed build is the first command of a new sandbox, and so pays for setting it up.
func BenchmarkFirstSandboxedBuild(b *testing.B) {
	const rounds, line = 7, "go build -o server ."
	project := func() string {
		dir := repository(b)
		check.Must(b, os.WriteFile(dir+"/go.mod", []byte("module server\n\ngo 1.22\n"), 0o600))
		check.Must(b, os.WriteFile(dir+"/main.go", []byte(`package main; import "net/http"; func main() { panic(http.ListenAndServe("localhost:0", nil)) }`), 0o600))
		return dir
	}
	start := func(flags ...string) contender {
		c := shellhost(b, nil, append(flags, "--workspace", project())...)
		c.call("tools/list", object{})
		return c
	}
	filling := start()
	filling.run("go telemetry off")
	for reply := filling.tool("shellStart", object{"command": line}, "shellId"); !completed(reply); {
		reply = filling.tool("shellMessage", object{"shellId": shellID(reply), "timeout": 50000}, "shellId")
	}
	var inside, outside []contender
	for range rounds {
		inside, outside = append(inside, start("--sandbox")), append(outside, start())
	}
	next := func(hosts []contender) func() {
		return func() {
			if len(hosts) == 0 {
				b.Fatal("run this with -benchtime 1x")
			}
			hosts[0].run(line)
			hosts = hosts[1:]
		}
	}
	versus(b, rounds, next(inside), next(outside))
}

func completed(reply []byte) bool { return capture(`"completed":(\w+)`, reply) == "true" }

// BenchmarkIdleSandbox reports the share of one core that the host, its holder and its supervisors use, with the idle shells.
func BenchmarkIdleSandbox(b *testing.B) {
	for _, shells := range []int{0, 1, 50} {
		b.Run(fmt.Sprint(shells, "-shells"), func(b *testing.B) {
			config := write(b, "each.yaml", "limits: {runningShells: 100}\nplugins: {shell: {eachShell: {memory: 2GiB, processes: 500}}}")
			dir := repository(b)
			c := warm(b, "--workspace", dir, "--sandbox", "--config", config)
			checkSandbox(b, dir, c.run)
			for range shells {
				c.begin("sleep 600")
			}
			time.Sleep(3 * time.Second) // to let it settle
			_, descendants := family(c.cmd.Process.Pid)
			used := func() (total time.Duration) {
				for _, pid := range append(descendants, c.cmd.Process.Pid) {
					// This is the clock that clock_getcpuclockid(3) gives. /proc counts only whole ticks.
					var now unix.Timespec
					check.Must(b, unix.ClockGettime(int32(^pid<<3|2), &now))
					total += time.Duration(now.Nano())
				}
				return total
			}
			for b.Loop() {
				before, began := used(), time.Now()
				time.Sleep(10 * time.Second)
				b.ReportMetric(100*float64(used()-before)/float64(time.Since(began)), "%-of-a-core")
			}
		})
	}
}
