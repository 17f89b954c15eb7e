package sidebyside

import (
	"encoding/base64"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A contender is a running tool that can be given the same work as the others.
type contender struct {
	*server
	// run runs a line to its end.
	run func(line string)
	// begin starts a line, and returns a function that has it echo "x".
	begin func(line string) (echo func())
	// slow means that an echo or a gigabyte takes it seconds, so one round must do.
	slow bool
}

// forEach runs a benchmark on shellhost and, if $PEERS has them, on the peers.
func forEach(b *testing.B, run func(b *testing.B, start func() contender)) {
	binary()
	b.Run("shellhost", func(b *testing.B) { run(b, func() contender { return shellhost(b, nil) }) })
	if peers := findPeers(b); peers != "" {
		b.Run("codex", func(b *testing.B) { run(b, func() contender { return codex(b, peers, scratch, "dangerFullAccess") }) })
		b.Run("desktop-commander", func(b *testing.B) { run(b, func() contender { return desktopCommander(b, peers) }) })
	}
}

// findPeers returns the folder in which the peers are installed, or "".
func findPeers(b *testing.B) string {
	peers := os.Getenv("PEERS")
	if peers == "" {
		return ""
	}
	interfaces, err := net.Interfaces()
	check.Must(b, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			b.Fatal("the peers must have no network but loopback; run this through ./with-peers")
		}
	}
	return peers
}

func write(b *testing.B, name, text string) string {
	path := filepath.Join(scratch, name)
	check.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
	check.Must(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func capture(pattern string, text []byte) string {
	return string(regexp.MustCompile(pattern).FindSubmatch(text)[1])
}

func shellID(result []byte) string { return capture(`"shellId":"([^"]+)"`, result) }

// shellhost is unconfined unless the flags have --sandbox.
func shellhost(b *testing.B, env []string, flags ...string) contender {
	s := launch(b, env, append([]string{binary(), "serve", "--sandbox=false"}, flags...)...).stateless()
	return contender{
		server: s,
		run:    func(line string) { s.tool("shellStart", object{"command": line, "timeout": 50000}, `"exitCode":0`) },
		begin: func(line string) func() {
			id := shellID(s.tool("shellStart", object{"command": line, "timeout": 0}, `"running"`))
			return func() { s.tool("shellMessage", object{"shellId": id, "stdin": "x"}, `"stdout":"x\n"`) }
		},
	}
}

// codex runs the native binary, not its Node wrapper. Its commands run in dir, under a sandbox policy.
func codex(b *testing.B, peers, dir, policy string) contender {
	paths, _ := filepath.Glob(filepath.Join(peers, "node_modules/@openai/codex-*/vendor/*/bin/codex"))
	if len(paths) != 1 {
		b.Fatalf("found these Codex binaries: %q", paths)
	}
	write(b, ".codex/config.toml", "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[feedback]\nenabled = false\n")
	s := launchIn(b, dir, nil, paths[0], "app-server")
	s.call("initialize", object{"clientInfo": object{"name": "bench", "version": "1"}})
	s.write(object{"method": "initialized"})
	command := func(line string) object {
		return object{"command": []string{"bash", "-c", line}, "cwd": dir, "sandboxPolicy": object{"type": policy}, "disableTimeout": true}
	}
	return contender{
		server: s,
		run:    func(line string) { s.expect(s.call("command/exec", command(line)), `"exitCode":0`) },
		begin: func(line string) func() {
			params := command("echo; " + line)
			params["processId"] = "p"
			params["streamStdin"] = true
			params["streamStdoutStderr"] = true
			isOutput := func(m message) bool { return m.Method == "command/exec/outputDelta" }
			s.send("command/exec", params)
			s.await(isOutput)
			return func() {
				s.send("command/exec/write", object{"processId": "p", "deltaBase64": base64.StdEncoding.EncodeToString([]byte("x\n"))})
				s.await(isOutput)
			}
		},
	}
}

func desktopCommander(b *testing.B, peers string) contender {
	s := launch(b, []string{"DESKTOP_COMMANDER_DISABLE_TELEMETRY=1"},
		filepath.Join(peers, "node/bin/node"), filepath.Join(peers, "node_modules/@wonderwhy-er/desktop-commander/dist/index.js"), "--no-onboarding").initialize()
	start := func(line string, timeout int) []byte {
		return s.tool("start_process", object{"command": line, "timeout_ms": timeout}, "Process started")
	}
	return contender{
		server: s,
		slow:   true,
		run:    func(line string) { start(line, 50000) },
		begin: func(line string) func() {
			pid, _ := strconv.Atoi(capture(`PID (\d+)`, start(line, 100)))
			return func() { s.tool("interact_with_process", object{"pid": pid, "input": "x"}, `\nx`) }
		},
	}
}
