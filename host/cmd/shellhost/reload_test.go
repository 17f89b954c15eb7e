package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/plugins/shell"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// renamed returns the built-in plugin with a word of four letters in place of the "list" of listShells.
func renamed(word string) string {
	return string(bytes.ReplaceAll(shell.Wasm(), []byte("listShells"), []byte(word+"Shells")))
}

func (s *served) tools() (names []string) {
	s.Helper()
	var result struct{ Tools []struct{ Name string } }
	s.send("tools/list", fields{})
	s.result(&result)
	for _, tool := range result.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (s *served) offers(want ...string) {
	s.Helper()
	s.contains("the list of tools", strings.Join(s.tools(), " "), want...)
}

func TestReloadKeepsShellsAndListsTheStale(t *testing.T) {
	r := newUser(t, "") // The default file appears after the start.
	s := r.serveListening()
	kept, stale := s.background("cat"), s.background("sort")
	r.put(r.dir+"/p.wasm", renamed("read"))
	r.configure(fmt.Sprintf("plugins: {shell: {deny: [sort]}, p: {path: %s/p.wasm}}", r.dir))
	out := r.output("reload")
	r.contains("the output", out, r.configFile(), "shell, p", stale, "denies sort")
	if strings.Contains(out, kept) {
		t.Errorf("a shell that is still allowed is listed:\n%s", out)
	}
	s.offers("p-readShells")
	check.Eventually(r, "the client is told", func() bool { return s.tools() != nil && slices.Contains(s.heard, "notifications/tools/list_changed") })
	s.refusal(abi.CodeDenied, "shellMessage", fields{"shellId": stale, "stdin": "x"})
	check.Equal(r, "the kept shell's stdout", s.call("shellMessage", fields{"shellId": kept, "stdin": "here", "waitFor": "here\n"}).Stdout, "here\n")

	r.put(r.dir+"/p.wasm", renamed("show"))
	r.output("reload")
	s.offers("p-showShells")
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	r := newUser(t, "plugins: {shell: {deny: [id]}}")
	s := r.serveListening()
	r.put(r.dir+"/cut.wasm", renamed("read")[:100])
	for config, why := range map[string]string{
		"plugins: {shell: {alow: []}}":                            "alow",
		"plugins: {shell: {}, p: {path: gone.wasm}}":              "gone.wasm",
		"plugins: {shell: {}, p: {path: " + r.dir + "/cut.wasm}}": "cut.wasm",
	} {
		r.configure(config)
		r.fails(why, "reload")
		s.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})
	}
	check.Must(r, os.Remove(r.configFile()))
	r.fails("is gone", "reload")
	s.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})
}

func TestReloadTakesTheHostsOfOneFile(t *testing.T) {
	r := newUser(t, "plugins: {shell: {}}")
	r.put(r.dir+"/own.yaml", "plugins: {shell: {}}")
	check.Must(r, os.Symlink("own.yaml", r.dir+"/link.yaml"))
	usual, own := r.serveListening(), r.serveListening("--config", "own.yaml")
	piped := r.start(r.program("bash", "-c", "exec shellhost serve --sandbox=false --config <(echo 'plugins: {shell: {deny: [id]}}')")).shakeHands()
	r.configure("plugins: {shell: {deny: [id]}}")
	r.put(r.dir+"/own.yaml", "plugins: {shell: {deny: [id]}}")
	check.Eventually(r, "all three listen", func() bool { return len(r.sockets()) == 3 })

	r.output("reload", "--config", "link.yaml")
	usual.runs("id")
	own.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})

	// A pipe would now read as empty, and so as no rules. That failure stops no other host.
	r.fails("cannot be read again", "reload")
	usual.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})
	piped.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})
}

func TestReloadAppliesMaxWaitAndNamesWhatNeedsARestart(t *testing.T) {
	r := newUser(t, "limits: {maxWait: 1h}")
	s := r.serveListening()
	s.runs("true")
	r.configure(`{workspace: /, shell: sh, login: true, limits: {maxWait: 10ms, runningShells: 1}, clients: {a: {tokenEnv: A_TOKEN}}}`)
	for range 2 {
		_, stderr, code := r.run("reload")
		check.Equal(r, "the exit code", code, 0)
		r.contains("the warning", stderr, "until a restart: clients, limits.runningShells, login, shell, workspace\n")
	}
	check.Equal(r, "the status", s.call("shellStart", fields{"command": "sleep 600", "timeout": 3_000_000}).Status, abi.StatusRunning)

	r.configure("plugins: {shell: {}}")
	_, stderr, _ := r.run("reload")
	check.Equal(r, "the warning", stderr, "")
	s.runs("sleep 0.1")
}

func TestWatchReloadsModulesAndNothingElse(t *testing.T) {
	r := newUser(t, "")
	free, pinned := r.dir+"/free.wasm", r.dir+"/pinned.wasm"
	r.put(free, renamed("list"))
	r.put(pinned, renamed("list"))
	entries := fmt.Sprintf("free: {path: %s}, pinned: {path: %s, sha256: '%x'}", free, pinned, sha256.Sum256(shell.Wasm()))
	r.configure("plugins: {shell: {deny: [id]}, " + entries + "}")
	s := r.serveListening("--watch")
	log, cat := r.record(s.stderr), s.background("cat")
	r.configure("plugins: {shell: {}, " + entries + "}")

	r.put(pinned, renamed("evil"))
	log.await(1, "not the pinned")
	r.put(free, renamed("half")[:200])
	log.await(1, `the old one stays" plugin=free`)
	s.offers("free-listShells", "pinned-listShells")

	// The pinned module's file is still wrong, which must not stop the other.
	r.put(free+".new", renamed("move"))
	check.Must(r, os.Rename(free+".new", free))
	log.await(1, "reloaded a module")
	s.offers("free-moveShells", "pinned-listShells")
	s.refusal(abi.CodeDenied, "shellStart", fields{"command": "id"})
	for _, tool := range []string{"free-moveShells", "pinned-listShells"} {
		var result struct{ IsError bool }
		s.send("tools/call", fields{"name": tool})
		s.result(&result)
		check.Equal(r, "whether "+tool+" fails", result.IsError, false)
	}
	check.Equal(r, "the kept shell's stdout", s.call("shellMessage", fields{"shellId": cat, "stdin": "here", "waitFor": "here\n"}).Stdout, "here\n")

	// A plugin that a reload adds is watched too.
	r.configure("plugins: {added: {path: " + pinned + "}}")
	r.output("reload")
	r.put(pinned, renamed("last"))
	log.await(2, "reloaded a module")
	s.offers("added-lastShells")
}

func TestAnHTTPHostReloadsAndWatches(t *testing.T) {
	const token = "0123456789abcdef"
	r := newUser(t, "", "SHELLHOST_TOKEN="+token)
	_, url := r.serveHTTP("--watch")
	offers := func(tool string) bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`))
		check.Must(r, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response, err := http.DefaultClient.Do(request)
		check.Must(r, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check.Must(r, err)
		return bytes.Contains(body, []byte(tool))
	}
	module := filepath.Join(r.dir, "p.wasm")
	r.put(module, renamed("read"))
	r.configure("plugins: {p: {path: " + module + "}}")
	check.Eventually(r, "a reload adds the plugin", func() bool { return r.output("reload") != "" })
	check.Equal(r, "whether the tool is offered", offers("p-readShells"), true)
	r.put(module, renamed("show"))
	check.Eventually(r, "the new module is served", func() bool { return offers("p-showShells") })
}
