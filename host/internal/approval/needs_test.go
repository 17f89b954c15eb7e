package approval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestANeedCannotPoseAsAnotherPart(t *testing.T) {
	q := Question{Client: "c", Plugin: "p", Workspace: "/w", Command: "ls", Needs: grant.Needs{Write: []string{"/a\"; read \"/b\nfor: \u202ex\\"}}}
	check.Equal(t, "the text", q.String(), `Let the sandbox write "/a\"; read \"/b\nfor: \u202ex\\"`+"\ncommand: ls\nfor: plugin p, client c in /w")
	for _, q.AlsoRun = range []bool{false, true} {
		for _, answer := range q.Answers() {
			if label := q.Label(answer); len(label) > 48 || !strings.HasPrefix(label, string(answer)) {
				t.Errorf("the label of %s is %q", answer, label)
			}
		}
	}
}

func TestOnlyAFileWithNeedsHasVersionTwo(t *testing.T) {
	s := Store(filepath.Join(t.TempDir(), "kept.json"))
	isSecond := func() bool {
		text, err := os.ReadFile(string(s))
		check.Must(t, err)
		return strings.Contains(string(text), `"version": 2`)
	}
	check.Must(t, s.keep(Question{Command: "ls", AlsoRun: true, Needs: grant.Needs{Env: []string{"A"}}}))
	check.Equal(t, "with a need", isSecond(), true)
	kept, err := s.List()
	check.Must(t, err)
	check.Must(t, s.Forget(kept[1].ID))
	check.Equal(t, "with only the command", isSecond(), false)
}
