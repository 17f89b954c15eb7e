package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker"
)

// Review returns what to add to the reply about one of the sandbox's shells: a hint, if the sandbox
// has stood in its way, and any warnings. If the call waited for a port, Review publishes it.
func (s *Sandbox) Review(shell *tracker.Shell, reply *abi.ShellReply, port int) (hint string, warnings []string) {
	if s == nil || s.hooked {
		return "", nil
	}
	entry := s.shells.find(shell)
	p, appeared := s.lookAgain()
	for _, path := range appeared {
		warnings = append(warnings, path+" has appeared, and is protected from here on: a command in the sandbox may have made it, so the user should read it before other programs act on it")
	}
	warnings = append(warnings, s.guard.Warnings()...)
	e := s.newEvidence(shell, entry.dir, reply, p)
	var published, network string
	if in := entry.in; in != nil && in.isGone() && reply.Status == abi.StatusTerminated {
		warnings = append(warnings, "the process that held the sandbox was killed, which ends its shells: start the command again")
	} else if in != nil && in.gateway != nil {
		if port != 0 && reply.Matched {
			published = s.publish(in, shell, port)
		}
		in.gateway.Settle()
		network = s.networkHint(s.refusalsOf(shell, e))
		e.networkExplained = network != ""
	}
	return strings.Join(slices.DeleteFunc([]string{published, network, e.hint()}, func(part string) bool { return part == "" }), " "), warnings
}

// lookAgain protects what a command has made. It returns the plan in force, if any, and what no reply has told of yet.
func (s *Sandbox) lookAgain() (p *plan, appeared []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in := s.isolation; in != nil && in.plan != nil && !s.closed {
		_ = s.refresh() // The next start tries again, and is refused with the cause.
		p = in.plan
	}
	appeared, s.appeared = s.appeared, nil
	return p, appeared
}

// refusalsOf returns the refusals that a shell has met. Each is told once, and again if the shell fails.
func (s *Sandbox) refusalsOf(shell *tracker.Shell, e *evidence) []refusal {
	return s.shells.tell(shell, func(r refusal) bool {
		if r.shell != nil {
			return r.shell == shell && (!r.Failed && !r.told || e.failed)
		}
		// Of unknown owner, it is this shell's if the time fits, and the shell speaks of it or had no rival.
		state := shell.Snapshot()
		if r.at.Before(state.StartTime) || !state.Live() && r.at.After(state.EndTime.Add(time.Second)) || r.Failed && !e.failed {
			return false
		}
		host, _, _ := net.SplitHostPort(r.Target)
		return strings.Contains(e.text+state.Command, host) || !slices.ContainsFunc(s.shells.live(), func(other shellEntry) bool { return other.Shell != shell })
	})
}

func (s *Sandbox) networkHint(refusals []refusal) string {
	const most = 3
	var targets, flags, sentences []string
	for _, r := range refusals[:min(most, len(refusals))] {
		switch {
		case r.Failed:
			sentences = append(sentences, fmt.Sprintf("The sandbox allows %s, but could not reach it: %s.", r.Target, r.Reason))
		case r.Reason != "":
			sentences = append(sentences, fmt.Sprintf("The sandbox refused a connection to %s: %s. The user can list that address itself in confine.network.", r.Target, r.Reason))
		case r.Advice != "" || r.GaveUp:
			advice := cmp.Or(r.Advice, "The program stopped waiting before the user had answered: run it again, with a longer time limit of its own.")
			if sentence := fmt.Sprintf("The sandbox refused a connection to %s. %s", r.Target, advice); !slices.Contains(sentences, sentence) {
				sentences = append(sentences, sentence)
			}
		case !slices.Contains(targets, r.Target):
			targets = append(targets, r.Target)
			if flag := "--allow-net " + strings.TrimSuffix(strings.TrimSuffix(r.Target, ":443"), ":80"); !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	if len(targets) == 0 && slices.ContainsFunc(refusals, func(r refusal) bool { return r.Advice != "" }) {
		if len(refusals) > most {
			sentences = append(sentences, fmt.Sprintf("It refused %d more.", len(refusals)-most))
		}
		sentences = append(sentences, s.mayReach())
	} else if len(targets) > 0 {
		if len(refusals) > most {
			targets = append(targets, fmt.Sprintf("%d more", len(refusals)-most))
		}
		sentences = append(sentences, fmt.Sprintf("The sandbox refused a connection to %s. %s If the work needs more, ask the user to add %s, or an entry in confine.network.",
			strings.Join(targets, ", "), s.mayReach(), strings.Join(flags, " ")))
	}
	return strings.Join(sentences, " ")
}

// mayReach is a sentence on the shells' network.
func (s *Sandbox) mayReach() string {
	names := s.terms.Load().names()
	if !s.Loopback {
		return "Shells have no network, not even a loopback."
	} else if len(names) == 0 {
		return "Its network is a loopback of its own, and nothing else."
	}
	return "Its network is a loopback of its own, and " + list(names) + "."
}

// list joins the first few of some words.
func list(words []string) string {
	const most = 5
	if len(words) > most {
		words = append(words[:most:most], fmt.Sprintf("%d more", len(words)-most))
	}
	return strings.Join(words, ", ")
}
