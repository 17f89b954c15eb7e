package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
)

// Refusals is the hint about connections that the sandbox refused, or could not make.
func (s *Sandbox) Refusals(refusals []egress.Refusal) string {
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
	if len(targets) == 0 && slices.ContainsFunc(refusals, func(r egress.Refusal) bool { return r.Advice != "" }) {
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
	names := s.Reach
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
