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
	"sync/atomic"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestADaysWork(t *testing.T) {
	t.Parallel()
	for _, home := range []string{"warm", "empty"} {
		t.Run(home, func(t *testing.T) {
			t.Parallel()
			d := newDeveloper(t)
			wantDownloads := []string{"fresh", "stored"}
			if home == "warm" {
				d.warmUp(t)
				wantDownloads = []string{"fresh"}
			}
			before := d.homeFiles(t)
			project := d.newProject(t, "project")

			a := d.startAgent(t, project)
			a.run(t, "git switch -c topic", "topic")
			for _, tool := range tools {
				t.Run(tool.name, func(t *testing.T) {
					d.take()
					for _, step := range tool.steps {
						a.run(t, "cd "+tool.name+" && "+step.line, step.want)
					}
					downloads, credentials := d.take()
					check.Equal(t, "downloads", downloads, wantDownloads)
					check.Equal(t, "credentials sent from inside", credentials, nil)
				})
			}
			t.Run("dev server", func(t *testing.T) { serveAndFetch(t, a) })
			t.Run("tmux", func(t *testing.T) { typeIntoTmux(t, a) })
			t.Run("git", func(t *testing.T) { commitStashAndRebase(t, a) })
			t.Run("the token", func(t *testing.T) { // Every reply is searched for it.
				a.run(t, "cat ~/.npmrc ~/.yarnrc.yml ~/.m2/settings.xml && env", "registry=http://npm.test/")
			})
			check.Must(t, a.Close())

			t.Run("the next day", func(t *testing.T) {
				d.startAgent(t, project).run(t, "go-fresh && npm-stored", "number 40")
			})
			check.Equal(t, "the home folder", d.homeFiles(t), before)
			check.Equal(t, "the repository", d.outside(t, project, "git fsck --no-dangling && git status -sb && git log --format=%s"),
				"## topic\n M .gitignore\nAdd dependencies\nAdd notes\nBegin\n")
			check.Equal(t, "the files that the tools added", strings.Fields(d.outside(t, project, "git diff --name-only --diff-filter=A HEAD~ HEAD")), lockFiles)
			// pnpm refuses a node_modules that was filled from a store at another path.
			d.outside(t, project, "cd pnpm && pnpm remove fresh")
		})
	}
}

// warmUp fills the stores, by working on an earlier project.
func (d *developer) warmUp(t *testing.T) {
	earlier := d.newProject(t, "earlier")
	for _, tool := range tools {
		d.outside(t, filepath.Join(earlier, tool.name), tool.warmUp)
	}
	_, credentials := d.take()
	check.Equal(t, "npm has sent its token from outside", slices.Contains(credentials, "Bearer "+token), true)
}

var portsTried atomic.Int32

// freePort returns one below those that the kernel hands out, so that no connection takes it meanwhile.
func freePort(t *testing.T) (port int) {
	check.Eventually(t, "a port is free", func() bool {
		port = 20000 + os.Getpid()%1000*10 + int(portsTried.Add(1))
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && listener.Close() == nil
	})
	return port
}

// typeIntoTmux reaches one server from several commands.
func typeIntoTmux(t *testing.T, a agent) {
	a.run(t, "tmux new-session -d -s work sh && tmux list-sessions", "work: 1 windows")
	a.run(t, "tmux send-keys -t work 'echo sum $((40 + 2)); tmux wait-for -S typed' Enter && tmux wait-for typed", "")
	a.run(t, "until tmux capture-pane -p -t work | grep 'sum 42'; do :; done", "sum 42")
	a.run(t, "tmux kill-session -t work", "")
}

func serveAndFetch(t *testing.T, a agent) {
	port := freePort(t)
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
