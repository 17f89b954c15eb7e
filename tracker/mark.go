package tracker

import (
	"github.com/shellhost/shellhost/tracker/internal/output/search"
	"github.com/shellhost/shellhost/tracker/internal/proc"
)

// Mark is how a shell's terminal stood just before some input, which is what
// Wait needs to tell the echo from the answer. With the zero Mark it expects no echo.
type Mark struct{ echo search.Echo }

// Mark returns the value for Until.Mark. It is the zero Mark if the shell has
// no terminal, or if that hides what is typed, as it does a password.
// It looks at the shell's processes, so call it only for a Wait that has a Pattern.
func (s *Shell) Mark() Mark {
	if s.screen == nil || s.isGone() {
		return Mark{}
	}
	s.driver.Drain()
	echo := search.Echo{Log: s.logs[Stdout], Offset: s.logs[Stdout].Len(), Terminal: true}
	if p, ok := s.driver.(*proc.Process); ok {
		// The probe comes first: an editor that starts in between then shows in the modes.
		reading := p.Probe(false).Blocked
		echoes, canonical := p.EchoModes()
		if !echoes && canonical {
			return Mark{}
		}
		echo.Terminal, echo.Early = echoes, echoes && !reading
	}
	if d, ok := s.driver.(*externalDriver); ok && !d.echoes() {
		return Mark{}
	}
	return Mark{echo}
}

func (m Mark) ignore(watch *search.Watch, input string) {
	m.echo.Input = input
	if input != "" && m.echo.Log != nil {
		watch.Ignore(m.echo)
	}
}
