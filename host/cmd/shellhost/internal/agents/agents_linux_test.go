//go:build agents

package agents

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// madeUpKey opens nothing.
const madeUpKey = "not-a-key"

// An agent is a real one, with telemetry and update checks off.
type agent struct {
	name string
	api  api
	// settings are the user's own before setup runs, by their paths in the home folder.
	settings map[string]string
	// unapproved matches what the model gets for a call that the agent, headless, would have to approve.
	unapproved string
	// headless returns the variables and the command for one prompt to the model at url. The program's path begins in node_modules.
	headless func(url string) (env, command []string)
}

var agents = []agent{
	{
		name: "claude", api: messages{}, unapproved: "haven't granted",
		headless: func(url string) (env, command []string) {
			return []string{
				"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + madeUpKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
				"ENABLE_TOOL_SEARCH=true", // This is the default only at Anthropic's own address.
			}, []string{"@anthropic-ai/claude-code/cli-wrapper.cjs", "--print", "Go on."}
		},
	},
	{
		name: "codex", api: responses{}, unapproved: "cancelled",
		settings: map[string]string{".codex/config.toml": "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"},
		headless: func(url string) (env, command []string) {
			provider := `model_providers.scripted={name = "scripted", wire_api = "responses", env_key = "MODEL_KEY", base_url = "` + url + `/v1"}`
			return []string{"MODEL_KEY=" + madeUpKey},
				[]string{"@openai/codex/bin/codex.js", "exec", "--skip-git-repo-check", "-c", provider, "-c", "model_provider=scripted", "Go on."}
		},
	},
	{
		name: "gemini", api: generateContent{}, unapproved: "^$", // It does not offer the tool.
		settings: map[string]string{".gemini/settings.json": `{
  // Setup must leave a file that Gemini CLI reads, comments and all.
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}`},
		headless: func(url string) (env, command []string) {
			return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + madeUpKey, "GEMINI_CLI_TRUST_WORKSPACE=true"},
				[]string{"@google/gemini-cli/bundle/gemini.js", "--model", "gemini-2.5-pro", "--prompt", "Go on."}
		},
	},
}

// A user has a home folder, a project and one agent.
type user struct {
	*testing.T
	agent
	binary, home, project string
	sockets               string
	env                   []string
}

func newUser(t *testing.T, a agent, binary string) *user {
	root := t.TempDir()
	u := &user{T: t, agent: a, binary: binary, home: filepath.Join(root, "home"), project: filepath.Join(root, "project")}
	// The name of a test's folder may be too long for a socket.
	sockets, err := os.MkdirTemp("/tmp", "shellhost-test-")
	check.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	u.sockets = sockets
	u.env = []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", control.DirEnv + "=" + sockets}
	check.Must(t, os.Mkdir(u.project, 0o700))
	u.write(".profile", "export FROM_PROFILE=logged-in\n")
	for name, text := range a.settings {
		u.write(name, text)
	}
	t.Cleanup(func() { u.run(nil, binary, "clean") }) // An overlay leaves a folder that has no permissions.
	return u
}

// write makes a file in the home folder, and returns its path.
func (u *user) write(name, text string) string {
	path := filepath.Join(u.home, name)
	check.Must(u, os.MkdirAll(filepath.Dir(path), 0o700))
	check.Must(u, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// run runs a program in the project, and returns what it printed. It must succeed.
func (u *user) run(env []string, program string, args ...string) string {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = u.project
	cmd.Env = append(env, u.env...)
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// prompt runs the agent with a model that calls shellStart for one command if it can, and returns the model's last turn.
func (u *user) prompt(line string) turn {
	u.Helper()
	m := newModel(u.T, u.api, object{"command": line})
	env, command := u.headless(m.url)
	command[0] = filepath.Join(os.Getenv("AGENTS"), "node_modules", command[0])
	out := u.run(env, "node", command...)
	last := m.lastTurn()
	if last.request == "" {
		u.Fatalf("the model got no request; the agent printed:\n%s", out)
	}
	u.Logf("the model was offered %q (after a search: %t), and got %s", last.tool, last.searched, last.result)
	return last
}

func (u *user) expect(what, text, pattern string) {
	u.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		u.Errorf("%s does not match %q", what, pattern)
	}
}

// expectMade checks whether a command has made the file "made".
func (u *user) expectMade(want bool) {
	u.Helper()
	_, err := os.Stat(filepath.Join(u.project, "made"))
	check.Equal(u, "the file is made", err == nil, want)
}

// needOnlyLoopback keeps the agents from being run where they could reach their vendors.
func needOnlyLoopback(t *testing.T) {
	interfaces, err := net.Interfaces()
	check.Must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf(`the interface %s is up; run these tests with "task test:agents"`, i.Name)
		}
	}
}

// build returns the path of the host's binary.
func build(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "shellhost")
	if out, err := exec.Command("go", "build", "-o", binary, "../..").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

func TestAgents(t *testing.T) {
	needOnlyLoopback(t)
	binary := build(t)
	for _, a := range agents {
		t.Run(a.name+"/runs", func(t *testing.T) {
			u := newUser(t, a, binary)
			u.run(nil, binary, "setup", a.name)
			last := u.prompt(`touch made; touch ~/made 2>&-; echo "$((6 * 7)) $FROM_PROFILE home:$?"`)
			u.expect("the tool that was offered", last.tool, "shellStart$")
			u.expect("the request, which should have the host's instructions,", last.request, "When a reply has a hint")
			u.expect("the result", last.result, "42 logged-in home:1")
			u.expectMade(true)
		})
		t.Run(a.name+"/asks", func(t *testing.T) {
			u := newUser(t, a, binary)
			u.run(nil, binary, "setup", a.name, "--", "--sandbox", "--config", u.write("agent.yaml", "plugins: {shell: {ask: [touch]}}"))
			u.expect("the result", u.prompt("touch made").result, `shellhost approve \w+`)
			u.expectMade(false)
		})
		t.Run(a.name+"/keeps its approval outside the sandbox", func(t *testing.T) {
			u := newUser(t, a, binary)
			u.run(nil, binary, "setup", a.name)
			u.run(nil, binary, "setup", a.name, "--", "--sandbox=false")
			u.expect("the result", u.prompt("touch made").result, a.unapproved)
			u.expectMade(false)
		})
	}
}
