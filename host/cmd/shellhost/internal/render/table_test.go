package render

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
)

func TestShellTable(t *testing.T) {
	t.Parallel()
	now, three := time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC), 3
	shell := func(id, client string, status abi.Status, age time.Duration, command string, exit abi.Exit) control.Shell {
		start := now.Add(-age).Format(abi.TimeLayout)
		return control.Shell{Client: client, Process: abi.Process{ID: id, Plugin: "shell", Status: status, StartTime: start, Command: command, Exit: exit}}
	}
	shells := []control.Shell{
		shell("aaaaaaaa-1000", "continuous-integration", abi.StatusError, 50*time.Hour, "make\ntest", abi.Exit{ExitCode: &three}),
		shell("aaaaaaaa-2000", "ann", abi.StatusCompleted, 125*time.Second, "npm run dev --port 3000 &", abi.Exit{Background: 2}),
		shell("bbbbbbbb-1000", "ann", abi.StatusRunning, 8*time.Second, "python3", abi.Exit{}),
	}
	shells[2].WaitingForInput = true
	for width, want := range map[int]string{
		0: `
ID          CLIENT                  PLUGIN  STATUS        INPUT    AGE    COMMAND
aaaaaaaa-1  continuous-integration  shell   error (3)     -        2d02h  make\ntest
aaaaaaaa-2  ann                     shell   completed +2  -        2m05s  npm run dev --port 3000 &
bbbbbbbb-1  ann                     shell   running       waiting  8s     python3
`,
		80: `
ID          CLIENT      PLUGIN  STATUS        INPUT    AGE    COMMAND
aaaaaaaa-1  continuou…  shell   error (3)     -        2d02h  make\ntest
aaaaaaaa-2  ann         shell   completed +2  -        2m05s  npm run dev --por…
bbbbbbbb-1  ann         shell   running       waiting  8s     python3
`,
		36: `
ID          STATUS        COMMAND
aaaaaaaa-1  error (3)     make\ntest
aaaaaaaa-2  completed +2  npm run d…
bbbbbbbb-1  running       python3
`,
	} {
		if diff := cmp.Diff(want[1:], Shells(shells, now, Screen{width: width}, false)); diff != "" {
			t.Errorf("at width %d (-want +got):\n%s", width, diff)
		}
	}
}
