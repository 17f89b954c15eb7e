package launch

import (
	"reflect"
	"slices"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
	"github.com/shellhost/shellhost/host/internal/grant"
)

// regain gives a binding that a reload has made what its forerunner was given. The caller holds widening.
func (l *Launcher) regain(b *Binding) {
	had := *b.ledger.widened.Swap(new(abi.Needs))
	if !b.asks() {
		l.Desk.ForgetNeeds(b.Plugin)
		return
	}
	for _, need := range grant.Split(had) {
		lack, err := b.lacks(need)
		switch {
		case err != nil:
		case lack.Len() == 0:
			err = b.record(grant.Join(*b.ledger.widened.Load(), need))
		case reflect.DeepEqual(lack, need): // Otherwise the path has become a link, to where the user has not agreed.
			err = b.widen(need)
		}
		if err != nil {
			l.opts.Tracker.Logger.Warn("after the reload, shells may no longer "+approval.Describe(need), "client", l.opts.Client, "plugin", b.Plugin, "error", err)
		}
	}
}

// withdraw takes from each grantee what pick chooses among the needs that it was given.
func (l *Launcher) withdraw(pick func(b *Binding, widened abi.Needs) abi.Needs) {
	if !slices.ContainsFunc(l.Bindings(), (*Binding).isWidened) {
		return
	}
	l.widening.Lock()
	defer l.widening.Unlock()
	for _, b := range l.Bindings() {
		widened := *b.ledger.widened.Load()
		if gone := pick(b, widened); gone.Len() > 0 {
			b.Sandbox.Withdraw(forSandbox(gone))
			_ = b.record(grant.Except(widened, gone)) // After an error it passes no variable.
		}
	}
}

func (b *Binding) isWidened() bool { return b.ledger.widened.Load().Len() > 0 }

// withdrawForgotten takes back the needs whose kept answers have been forgotten.
func (l *Launcher) withdrawForgotten() {
	l.withdraw(func(b *Binding, widened abi.Needs) abi.Needs {
		return grant.Beyond(widened, l.Desk.Agreed(l.about(b)))
	})
}

// withdrawDenied takes back the needs that allow a destination which the operator has refused.
func (l *Launcher) withdrawDenied(n approval.Notice) {
	if n.Answer != approval.No || n.By != approval.ByOperator || n.Question.Destination == "" {
		return
	}
	l.withdraw(func(b *Binding, widened abi.Needs) abi.Needs {
		if b.Plugin != n.Question.Plugin {
			return abi.Needs{}
		}
		return grant.Reaching(widened, n.Question.Destination)
	})
}

// watchAnswers has running shells lose a destination soon after its answer is forgotten, which
// another process may do. It lasts while some sandbox has been given one. The caller holds widening.
func (l *Launcher) watchAnswers() {
	hasDestination := func(b *Binding) bool { return len(b.ledger.widened.Load().Network) > 0 }
	if l.watching || l.stopped.Load() || !slices.ContainsFunc(l.Bindings(), hasDestination) {
		return
	}
	l.watching = true
	time.AfterFunc(time.Second, func() {
		l.withdrawForgotten()
		l.widening.Lock()
		defer l.widening.Unlock()
		l.watching = false
		l.watchAnswers()
	})
}
