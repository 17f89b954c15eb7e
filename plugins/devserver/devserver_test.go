//go:build polyglot

package devserver_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/build"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// server does as common ones do: it makes a folder in the project, and quits when its input ends.
// It answers with how two writes went, of which the grant allows the first.
const server = `
const fs = require("fs");
const mkdir = (path) => { try { fs.mkdirSync(path, {recursive: true}); return "ok" } catch { return "refused" } };
process.stdin.on("end", () => process.exit()).resume();
fs.appendFileSync("starts", "x");
require("http").createServer((request, response) => {
  console.log("served", request.url);
  response.end(mkdir(".next") + " " + mkdir(".vscode/new"));
}).listen(%d, "127.0.0.1");
`

func project(port int) map[string]string {
	return map[string]string{
		"package.json":       `{"scripts": {"dev": "node server.js"}}`,
		".npmrc":             "update-notifier=false\nloglevel=silent\n",
		".vscode/tasks.json": "{}",
		"server.js":          fmt.Sprintf(server, port),
	}
}

func TestDevserver(t *testing.T) {
	module, cache := build.AssemblyScript(t, "devserver", "devserver", "devserver.wasm"), t.TempDir()
	scratch := hosttest.Host(func(c *host.Config) { c.CacheDir = cache })
	hosttest.Scenarios(t, module, "scenarios", scratch)

	t.Run("a day", func(t *testing.T) { testDay(t, module, scratch) })
	t.Run("every port", func(t *testing.T) { testEveryPortIsPublished(t, module, scratch) })
	t.Run("starts at once", func(t *testing.T) { testStartsAtOnce(t, module, cache) })
}

func testDay(t *testing.T, module string, scratch hosttest.Option) {
	port := freePort(t)
	p := hosttest.Load(t, module, hosttest.ConfigFile("shellhost.yaml"), hosttest.Real(), scratch, hosttest.Files(project(port)))

	for i, tool := range []string{"start", "restart"} {
		shell := fmt.Sprintf("<shell%d>", i+1)
		p.Want(p.Call(tool, nil), map[string]any{"state": "ready", "shellId": shell, "port": port})
		if body, err := get(port, tool); err != nil || body != "ok refused" {
			t.Fatalf("after %s the server said %q, %v; want ok refused", tool, body, err)
		}
		p.Want(p.Call("logs", map[string]string{"waitFor": `served .*\n`}),
			map[string]any{"state": "running", "shellId": shell, "stdout": "served /" + tool + "\n", "matched": true})
		p.Want(p.Call("logs", nil), map[string]any{"state": "running", "shellId": shell})
	}

	if got := p.Call("stop", nil); got.IsError {
		t.Fatal(got.Text())
	}
	p.Want(p.Call("logs", nil), `{"state": "stopped", "shellId": "<shell2>"}`)
	if _, err := get(port, ""); err == nil {
		t.Error("the server still answers after stop")
	}
}

// twoPorts says that it is up before it listens, and opens its second port when the first is asked for /more.
const twoPorts = `
const serve = (port, then) => require("http").createServer((request, response) => {
  if (request.url == "/more") serve(%[2]d, () => response.end("opened"));
  else response.end(String(port));
}).listen(port, "127.0.0.1", then);
console.log("up");
setTimeout(() => serve(%[1]d), 100);
`

func testEveryPortIsPublished(t *testing.T, module string, scratch hosttest.Option) {
	first, second := freePort(t), freePort(t)
	files := project(first)
	files["server.js"] = fmt.Sprintf(twoPorts, first, second)
	byOutput := hosttest.Plugin(func(p *host.Plugin) { p.Config["ready"] = "up" })
	p := hosttest.Load(t, module, hosttest.ConfigFile("shellhost.yaml"), hosttest.Real(), scratch, hosttest.Files(files), byOutput)

	p.Want(p.Call("start", nil), map[string]any{"state": "ready", "shellId": "<shell1>", "stdout": "up\n", "port": first})
	body, err := get(first, "more")
	check.Must(t, err)
	check.Equal(t, "the first port's answer", body, "opened")

	p.Call("logs", nil)
	body, err = get(second, "")
	check.Must(t, err)
	check.Equal(t, "the second port's answer", body, strconv.Itoa(second))
	p.Call("stop", nil)
}

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func get(port int, path string) (string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d/%s", port, path))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func testStartsAtOnce(t *testing.T, module, cache string) {
	port, workspace := freePort(t), t.TempDir()
	for name, text := range project(port) {
		path := filepath.Join(workspace, name)
		check.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check.Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	plugin := host.Plugin{
		Name: "devserver", Path: module,
		Grant:  host.Grant{Allow: []string{"npm run dev *"}, Stdin: true, Confine: &host.Confine{Loopback: true, Write: []string{"."}}},
		Config: map[string]string{"command": "npm run dev", "port": strconv.Itoa(port)},
	}
	h, err := host.New(t.Context(), host.Config{Workspace: workspace, CacheDir: cache, Plugins: []host.Plugin{plugin}})
	check.Must(t, err)
	defer h.Close()
	client, err := h.Client("agent", host.ClientOptions{})
	check.Must(t, err)
	call := func(tool, want string) {
		if got, err := client.Call(t.Context(), "devserver-"+tool, nil); err != nil {
			t.Error(err)
		} else if !strings.Contains(got.Text(), want) {
			t.Errorf("%s said %s; want %s", tool, got.Text(), want)
		}
	}
	started := func(want int) {
		t.Helper()
		starts, err := os.ReadFile(filepath.Join(workspace, "starts"))
		check.Must(t, err)
		check.Equal(t, "servers started", len(starts), want)
	}

	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { call("start", `"state":"ready"`) })
	}
	calls.Wait()
	started(1)

	// The server of the earlier settings is neither taken for the new one nor joined by it.
	plugin.Config = map[string]string{"command": "npm run dev -- --new"}
	_, err = h.Reload(t.Context(), []host.Plugin{plugin})
	check.Must(t, err)
	call("start", "call restart")
	call("restart", fmt.Sprintf(`"port":%d`, port))
	started(2)
}
