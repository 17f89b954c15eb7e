package tracker

import (
	"github.com/shellhost/shellhost/tracker/internal/output/search"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// echoOf describes the echo of input that is about to be sent, so that a Wait can tell it from the answer.
// It is nil if the shell has no terminal, or if that hides what is typed, as it does a password.
// It looks at the shell's processes, so call it only for a Wait that has a Pattern.
func (s *Shell) echoOf(input string) *search.Echo {
	if input == "" || s.screen == nil || s.isGone() {
		return nil
	}
	s.driver.Drain()
	echo := &search.Echo{Input: input, Log: s.logs[Stdout], Offset: s.logs[Stdout].Len(), Terminal: true}
	if p, ok := s.driver.(*proc.Process); ok {
		// The probe comes first: an editor that starts in between then shows in the modes.
		reading := p.Probe(false).Blocked
		echoes, canonical := p.EchoModes()
		if !echoes && canonical {
			return nil
		}
		echo.Terminal = echoes
		echo.Early = echoes && !reading
	}
	if d, ok := s.driver.(*externalDriver); ok && !d.echoes() {
		return nil
	}
	return echo
}
