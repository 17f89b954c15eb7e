package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// threeCommands takes an author's path from nothing to a tested plugin.
func threeCommands(t *testing.T, name string, env ...string) {
	language, err := Find(name)
	check.Must(t, err)
	dir := filepath.Join(t.TempDir(), "My Tool")
	if _, err := language.Write(dir); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"README.md", ".gitignore", "shellhost.yaml"} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			t.Error(err)
		}
	}
	// Where Cargo has a folder for all builds, the plugin's dependencies need no second one.
	if shared := os.Getenv("CARGO_TARGET_DIR"); name == "rust" && filepath.IsAbs(shared) {
		check.Must(t, os.Symlink(shared, filepath.Join(dir, "target")))
	}
	build := exec.CommandContext(t.Context(), "sh", "-c", language.Build)
	build.Dir, build.Env = dir, append(os.Environ(), env...)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", language.Build, err, out)
	}
	cache := t.TempDir()
	t.Chdir(dir)
	hosttest.Scenarios(t, language.Module, "scenarios", hosttest.Host(func(c *host.Config) { c.CacheDir = cache }))
}

func TestNewGoPluginBuildsOffline(t *testing.T) { threeCommands(t, "go", "GOPROXY=off", "GOFLAGS=") }

func TestNothingIsOverwritten(t *testing.T) {
	for file, wantRefusal := range map[string]bool{"main.go": true, "notes.txt": true, ".gitignore": true, ".git": false} {
		dir := t.TempDir()
		check.Must(t, os.WriteFile(filepath.Join(dir, file), []byte("mine"), 0o600))
		_, err := Languages[0].Write(dir)
		kept, _ := os.ReadFile(filepath.Join(dir, file))
		entries, _ := os.ReadDir(dir)
		if string(kept) != "mine" || (err != nil) != wantRefusal || wantRefusal && len(entries) != 1 {
			t.Errorf("beside %s: got %v, %d entries, and the file has %q", file, err, len(entries), kept)
		}
	}
}

func TestPluginName(t *testing.T) {
	for base, want := range map[string]string{
		"lint": "lint", "My Tool_v2": "my-tool-v2", "2fa": "fa", "日本": "plugin", "shell": "my-shell",
		"a-name-that-is-much-too-long-for-a-prefix": "a-name-that-is-much-too",
	} {
		if got := PluginName(base); got != want {
			t.Errorf("%q: got %q, want %q", base, got, want)
		}
	}
}
