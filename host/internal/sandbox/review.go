package sandbox

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/sandbox/explain"
	"github.com/shellhost/shellhost/tracker"
)

// Describe says, for a model, what the shells may write and reach and how to ask for more. It is empty for nil.
func (s *Sandbox) Describe() string {
	if s == nil {
		return ""
	}
	return s.facts().Describe()
}

// facts returns what is known of the sandbox without its mutex.
func (s *Sandbox) facts() *explain.Sandbox {
	t := s.terms.Load()
	facts := &explain.Sandbox{Layout: s.Layout, Reach: t.names(), Ask: t.Ask, Hooked: s.hooked}
	if s.repository != nil {
		facts.Repository = s.repository.Top
	}
	return facts
}

// Review returns what to add to the reply about one of the sandbox's shells: a hint, if the sandbox
// has stood in its way, and any warnings. If the call waited for a port, Review publishes it.
func (s *Sandbox) Review(shell *tracker.Shell, reply *abi.ShellReply, port int) (hint string, warnings []string) {
	if s == nil || s.hooked {
		return "", nil
	}
	entry := s.shells.find(shell)
	facts, warnings := s.lookAgain(shell)
	var published, network string
	if in := entry.in; in != nil && reply.Completed && reply.ExitCode == nil && (in.isGone() || !reply.Signaled && !tracker.Unstable.IsolationAlive(in.Isolation)) {
		warnings = append(warnings, "the process that kept the sandbox open was killed, which ends its shells: start the command again")
	} else if in != nil && in.gateway != nil {
		if port != 0 && reply.Matched {
			published = s.publish(in, shell, port)
		}
		network = facts.Refusals(s.refusalsFor(in.gateway, shell, reply))
	}
	hints := []string{published, network, facts.Failure(shell, entry.dir, reply, network != ""), facts.Strayed()}
	return strings.Join(slices.DeleteFunc(hints, func(part string) bool { return part == "" }), " "), warnings
}

// OutOfView returns the hint for a command that could not be started, if shells cannot see its folder or its program. It is empty for nil.
func (s *Sandbox) OutOfView(cmd *tracker.Command) string {
	if s == nil {
		return ""
	}
	facts := s.facts()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.complete(facts)
	return facts.OutOfView(append([]string{cmd.Dir}, cmd.Argv[:min(1, len(cmd.Argv))]...)...)
}

// complete adds the facts that the mutex guards.
func (s *Sandbox) complete(facts *explain.Sandbox) {
	facts.Layout = s.reach
	facts.Config = &s.cfg.Config
	facts.Visible = s.visible
	if in := s.isolation; in != nil {
		facts.Plan = in.plan
		facts.UnixSockets = tracker.Unstable.HasUnixSockets(in.Isolation)
		facts.OwnProcesses = tracker.Unstable.HasOwnProcesses(in.Isolation)
	} else if s.rules != nil {
		facts.Private = s.private()
	}
}

// lookAgain protects what a command has made. It returns how things then stand, and what no reply has told of yet.
func (s *Sandbox) lookAgain(shell *tracker.Shell) (facts *explain.Sandbox, warnings []string) {
	facts = s.facts()
	state := shell.Snapshot()
	s.mu.Lock()
	defer s.mu.Unlock()
	if in := s.isolation; in != nil && in.plan != nil && !s.closed {
		_ = s.folders.depot.settle(nil) // So that it knows which changes came before the user's next ones.
		_ = s.refresh()                 // The next start tries again, and is refused with the cause.
		facts.Strays = in.strays.find(in.plan, state.Command, state.StartTime)
	}
	s.complete(facts)
	for _, path := range s.appeared {
		warnings = append(warnings, path+" has appeared, and is protected from here on: a command in the sandbox may have made it, so the user should read it before other programs act on it")
	}
	s.appeared = nil
	return facts, append(warnings, s.guard.Warnings()...)
}
