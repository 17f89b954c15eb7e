package sandbox

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/host/internal/sandbox/explain"
	"github.com/shellhost/shellhost/tracker"
)

// openGateway opens the way out of the network namespace in which socket makes its sockets. The caller holds mu.
func (s *Sandbox) openGateway(socket func(domain, typ, proto int) (int, error)) (*egress.Gateway, error) {
	return egress.Open(egress.Config{
		Policy: s.terms.Load().Policy, Environ: s.cfg.Environ, Socket: socket,
		Answered: s.answered, Ask: s.ask, Refused: s.refused,
		Owner: func(from egress.Origin) any { return s.shells.owner(from) },
	})
}

// answered is the gateway's way to Hooks.Answered.
func (s *Sandbox) answered(target string) (_ egress.Verdict, ok bool) {
	answered := s.terms.Load().hooks.Answered
	if answered == nil {
		return egress.Verdict{}, false
	}
	verdict, ok := answered(target)
	return egress.Verdict{Allowed: verdict.Allowed, Advice: verdict.Advice}, ok
}

// ask is the gateway's way to Hooks.Ask.
func (s *Sandbox) ask(ctx context.Context, target string, from egress.Origin) egress.Verdict {
	ask := s.terms.Load().hooks.Ask
	if ask == nil {
		return egress.Verdict{}
	}
	shell := s.shells.awaitOwner(ctx, from)
	verdict := ask(ctx, target, shell)
	if verdict.Allowed {
		s.shells.forget(shell, target)
	}
	return egress.Verdict{Allowed: verdict.Allowed, Advice: verdict.Advice, Owner: shell}
}

// refused hears of a connection that the gateway has refused.
func (s *Sandbox) refused(r egress.Refusal) {
	shellID := s.shells.note(r)
	if blocked := s.terms.Load().hooks.Blocked; blocked != nil && !r.Failed {
		blocked(r.Target, shellID)
	}
}

// allowsNow reports whether the list or an answer allows a target.
func (s *Sandbox) allowsNow(target string) bool {
	t := s.terms.Load()
	verdict, _ := s.answered(target)
	return egress.Covers(t.Allow, target) || t.Ask && verdict.Allowed
}

// refusalsFor returns the refusals that a reply about a shell tells of.
func (s *Sandbox) refusalsFor(gateway *egress.Gateway, shell *tracker.Shell, reply *abi.ShellReply) []egress.Refusal {
	// A refusal is nearly always noted before its program learns of it, so little is lost by a short wait for the others.
	// A call that has run out of time waits least, and leaves them to the next reply.
	patience := 10 * time.Millisecond
	if reply.Completed || reply.Matched {
		patience = 250 * time.Millisecond
	}
	gateway.Settle(patience)
	return s.refusalsOf(shell, reply.Status == abi.StatusError)
}

// refusalsOf returns the refusals that a shell has met. Each is told once, and again if the shell has failed.
func (s *Sandbox) refusalsOf(shell *tracker.Shell, failed bool) (met []egress.Refusal) {
	said := sync.OnceValue(func() string {
		if failed {
			return explain.LastWords(shell) + shell.Snapshot().Command
		}
		return shell.Snapshot().Command
	})
	isOwn := func(r refusal) bool {
		if r.shell != nil {
			return r.shell == shell && (!r.Failed && !r.told || failed)
		}
		// Its owner is unknown. It is this shell's if the time fits, and the shell names its host or ran alone.
		state := shell.Snapshot()
		if r.at.Before(state.StartTime) || !state.Live() && r.at.After(state.EndTime.Add(time.Second)) || r.Failed && !failed {
			return false
		}
		host, _, _ := net.SplitHostPort(r.Target)
		return strings.Contains(said(), host) || !slices.ContainsFunc(s.shells.live(), func(other shellEntry) bool { return other.Shell != shell })
	}
	for _, r := range s.shells.tell(shell, isOwn) {
		if r.Reason == "" && s.allowsNow(r.Target) { // No hint may ask for it again.
			if !failed {
				continue
			}
			r.Refusal = egress.Refusal{Target: r.Target, Failed: true, Reason: "it was not yet allowed when the command tried, so run that again if it failed for want of it"}
		}
		met = append(met, r.Refusal)
	}
	return met
}
