package scenario

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/document"
)

// Nobody is the answer of a user who cannot be asked.
const Nobody host.Answer = "nobody"

// Question is one that the user must be asked, and their answer.
type Question struct {
	// Command has the line or the words that it must be about, unless Destination is set. With Needs it may be empty, for any.
	Command     script.Command
	Unconfined  bool
	Destination string
	Needs       abi.Needs
	Answer      host.Answer
	// Where is the file and line that failures are reported at.
	Where string

	spec *document.Value // as a scenario has it
}

func (q *Question) String() string {
	switch {
	case q.Destination != "":
		return "a connection to " + q.Destination
	case q.Unconfined:
		return q.Command.String() + ", unconfined"
	case q.Needs.Len() > 0:
		return "leave to " + approval.Describe(q.Needs)
	}
	return q.Command.String()
}

// Check refuses a question that could never be asked, or never be answered so.
func (q *Question) Check(isReal bool) error {
	_, _, errPort := net.SplitHostPort(q.Destination)
	switch {
	case !slices.Contains([]host.Answer{host.AnswerOnce, host.AnswerAlways, host.AnswerNo, Nobody}, q.Answer):
		return fmt.Errorf("a question needs the answer once, always, no or nobody, not %q", q.Answer)
	case q.Unconfined && q.Answer == host.AnswerAlways:
		return errors.New("an unconfined command can be allowed only once, never always")
	case q.Destination != "" && !isReal:
		return errors.New("scripted processes connect to nothing, so a question about a destination needs real ones: real: true, or the option Real")
	case q.Destination != "" && errPort != nil:
		return fmt.Errorf("a destination is a host and a port, such as example.com:443, not %q", q.Destination)
	}
	return nil
}

func (q *Question) isFor(asked host.Question, folders script.Folders) bool {
	if q.Destination != "" || asked.Destination != "" {
		return asked.Destination != "" && script.Matches(q.Destination, asked.Destination)
	}
	anyCommand := q.Command.String() == "" && q.Needs.Len() > 0
	return q.Unconfined == asked.Unconfined && needsMatch(q.Needs, asked.Needs, folders) && (anyCommand || q.Command.IsFor(asked.Command, folders))
}

// A User answers a session's questions from a script.
type User struct {
	folders script.Folders
	// recording accepts any question. One that is not expected is answered by Nobody.
	recording bool
	// widen, in a recording, gives the real sandbox the needs that are granted.
	widen func(abi.Needs) error

	mu       sync.Mutex // guards what follows
	expected []*Question
	asked    []*Question // since the last call of recorded
	seen     map[string]bool
	open     []string // the ids of the questions that Nobody has answered
	failures []script.Failure
}

// Expect adds a question to those that must be asked.
func (u *User) Expect(q *Question) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.expected = append(u.expected, q)
}

// ask is a host.AskFunc.
func (u *User) ask(_ context.Context, asked host.Question) (host.Answer, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.seen[asked.ID] = true
	q := u.take(asked)
	if q == nil {
		return host.AnswerNo, nil
	}
	u.asked = append(u.asked, q)
	if u.widen != nil && q.Answer != Nobody && q.Answer != host.AnswerNo && approval.Question(asked).Widens() {
		return q.Answer, u.widen(asked.Needs)
	} else if q.Answer != Nobody {
		return q.Answer, nil
	}
	if !slices.Contains(u.open, asked.ID) {
		u.open = append(u.open, asked.ID)
	}
	return "", host.ErrCannotAsk
}

// take returns what is expected of a question, or else notes a failure. The caller holds u.mu.
// Commands come in order. Connections do not, since a program may make several at once.
func (u *User) take(asked host.Question) *Question {
	alike := func(q *Question) bool { return (q.Destination == "") == (asked.Destination == "") }
	next := slices.IndexFunc(u.expected, alike)
	i := slices.IndexFunc(u.expected, func(q *Question) bool { return q.isFor(asked, u.folders) })
	if i >= 0 && (i == next || asked.Destination != "" || u.recording) {
		q := u.expected[i]
		u.expected = slices.Delete(u.expected, i, i+1)
		return q
	}
	if u.recording {
		return u.unanswered(asked)
	}
	want := "no more questions"
	where := ""
	if next >= 0 {
		want = u.expected[next].String()
		where = u.expected[next].Where
	}
	got := strings.ReplaceAll(u.folders.Abridge(asked.String()), "\n", "\n      ")
	u.failures = append(u.failures, script.Failure{Where: where, Message: "unexpected question\nwant: " + want + "\n got: " + got})
	return nil
}

func (u *User) unanswered(asked host.Question) *Question {
	spec := document.NewMap().Set("run", document.NewString(u.folders.Abridge(asked.Command)))
	if asked.Unconfined {
		spec.Set("unconfined", document.NewBool(true))
	}
	if asked.Needs.Len() > 0 {
		spec.Set("needs", needsSpec(asked.Needs, u.folders))
	}
	spec.Set("answer", document.NewString(string(Nobody)))
	return &Question{Answer: Nobody, spec: spec}
}

// attend answers, as the operator, the questions about connections that were made while no call waited on their shell.
func (u *User) attend(ctx context.Context, h *host.Host) {
	for _, q := range h.Questions() {
		u.mu.Lock()
		seen := u.seen[q.ID]
		u.mu.Unlock()
		if seen {
			continue
		}
		if answer, err := u.ask(ctx, q); err == nil {
			_ = h.Answer(q.ID, answer) // If it has closed meanwhile, it needs none.
		}
	}
}

// takeFailures returns what has gone wrong since it was last called.
func (u *User) takeFailures() []script.Failure {
	u.mu.Lock()
	defer u.mu.Unlock()
	failures := u.failures
	u.failures = nil
	return failures
}

// unasked reports the questions that are still expected, and ceases to expect them.
func (u *User) unasked() (failures []script.Failure) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, q := range u.expected {
		failures = append(failures, script.Failure{Where: q.Where, Message: "the user was never asked about " + q.String()})
	}
	u.expected = nil
	return failures
}

// recorded returns the questions since it was last called, as a step has them, or nil. It ceases to expect the rest.
func (u *User) recorded() *document.Value {
	u.mu.Lock()
	defer u.mu.Unlock()
	var specs []*document.Value
	for _, q := range u.asked {
		specs = append(specs, q.spec)
	}
	u.asked = nil
	u.expected = nil
	return listOrNil(specs)
}

// placeholders returns each <approvalN>, followed by the id that it stands for.
func (u *User) placeholders() (pairs []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i, id := range u.open {
		pairs = append(pairs, fmt.Sprintf("<approval%d>", i+1), id)
	}
	return pairs
}

func (d *decoder) question(v *document.Value, isReal bool) *Question {
	q := &Question{Where: d.where(v), spec: v}
	if !v.Absent() && !d.object(v, "a question", "run", "unconfined", "destination", "needs", "answer") {
		return q
	}
	d.run(&q.Command, v.Get("run"))
	q.Unconfined = d.boolean(v.Get("unconfined"))
	q.Destination = strings.ToLower(strings.TrimSpace(d.text(v.Get("destination"))))
	q.Needs = d.needs(v.Get("needs"))
	q.Answer = host.Answer(strings.ToLower(strings.TrimSpace(d.text(v.Get("answer")))))
	if q.Answer == "false" {
		q.Answer = host.AnswerNo // A tool that follows YAML 1.1 rewrites a bare no as false.
	}
	if (q.Command.String() == "" && q.Needs.Len() == 0) == (q.Destination == "") || q.Unconfined && q.Destination != "" {
		d.fail(v, "a question needs either run: COMMAND, perhaps with unconfined: true, or destination: HOST:PORT, or needs: {show: [PATH]} and the like")
	} else if err := q.Check(isReal); err != nil {
		d.fail(v, "%v", err)
	}
	return q
}
