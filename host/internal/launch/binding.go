package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/event"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox"
	"github.com/shellhost/shellhost/tracker"
)

// A Binding is a grantee as one client has it under one set of Rules. A reload makes a new one.
type Binding struct {
	*grant.Terms
	// Sandbox is nil if its shells are not confined.
	Sandbox *sandbox.Sandbox

	limits tracker.Limits
	rules  *Rules
	ledger *ledger
	// wider is Terms with the variables that needs have let through, or nil.
	wider atomic.Pointer[grant.Terms]
}

// Bindings returns the client's grantees, in the order of the rules.
func (l *Launcher) Bindings() []*Binding { return *l.bound.Load() }

// Binding returns nil if the client has no such grantee.
func (l *Launcher) Binding(name string) *Binding { return named(l.Bindings(), name) }

func named(list []*Binding, name string) *Binding {
	for _, b := range list {
		if b.Plugin == name {
			return b
		}
	}
	return nil
}

// Bind gives the client its share of some rules. Nothing changes until commit is called.
// Neither may run beside another Bind, its commit or Close.
func (l *Launcher) Bind(r *Rules) (commit func(), err error) {
	var next []*Binding
	var commits []func()
	l.withdrawForgotten()
	old := l.Bindings()
	scope := r.scope(l.opts.Workspace)
	scope.Untrusted = l.untrusted(r)
	for _, g := range r.cfg.Grantees {
		if l.opts.Only != nil && !slices.Contains(l.opts.Only, g.Name) {
			continue
		}
		var narrower *grant.Grant
		if own, ok := l.opts.Narrower[g.Name]; ok {
			narrower = &own
		}
		b := &Binding{limits: g.EachShell, rules: r}
		if b.Terms, err = grant.NewTerms(g.Name, g.Grant, narrower, scope); err != nil {
			return nil, fmt.Errorf("%s: %w", g.Label, err)
		}
		was := cmp.Or(named(old, g.Name), new(Binding))
		var commit func()
		b.Sandbox, commit, err = r.sandboxes.Renew(was.Sandbox, g.Name, b.Confine, l.opts.Client, l.opts.Workspace, l.sandboxHooks(g.Name))
		if err != nil {
			return nil, err
		}
		next = append(next, b)
		commits = append(commits, commit)
	}
	return func() {
		l.widening.Lock()
		defer l.widening.Unlock()
		// A new sandbox takes over the old one's copies only while nothing has opened it, as regain and starts do.
		for _, commit := range commits {
			commit()
		}
		for _, b := range old {
			if named(next, b.Plugin) == nil {
				b.ledger.widened.Store(new(abi.Needs))
				l.Desk.ForgetNeeds(b.Plugin)
			}
		}
		for _, b := range next {
			if l.ledgers[b.Plugin] == nil {
				l.ledgers[b.Plugin] = newLedger(l.opts.Workspace)
			}
			b.ledger = l.ledgers[b.Plugin]
			l.regain(b)
		}
		l.bound.Store(&next)
		l.retire(old, next)
	}, nil
}

// untrusted returns the folders in which confined shells may have left a program for this client.
func (l *Launcher) untrusted(r *Rules) paths.Untrusted {
	own := l.opts.Written.list()
	for _, g := range l.opts.Narrower {
		if g.Confine != nil {
			for _, path := range g.Confine.Write {
				own = append(own, paths.Abs(l.opts.Workspace, path))
			}
		}
	}
	return r.untrusted(l.opts.Workspace, own...)
}

func (l *Launcher) sandboxHooks(plugin string) sandbox.Hooks {
	return sandbox.Hooks{
		Blocked: func(target, shellID string) {
			l.publish(event.Source{Client: l.opts.Client, Plugin: plugin}, event.Blocked{ShellID: shellID, Target: target})
		},
		Answered: func(target string) (sandbox.Verdict, bool) { return l.answered(plugin, target) },
		Ask: func(ctx context.Context, target string, shell *tracker.Shell) sandbox.Verdict {
			return l.askToConnect(ctx, plugin, target, shell)
		},
	}
}

// A retiredSandbox is one that a reload has replaced, and that shells may still use.
type retiredSandbox struct {
	plugin string
	*sandbox.Sandbox
}

// retire gives the sandboxes that no longer serve starts the new lists of destinations. It closes
// those of earlier reloads that have no shells left; this one's may have a start under way.
func (l *Launcher) retire(old, next []*Binding) {
	l.retired = slices.DeleteFunc(l.retired, func(r retiredSandbox) bool {
		inUse := slices.ContainsFunc(tracker.Unstable.Shells(l.Tracker), func(s *tracker.Shell) bool { return JobOf(s).binding.Sandbox == r.Sandbox && s.Snapshot().Live() })
		if !inUse {
			if err := r.Close(); err != nil {
				l.opts.Tracker.Logger.Warn("cannot remove a sandbox that a reload had replaced", "client", l.opts.Client, "plugin", r.plugin, "error", err)
			}
		}
		return !inUse
	})
	for _, was := range old {
		if now := named(next, was.Plugin); was.Sandbox != nil && (now == nil || now.Sandbox != was.Sandbox) {
			l.retired = append(l.retired, retiredSandbox{was.Plugin, was.Sandbox})
		}
	}
	for _, r := range l.retired {
		switch now := named(next, r.plugin); {
		case now == nil || !grant.CanStart(now.Grant):
			r.Retire(nil, false)
		case now.Confine != nil:
			r.Retire(grant.Destinations(*now.Confine), now.Confine.Network)
		}
	}
}

// Stale says why the present grant would not start a live shell as it is, or returns "" if it would.
func (l *Launcher) Stale(shell *tracker.Shell) string {
	j := JobOf(shell)
	req := j.request.Load()
	if req == nil { // No grantee started it, or it has ended.
		return ""
	}
	now := l.Binding(j.source.Plugin)
	if now == nil {
		return "its plugin has been removed"
	}
	if box := j.sandbox(); box != now.Sandbox && now.Confine != nil && box.Overdrawn(now.asks()) {
		return "its sandbox has a path from needs, whose answer no longer counts"
	}
	was := grant.Started{Terms: j.binding.Terms, Asked: j.asked, Unconfined: j.unconfined}
	return now.Stale(was, req, now.Sandbox == j.binding.Sandbox)
}

// refuseStale refuses to give a stale shell input, or to reuse it.
func (l *Launcher) refuseStale(shell *tracker.Shell, what string) *abi.Refusal {
	if reason := l.Stale(shell); reason != "" {
		return abi.Refuse(abi.CodeDenied, "shell %s %s, since a reload has changed its grant (%s); terminate it, and start it again", shell.ID(), what, reason)
	}
	return nil
}
