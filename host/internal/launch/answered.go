package launch

import (
	"fmt"
	"slices"

	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/sandbox"
)

// answered returns what the user has already said about a destination, if that still counts. It runs for each connection.
func (l *Launcher) answered(plugin, target string) (_ sandbox.Verdict, ok bool) {
	switch {
	case l.Desk.Allows(approval.Question{Client: l.opts.Client, Plugin: plugin, Workspace: l.opts.Workspace, Destination: target}):
		return sandbox.Verdict{Allowed: true}, true
	case l.hasDeclined(plugin, target):
		return saidNo(target), true
	}
	return sandbox.Verdict{}, false
}

func saidNo(target string) sandbox.Verdict {
	return sandbox.Verdict{Advice: fmt.Sprintf("The user said no to %s, and is not asked at later connections: go on without it, or ask them what they would like. "+
		"A start with needs: {network: [%[1]q]} asks again.", target)}
}

// noteAnswer keeps a no to a destination. It hears of the operator's too, for which no connection may be waiting.
func (l *Launcher) noteAnswer(n approval.Notice) {
	if n.Question.Destination == "" || n.Answer != approval.No || n.By == approval.ByLapse || n.By == approval.ByWithdrawal {
		return
	}
	if b := l.Binding(n.Question.Plugin); b != nil {
		b.ledger.mu.Lock()
		defer b.ledger.mu.Unlock()
		b.ledger.declined[n.Question.Destination] = true
	}
}

func (l *Launcher) hasDeclined(plugin, target string) bool {
	b := l.Binding(plugin)
	if b == nil {
		return false
	}
	b.ledger.mu.Lock()
	defer b.ledger.mu.Unlock()
	return b.ledger.declined[target]
}

// noteLapsed spares a command the same wait at each retry. The user may only have been away, so the next command asks.
func (j *Job) noteLapsed(target string) {
	j.binding.ledger.mu.Lock()
	defer j.binding.ledger.mu.Unlock()
	j.lapsed = append(j.lapsed, target)
}

// earlierRefusal returns why a job's connection is refused without a question, or nil.
func (l *Launcher) earlierRefusal(j *Job, q approval.Question) error {
	if l.hasDeclined(q.Plugin, q.Destination) {
		return approval.ErrNo
	}
	j.binding.ledger.mu.Lock()
	defer j.binding.ledger.mu.Unlock()
	if slices.Contains(j.lapsed, q.Destination) {
		return approval.ErrLapsed
	}
	return nil
}
