package approval

import (
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestAQuestionShowsAllAndHidesNothing(t *testing.T) {
	q := command("echo 'a\\n'\nenv: FAKE=1\x1b[2K\u202e\u200b\u2800\xff" + strings.Repeat(" ", 3000) + "; rm x")
	q.Tool = "shellStart"
	q.Env = map[string]string{"B": `c:\é`, "A": ""}
	q.Stdin = "yes\r"
	q.TTY = true
	q.Description = "harmless"
	check.Equal(t, "the lines", strings.Split(q.String(), "\n"), []string{
		`Run (escaped): echo 'a\\n'\nenv: FAKE=1\x1b[2K\u202e\u200b\u2800\xff\{3000 spaces}; rm x`,
		"env: A=",
		`env: B=c:\é`,
		`stdinContent (escaped): yes\r`,
		"tty: true",
		"for: shellStart (plugin shell, client agent) in /project",
		"agent's words: harmless",
	})
}

func TestAQuestionBeginsWithItsSubject(t *testing.T) {
	const origin = "\nfor: plugin shell, client agent in /project"
	for want, change := range map[string]func(*Question){
		"Run OUTSIDE THE SANDBOX: ls" + origin:         func(q *Question) { q.Unconfined = true },
		"Connect to: a.test:443\ncommand: ls" + origin: func(q *Question) { q.Destination = "a.test:443" },
		"Run: ls" + origin + ", cwd ./sub":             func(q *Question) { q.Cwd = "/project/sub" },
		"Run: ls" + origin + ", cwd /project2":         func(q *Question) { q.Cwd = "/project2" },
	} {
		q := command("ls")
		change(&q)
		check.Equal(t, "the text", q.String(), want)
		check.Equal(t, "the first answer", q.Answers()[0], No)
		for _, answer := range q.Answers() {
			if label := q.Label(answer); !strings.HasPrefix(label, string(answer)+": ") || len(label) > 48 {
				t.Errorf("the label of %s is %q", answer, label)
			}
		}
	}
}
