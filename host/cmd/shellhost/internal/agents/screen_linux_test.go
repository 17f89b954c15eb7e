//go:build agents

package agents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A screen is an interactive agent's, in a tmux of its own.
type screen struct {
	*user
	model  *model
	socket string
}

// interact starts the agent with a model that calls shellStart with these arguments. The host asks about touch.
func (u *user) interact(columns, rows int, arguments object) *screen {
	u.Helper()
	u.run(nil, u.binary, "setup", u.name, "--", "--sandbox", "--config", u.write("agent.yaml", "plugins: {shell: {ask: [touch]}}"))
	m := newModel(u.T, u.api, arguments)
	env, command := u.headless(m.url)
	command = slices.DeleteFunc(command, func(word string) bool { return word == "--print" || word == "exec" || word == "--skip-git-repo-check" })
	command[0] = filepath.Join(os.Getenv("AGENTS"), "node_modules", command[0])
	s := &screen{u, m, filepath.Join(u.sockets, "tmux")}
	u.run(append(env, "LANG=C.UTF-8", "ENABLE_TOOL_SEARCH=false"), "tmux", append([]string{"-S", s.socket, "new-session", "-d", "-x", fmt.Sprint(columns), "-y", fmt.Sprint(rows), "node"}, command...)...)
	pid := strings.TrimSpace(s.tmux("display-message", "-p", "#{pane_pid}"))
	u.Cleanup(func() {
		s.tmux("kill-server")
		// The agent writes to its home folder as it exits.
		check.Eventually(u, "the agent has exited", func() bool { return exec.Command("pgrep", "--session", pid, "--runstates", "D,R,S").Run() != nil })
	})
	// Claude Code sends a prompt without waiting for its servers.
	check.Eventually(u, "the model is offered shellStart", func() bool {
		last := m.lastTurn()
		if last.request != "" && last.tool == "" && u.name == "claude" {
			s.tmux("send-keys", "Once more.")
			s.await("Once more.")
			s.tmux("send-keys", "Enter")
			check.Eventually(u, "the model has the prompt", func() bool { return m.lastTurn().request != last.request })
		}
		return last.tool != ""
	})
	return s
}

func (s *screen) tmux(args ...string) string {
	s.Helper()
	return s.run(nil, "tmux", append([]string{"-u", "-S", s.socket}, args...)...)
}

// await returns the screen once it shows text.
func (s *screen) await(text string) string {
	s.Helper()
	for end := time.Now().Add(check.Patience); ; time.Sleep(100 * time.Millisecond) {
		shown := s.tmux("capture-pane", "-p")
		if strings.Contains(shown, text) {
			return shown
		}
		if time.Now().After(end) {
			s.Fatalf("the screen never showed %q:\n%s", text, shown)
		}
	}
}

// press presses a key, and returns the screen once it shows text.
func (s *screen) press(key, text string) string {
	s.Helper()
	s.pressUntil(key, "the screen shows "+text, func() bool { return strings.Contains(s.tmux("capture-pane", "-p"), text) })
	return s.await(text)
}

// pressUntil presses a key again if it has no effect, since Claude Code ignores keys just after a form has opened.
func (s *screen) pressUntil(key, what string, done func() bool) {
	s.Helper()
	var pressed time.Time
	check.Eventually(s, "after "+key+", "+what, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > 3*time.Second {
			s.tmux("send-keys", key)
			pressed = time.Now()
		}
		return false
	})
}

// newInteractiveUser returns a user who has been through the agent's first-run dialogues.
func newInteractiveUser(t *testing.T, name, binary string) *user {
	a := agents[slices.IndexFunc(agents, func(a agent) bool { return a.name == name })]
	u := newUser(t, a, binary)
	u.write(".claude.json", encode(object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{madeUpKey}},
		"projects": object{u.project: object{"hasTrustDialogAccepted": true}},
	}))
	u.write(".codex/config.toml", a.settings[".codex/config.toml"]+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", u.project))
	return u
}

func TestScreens(t *testing.T) {
	needOnlyLoopback(t)
	binary := build(t)
	ordinary := object{"command": "touch made", "description": "Make a file"}
	var words []string
	for i := range 30 {
		words = append(words, fmt.Sprintf("word%02d", i))
	}
	long := object{"command": "touch made # " + strings.Join(words, " ")}

	t.Run("claude/one", func(t *testing.T) {
		s := newInteractiveUser(t, "claude", binary).interact(80, 24, ordinary)
		s.expect("the form", s.await("Allow this?"), `(?s)input\n  Run: touch made\n  for: .*\n  agent's words: Make a file\n`)
		s.press("Right", "❯ ◯ no: not this time")
		s.press("Down", "❯ ◯ once")
		s.press("Space", "▸ once")
		s.press("Down", "❯ Accept")
		s.pressUntil("Enter", "the model has the result", func() bool { return s.model.lastTurn().result != "" })
		s.expectMade(true)
	})
	for _, columns := range []int{80, 40} {
		t.Run(fmt.Sprint("claude/parts", columns), func(t *testing.T) {
			s := newInteractiveUser(t, "claude", binary).interact(columns, 16, long)
			shown := s.await("(part 1 of")
			for part := 2; !strings.Contains(shown, "Allow this?"); part++ {
				s.press("Left", "❯ Accept")
				shown += s.press("Enter", fmt.Sprintf("(part %d of", part))
			}
			for _, word := range words {
				check.Equal(t, "the forms show "+word, strings.Contains(shown, word), true)
			}
			s.expectMade(false)
		})
	}
	for _, rows := range []int{24, 16} {
		t.Run(fmt.Sprint("codex/long", rows), func(t *testing.T) {
			s := newInteractiveUser(t, "codex", binary).interact(80, rows, object{"command": "touch made # " + strings.Repeat("word ", (rows-7)*15)})
			s.await("Done.")
			s.expect("the result", s.model.lastTurn().result, `shellhost approve \w+`)
		})
	}
	t.Run("codex/small", func(t *testing.T) {
		s := newInteractiveUser(t, "codex", binary).interact(40, 16, ordinary)
		s.expect("the form", s.await("1. no"), `(?s)Run: touch made.*Make a file`)
	})
	t.Run("codex/one", func(t *testing.T) {
		s := newInteractiveUser(t, "codex", binary).interact(80, 24, long)
		s.expect("the form", s.await("Allow this?"), `(?s)Run: touch made.*word29.*› 1\. no: not this time`)
		s.press("Enter", "Done.")
		s.expectMade(false)
	})
}
