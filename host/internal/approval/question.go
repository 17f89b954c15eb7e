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
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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

// Question is host.Question, which documents its fields. The tags are version 1 of the approvals file.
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
}

// covered returns only the parts of a question that an answer covers.
func (q Question) covered() Question {
	if q.Destination != "" {
		return Question{Client: q.Client, Plugin: q.Plugin, Workspace: q.Workspace, Destination: q.Destination}
	}
	q.ID = ""
	q.Tool = ""
	q.Description = ""
	return q
}

// key is the same for questions that one answer covers. Approvals files hold its beginning, so it must never change.
func (q Question) key() string {
	q = q.covered()
	// Maps are printed in the order of their keys, and a nil one as an empty one.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %t %q %q %q %q %q %t",
		q.Client, q.Plugin, q.Workspace, q.Destination, q.Unconfined, q.Command, q.Argv, q.Cwd, q.Env, q.Stdin, q.TTY))
	return hex.EncodeToString(sum[:])
}

// Covers reports whether an answer to q is also one to other.
func (q Question) Covers(other Question) bool { return q.key() == other.key() }

// Clone returns a question that shares nothing with q, so that whoever is handed it cannot change what runs.
func (q Question) Clone() Question {
	q.Argv = slices.Clone(q.Argv)
	q.Env = maps.Clone(q.Env)
	return q
}

// size counts the bytes that came from the request.
func (q Question) size() int {
	n := len(q.Command) + len(q.Cwd) + len(q.Stdin) + len(q.Description)
	for name, value := range q.Env {
		n += len(name) + len("=") + len(value)
	}
	return n
}

// Answers returns the answers that the question takes.
func (q Question) Answers() []Answer {
	if q.Unconfined {
		return []Answer{Once, No}
	}
	return []Answer{Once, Always, No}
}

// check refuses an answer that the question does not take.
func (q Question) check(answer Answer) error {
	if slices.Contains(q.Answers(), answer) {
		return nil
	}
	if answer == Always {
		return errors.New("a command outside the sandbox can be allowed only once, never always")
	}
	return fmt.Errorf("%.40q is no answer: give once, always or no", answer)
}

// String returns the whole question for a person, with each part on one line.
func (q Question) String() string {
	var text strings.Builder
	switch {
	case q.Destination != "":
		text.WriteString("May the sandbox connect to this destination? The answer holds for all of this plugin's commands.")
	case q.Unconfined:
		text.WriteString("May this command run OUTSIDE THE SANDBOX, with all your files and your network?")
	default:
		text.WriteString("May this command run?")
	}
	part := func(label, value string) {
		if value == "" {
			return
		}
		// The label tells an escape from a backslash that the text has of its own.
		if escaped, changed := escape(value); changed {
			label, value = label+" (escaped)", escaped
		}
		fmt.Fprintf(&text, "\n%s: %s", label, value)
	}
	who := fmt.Sprintf("plugin %s of client %s", q.Plugin, q.Client)
	if q.Tool != "" {
		who = fmt.Sprintf("%s, in %s", q.Tool, who)
	}
	part("asked by", who)
	part("workspace", q.Workspace)
	part("destination", q.Destination)
	part("command", q.Command)
	part("cwd", q.Cwd)
	for _, name := range slices.Sorted(maps.Keys(q.Env)) {
		part("env", name+"="+q.Env[name])
	}
	part("stdinContent", q.Stdin)
	if q.TTY {
		part("tty", "true")
	}
	part("description, in the agent's words", q.Description)
	return text.String()
}

// escape writes as Go would each character that a terminal would act on, or that does not show.
func escape(text string) (escaped string, changed bool) {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		hidden := !unicode.IsPrint(r) || size == 1 && r == utf8.RuneError ||
			unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		if hidden || r == '\\' {
			quoted := strconv.QuoteToASCII(text[:size])
			out = append(out, quoted[1:len(quoted)-1]...)
		} else {
			out = append(out, text[:size]...)
		}
		changed, text = changed || hidden, text[size:]
	}
	return string(out), changed
}
