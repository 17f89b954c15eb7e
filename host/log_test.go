package host_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestOnlyTheDebugLogAndTheAuditFileHaveACommandsText(t *testing.T) {
	t.Parallel()
	for level, want := range map[slog.Level]bool{slog.LevelInfo: false, slog.LevelDebug: true} {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		check.Must(t, err)
		audit := filepath.Join(t.TempDir(), "audit")
		a := newAgent(t, host.Config{Plugins: askingAboutTouch(host.Builtin()), AuditFile: audit, Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: level}))})
		for _, line := range []string{"true hunter2", "touch never hunter2", "touch hunter2", "echo 'hunter2"} {
			a.start(line)
		}
		a.call("shellStart", args{"argv": []string{"hunter2"}})
		a.call("shellStart", args{"argv": "ls hunter2"})
		check.Must(t, a.host.Close())
		check.Must(t, log.Close())
		for path, want := range map[string]bool{log.Name(): want, audit: true} {
			text, err := os.ReadFile(path)
			check.Must(t, err)
			check.Equal(t, "a command is in "+string(text), strings.Contains(string(text), "hunter2"), want)
		}
	}
}
