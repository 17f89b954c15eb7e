package approval

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func newStore(t *testing.T) Store {
	return Store(filepath.Join(t.TempDir(), "state", "approvals.json"))
}

func command(line string) Question {
	return Question{Client: "agent", Plugin: "shell", Workspace: "/project", Command: line, Cwd: "/project"}
}

func (s Store) mustHave(t *testing.T, q Question, want bool) {
	t.Helper()
	got, err := s.has(q)
	check.Must(t, err)
	check.Equal(t, fmt.Sprintf("%+v is kept", q), got, want)
}

func TestAKeptAnswerCoversExactlyItsQuestion(t *testing.T) {
	s, asked := newStore(t), command("git push")
	asked.Env = map[string]string{"A": "1"}
	asked.Description = "why"
	check.Must(t, s.keep(asked))
	info, err := os.Stat(string(s))
	check.Must(t, err)
	check.Equal(t, "mode", info.Mode(), 0o600)

	reworded := asked
	reworded.Description = "another reason"
	reworded.Tool = "another tool"
	s.mustHave(t, reworded, true)
	for _, change := range []func(*Question){
		func(q *Question) { q.Client = "other" },
		func(q *Question) { q.Plugin = "other" },
		func(q *Question) { q.Workspace = "/other" },
		func(q *Question) { q.Command += " -f" },
		func(q *Question) { q.Argv = []string{"git", "push"} },
		func(q *Question) { q.Cwd = "/other" },
		func(q *Question) { q.Env = nil },
		func(q *Question) { q.Stdin = "y" },
		func(q *Question) { q.TTY = true },
		func(q *Question) { q.Unconfined = true },
		func(q *Question) { q.Destination = "example.com:443" },
	} {
		other := asked
		change(&other)
		s.mustHave(t, other, false)
	}

	kept, err := s.List()
	check.Must(t, err)
	check.Equal(t, "forgetting a wrong id", s.Forget("nothing"), ErrNotFound)
	check.Must(t, s.Forget(kept[0].ID))
	s.mustHave(t, asked, false)
}

func TestVersion1StillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.json")
	check.Must(t, err)
	s := Store(filepath.Join(t.TempDir(), "approvals.json"))
	check.Must(t, os.WriteFile(string(s), stored, 0o600))
	push, site := command("git push"), command("any command")
	push.Argv = []string{"git", "push"}
	push.Env = map[string]string{"B": "é", "A": "<1>"}
	push.Stdin = "y\n"
	push.TTY = true
	site.Destination = "example.com:443"
	s.mustHave(t, push, true)
	s.mustHave(t, site, true)
}

func TestABadFileGrantsNothingAndIsKept(t *testing.T) {
	q, good := command("git push"), newStore(t)
	check.Must(t, good.keep(q))
	data, err := os.ReadFile(string(good))
	check.Must(t, err)
	text := string(data)
	for _, c := range []struct {
		name, text, says string
		mode             os.FileMode
	}{
		{"empty", "", "damaged", 0o600},
		{"cut", text[:len(text)/2], "damaged", 0o600},
		{"followed by more", text + "{}", "damaged", 0o600},
		{"newer", strings.Replace(text, `"version": 1`, `"version": 3`, 1), "upgrade shellhost", 0o600},
		{"edited", strings.Replace(text, "git push", "git push -f", 1), "not as it was given", 0o600},
		{"with an unknown field", strings.Replace(text, `"cwd"`, `"until": 1, "cwd"`, 1), "until", 0o600},
		{"open to others", text, "mode 0600", 0o666},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "approvals.json")
			check.Must(t, os.WriteFile(path, []byte(c.text), 0o600))
			check.Must(t, os.Chmod(path, c.mode))
			s := Store(path)
			kept, readErr := s.has(q)
			check.Equal(t, "it grants", kept, false)
			for _, err := range []error{readErr, s.keep(command("ls")), s.Forget(q.key()[:keptIDLength])} {
				if message := fmt.Sprint(err); !strings.Contains(message, path) || !strings.Contains(message, c.says) {
					t.Errorf("%q lacks the path or %q", message, c.says)
				}
			}
			after, _ := os.ReadFile(path)
			check.Equal(t, "the file", string(after), c.text)
		})
	}
}

// Each writer opens the folder for itself, so the lock works between them as it does between processes.
func TestWritersAtOnceLoseNothing(t *testing.T) {
	const writers, each = 6, 5
	s := newStore(t)
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			for i := range each {
				check.Equal(t, "keeping", s.keep(command(fmt.Sprint(w, i))), nil)
			}
		})
	}
	all.Wait()
	kept, err := s.List()
	check.Must(t, err)
	check.Equal(t, "answers", len(kept), writers*each)
	files, _ := os.ReadDir(filepath.Dir(string(s)))
	check.Equal(t, "files", len(files), 1)
}

func TestALinkedFileStaysALink(t *testing.T) {
	target, link := newStore(t), filepath.Join(t.TempDir(), "link")
	check.Must(t, target.keep(command("a")))
	check.Must(t, os.Symlink(string(target), link))
	check.Must(t, Store(link).keep(command("b")))
	target.mustHave(t, command("b"), true)
}
