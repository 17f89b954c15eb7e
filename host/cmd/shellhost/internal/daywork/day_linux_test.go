//go:build polyglot

package daywork

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A step is a line to run in a tool's folder, and what it must print.
type step struct{ line, want string }

// tools has, for each folder of the project, the line that fills a home's store, and the day's steps.
var tools = []struct {
	name, warmUp string
	steps        []step
}{
	{"go", "rm main*.go && go get example.com/stored && go build testing testing/internal/testdeps", []step{
		{"go get example.com/stored example.com/fresh", "added example.com/fresh v1.0.0"},
		{"go build && ./app", "42"},
		{"go test -vet=off", "PASS"},
	}},
	{"npm", "npm install stored", []step{
		{"npm install stored fresh", "added 2 packages"},
		{"npm run build && cat dist/sum", "42"},
		{"npm test", "pass 1"},
	}},
	{"pip", "/usr/bin/python3 -m venv .venv && .venv/bin/pip install stored", []step{
		{"/usr/bin/python3 -m venv .venv && .venv/bin/pip install stored fresh", "Successfully installed"},
		{".venv/bin/python -m zipapp app && .venv/bin/python app.pyz", "42"},
		{".venv/bin/python -m unittest", "Ran 1 test"},
	}},
	{"cargo", "cargo add stored@1 && cargo fetch", []step{
		{"cargo add stored@1 fresh@1", "Adding fresh"},
		{"cargo build && target/debug/app", "42"},
		{"cargo test", "1 passed"},
	}},
}

// newProject makes a git repository whose programs lack their dependencies.
func (d *developer) newProject(t *testing.T, name string) string {
	dir := filepath.Join(d.root, name)
	check.Must(t, os.CopyFS(dir, files{
		".gitignore": "/go/app\nnode_modules\ndist\n.venv\n__pycache__\n*.pyz\ntarget\n",

		"go/go.mod":       "module app\n\ngo 1.22\n",
		"go/main.go":      `package main; import ("example.com/fresh"; "example.com/stored"); var sum = stored.Number() + fresh.Number(); func main() { println(sum) }`,
		"go/main_test.go": `package main; import "testing"; func TestSum(t *testing.T) { if t.TempDir(); sum != 42 { t.Error(sum) } }`,

		"npm/package.json": `{"name": "app", "scripts": {"build": "mkdir -p dist && node -p 'require(\"./sum\")' > dist/sum", "test": "node --test", "dev": "node server.js"}}`,
		"npm/sum.js":       `module.exports = require("stored").number() + require("fresh").number()`,
		"npm/sum.test.js":  `require("node:test")("sum", () => require("node:assert").equal(require("./sum"), 42))`,
		"npm/server.js":    `require("node:http").createServer((_, reply) => reply.end("sum " + require("./sum"))).listen(process.argv[2], "localhost")`,

		"pip/app/__main__.py": "import fresh, stored\nprint(stored.number() + fresh.number())\n",
		"pip/test_sum.py":     "import fresh, stored, unittest\nclass Sum(unittest.TestCase):\n  def test(self): self.assertEqual(stored.number() + fresh.number(), 42)\n",

		"cargo/Cargo.toml":         "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"cargo/.cargo/config.toml": "source.crates-io.replace-with = \"mock\"\nsource.mock.registry = \"sparse+http://" + d.local + "/index/\"\n",
		"cargo/src/main.rs":        `fn sum() -> i32 { stored::number() + fresh::number() } fn main() { println!("{}", sum()) } #[test] fn adds() { assert_eq!(sum(), 42) }`,
	}.fs()))
	d.outside(t, dir, "git init -q -b main && git add . && git commit -qm Begin")
	return dir
}

func TestADaysWork(t *testing.T) {
	binary, path := binary(t), toolPath(t)
	for _, home := range []string{"warm", "empty"} {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			d := newDeveloper(t, path)
			var wantDownloads []string
			for _, tool := range tools {
				wantDownloads = append(wantDownloads, tool.name+" fresh")
				if home == "warm" {
					d.outside(t, filepath.Join(d.newProject(t, "earlier-"+tool.name), tool.name), tool.warmUp)
				} else {
					wantDownloads = append(wantDownloads, tool.name+" stored")
				}
			}
			_, credentials := d.take()
			check.Equal(t, "npm has sent its token from outside", slices.Contains(credentials, "Bearer "+npmToken), home == "warm")
			before, project := d.homeFiles(t), d.newProject(t, "project")

			a := d.startAgent(t, binary, project)
			a.run(t, "git switch -c topic", "topic")
			for _, tool := range tools {
				t.Run(tool.name, func(t *testing.T) {
					for _, step := range tool.steps {
						a.run(t, "cd "+tool.name+" && "+step.line, step.want)
					}
				})
			}
			t.Run("dev server", func(t *testing.T) { serveAndFetch(t, a) })
			t.Run("git", func(t *testing.T) { commitStashAndRebase(t, a) })
			t.Run("the token", func(t *testing.T) {
				_, out := a.finish(t, `cat ~/.npmrc "$(npm config get userconfig)"; env`) // Every reply is searched for it.
				check.Equal(t, "the .npmrc is refused", strings.Contains(out, ".npmrc: Permission denied"), true)
				check.Equal(t, "its copy names the registry", strings.Contains(out, "registry=http://npm.test/"), true)
			})
			check.Must(t, a.Close())

			downloads, credentials := d.take()
			check.Equal(t, "downloads", slices.Compact(slices.Sorted(slices.Values(downloads))), slices.Sorted(slices.Values(wantDownloads)))
			check.Equal(t, "credentials sent from inside", credentials, nil)
			check.Equal(t, "the home folder", d.homeFiles(t), before)
			check.Equal(t, "the repository", d.outside(t, project, "git fsck --no-dangling && git status -sb && git log --format=%s"),
				"## topic\n M .gitignore\nAdd dependencies\nAdd notes\nBegin\n")
		})
	}
}

func serveAndFetch(t *testing.T, a agent) {
	// The port is below those that the kernel hands out, so that no connection takes it meanwhile.
	var listener net.Listener
	port := 20000 + os.Getpid()%5000 + len(t.Name())*100
	check.Eventually(t, "a port is free", func() bool {
		port++
		listener, _ = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return listener != nil
	})
	check.Must(t, listener.Close())
	url := fmt.Sprintf("http://localhost:%d/", port)

	start := abi.StartRequest{Command: fmt.Sprint("cd npm && npm run dev ", port)}
	start.WaitForPort, start.Timeout = port, new(check.Patience.Milliseconds())
	server := a.call(t, "shellStart", start)
	if !server.Matched || server.Hint != "" {
		t.Fatalf("the server does not listen: %+v", server)
	}
	a.run(t, "curl -fsS "+url, "sum 42")
	a.run(t, `node -e 'fetch("`+url+`").then(reply => reply.text()).then(console.log)'`, "sum 42")

	browser := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: check.Patience}
	fetch := func() string {
		reply, err := browser.Get(url)
		if err != nil {
			return err.Error()
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return string(body)
	}
	check.Equal(t, "the page, from outside", fetch(), "sum 42")
	a.call(t, "shellMessage", abi.MessageRequest{ShellID: server.ShellID, Terminate: true})
	check.Eventually(t, "the port is closed outside", func() bool { return strings.Contains(fetch(), "connection refused") })
}

func commitStashAndRebase(t *testing.T, a agent) {
	for _, step := range []step{
		{"git add . && git commit -m 'Add dependencies'", "go/go.sum"},
		{"echo '*.log' >> .gitignore && git stash", "Saved working directory"},
		{"git switch main && echo notes > NOTES && git add NOTES && git commit -m 'Add notes'", "1 file changed"},
		{"git switch topic && git rebase main", "Successfully rebased"},
		{"git stash pop", "modified:   .gitignore"},
	} {
		a.run(t, step.line, step.want)
	}
}
