package launch

import (
	"net"
	"slices"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/host/internal/translate"
)

// maxWidened bounds the entries that one grantee's sandbox is given on top of its grant. A path costs a mount.
const maxWidened = 256

func forSandbox(n abi.Needs) sandbox.Needs {
	return sandbox.Needs{Show: n.Show, Write: n.Write, Network: n.Network}
}

func (b *Binding) asks() bool { return b != nil && b.Confine != nil && b.Confine.Ask }

// widerTerms returns the binding's terms, with the variables that the user has let through.
func (b *Binding) widerTerms() *grant.Terms {
	if wider := b.wider.Load(); wider != nil {
		return wider
	}
	return b.Terms
}

// lacks returns the part of n that the grantee's shells do not have, in canonical form.
func (b *Binding) lacks(n abi.Needs) (abi.Needs, error) {
	lack, err := b.Sandbox.Lacks(forSandbox(n))
	if err != nil {
		return abi.Needs{}, err
	}
	env, err := b.widerTerms().Withholds(n.Env)
	return grant.Join(abi.Needs{Show: lack.Show, Write: lack.Write, Network: lack.Network, Env: env}), err
}

// findLacking works out which of a start's needs are not granted, and returns the terms that it has once they are.
func (c *Caller) findLacking(s *start) (*grant.Terms, *abi.Refusal) {
	b := c.Binding
	terms := b.widerTerms()
	if s.Unconfined {
		terms = b.Terms
	}
	s.lacking = abi.Needs{}
	if s.Needs == nil || b.Sandbox == nil {
		return terms, nil
	}
	var err error
	if s.Unconfined { // It has every path and destination, and only the variables that its question shows.
		s.lacking.Env, err = terms.Withholds(s.Needs.Env)
	} else {
		b.forgetDeclined(s.Needs.Network)
		s.lacking, err = b.lacks(*s.Needs)
		terms = b.widerTerms() // Another call may just have let a variable through, which is then not lacking.
	}
	if err == nil {
		terms, err = terms.Passing(s.lacking.Env)
	}
	switch {
	case err != nil:
		return nil, translate.RefusalFor(abi.CodeDenied, b.Plugin+" cannot be given these needs", err)
	case s.lacking.Len() > 0 && !b.asks():
		return nil, abi.Refuse(abi.CodeDenied, "%s may not ask to %s: its grant lacks confine.ask. The user can set that, or widen the grant", b.Plugin, approval.Describe(s.lacking))
	case s.lacking.Len() > 0 && b.ledger.widened.Load().Len()+s.lacking.Len() > maxWidened:
		return nil, abi.Refuse(abi.CodeLimit, "%s would pass the limit of %d entries that needs can add to a sandbox; ask the user to widen its grant", b.Plugin, maxWidened)
	}
	s.lacking.Network = slices.DeleteFunc(s.lacking.Network, func(entry string) bool { return c.launcher.isAnswered(b, entry) })
	return terms, nil
}

// about returns the part of a question that says whose it is.
func (l *Launcher) about(b *Binding) approval.Question {
	return approval.Question{Client: l.opts.Client, Plugin: b.Plugin, Workspace: l.opts.Workspace}
}

// isAnswered reports whether answers about connections already allow all that an entry does.
func (l *Launcher) isAnswered(b *Binding, entry string) bool {
	targets := []string{entry}
	if _, _, err := net.SplitHostPort(entry); err != nil {
		targets = []string{entry + ":80", entry + ":443"}
	}
	q := l.about(b)
	for _, q.Destination = range targets {
		if b.rules.cfg.Hooked || !l.Desk.Allows(q) { // A hook is told of no such answer.
			return false
		}
	}
	return true
}

// unagreed returns what a start lacks, and the user has not yet agreed to.
func (c *Caller) unagreed(s *start) abi.Needs {
	if s.lacking.Len() == 0 || s.Unconfined {
		return s.lacking
	}
	return grant.Beyond(s.lacking, c.launcher.Desk.Agreed(c.launcher.about(c.Binding)))
}

// widen gives the sandbox what a start lacks. If a reload has come between, it does nothing, and current is false.
func (c *Caller) widen(s *start) (current bool, _ *abi.Refusal) {
	l, b := c.launcher, c.Binding
	if s.lacking.Len() == 0 || s.Unconfined {
		return true, nil
	}
	l.widening.Lock()
	defer l.widening.Unlock()
	if l.Binding(b.Plugin) != b {
		return false, nil
	}
	l.opts.Written.add(s.lacking.Write)
	if err := b.widen(s.lacking); err != nil {
		return true, translate.RefusalFor(abi.CodeDenied, "nothing was started, since the sandbox could not be given its needs", err)
	}
	l.watchAnswers()
	return true, nil
}

// WidenApproved gives a grantee's sandbox the needs to which the user of a host with a Spawn hook has agreed.
func (l *Launcher) WidenApproved(name string, n abi.Needs) error {
	l.widening.Lock()
	defer l.widening.Unlock()
	b := l.Binding(name)
	lack, err := b.Sandbox.Lacks(forSandbox(n))
	if err != nil {
		return err
	}
	return b.Sandbox.Widen(lack)
}

// widen applies needs, and records them. The caller holds the launcher's widening.
func (b *Binding) widen(n abi.Needs) error {
	if err := b.Sandbox.Widen(forSandbox(n)); err != nil {
		return err
	}
	return b.record(grant.Join(*b.ledger.widened.Load(), n))
}

// record notes all that the sandbox has on top of its grant. The caller holds the launcher's widening.
func (b *Binding) record(widened abi.Needs) error {
	b.ledger.widened.Store(&widened)
	wider, err := b.Passing(widened.Env)
	if err != nil {
		wider = nil
	}
	b.wider.Store(wider)
	return err
}
