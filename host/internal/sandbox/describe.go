package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// Describe says, for a model and in at most 600 characters, what the shells
// may write and reach and how to ask for more. It touches no files. It is empty for nil.
func (s *Sandbox) Describe() string {
	if s == nil {
		return ""
	}
	const room = 110 // for each of the two lists
	t := s.terms.Load()
	var places []string
	for _, path := range s.named {
		if path == s.workspace {
			path = "the workspace"
		}
		places = append(places, path)
	}
	if s.isolated {
		places = append(places, "their own /tmp")
	}
	text := "Shells are confined. They may write only " + fit(append([]string{"$TMPDIR"}, places...), room) + ". Credentials are hidden. "
	switch {
	case s.Network:
		text += "They have the network. "
	case !s.Loopback:
		text += "They have no network, not even localhost. "
	default:
		text += "They may reach " + fit(append([]string{"their own localhost"}, t.names()...), room)
		if t.Ask && !s.hooked {
			text += "; for any other host, just connect, and the user is asked. "
		} else {
			text += ", and nothing else. "
		}
	}
	if t.Ask {
		return text + "If the sandbox stops a command that the work needs, start it again with unconfined: true, which asks the user. A reply's hint says what was refused."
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

// rulesForHook returns what a Spawn hook must hold a command to. The caller holds mu.
func (s *Sandbox) rulesForHook() tracker.SandboxRules {
	t := s.terms.Load()
	rules := tracker.SandboxRules{
		ConfineRules: tracker.ConfineRules{Write: s.write, Hide: s.allHidden(), Read: s.shown, Network: s.Network},
		Isolated:     s.isolated, Loopback: s.Loopback, Reach: t.names(),
	}
	if s.Loopback {
		rules.Publish = t.publish
	}
	if !s.isolated {
		return rules
	}
	// The files may exist only where the hook runs the command, so these go by name.
	guarded := paths.Below(paths.Resolve(s.workspace), ".git/hooks", ".git/config", ".git/config.worktree", ".git/commondir")
	for _, top := range s.projects() {
		guarded = append(guarded, paths.Below(top, launchers...)...)
	}
	guarded = slices.DeleteFunc(guarded, func(path string) bool { return slices.Contains(s.widest().write, path) })
	for _, file := range slices.Concat(s.cfg.Sensitive, ownFiles(s.cfg.Environ, s.homes)) {
		guarded = append(guarded, file.Path)
	}
	for _, path := range slices.Concat(s.protect, guarded) {
		path = paths.Resolve(path)
		if paths.WithinAny(s.write, path) && !slices.Contains(rules.Protect, path) {
			rules.Protect = append(rules.Protect, path)
		}
	}
	return rules
}
