//go:build polyglot

package daywork

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const npmToken = "not-a-real-token"

// binary returns the command under test. A user who cannot read the source is given it in SHELLHOST_BINARY.
func binary(t *testing.T) string {
	if path := os.Getenv("SHELLHOST_BINARY"); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "shellhost")
	if out, err := exec.Command("go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

// toolPath returns a PATH whose programs work with any home folder, as the stand-ins of version managers do not.
func toolPath(t *testing.T) string {
	check.Need(t, "go", "node", "npm", "rustc", "cargo", "git", "curl", "/usr/bin/python3")
	ask := func(argv ...string) string {
		out, err := exec.Command(argv[0], argv[1:]...).Output()
		check.Must(t, err)
		return strings.TrimSpace(string(out))
	}
	return strings.Join([]string{
		ask("go", "env", "GOROOT") + "/bin", ask("rustc", "--print", "sysroot") + "/bin", filepath.Dir(ask("node", "-p", "process.execPath")), "/usr/bin", "/bin",
	}, ":")
}

// A developer has a home folder whose settings name the registries, but which has no stores yet.
type developer struct {
	*registries
	root, home string
	env        []string
}

func newDeveloper(t *testing.T, path string) *developer {
	// A real home is not in /tmp, which the sandbox treats apart.
	root, err := os.MkdirTemp("/var/tmp", "daywork-")
	check.Must(t, err)
	d := &developer{registries: newRegistries(t), root: root, home: root + "/home"}
	d.env = []string{"PATH=" + path, "HOME=" + d.home, "LANG=C.UTF-8", "SHELL=/bin/bash", "http_proxy=" + d.proxy, "https_proxy=" + d.proxy, "no_proxy=localhost"}
	// Most of the test's time goes on compiling Go's standard library, which this hastens.
	d.env = append(d.env, "GOGC=800", "GOFLAGS='-gcflags=all=-N -l -dwarf=false'")
	t.Cleanup(func() { d.outside(t, "/", "chmod -R u+rwX "+root+" && rm -r "+root) }) // Go's modules are read-only.
	check.Must(t, os.CopyFS(d.home, files{
		".gitconfig":           "[user]\nname = Developer\nemail = developer@example.com\n",
		".config/go/env":       "GOPROXY=http://go.test\nGOSUMDB=off\nGOTOOLCHAIN=local\n",
		".npmrc":               "registry=http://npm.test/\n//npm.test/:_authToken=" + npmToken + "\naudit=false\nupdate-notifier=false\n",
		".config/pip/pip.conf": "[global]\nindex-url = http://" + d.local + "/simple\ntrusted-host = localhost\ndisable-pip-version-check = true\n",
	}.fs()))
	// Go's telemetry starts a process that would write to the home folder at a time of its own.
	d.outside(t, root, "go telemetry off")
	return d
}

// outside runs a line as the developer would, with no shellhost.
func (d *developer) outside(t *testing.T, dir, line string) string {
	t.Helper()
	cmd := exec.Command("bash", "-c", line)
	cmd.Dir = dir
	cmd.Env = d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("outside, %s: %v: %s", line, err, out)
	}
	return string(out)
}

// homeFiles describes all in the home folder, but for shellhost's own cache and the folder that contains it.
func (d *developer) homeFiles(t *testing.T) map[string]string {
	all := map[string]string{}
	home := os.DirFS(d.home)
	check.Must(t, fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".cache/shellhost" {
			return fs.SkipDir
		} else if err != nil || name == "." || name == ".cache" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = fs.ReadFile(home, name)
		}
		all[name] = fmt.Sprintf("%v %v %.8x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return all
}

// An agent is the client of a sandboxed host.
type agent struct{ *mcp.ClientSession }

func (d *developer) startAgent(t *testing.T, binary, workspace string) agent {
	cmd := exec.Command(binary, "serve", "--sandbox", "--allow-net", "go.test", "--allow-net", "npm.test", "--allow-net", d.local)
	log, err := os.Create(filepath.Join(d.root, "log"))
	check.Must(t, err)
	defer log.Close()
	cmd.Dir = workspace
	cmd.Env = d.env
	cmd.Stderr = log
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); t.Failed() || strings.Contains(string(text), "WARN") {
			t.Errorf("the host's log:\n%s", text)
		}
	})
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd, TerminateDuration: check.Patience}, nil)
	check.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return agent{session}
}

func (a agent) call(t *testing.T, tool string, request any) (reply abi.ShellReply) {
	t.Helper()
	result, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: request})
	check.Must(t, err)
	text, err := json.Marshal(result.Content)
	check.Must(t, err)
	if result.IsError || strings.Contains(string(text), npmToken) {
		t.Fatalf("%s %+v: %s", tool, request, text)
	}
	text, err = json.Marshal(result.StructuredContent)
	check.Must(t, err)
	check.Must(t, json.Unmarshal(text, &reply))
	return reply
}

// finish runs a line to its end, and returns the last reply and all the output.
func (a agent) finish(t *testing.T, line string) (reply abi.ShellReply, out string) {
	t.Helper()
	reply = a.call(t, "shellStart", abi.StartRequest{Command: line, KillAfter: 5 * check.Patience.Milliseconds()})
	for out = reply.Stdout + reply.Stderr; !reply.Completed; out += reply.Stdout + reply.Stderr {
		reply = a.call(t, "shellMessage", abi.MessageRequest{ShellID: reply.ShellID})
	}
	return reply, out
}

// run runs a line that must succeed, print want, and meet no edge of the sandbox.
func (a agent) run(t *testing.T, line, want string) {
	t.Helper()
	reply, out := a.finish(t, line)
	if reply.Status != abi.StatusCompleted || reply.Hint != "" || !strings.Contains(out, want) {
		t.Fatalf("%s\nstatus: %s\nhint: %s\noutput, which should contain %q:\n%s", line, reply.Status, reply.Hint, want, out)
	}
}
