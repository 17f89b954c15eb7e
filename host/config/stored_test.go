package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStoredFilesKeepTheirMeaning(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	for release, want := range map[string]func(t *testing.T, dir string) *File{"86af4b8": meaningIn86af4b8, "7a7c1b5": meaningIn7a7c1b5} {
		dir, err := filepath.Abs("../testdata/" + release)
		check.Must(t, err)
		got, err := Load(dir + "/config.yaml")
		check.Must(t, err)
		for i := range got.Host.Plugins {
			// What serves declared tools may change. The command's tests compare the tools themselves.
			if p := &got.Host.Plugins[i]; p.Name == "project" {
				p.Wasm = nil
				p.Config = nil
			}
		}
		if diff := cmp.Diff(want(t, dir), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", release, diff)
		}
	}
}

func meaningIn86af4b8(_ *testing.T, dir string) *File {
	return &File{
		Host: host.Config{
			Workspace: dir + "/project",
			Shell:     "/bin/bash",
			Limits:    host.Limits{RunningShells: 64, FinishedShells: 100, OutputPerStream: 16 << 20, OutputTotal: 512 << 20, MaxWait: 45 * time.Second},
			Secrets:   []string{"SHELLHOST_TOKEN", "CI_AGENT_TOKEN", "DESK_TOKEN"},
			Protected: []string{dir + "/config.yaml"},
			Plugins: []host.Plugin{
				{Name: "shell", Grant: host.Grant{Allow: []string{"*"}, Deny: []string{"git push"}, AllShells: true, Confine: &host.Confine{}}},
				{
					Name: "git", Path: dir + "/plugins/git.wasm", SHA256: "9f2c" + strings.Repeat("0", 59) + "1",
					Grant: host.Grant{
						Allow: []string{"git status", "git log *"}, Deny: []string{"git log --output"}, Stdin: true,
						SetEnv: []string{"GIT_TRACE"}, PassEnv: []string{"GITHUB_TOKEN", "GO*"}, AllShells: true,
						Confine: &host.Confine{Write: []string{".git"}, Hide: []string{"/home/ann/private"}, Network: true},
					},
					Config: map[string]string{"key": "value"}, Memory: 128 << 20, ComputeTime: 300 * time.Millisecond, MaxWait: 20 * time.Second,
				},
				{Name: "lint", Path: "/opt/lint.wasm", Grant: host.Grant{Allow: []string{"*"}, Unconfined: true}},
			},
		},
		Clients: []Client{
			{Name: "ci", TokenEnv: "CI_AGENT_TOKEN", Plugins: []string{"git"}, Workspace: "/srv/ci"},
			{Name: "desk", TokenEnv: "DESK_TOKEN"},
		},
	}
}

func meaningIn7a7c1b5(t *testing.T, dir string) *File {
	const modules = "/home/ann/.local/share/shellhost/plugins/7830037a6c23/"
	never := []string{"git push --force", "rm -rf /"}
	text, err := os.ReadFile(dir + "/config.yaml")
	check.Must(t, err)
	gitRules := regexp.MustCompile(`(?m)git (rev-|ls-|-c |--config|cat-).*$`).FindAllString(string(text), -1)
	check.Equal(t, "the number of git's rules", len(gitRules), 12)
	return &File{
		Host: host.Config{
			Workspace: dir + "/project",
			Shell:     "bash",
			Login:     true,
			Limits:    host.Limits{RunningShells: 32, FinishedShells: 50, OutputPerStream: 8 << 20, OutputTotal: 3 << 29, MaxWait: 90 * time.Second},
			Secrets:   []string{"SHELLHOST_TOKEN", "CI_AGENT_TOKEN"},
			Protected: []string{dir + "/config.yaml"},
			Plugins: []host.Plugin{
				{
					Name: "shell",
					Grant: host.Grant{
						Allow: []string{"*"}, Deny: never, Ask: []string{"git push", "npm publish"}, AllShells: true,
						Confine: &host.Confine{
							Write: []string{".", "/home/ann/notes"}, Hide: []string{"/home/ann/private", ".env"},
							Show: []string{"/home/ann/.npmrc"}, Protect: []string{"Makefile"},
							Loopback: true, Reach: []string{"example.com", "*.example.org", "localhost:6379", "10.0.0.5:5432"},
							Publish: []int{3000, 8080}, Isolate: new(true), Ask: true,
						},
					},
					EachShell: tracker.Limits{Memory: 2 << 30, Processes: 500},
				},
				{
					Name: "project",
					Grant: host.Grant{
						Allow: []string{"pytest -q *", "python3 count.py 1.10"}, Deny: never, BinPath: []string{".venv/bin"}, Stdin: true,
						Confine: &host.Confine{Write: []string{"."}, Loopback: true, Reach: []string{"localhost:5432"}, Publish: []int{}},
					},
				},
				{
					Name: "lint", Path: dir + "/plugins/lint.wasm",
					Grant: host.Grant{Allow: []string{"ruff check *"}, AllShells: true, Confine: &host.Confine{Loopback: true}},
				},
				{
					Name: "git", Path: modules + "git-0be65af80f75b6e7.wasm",
					SHA256: "0be65af80f75b6e7582eaf98f9ce96a92fe3d3583456ccf9553c5299be6d9a14",
					Grant:  host.Grant{Allow: gitRules, SetEnv: []string{"TMPDIR"}},
				},
				{
					Name: "greeter", Path: modules + "greeter-6a48245edbb4c4e4.wasm",
					SHA256: "6a48245edbb4c4e4784138d1bb5bdbeb84421134e3fc4f021c783610900022a2",
					Grant: host.Grant{
						Allow: []string{"echo hello *", "printf 'a, b'"}, Deny: []string{"echo hello root"}, Ask: []string{"touch *"},
						Stdin: true, SetEnv: []string{"GREETING"}, PassEnv: []string{"LANG*"},
						Confine: &host.Confine{Write: []string{".greeted"}, Hide: []string{"/home/ann/private"}},
					},
					Config: map[string]string{"mode": "010", "jobs": "4"}, Memory: 64 << 20, ComputeTime: 5 * time.Second, MaxWait: 20 * time.Second,
				},
			},
		},
		Clients: []Client{{Name: "ci", TokenEnv: "CI_AGENT_TOKEN", Plugins: []string{"project"}, Workspace: "/srv/ci"}},
	}
}
