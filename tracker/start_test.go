package tracker_test

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestLittleIsKeptOfAFailedStart(t *testing.T) {
	long := "x" + strings.Repeat("é", 1<<18)
	for name, cmd := range map[string]tracker.Command{
		"name":   {Argv: []string{long}},
		"path":   {Argv: []string{"/" + long}},
		"folder": {Line: "true", Dir: "/" + long},
	} {
		b := newBench(t, tracker.Options{})
		var heard string
		cmd.Label = long
		cmd.Description = long
		cmd.OnExit = func(s tracker.Snapshot) { heard = s.Command }
		if _, err := b.Start(t.Context(), cmd); err == nil || len(err.Error()) > 16<<10 {
			t.Errorf("a long %s: got %.200v", name, err)
		}
		kept, want := b.List()[0], long[:16<<10-1]+"..."
		check.Equal(t, "the command that OnExit had", heard, long)
		check.Equal(t, "command", kept.Command, want)
		check.Equal(t, "description", kept.Description, want)
	}
}
