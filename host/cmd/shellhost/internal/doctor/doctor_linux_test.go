package doctor

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestNamesAKernelWithoutSubreapers(t *testing.T) {
	if os.Getenv("APART") == "" { // The filter cannot be taken off again.
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "APART=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		return
	}
	check.DenySubreapers(t)
	findings, err := Examine(t.Context(), tracker.Options{}, nil)
	check.Must(t, err)
	if f := findings[0]; f.OK || !strings.Contains(f.Detail, "no subreapers") || !strings.Contains(f.Detail, "no shell can be used") {
		t.Errorf("got %+v", f)
	}
	check.Equal(t, "the next finding", findings[1], Finding{Name: "clean-up", Detail: "not tried, since no shell can be started"})
}
