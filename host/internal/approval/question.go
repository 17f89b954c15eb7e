// Package approval keeps the questions that are open for the user, and the answers
// that last. It knows nothing of how a question reaches a person.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shellhost/shellhost/host/internal/grant"
)

// MaxShown is the most bytes of a request that a person is asked to read.
const MaxShown = 8 << 10

// Answer is what the user says to a question.
type Answer string

// The answers.
const (
	Once   Answer = "once"
	Always Answer = "always"
	No     Answer = "no"
)

// Question is host.Question, which documents its fields. The tags are those of the approvals file.
type Question struct {
	ID          string            `json:"id"`
	Client      string            `json:"client"`
	Plugin      string            `json:"plugin"`
	Tool        string            `json:"tool,omitempty"`
	Workspace   string            `json:"workspace"`
	Destination string            `json:"destination,omitempty"`
	Unconfined  bool              `json:"unconfined,omitempty"`
	Command     string            `json:"command,omitempty"`
	Argv        []string          `json:"argv,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Stdin       string            `json:"stdinContent,omitempty"`
	TTY         bool              `json:"tty,omitempty"`
	Description string            `json:"description,omitempty"`
	Needs       grant.Needs       `json:"needs,omitzero"`
	AlsoRun     bool              `json:"alsoRun,omitempty"`
}

// covered returns only the parts of a question that an answer covers.
func (q Question) covered() Question {
	if !q.IsAboutCommand() {
		return Question{Client: q.Client, Plugin: q.Plugin, Workspace: q.Workspace, Destination: q.Destination, Needs: q.Needs}
	}
	q.ID = ""
	q.Tool = ""
	q.Description = ""
	return q
}

// key is the same for questions that one answer covers. Approvals files store its beginning, so it must never change.
func (q Question) key() string {
	q = q.covered()
	// Maps are printed in the order of their keys, and a nil one as an empty one.
	text := fmt.Appendf(nil, "%q %q %q %q %t %q %q %q %q %q %t",
		q.Client, q.Plugin, q.Workspace, q.Destination, q.Unconfined, q.Command, q.Argv, q.Cwd, q.Env, q.Stdin, q.TTY)
	if n := q.Needs; n.Len() > 0 {
		text = fmt.Appendf(text, " %q %q %q %q", n.Show, n.Write, n.Network, n.Env)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Covers reports whether an answer to q is also one to other.
func (q Question) Covers(other Question) bool { return q.key() == other.key() }

// Clone returns a question that shares nothing with q, so that whoever is handed it cannot change what runs.
func (q Question) Clone() Question {
	q.Argv = slices.Clone(q.Argv)
	q.Env = maps.Clone(q.Env)
	q.Needs = grant.Join(q.Needs)
	return q
}

// size counts the bytes that came from the request.
func (q Question) size() int {
	n := len(q.Command) + len(q.Cwd) + len(q.Stdin) + len(q.Description) + len(Describe(q.Needs))
	for name, value := range q.Env {
		n += len(name) + len("=") + len(value)
	}
	return n
}

// Answers returns the answers that the question takes. No comes first, because some clients preselect the first.
func (q Question) Answers() []Answer {
	if q.Unconfined {
		return []Answer{No, Once}
	}
	return []Answer{No, Once, Always}
}

// check refuses an answer that the question does not take.
func (q Question) check(answer Answer) error {
	if slices.Contains(q.Answers(), answer) {
		return nil
	}
	if answer == Always {
		return errors.New("a command outside the sandbox can be allowed only once, never always")
	}
	return fmt.Errorf("%.40q is no answer: give no, once or always", answer)
}
