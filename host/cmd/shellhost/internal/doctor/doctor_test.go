package doctor

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// failures examines a machine that can do everything, and returns what failed with these options.
func failures(t *testing.T, opts tracker.Options) string {
	t.Helper()
	check.Need(t, "bash")
	if lacking, err := tracker.Unstable.ConfinementSupport(); err != nil || len(lacking) > 0 {
		check.Lack(t, errors.Join(err, errors.New(strings.Join(lacking, "; "))))
	}
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("XDG_CACHE_HOME", temp)
	findings, err := Examine(t.Context(), opts, nil)
	if err != nil || len(findings) != len(trials) {
		t.Fatal(findings, err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
	var failed []string
	for _, f := range findings {
		t.Log(f)
		if !f.OK {
			failed = append(failed, f.Name)
		}
	}
	return strings.Join(failed, " ")
}

func TestAllWorks(t *testing.T) {
	if got := failures(t, tracker.Options{}); got != "" {
		t.Errorf("failed: %s", got)
	}
}

func TestNoticesWhatIsLostWithoutASupervisor(t *testing.T) {
	if got, want := failures(t, tracker.Options{NoSupervisor: true}), "clean-up files signals sockets mounts processes network stores"; got != want {
		t.Errorf("failed: %s; want %s", got, want)
	}
}

func TestNoticesConfinementThatDoesNotWork(t *testing.T) {
	l := &examiner{tracker: tracker.New("test", tracker.Options{}), dir: t.TempDir()}
	defer l.tracker.Close()
	if _, err := tracker.Unstable.ConfinementSupport(); err != nil {
		check.Lack(t, err)
	}
	for line, want := range map[string]string{"true": "succeeded in a confined shell", "false": "could not be tried"} {
		if err := l.denies(t.Context(), tracker.ConfineRules{}, "true", line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
