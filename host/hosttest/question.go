package hosttest

import (
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/hosttest/internal/scenario"
	"github.com/shellhost/shellhost/host/hosttest/internal/script"
)

// Nobody is the answer of a user who cannot be asked. The request is refused with approval_needed,
// and <approval1>, <approval2> and so on stand for the ids of such questions.
const Nobody = scenario.Nobody

// Ask adds to the commands that run only if the user agrees.
func Ask(rules ...string) Option {
	return Plugin(func(p *host.Plugin) { p.Grant.Ask = append(p.Grant.Ask, rules...) })
}

// ExpectQuestion adds to the commands that the user must be asked about, in order, and gives their answer.
// The line is written as for Expect, which a command that they allow needs too.
// The answer always lasts until the test ends: the user's own approvals file is neither read nor written.
func (h *Harness) ExpectQuestion(line string, answer host.Answer) {
	h.t.Helper()
	h.expect(&scenario.Question{Command: script.Command{Line: line}, Answer: answer, Where: caller()})
}

// ExpectUnconfined is ExpectQuestion for a command that is to run outside its confinement.
func (h *Harness) ExpectUnconfined(line string, answer host.Answer) {
	h.t.Helper()
	h.expect(&scenario.Question{Command: script.Command{Line: line}, Unconfined: true, Answer: answer, Where: caller()})
}

// ExpectNeeds is ExpectQuestion for the needs that a start lacks, whatever its command. Its paths are absolute, and may have placeholders.
func (h *Harness) ExpectNeeds(needs abi.Needs, answer host.Answer) {
	h.t.Helper()
	h.expect(&scenario.Question{Needs: needs, Answer: answer, Where: caller()})
}

// ExpectDestination adds a host:port that the user must be asked about, in any order. It needs the option Real.
func (h *Harness) ExpectDestination(destination string, answer host.Answer) {
	h.t.Helper()
	h.expect(&scenario.Question{Destination: destination, Answer: answer, Where: caller()})
}

func (h *Harness) expect(q *scenario.Question) {
	h.t.Helper()
	h.check(q.Check(h.session.Player == nil))
	h.session.User.Expect(q)
}

// caller returns the file and line from which the function that calls it was called.
func caller() string {
	_, file, number, _ := runtime.Caller(2)
	return fmt.Sprintf("%s:%d", filepath.Base(file), number)
}
