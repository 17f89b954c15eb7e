package call

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/tracker"
)

// minPrefix is the fewest characters of an id that name a shell.
const minPrefix = 8

// findShell returns the shell that a message names: by its id, by its name, or by the beginning of its id.
func (c *call) findShell(text string) (*tracker.Shell, *abi.Refusal) {
	name := strings.TrimSpace(text)
	id := strings.ToLower(name)
	if shell, ok := c.tracker.Get(id); ok && c.sees(shell.Snapshot()) {
		return shell, nil
	}
	if shell := c.Named(name); shell != nil {
		return shell, nil
	}
	matches := slices.DeleteFunc(tracker.Unstable.Shells(c.tracker), func(s *tracker.Shell) bool {
		return len(id) < minPrefix || !strings.HasPrefix(s.ID(), id) || !c.sees(s.Snapshot())
	})
	switch len(matches) {
	case 0:
		return nil, abi.Refuse(abi.CodeNotFound, "no shell has the id or name %q; it may have been forgotten, or be another's: list the shells", phrase.Clip(text, 60))
	case 1:
		return matches[0], nil
	}
	return nil, abi.Refuse(abi.CodeInvalid, "the ids of %d shells begin with %q; give more of the id", len(matches), id)
}

// sees reports whether the plugin may know of a shell.
func (c *call) sees(shell tracker.Snapshot) bool {
	return shell.Group == c.Source.Plugin || c.Binding.Grant.AllShells
}
