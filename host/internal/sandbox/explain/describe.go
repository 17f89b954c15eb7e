// Package explain tells a model what its sandbox allows, and whether the sandbox is why a command failed.
package explain

import (
	"fmt"
	"strings"

	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

// A Sandbox is what is known of one at the time of a reply.
type Sandbox struct {
	*view.Layout
	// Plan is the one in force, or nil if the shells are not isolated.
	Plan *view.Plan
	// Config is nil outside a reply. Visible has what shells read if they are not isolated.
	Config  *view.Config
	Visible []string
	// Strays are the files that shells have made since the last reply, and that might be taken for the user's.
	Strays []Stray
	// UnixSockets and OwnProcesses say what isolated shells have on this machine.
	UnixSockets, OwnProcesses bool
	// Reach has the entries of the network list. Ask means that the user can be asked for more.
	Reach []string
	Ask   bool
	// Hooked means that a Spawn hook runs the commands, so that no connection can wait for an answer.
	Hooked bool
	// Private has the folders of the sandbox's own, and Repository is the top of the work tree, or empty.
	Private    []string
	Repository string
}

// Describe says, for a model and in at most 600 characters, what the shells
// may write and reach and how to ask for more. It touches no files.
func (s *Sandbox) Describe() string {
	const room = 80 // for each of the two lists
	var places []string
	for _, path := range s.Named {
		if path == s.Workspace {
			path = "the workspace"
		}
		places = append(places, path)
	}
	text := "Shells are confined: of the user's files they see only the workspace and toolchains. They may write only " + fit(append([]string{"$TMPDIR"}, places...), room)
	if s.Isolated {
		text += "; ~ and /tmp are their own, not the user's"
	}
	text += ". "
	switch {
	case s.Network:
		text += "They have the network. "
	case !s.Loopback:
		text += "They have no network, not even localhost. "
	default:
		text += "They may reach " + fit(append([]string{"their own localhost"}, s.Reach...), room)
		if s.Ask && !s.Hooked {
			text += "; for any other host, just connect, and the user is asked. "
		} else {
			text += ", and nothing else. "
		}
	}
	if s.Ask {
		return text + "For a path, a local port or a variable, start with needs, which asks the user; unconfined: true is the last resort. A reply's hint says what was refused."
	}
	return text + "If the work needs more, ask the user to widen confine in shellhost's configuration. A reply's hint says what was refused."
}

// fit joins as many words as fit in room bytes, and counts the rest.
func fit(words []string, room int) string {
	var kept []string
	for _, word := range words {
		if len(word) <= room {
			kept = append(kept, word)
			room = room - len(word) - len(", ")
		}
	}
	if left := len(words) - len(kept); left > 0 {
		kept = append(kept, fmt.Sprintf("%d more", left))
	}
	if last := len(kept) - 1; last > 0 {
		return strings.Join(kept[:last], ", ") + " and " + kept[last]
	}
	return strings.Join(kept, "")
}
