//go:build polyglot

package devserver_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/plugins/internal/build"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// server answers with how its two writes went, of which the grant allows the first.
const server = `
const write = (path) => { try { require("fs").writeFileSync(path, ""); return "ok" } catch (e) { return e.code } };
require("http").createServer((request, response) => {
  console.log("served", request.url);
  response.end(write("node_modules/cache") + " " + write("server.js"));
}).listen(%d, "127.0.0.1");
`

func TestDevserver(t *testing.T) {
	module, cache := build.AssemblyScript(t, "devserver", "devserver", "devserver.wasm"), t.TempDir()
	scratch := hosttest.Host(func(c *host.Config) { c.CacheDir = cache })
	hosttest.Scenarios(t, module, "scenarios", scratch)

	port := freePort(t)
	p := hosttest.Load(t, module, hosttest.ConfigFile("shellhost.yaml"), hosttest.Real(), scratch,
		hosttest.Plugin(func(p *host.Plugin) { p.Config["port"] = strconv.Itoa(port) }),
		hosttest.Files(map[string]string{
			"package.json":  `{"scripts": {"dev": "node server.js"}}`,
			".npmrc":        "update-notifier=false\nloglevel=silent\n",
			"server.js":     fmt.Sprintf(server, port),
			"node_modules/": "",
		}))

	for i, tool := range []string{"start", "restart"} {
		shell := fmt.Sprintf("<shell%d>", i+1)
		p.Want(p.Call(tool, nil), map[string]any{"state": "ready", "shellId": shell, "port": port})
		if body, err := get(port, tool); err != nil || body != "ok EACCES" {
			t.Fatalf("after %s the server said %q, %v; want ok EACCES", tool, body, err)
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
