//go:build interop

package main

import (
	"encoding/json"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const interopToken = "interop-0123456789abcdef"

// TestForeignClients drives the command with MCP clients that others wrote,
// installed from the versions that testdata/interop pins.
func TestForeignClients(t *testing.T) {
	r := newRig(t, "SHELLHOST_TOKEN="+interopToken)
	check.Must(r, os.CopyFS(r.dir, os.DirFS("testdata/interop")))
	// These have the user's environment, which says where the registries are.
	for _, step := range [][]string{
		{"npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--cache", t.TempDir()},
		{"node", "node_modules/.bin/tsc"},
		{"python3", "-m", "venv", "venv"},
		{"venv/bin/pip", "install", "--quiet", "--no-cache-dir", "--no-compile", "--only-binary", ":all:", "-r", "requirements.txt"},
		{"venv/bin/ruff", "check", "ask.py"},
		{"venv/bin/mypy", "--strict", "ask.py"},
	} {
		cmd := exec.CommandContext(t.Context(), step[0], step[1:]...)
		cmd.Dir = r.dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", step, err, out)
		}
	}
	_, endpoint := r.serveHTTP("--config", "ask.yaml")

	for sdk, client := range map[string][]string{"typescript": {"node", "ask.mjs"}, "python": {"venv/bin/python", "ask.py"}} {
		for transport, target := range map[string][]string{"stdio": {"shellhost", "serve", "--sandbox=false", "--config", "ask.yaml"}, "http": {endpoint}} {
			for _, revision := range []string{"2025-11-25", "2026-07-28"} {
				t.Run(path.Join("questions", sdk, transport, revision), func(t *testing.T) {
					if out, err := r.program(client[0], append([]string{client[1], revision}, target...)...).CombinedOutput(); err != nil {
						t.Errorf("%v\n%s", err, out)
					}
				})
			}
		}
	}

	node := func(t *testing.T, dir string, args ...string) []byte {
		t.Helper()
		cmd := r.program("node", args...)
		cmd.Dir = filepath.Join(r.dir, dir)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("node %v: %v\n%s", args, err, out)
		}
		return out
	}

	for transport, target := range map[string][]string{
		"stdio": {"shellhost", "serve", "--sandbox=false"},
		"http":  {endpoint, "--header", "Authorization: Bearer " + interopToken},
	} {
		t.Run("sdk/"+transport, func(t *testing.T) { node(t, ".", "client.js", target[0]) })

		t.Run("inspector/"+transport, func(t *testing.T) {
			inspect := func(into any, args ...string) {
				// It finds its own package.json only from this folder.
				out := node(t, "node_modules/@modelcontextprotocol/inspector-cli/build", append(append([]string{"index.js"}, target...), args...)...)
				if err := json.Unmarshal(out, into); err != nil {
					t.Fatalf("%v in:\n%s", err, out)
				}
			}
			var list struct{ Tools []struct{ Name string } }
			inspect(&list, "--method", "tools/list")
			if len(list.Tools) != 3 {
				t.Errorf("listed %+v", list)
			}
			var result struct{ StructuredContent abi.ShellReply }
			inspect(&result, "--method", "tools/call", "--tool-name", "shellStart", "--tool-arg", "command=echo hi", "timeout=50000")
			if result.StructuredContent.Stdout != "hi\n" {
				t.Errorf("got %+v", result)
			}
		})
	}

	// The conformance suite cannot send a token. The proxy adds one, and leaves
	// Host and Origin for the host to judge.
	target, err := url.Parse(endpoint)
	check.Must(r, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL = target
		p.Out.Host = p.In.Host
		p.Out.Header.Set("Authorization", "Bearer "+interopToken)
	}})
	defer proxy.Close()
	// The other scenarios need tools, prompts or resources of the suite's own, or optional capabilities.
	for _, scenario := range []string{"server-initialize", "ping", "logging-set-level", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		t.Run("conformance/"+scenario, func(t *testing.T) {
			out := node(t, ".", "node_modules/.bin/conformance", "server", "--url", proxy.URL+"/mcp", "--scenario", scenario)
			if !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`).Match(out) {
				t.Errorf("%s", out)
			}
		})
	}
}
